#define BLOCK 256

bool starts_run(global const uchar* data, long i, uint size) {
    // Groups away from the ends need no masked loads.
    if (get_group_id(0) > 0 && get_group_id(0) + 1 < get_num_groups(0)) return data[i] != data[i - 1];
    return i < size && (i == 0 || data[i] != data[i - 1]);
}

kernel void count_runs(global const uchar* restrict data, uint size, global uint* restrict counts) {
    local uchar heads[BLOCK];
    heads[get_local_id(0)] = starts_run(data, get_global_id(0), size);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        uchar16 a = 0;
        for (int i = 0; i < BLOCK / 16; ++i) a += vload16(i, heads);
        uint8 b = convert_uint8(a.lo + a.hi);
        uint4 c = b.lo + b.hi;
        counts[get_group_id(0)] = c.x + c.y + c.z + c.w;
    }
}

kernel void scan_counts(global uint* counts, uint size) {
    local uint totals[BLOCK];
    uint t = get_local_id(0), share = (size + BLOCK - 1) / BLOCK, begin = t * share, end = min(begin + share, size);
    uint sum = 0;
    for (uint i = begin; i < end; ++i) sum += counts[i];
    totals[t] = sum;
    for (uint step = 1; step < BLOCK; step <<= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        uint other = t >= step ? totals[t - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        totals[t] += other;
    }
    uint before = totals[t] - sum;
    for (uint i = begin; i < end; ++i) {
        uint count = counts[i];
        counts[i] = before;
        before += count;
    }
}

kernel void write_runs(global const uchar* restrict data, uint size, global const uint* restrict offsets,
                       global uchar* restrict symbols, global uint* restrict starts) {
    // With no ballot, one work-item packs the group's heads, without branches.
    local uchar heads[BLOCK], packed[BLOCK + 1];
    local uint count;
    long t = get_local_id(0), first = get_group_id(0) * BLOCK;
    heads[t] = starts_run(data, get_global_id(0), size);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t == 0) {
        uint n = 0;
#pragma unroll 8
        for (int k = 0; k < BLOCK; ++k) {
            packed[n] = k;
            n += heads[k];
        }
        count = n;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < count) {
        long run = offsets[get_group_id(0)] + t;
        symbols[run] = data[first + packed[t]];
        starts[run] = first + packed[t];
    }
}
