#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define BLOCK 256

uint draw_below(ulong* state, uint limit) {
    ulong z = *state += 0x9e3779b97f4a7c15UL;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9UL;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebUL;
    return (z >> 32) * limit >> 32;
}

kernel void resample(global const double* restrict sample, uint size, ulong seed, global double* restrict means) {
    local double sums[BLOCK];
    long t = get_local_id(0);
    ulong state = seed + get_global_id(0);
    double sum = 0.0;
#pragma unroll 4
    for (uint i = 0; i < size / BLOCK; ++i) sum += sample[draw_below(&state, size)];
    if (t < size % BLOCK) sum += sample[draw_below(&state, size)];
    sums[t] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int width = BLOCK / 2; width > 0; width >>= 1) {
        if (t < width) sums[t] += sums[t + width];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t == 0) means[get_group_id(0)] = sums[0] / size;
}
