#define BLOCK 128
#define WARP 32
#define DAMPING 0.85f

kernel void share_rank(uint pages, global const float* restrict rank, global const uint* restrict out_degree,
                       global float* restrict share) {
    long page = get_global_id(0);
    if (page < pages) share[page] = out_degree[page] ? rank[page] / out_degree[page] : 0.0f;
}

kernel void pull_rank(uint pages, global const uint* restrict offsets, global const uint* restrict sources,
                      global const float* restrict share, global float* restrict rank) {
    local float sums[BLOCK];
    long t = get_local_id(0), first_page = get_group_id(0) * (BLOCK / WARP);
    uint page = first_page + (t >> 5), lane = t & (WARP - 1);
    float sum = 0.0f;
    if (page < pages) {
        uint end = offsets[page + 1];
#pragma nounroll
        for (uint link = offsets[page] + lane; link < end; link += WARP) sum += share[sources[link]];
    }
    sums[t] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t == 0) {
        for (int warp = 0; warp < BLOCK / WARP && first_page + warp < pages; ++warp) {
            float16 a = vload16(2 * warp, sums) + vload16(2 * warp + 1, sums);
            float8 b = a.lo + a.hi;
            float4 c = b.lo + b.hi;
            rank[first_page + warp] = (1.0f - DAMPING) / pages + DAMPING * ((c.x + c.z) + (c.y + c.w));
        }
    }
}
