#define TILE 1024u

kernel void merge_in_tiles(global uint* restrict keys, uint first_size, uint last_size) {
    local uint tile[TILE];
    int t = get_local_id(0), base = get_group_id(0) * TILE;
    tile[t] = keys[base + t];
    tile[t + TILE / 2] = keys[base + t + TILE / 2];
    for (uint size = first_size; size <= last_size; size <<= 1) {
        for (uint stride = min(size, TILE) / 2; stride > 0; stride >>= 1) {
            barrier(CLK_LOCAL_MEM_FENCE);
            int low = 2 * t - (t & (stride - 1));
            uint a = tile[low], b = tile[low + stride];
            bool exchange = (a > b) == (((base + low) & size) == 0);
            tile[low] = exchange ? b : a;
            tile[low + stride] = exchange ? a : b;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    keys[base + t] = tile[t];
    keys[base + t + TILE / 2] = tile[t + TILE / 2];
}

kernel void merge_across_tiles(global uint* restrict keys, uint size, uint stride) {
    int pair = get_global_id(0);
    int low = 2 * pair - (pair & (stride - 1));
    uint a = keys[low], b = keys[low + stride];
    bool exchange = (a > b) == ((low & size) == 0);
    keys[low] = exchange ? b : a;
    keys[low + stride] = exchange ? a : b;
}
