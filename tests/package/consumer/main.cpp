#include <cuda_runtime.h>

#include <array>
#include <cstdio>
#include <heddle/compile.hpp>
#include <heddle/heddle.hpp>
#include <heddle/linalg.hpp>

namespace la = heddle::linalg;

void start_filling(double* values, int count);

int main() {
  std::array<double, 2> values{}, product{};
  double* memory = nullptr;
  cudaMalloc(&memory, sizeof values);
  start_filling(memory, values.size());
  cudaMemcpy(values.data(), memory, sizeof values, cudaMemcpyDeviceToHost);
  la::multiply(la::column(values).transposed(), la::column(values), la::row_major(product.data(), 1, 1)).value();

  // Only a runtime that the two share would know of the library's failure.
  start_filling(memory, 1 << 20);
  std::printf("%g %s\n%s\n", product[0], cudaGetErrorName(cudaGetLastError()), heddle::compiler_path().c_str());
}
