#define MAX_BLOCK 1024

kernel void add_rms_norm(global float4* restrict out, global float4* restrict residual,
                         global const float4* restrict input, global const float4* restrict weight, float epsilon,
                         int hidden) {
    local float partial[MAX_BLOCK], scale;
    long t = get_local_id(0), threads = get_local_size(0), length = hidden / 4;
    long offset = get_group_id(0) * length;

    float squares = 0.0f;
    for (long i = t; i < length; i += threads) {
        float4 r = residual[offset + i] + input[offset + i];
        residual[offset + i] = r;
        squares += r.x * r.x + r.y * r.y + r.z * r.z + r.w * r.w;
    }
    partial[t] = squares;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t == 0) {
        float16 a = 0.0f;
        for (int i = 0; i < threads / 16; ++i) a += vload16(i, partial);
        float8 b = a.lo + a.hi;
        float4 c = b.lo + b.hi;
        scale = rsqrt((c.x + c.y + c.z + c.w) / hidden + epsilon);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (long i = t; i < length; i += threads) out[offset + i] = residual[offset + i] * scale * weight[i];
}
