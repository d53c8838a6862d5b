#define BLOCK 128
#define PER_THREAD 7
#define TILE (BLOCK * PER_THREAD)

// A macro, because it serves both global and local memory.
#define SPLIT(low, a, size_a, b, size_b, diagonal)                \
    int low = max(0, diagonal - (size_b));                        \
    for (int high = min(diagonal, size_a); low < high;) {         \
        int middle = (low + high) >> 1;                           \
        bool further = (a)[middle] <= (b)[diagonal - 1 - middle]; \
        low = further ? middle + 1 : low;                         \
        high = further ? high : middle;                           \
    }

kernel void partition(global const int* restrict a, int size_a, global const int* restrict b, int size_b,
                      global int* restrict splits, int tiles) {
    int tile = get_global_id(0), diagonal = min(tile * TILE, size_a + size_b);
    if (tile > tiles) return;
    SPLIT(from_a, a, size_a, b, size_b, diagonal)
    splits[tile] = from_a;
}

kernel void merge_tiles(global const int* restrict a, global const int* restrict b, global const int* restrict splits,
                        global int* restrict out, int size) {
    local int keys[TILE + 1], merged[TILE];
    long t = get_local_id(0);
    int tile = get_group_id(0), first = tile * TILE, count = min(TILE, size - first);
    int first_a = splits[tile], count_a = splits[tile + 1] - first_a, first_b = first - first_a;
    event_t copy = async_work_group_copy(keys, a + first_a, count_a, 0);
    copy = async_work_group_copy(keys + count_a, b + first_b, count - count_a, copy);
    wait_group_events(1, &copy);
    barrier(CLK_LOCAL_MEM_FENCE);

    int diagonal = min((int)t * PER_THREAD, count);
    SPLIT(i, keys, count_a, keys + count_a, count - count_a, diagonal)
    int j = count_a + diagonal - i;
    int x = keys[i], y = keys[j];
#pragma unroll
    for (int k = 0; k < PER_THREAD; ++k) {
        int from_a = (j >= count) | ((i < count_a) & (x <= y));
        merged[t * PER_THREAD + k] = from_a ? x : y;
        i += from_a;
        j += 1 - from_a;
        int next = keys[min(from_a ? i : j, count)];
        x = from_a ? next : x;
        y = from_a ? y : next;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int n = 0; n < PER_THREAD; ++n) {
        long k = t + n * BLOCK;
        if (k < count) out[first + k] = merged[k];
    }
}
