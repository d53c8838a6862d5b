#define BLOCK 256

kernel void descend(global const int* restrict costs, global const int* restrict above, global int* restrict below,
                    int cols, int first_row, int steps) {
    // Padding at both ends, and a prohibitive cost outside the grid, let every work-item read both its neighbours.
    local int previous[BLOCK + 2], current[BLOCK];
    int tx = get_local_id(0), col = (int)get_group_id(0) * (BLOCK - 2 * steps) - steps + tx;
    previous[tx + 1] = col >= 0 && col < cols ? above[col] : INT_MAX;
    if (tx == 0) previous[0] = previous[BLOCK + 1] = INT_MAX;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int step = 0; step < steps; step++) {
        int cheapest = min(previous[tx + 1], min(previous[tx], previous[tx + 2]));
        current[tx] = col >= 0 && col < cols ? cheapest + costs[(first_row + step) * cols + col] : INT_MAX;
        barrier(CLK_LOCAL_MEM_FENCE);
        previous[tx + 1] = current[tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (col < cols && tx >= steps && tx < BLOCK - steps) below[col] = current[tx];
}
