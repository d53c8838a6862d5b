#define PATCH 8
#define RANGE 8
#define SEARCH (2 * RANGE)
#define WINDOW (PATCH + SEARCH)

kernel void match(global const uchar* restrict frame, global const uchar* restrict reference, int width, int height,
                  global uint* restrict best_matches) {
    local uchar patch[PATCH][PATCH], window[WINDOW * WINDOW];
    local uint best;
    int tx = get_local_id(0), ty = get_local_id(1), tid = ty * SEARCH + tx;
    int x0 = get_group_id(0) * PATCH, y0 = get_group_id(1) * PATCH;

    if (tid == 0) best = UINT_MAX;
    if (tx < PATCH && ty < PATCH) patch[ty][tx] = frame[(y0 + ty) * width + x0 + tx];
    for (int base = 0; base < WINDOW * WINDOW; base += SEARCH * SEARCH) {
        if (base + tid >= WINDOW * WINDOW) continue;
        uint i = base + tid;
        int x = clamp(x0 - RANGE + (int)(i % WINDOW), 0, width - 1);
        int y = clamp(y0 - RANGE + (int)(i / WINDOW), 0, height - 1);
        window[base + tid] = reference[y * width + x];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    uint sad = 0;
#pragma unroll
    for (int y = 0; y < PATCH; y++) {
#pragma unroll
        for (int x = 0; x < PATCH; x++) sad += abs(patch[y][x] - window[(ty + y) * WINDOW + tx + x]);
    }
    atomic_min(&best, sad << 8 | (uint)tid);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (tid == 0) best_matches[get_group_id(1) * get_num_groups(0) + get_group_id(0)] = best;
}
