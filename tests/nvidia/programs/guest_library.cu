// A library that is built with Heddle, and keeps that to itself.
extern "C" __global__ void append(int* log, int value) { log[++log[0]] = value; }

extern "C" int through_a_kernel(int value) {
  int *log = nullptr, result[2] = {};
  cudaMalloc(&log, sizeof result);
  cudaMemset(log, 0, sizeof result);
  append<<<1, 1>>>(log, value);
  cudaMemcpy(result, log, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(log);
  return result[1];
}
