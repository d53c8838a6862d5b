#define MAX_THREADS 256

kernel void mark(global const float* restrict values, global int* restrict flags, int n, float threshold) {
    long i = get_global_id(0);
    if (i < n) flags[i] = values[i] > threshold;
}

// There are no banks to conflict, so the tree has no padding.
kernel void scan_blocks(global int* restrict data, global int* restrict totals, int n) {
    local int tree[2 * MAX_THREADS];
    long tid = get_local_id(0), threads = get_local_size(0), base = get_group_id(0) * 2 * threads;
    tree[tid] = base + tid < n ? data[base + tid] : 0;
    tree[tid + threads] = base + tid + threads < n ? data[base + tid + threads] : 0;

#pragma unroll
    for (long stride = 1; stride <= MAX_THREADS; stride <<= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (tid < threads / stride) {
            long right = stride * (2 * tid + 2) - 1;
            tree[right] += tree[right - stride];
        }
    }
    if (tid == 0) {
        totals[get_group_id(0)] = tree[2 * threads - 1];
        tree[2 * threads - 1] = 0;
    }
#pragma unroll
    for (long stride = MAX_THREADS; stride > 0; stride >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (tid < threads / stride) {
            long right = stride * (2 * tid + 2) - 1;
            int left_sum = tree[right - stride];
            tree[right - stride] = tree[right];
            tree[right] += left_sum;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (base + tid < n) data[base + tid] = tree[tid];
    if (base + tid + threads < n) data[base + tid + threads] = tree[tid + threads];
}

kernel void add_totals(global int* restrict data, global const int* restrict totals, int n) {
    long i = get_global_id(0);
    if (i < n) data[i] += totals[get_group_id(0)];
}

kernel void keep(global const float* restrict values, global const int* restrict positions,
                 global float* restrict kept, int n, float threshold) {
    long i = get_global_id(0);
    if (i < n && values[i] > threshold) kept[positions[i]] = values[i];
}
