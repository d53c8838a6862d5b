kernel void sweep(int nx, int ny, int nz, global const double* restrict in, global double* restrict out) {
    size_t x = get_global_id(0), y = get_global_id(1);
    if (x == 0 || y == 0 || x >= nx - 1 || y >= ny - 1) return;
    long plane = nx * ny, i = plane + y * nx + x;
    double below = in[i - plane], here = in[i];
    for (int z = 1; z < nz - 1; ++z, i += plane) {
        double above = in[i + plane];
        out[i] = 0.4 * here + 0.1 * (in[i - 1] + in[i + 1] + in[i - nx] + in[i + nx] + below + above);
        below = here;
        here = above;
    }
}
