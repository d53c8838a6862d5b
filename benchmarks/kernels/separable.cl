#define RADIUS 8
#define TAPS (2 * RADIUS + 1)
#define ROW_BLOCK 160
#define COLUMN_BLOCK_X 16
#define COLUMN_BLOCK_Y 8
#define COLUMN_TILE 48

kernel void blur_rows(global float* restrict dst, global const float* restrict src, int width,
                      constant float* restrict weights) {
    local float strip[ROW_BLOCK + 2 * RADIUS];
    long t = get_local_id(0), x = get_global_id(0);
    src += get_group_id(1) * width;
    dst += get_group_id(1) * width;

    strip[RADIUS + t] = x < width ? src[x] : 0.0f;
    if (t < RADIUS) {
        strip[t] = x >= RADIUS ? src[x - RADIUS] : 0.0f;
        strip[RADIUS + ROW_BLOCK + t] = x + ROW_BLOCK < width ? src[x + ROW_BLOCK] : 0.0f;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    float sum = 0.0f;
#pragma unroll
    for (int k = 0; k < TAPS; k++) sum += weights[k] * strip[t + k];
    if (x < width) dst[x] = sum;
}

kernel void blur_columns(global float* restrict dst, global const float* restrict src, int width, int height,
                         constant float* restrict weights) {
    local float strip[COLUMN_TILE + 2 * RADIUS][COLUMN_BLOCK_X + 1];
    long tx = get_local_id(0), ty = get_local_id(1), x = get_global_id(0), top = get_group_id(1) * COLUMN_TILE;

    for (long row = ty; row < COLUMN_TILE + 2 * RADIUS; row += COLUMN_BLOCK_Y) {
        long y = top + row - RADIUS;
        strip[row][tx] = x < width && y >= 0 && y < height ? src[y * width + x] : 0.0f;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (long row = ty; row < COLUMN_TILE; row += COLUMN_BLOCK_Y) {
        float sum = 0.0f;
#pragma unroll
        for (int k = 0; k < TAPS; k++) sum += weights[k] * strip[row + k][tx];
        if (x < width && top + row < height) dst[(top + row) * width + x] = sum;
    }
}
