#pragma OPENCL EXTENSION cl_khr_fp64 : enable

typedef struct {
    double u, v, w;
} Velocity;

#define AT(i, j, k) (((k) * ny + (j)) * nx + (i))

kernel void advect(global const double* restrict in, global double* restrict out, global const Velocity* restrict flow,
                   int nx, int ny, int nz, double courant) {
    long x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x >= nx || y >= ny || z >= nz) return;
    long south = y == 0 ? ny - 1 : y - 1, north = y == ny - 1 ? 0 : y + 1;
    long below = z == 0 ? nz - 1 : z - 1, above = z == nz - 1 ? 0 : z + 1;

    long i = AT(x, y, z);
    double u = flow[i].u, v = flow[i].v, w = flow[i].w, c = in[i];
    double dx = u > 0 ? c - in[x == 0 ? i + nx - 1 : i - 1] : in[x == nx - 1 ? i - x : i + 1] - c;
    double dy = select(in[AT(x, north, z)] - c, c - in[AT(x, south, z)], (long)(v > 0));
    double dz = select(in[AT(x, y, above)] - c, c - in[AT(x, y, below)], (long)(w > 0));
    out[i] = c - courant * (u * dx + v * dy + w * dz);
}
