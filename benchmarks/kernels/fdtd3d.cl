kernel void update_h(global float* restrict hx, global float* restrict hy, global float* restrict hz,
                     global const float* restrict ex, global const float* restrict ey, global const float* restrict ez,
                     float c, int nx, int ny, int nz) {
    int i = get_global_id(0), j = get_global_id(1), k = get_global_id(2), plane = nx * ny;
    if (i >= nx - 1 || j >= ny - 1 || k >= nz - 1) return;
    int n = i + nx * j + plane * k;
    hx[n] += c * ((ey[n + plane] - ey[n]) - (ez[n + nx] - ez[n]));
    hy[n] += c * ((ez[n + 1] - ez[n]) - (ex[n + plane] - ex[n]));
    hz[n] += c * ((ex[n + nx] - ex[n]) - (ey[n + 1] - ey[n]));
}

kernel void update_e(global float* restrict ex, global float* restrict ey, global float* restrict ez,
                     global const float* restrict hx, global const float* restrict hy, global const float* restrict hz,
                     global const uchar* restrict material, global const float* restrict decay,
                     global const float* restrict gain, int nx, int ny, int nz) {
    int i = get_global_id(0), j = get_global_id(1), k = get_global_id(2), plane = nx * ny;
    if (i < 1 || j < 1 || k < 1 || i >= nx || j >= ny || k >= nz) return;
    int n = i + nx * j + plane * k;
    float a = decay[material[n]], b = gain[material[n]];
    ex[n] = a * ex[n] + b * ((hz[n] - hz[n - nx]) - (hy[n] - hy[n - plane]));
    ey[n] = a * ey[n] + b * ((hx[n] - hx[n - plane]) - (hz[n] - hz[n - 1]));
    ez[n] = a * ez[n] + b * ((hy[n] - hy[n - 1]) - (hx[n] - hx[n - nx]));
}
