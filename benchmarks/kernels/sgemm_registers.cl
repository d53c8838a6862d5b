#define TILE 64
#define DEPTH 16
#define PATCH 4
#define SIDE (TILE / PATCH)
#define BLOCK (SIDE * SIDE)

kernel void sgemm(int n, global const float* restrict a, global const float* restrict b, global float* restrict c) {
    local float a_tile[TILE][DEPTH], b_tile[DEPTH][TILE];
    long row = get_local_id(0) / SIDE * PATCH, col = get_local_id(0) % SIDE * PATCH;
    a += get_group_id(1) * TILE * n;
    b += get_group_id(0) * TILE;
    c += get_group_id(1) * TILE * n + get_group_id(0) * TILE;

    float4 sums[PATCH] = {0};
    for (int base = 0; base < n; base += DEPTH) {
        for (long i = get_local_id(0); i < TILE * DEPTH; i += BLOCK) {
            a_tile[i / DEPTH][i % DEPTH] = a[i / DEPTH * n + base + i % DEPTH];
            b_tile[i / TILE][i % TILE] = b[(base + i / TILE) * n + i % TILE];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int k = 0; k < DEPTH; ++k) {
            float4 b_part = vload4(0, &b_tile[k][col]);
#pragma unroll
            for (int i = 0; i < PATCH; ++i) sums[i] += a_tile[row + i][k] * b_part;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#pragma unroll
    for (int i = 0; i < PATCH; ++i) vstore4(sums[i], 0, &c[(row + i) * n + col]);
}
