#define Q 9

constant int ex[Q] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
constant int ey[Q] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
constant int opposite[Q] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
constant double weights[Q] = {4.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 36, 1.0 / 36, 1.0 / 36, 1.0 / 36};

kernel void stream_collide(global const double* restrict f_old, global double* restrict f_new,
                           global const uchar* restrict solid, int nx, int ny, double omega) {
    long x = get_global_id(0), y = get_global_id(1), cells = nx * ny;
    if (x >= nx || y >= ny) return;

    double f[Q], rho = 0.0, ux = 0.0, uy = 0.0;
#pragma unroll
    for (int q = 0; q < Q; q++) {
        long from_x = x - ex[q], from_y = y - ey[q];
        from_y = from_y < 0 ? ny - 1 : from_y >= ny ? 0 : from_y;
        global const double* row = f_old + q * cells + from_y * nx;
        // The load stays contiguous and inside the array, and the edges are put right afterwards.
        double inner = row[from_x], wrapped = row[ex[q] > 0 ? nx - 1 : 0];
        f[q] = (ex[q] > 0 && x == 0) || (ex[q] < 0 && x == nx - 1) ? wrapped : inner;
        rho += f[q];
        if (ex[q] != 0) ux += ex[q] * f[q];
        if (ey[q] != 0) uy += ey[q] * f[q];
    }

    if (solid[y * nx + x]) {
#pragma unroll
        for (int q = 0; q < Q; q++) f_new[q * cells + y * nx + x] = f[opposite[q]];
        return;
    }
    ux /= rho;
    uy /= rho;
    double speed2 = ux * ux + uy * uy;
#pragma unroll
    for (int q = 0; q < Q; q++) {
        double eu = ex[q] * ux + ey[q] * uy;
        double equilibrium = weights[q] * rho * (1.0 + 3.0 * eu + 4.5 * eu * eu - 1.5 * speed2);
        f_new[q * cells + y * nx + x] = f[q] + omega * (equilibrium - f[q]);
    }
}
