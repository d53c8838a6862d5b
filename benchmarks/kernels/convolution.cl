#define RADIUS 3
#define TAPS (2 * RADIUS + 1)
#define TILE 16
#define SPAN (TILE + 2 * RADIUS)

kernel void convolve(global const float* restrict in, global const float* restrict filter, global float* restrict out,
                     int width, int height) {
    local float tile[SPAN][SPAN];
    long tx = get_local_id(0), ty = get_local_id(1);
    int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    for (long j = ty; j < SPAN; j += TILE) {
        for (long i = tx; i < SPAN; i += TILE) {
            int x = clamp(left + (int)i - RADIUS, 0, width - 1), y = clamp(top + (int)j - RADIUS, 0, height - 1);
            tile[j][i] = in[y * width + x];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    long x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height) return;
    float sum = 0.0f;
#pragma unroll
    for (int j = 0; j < TAPS; ++j) {
#pragma unroll
        for (int i = 0; i < TAPS; ++i) sum += filter[j * TAPS + i] * tile[ty + j][tx + i];
    }
    out[y * width + x] = sum;
}
