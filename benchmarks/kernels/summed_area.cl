#define ROWS 8

kernel void scan_rows(global const uchar* restrict image, global uint* restrict table, uint width, uint height) {
    long lane = get_local_id(0), row = get_local_id(1), y = get_group_id(0) * ROWS + row;
    // In place of the shuffles, one work-item scans each 32 values in local memory.
    local uint values[ROWS][32], carries[ROWS];
    if (lane == 0) carries[row] = 0;
    for (long start = 0; start < width; start += 32) {
        values[row][lane] = start + lane < width && y < height ? image[y * width + start + lane] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane == 0) {
            uint sum = carries[row];
#pragma unroll
            for (int i = 0; i < 32; ++i) values[row][i] = sum += values[row][i];
            carries[row] = sum;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (start + lane < width && y < height) table[y * width + start + lane] = values[row][lane];
    }
}

kernel void scan_columns(global uint* table, uint width, uint height) {
    long x = get_global_id(0);
    if (x >= width) return;
    uint sum = 0;
    for (long y = 0; y < height; ++y) table[y * width + x] = sum += table[y * width + x];
}
