kernel void matmul(global const float* restrict a, global const float* restrict b, global float* restrict c, int rows,
                   int cols, int depth) {
    long row = get_global_id(1), col = get_global_id(0);
    if (row < rows && col < cols) {
        float sum = 0.0f;
#pragma unroll 4
        for (long k = 0; k < depth; k++) sum += a[row * depth + k] * b[k * cols + col];
        c[row * cols + col] = sum;
    }
}
