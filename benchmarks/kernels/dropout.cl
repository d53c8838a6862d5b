#define UNROLL 4
#define ROUNDS 10
#define MULTIPLIER0 0xD2511F53u
#define MULTIPLIER1 0xCD9E8D57u
#define WEYL0 0x9E3779B9u
#define WEYL1 0xBB67AE85u

kernel void dropout(global const float* restrict in, global float* restrict out, global uchar* restrict mask, long n,
                    float keep, ulong seed) {
    int thread = get_global_id(0), threads = get_global_size(0);
    float scale = 1.0f / keep;
    uint counter = 0;
    for (int first = thread; first < n; first += threads * UNROLL, ++counter) {
        uint x = counter, y = 0, z = thread, w = (long)thread >> 32, key0 = seed, key1 = seed >> 32;
#pragma unroll
        for (int i = 0; i < ROUNDS; i++, key0 += WEYL0, key1 += WEYL1) {
            ulong a = (ulong)MULTIPLIER0 * x, b = (ulong)MULTIPLIER1 * z;
            x = (uint)(b >> 32) ^ y ^ key0, y = b;
            z = (uint)(a >> 32) ^ w ^ key1, w = a;
        }
        const uint bits[UNROLL] = {x, y, z, w};
#pragma unroll
        for (int k = 0; k < UNROLL; k++) {
            int i = first + k * threads;
            if (i < n) {
                bool kept = (int)(bits[k] >> 8) * 0x1p-24f < keep;
                float scaled = in[i] * scale;
                out[i] = kept ? scaled : 0.0f;
                mask[i] = kept;
            }
        }
    }
}
