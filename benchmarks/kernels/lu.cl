#define TILE 16

kernel void factor_diagonal(global float* m, int n, int offset) {
    local float tile[TILE][TILE];
    long tx = get_local_id(0);
    global float* corner = m + offset * n + offset;
    for (int i = 0; i < TILE; i++) tile[i][tx] = corner[i * n + tx];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE - 1; k++) {
        if (tx > k) {
            float factor = tile[tx][k] /= tile[k][k];
            for (int j = k + 1; j < TILE; j++) tile[tx][j] -= factor * tile[k][j];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int i = 0; i < TILE; i++) corner[i * n + tx] = tile[i][tx];
}

kernel void solve_borders(global float* m, int n, int offset) {
    long t = get_local_id(0), other = offset + (get_group_id(0) + 1) * TILE;
    global const float* diagonal = m + offset * n + offset;
    float x[TILE];
    if (t < TILE) {
#pragma unroll
        for (int i = 0; i < TILE; i++) {
            x[i] = m[(offset + i) * n + other + t];
#pragma unroll
            for (int k = 0; k < i; k++) x[i] -= diagonal[i * n + k] * x[k];
            m[(offset + i) * n + other + t] = x[i];
        }
    } else {
        global float* row = m + (other + t - TILE) * n + offset;
#pragma unroll
        for (int j = 0; j < TILE; j++) {
            x[j] = row[j];
#pragma unroll
            for (int k = 0; k < j; k++) x[j] -= x[k] * diagonal[k * n + j];
            row[j] = x[j] /= diagonal[j * n + j];
        }
    }
}

__attribute__((reqd_work_group_size(TILE, TILE, 1)))
kernel void update_rest(global float* m, int n, int offset) {
    local float upper[TILE][TILE], lower[TILE][TILE];
#define tx ((long)get_local_id(0))
#define ty ((long)get_local_id(1))
#define row (offset + TILE + (long)get_global_id(1))
#define col (offset + TILE + (long)get_global_id(0))
    upper[ty][tx] = m[(offset + ty) * n + col];
    lower[ty][tx] = m[row * n + offset + tx];
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0.0f;
#pragma unroll
    for (int k = 0; k < TILE; k++) sum += lower[ty][k] * upper[k][tx];
    m[row * n + col] -= sum;
}
