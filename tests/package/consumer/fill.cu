__device__ double value();

__global__ void fill(double* values) { values[threadIdx.x] = value(); }

void start_filling(double* values, int count) { fill<<<1, count>>>(values); }
