#define MAX_POSITIONS 700
#define FEATURES 128

float sum_of(float16 a) {
    float8 b = a.lo + a.hi;
    float4 c = b.lo + b.hi;
    return (c.x + c.z) + (c.y + c.w);
}

kernel void attend(global const float* restrict queries, global const half* restrict keys,
                   global const half* restrict values, global float* restrict out, int positions, float scale) {
    local float scores[MAX_POSITIONS], partial[FEATURES], top, total;
    long t = get_local_id(0), head = get_group_id(0), cache = head * positions * FEATURES;

    // With no shuffles, one work-item scores the keys, a vector of features at a time.
    if (t == 0) {
        for (long p = 0; p < positions; ++p) {
            float16 products = 0.0f;
#pragma unroll
            for (int i = 0; i < FEATURES / 16; ++i)
                products += vload16(i, queries + head * FEATURES) * vload_half16(i, keys + cache + p * FEATURES);
            scores[p] = sum_of(products) * scale;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t == 0) {
        float most = scores[0];
        for (int p = 1; p < positions; ++p) most = max(most, scores[p]);
        top = most;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    float sum = 0.0f;
    for (long p = t; p < positions; p += FEATURES) {
        scores[p] = exp(scores[p] - top);
        sum += scores[p];
    }
    partial[t] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t == 0) {
        float16 sums = 0.0f;
        for (int i = 0; i < FEATURES / 16; ++i) sums += vload16(i, partial);
        total = sum_of(sums);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    float mixed = 0.0f;
    for (long p = 0; p < positions; ++p) mixed += scores[p] * vload_half(cache + p * FEATURES + t, values);
    out[head * FEATURES + t] = mixed / total;
}
