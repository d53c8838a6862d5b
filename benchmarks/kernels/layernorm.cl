#define WARP 32
#define WARPS 4
#define EPSILON 1e-5f

float warp_sum(float value, local float* scratch) {
    long t = get_local_id(0);
    scratch += get_local_id(1) * WARP;
    scratch[t] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t == 0) {
        for (int lane = 1; lane < WARP; ++lane) value += scratch[lane];
        scratch[t] = value;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return scratch[0];
}

kernel void layernorm(global float* restrict out, global const float* restrict in, global const float* restrict gain,
                      global const float* restrict bias, int cols) {
    local float sums[WARP * WARPS], square_sums[WARP * WARPS];
    long lane = get_local_id(0), row = get_group_id(0) * WARPS + get_local_id(1);
    global const float* x = in + row * cols;

    float sum = 0.0f;
    for (int c = lane; c < cols; c += WARP) sum += x[c];
    float mean = warp_sum(sum, sums) / cols;

    float squares = 0.0f;
    for (int c = lane; c < cols; c += WARP) squares += (x[c] - mean) * (x[c] - mean);
    float scale = rsqrt(warp_sum(squares, square_sums) / cols + EPSILON);

    for (int c = lane; c < cols; c += WARP) out[row * cols + c] = (x[c] - mean) * scale * gain[c] + bias[c];
}
