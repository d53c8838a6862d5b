#define FEATURES 8
#define CLUSTERS 32

// Core OpenCL has no atomic addition of floats.
#define ATOMIC_ADD(space, address, value)                                           \
    for (volatile space int* word = (volatile space int*)(address);;) {             \
        int old = *word;                                                            \
        if (atomic_cmpxchg(word, old, as_int(as_float(old) + value)) == old) break; \
    }

kernel void assign(int n, global const float* restrict points, global const float* restrict centres,
                   global int* restrict labels, global float* restrict totals, global int* restrict counts) {
    local float block_centres[CLUSTERS * FEATURES], block_totals[CLUSTERS * FEATURES];
    local int block_counts[CLUSTERS];
    long t = get_local_id(0);
    for (long i = t; i < CLUSTERS * FEATURES; i += get_local_size(0)) {
        block_centres[i] = centres[i];
        block_totals[i] = 0.0f;
    }
    if (t < CLUSTERS) block_counts[t] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (long p = get_global_id(0); p < n; p += get_global_size(0)) {
        float point[FEATURES];
#pragma unroll
        for (int f = 0; f < FEATURES; ++f) point[f] = points[p * FEATURES + f];
        int nearest = 0;
        float least = INFINITY;
        for (int c = 0; c < CLUSTERS; ++c) {
            float sum = 0.0f;
#pragma unroll
            for (int f = 0; f < FEATURES; ++f) {
                float difference = point[f] - block_centres[c * FEATURES + f];
                sum += difference * difference;
            }
            if (sum < least) {
                least = sum;
                nearest = c;
            }
        }
        labels[p] = nearest;
#pragma unroll
        for (int f = 0; f < FEATURES; ++f) ATOMIC_ADD(local, &block_totals[nearest * FEATURES + f], point[f])
        atomic_inc(&block_counts[nearest]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (long i = t; i < CLUSTERS * FEATURES; i += get_local_size(0)) ATOMIC_ADD(global, &totals[i], block_totals[i])
    if (t < CLUSTERS) atomic_add(&counts[t], block_counts[t]);
}
