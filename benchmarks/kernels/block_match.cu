// Motion estimation between two frames of bytes. A block takes an 8 x 8 patch, each thread sums the absolute
// differences at one displacement, and an atomic in shared memory keeps the best.
#include <climits>

#include "harness.hpp"

constexpr int kWidth = 480, kHeight = 272, kPatch = 8, kRange = 8, kSearch = 2 * kRange, kWindow = kPatch + kSearch;

#ifndef OPENCL
__global__ void __launch_bounds__(kSearch* kSearch)
    match(const uint8_t* frame, const uint8_t* reference, int width, int height, unsigned* best_matches) {
  __shared__ uint8_t patch[kPatch][kPatch];
  __shared__ uint8_t window[kWindow][kWindow];
  __shared__ unsigned best;
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int tid = ty * blockDim.x + tx;
  const int x0 = blockIdx.x * kPatch, y0 = blockIdx.y * kPatch;

  if (tid == 0) best = UINT_MAX;
  if (tx < kPatch && ty < kPatch) patch[ty][tx] = frame[(y0 + ty) * width + x0 + tx];
  for (int i = tid; i < kWindow * kWindow; i += blockDim.x * blockDim.y) {
    const int x = min(max(x0 - kRange + i % kWindow, 0), width - 1);
    const int y = min(max(y0 - kRange + i / kWindow, 0), height - 1);
    window[i / kWindow][i % kWindow] = reference[y * width + x];
  }
  __syncthreads();

  unsigned sad = 0;
  for (int y = 0; y < kPatch; y++) {
#pragma unroll
    for (int x = 0; x < kPatch; x++) sad += abs(patch[y][x] - window[ty + y][tx + x]);
  }
  atomicMin(&best, sad << 8 | tid);
  __syncthreads();
  if (tid == 0) best_matches[blockIdx.y * gridDim.x + blockIdx.x] = best;
}
#endif

int main() {
  const auto reference = bench::random_ints<uint8_t>(kWidth * kHeight, 0, 240);
  auto at = [&](int x, int y) {
    return reference[std::clamp(y, 0, kHeight - 1) * kWidth + std::clamp(x, 0, kWidth - 1)];
  };
  std::vector<uint8_t> frame;
  for (int y = 0; y < kHeight; ++y)
    for (int x = 0; x < kWidth; ++x) frame.push_back(at(x + y / 24 - 5, y + x / 40 - 6) + bench::random_int(0, 16));
  bench::Buffer<uint8_t> d_frame(frame), d_reference(reference);
  bench::Buffer<unsigned> d_matches(frame.size() / (kPatch * kPatch));
  const dim3 grid(kWidth / kPatch, kHeight / kPatch), block(kSearch, kSearch);
  const double ms = bench::measure(
      [&] { LAUNCH(match, grid, block, d_frame.get(), d_reference.get(), kWidth, kHeight, d_matches.get()); });

  std::vector<unsigned> want;
  for (int y0 = 0; y0 < kHeight; y0 += kPatch) {
    for (int x0 = 0; x0 < kWidth; x0 += kPatch) {
      unsigned best = UINT_MAX;
      for (int shift = 0; shift < kSearch * kSearch; ++shift) {
        const int dx = shift % kSearch - kRange, dy = shift / kSearch - kRange;
        unsigned sad = 0;
        for (int y = y0; y < y0 + kPatch; ++y)
          for (int x = x0; x < x0 + kPatch; ++x) sad += std::abs(frame[y * kWidth + x] - at(x + dx, y + dy));
        best = std::min(best, sad << 8 | shift);
      }
      want.push_back(best);
    }
  }
  return bench::report("block_match", ms, bench::matches(d_matches.read(), want));
}
