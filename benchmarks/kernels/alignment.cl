#define TILE 32
#define MATCH 2
#define MISMATCH (-1)
#define GAP 2

kernel void align_tiles(int pitch, int diagonal, int first_column, global const char* restrict a,
                        global const char* restrict b, global int* restrict score) {
    local int tile[TILE + 1][TILE + 1];
    local char a_part[TILE];
    int t = get_local_id(0);
    int left = (first_column + get_group_id(0)) * TILE, top = diagonal * TILE - left;
    int corner = top * pitch + left;

    if (t == 0) tile[0][0] = score[corner];
    tile[0][t + 1] = score[corner + t + 1];
    tile[t + 1][0] = score[corner + (t + 1) * pitch];
    a_part[t] = a[top + t];
    char letter = b[left + t];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int wave = 0; wave < 2 * TILE - 1; ++wave) {
        int y = wave - t;
        if (y >= 0 && y < TILE) {
            int paired = tile[y][t] + (a_part[y] == letter ? MATCH : MISMATCH);
            tile[y + 1][t + 1] = max(paired, max(tile[y][t + 1], tile[y + 1][t]) - GAP);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int y = 1; y <= TILE; ++y) score[corner + y * pitch + t + 1] = tile[y][t + 1];
}
