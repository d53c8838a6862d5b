#define BLOCK 512

kernel void row_moments(long length, float epsilon, global const float* restrict x, global float* restrict mean,
                        global float* restrict rstd) {
    local float sums[BLOCK], squares[BLOCK];
    long t = get_local_id(0);
    long row = get_group_id(0);
    float sum = 0, square = 0;
    for (long base = 0; base < length; base += BLOCK) {
        float value = base + t < length ? x[row * length + base + t] : 0.0f;
        sum += value;
        square += value * value;
    }
    sums[t] = sum;
    squares[t] = square;
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int stride = BLOCK / 2; stride > 0; stride /= 2) {
        if (t < stride) {
            sums[t] += sums[t + stride];
            squares[t] += squares[t + stride];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t == 0) {
        float m = sums[0] / length;
        mean[row] = m;
        rstd[row] = rsqrt(fmax(squares[0] / length - m * m, 0.0f) + epsilon);
    }
}

kernel void normalise_gelu(int total, int channels, int pixels, int groups, global const float* restrict x,
                           global const float* restrict mean, global const float* restrict rstd,
                           global const float* restrict gamma, global const float* restrict beta,
                           global float* restrict y) {
    long index = get_global_id(0);
    // Most groups lie within one plane, and can divide once for all their work-items.
    int first = get_group_id(0) * get_local_size(0), last = first + get_local_size(0) - 1, common = first / pixels;
    if (last / pixels == common && last < total) {
        int row = common / (channels / groups), c = common % channels;
        float v = (x[index] - mean[row]) * rstd[row] * gamma[c] + beta[c];
        y[index] = 0.5f * v * (1.0f + erf(v * 0.70710678f));
        return;
    }
    if (index >= total) return;
    int plane = (uint)index / (uint)pixels;
    int row = (uint)plane / (uint)(channels / groups), c = (uint)plane % (uint)channels;
    float v = (x[index] - mean[row]) * rstd[row] * gamma[c] + beta[c];
    y[index] = 0.5f * v * (1.0f + erf(v * 0.70710678f));
}
