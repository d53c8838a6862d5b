kernel void multiply(int rows, int cols, global const double* restrict a, global const double* restrict p,
                     global double* restrict q) {
    long i = get_global_id(0);
    if (i >= rows) return;
    double sum = 0.0;
#pragma unroll 8
    for (long j = 0; j < cols; j++) sum += a[i * cols + j] * p[j];
    q[i] = sum;
}

kernel void multiply_transposed(int rows, int cols, global const double* restrict a, global const double* restrict r,
                                global double* restrict s) {
    long j = get_global_id(0);
    if (j >= cols) return;
    double sum = 0.0;
#pragma unroll 8
    for (long i = 0; i < rows; i++) sum += r[i] * a[i * cols + j];
    s[j] = sum;
}
