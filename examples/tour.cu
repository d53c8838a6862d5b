// An ordinary CUDA program: it draws the Mandelbrot set, measures it with a warp reduction, and survives a crash.
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int kWidth = 1920, kHeight = 1080, kMaxSteps = 256;
constexpr float kLeft = -2.2f, kTop = -1.2f, kSpanX = 3.2f, kSpanY = 2.4f;

/// Each thread follows one point until it escapes, so neighbouring threads leave the loop at different times.
__global__ void mandelbrot(int* steps) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= kWidth || y >= kHeight) return;
  const float2 c = make_float2(kLeft + kSpanX * x / kWidth, kTop + kSpanY * y / kHeight);
  float2 z = c;
  int step = 0;
  for (; step < kMaxSteps && z.x * z.x + z.y * z.y < 4; ++step) {
    z = make_float2(z.x * z.x - z.y * z.y + c.x, 2 * z.x * z.y + c.y);
  }
  steps[y * kWidth + x] = step;
}

/// Sums within each warp by shuffles, across the block in shared memory, and across the grid with an atomic.
__global__ void count_inside(const int* steps, int size, int* total) {
  __shared__ int block_total;
  if (threadIdx.x == 0) block_total = 0;
  __syncthreads();

  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  int inside = i < size && steps[i] == kMaxSteps;
  for (int offset = warpSize / 2; offset > 0; offset /= 2) inside += __shfl_down_sync(~0u, inside, offset);
  if (threadIdx.x % warpSize == 0) atomicAdd(&block_total, inside);
  __syncthreads();

  if (threadIdx.x == 0) atomicAdd(total, block_total);
}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s: %s\n", cudaGetErrorName(status), cudaGetErrorString(status));
  std::exit(EXIT_FAILURE);
}

void draw(const std::vector<int>& steps) {
  constexpr int kColumns = 72, kRows = 22;
  for (int row = 0; row < kRows; ++row) {
    for (int column = 0; column < kColumns; ++column) {
      const int step = steps[(2 * row + 1) * kHeight / (2 * kRows) * kWidth + column * kWidth / kColumns];
      std::putchar(step == kMaxSteps ? '@' : "  .:-=+*#"[min(step / 2, 8)]);
    }
    std::putchar('\n');
  }
}

int main() {
  cudaDeviceProp device;
  check(cudaGetDeviceProperties(&device, 0));

  constexpr int kPoints = kWidth * kHeight;
  int *steps, *total;
  check(cudaMalloc(&steps, kPoints * sizeof(int)));
  check(cudaMalloc(&total, sizeof(int)));
  check(cudaMemset(total, 0, sizeof(int)));
  cudaEvent_t start, stop;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));

  const dim3 block(32, 8), grid((kWidth + block.x - 1) / block.x, (kHeight + block.y - 1) / block.y);
  check(cudaEventRecord(start));
  mandelbrot<<<grid, block>>>(steps);
  count_inside<<<(kPoints + 255) / 256, 256>>>(steps, kPoints, total);
  check(cudaGetLastError());
  check(cudaEventRecord(stop));

  std::vector<int> picture(kPoints);
  int inside;
  float milliseconds;
  check(cudaMemcpy(picture.data(), steps, kPoints * sizeof(int), cudaMemcpyDeviceToHost));
  check(cudaMemcpy(&inside, total, sizeof inside, cudaMemcpyDeviceToHost));
  check(cudaEventElapsedTime(&milliseconds, start, stop));
  check(cudaFree(steps));
  check(cudaFree(total));
  draw(picture);
  std::printf("\nThe set's area is about %.2f.\n", kSpanX * kSpanY * inside / kPoints);
  std::printf("Two kernels of %d threads took %.1f ms on %s.\n", kPoints, milliseconds, device.name);

  // As on a GPU, a kernel that faults is an error at the next wait, and the host carries on.
  mandelbrot<<<grid, block>>>(nullptr);
  const cudaError_t fault = cudaDeviceSynchronize();
  std::printf("A kernel given a null pointer ends in %s.\n", cudaGetErrorName(fault));
  return fault == cudaErrorIllegalAddress ? EXIT_SUCCESS : EXIT_FAILURE;
}
