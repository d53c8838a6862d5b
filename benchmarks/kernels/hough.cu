// The Hough transform for lines. One kernel lists the set pixels of an image of bytes; in another, a block per angle
// counts their votes by shared-memory atomics.
#include "harness.hpp"

constexpr int kWidth = 1024, kHeight = 768, kAngles = 90, kDistances = 2561, kBlockX = 32, kBlockY = 8, kVoters = 512;

#ifndef OPENCL
__global__ void list_points(const uint8_t* image, int width, int height, unsigned* points, int* count) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < height && image[y * width + x]) points[atomicAdd(count, 1)] = (y << 16) | x;
}

__global__ void vote(const unsigned* points, const int* count, const float* cosines, const float* sines, int* votes,
                     int distances) {
  __shared__ int bins[kDistances];
  for (int i = threadIdx.x; i < distances; i += blockDim.x) bins[i] = 0;
  __syncthreads();

  const float cosine = cosines[blockIdx.x], sine = sines[blockIdx.x];
  const int size = *count;
  for (int i = threadIdx.x; i < size; i += blockDim.x) {
    const unsigned point = points[i];
    const int distance = __float2int_rn((point & 0xffff) * cosine + (point >> 16) * sine);
    atomicAdd(&bins[distance + distances / 2], 1);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < distances; i += blockDim.x) votes[blockIdx.x * distances + i] = bins[i];
}
#endif

int main() {
  std::vector<uint8_t> image(kWidth * kHeight);
  for (uint8_t& pixel : image) pixel = bench::random_int(0, 25) == 0 ? 255 : 0;
  // Multiples of 1/4096 make every distance exact, whether or not its sum is fused.
  std::vector<float> cosines(kAngles), sines(kAngles);
  for (int angle = 0; angle < kAngles; ++angle) {
    cosines[angle] = float(std::round(4096 * std::cos(M_PI * angle / kAngles)) / 4096);
    sines[angle] = float(std::round(4096 * std::sin(M_PI * angle / kAngles)) / 4096);
  }
  bench::Buffer<uint8_t> d_image(image);
  bench::Buffer<float> d_cosines(cosines), d_sines(sines);
  bench::Buffer<unsigned> d_points(image.size());
  bench::Buffer<int> d_count(1), d_votes(kAngles * kDistances);
  const dim3 grid(kWidth / kBlockX, kHeight / kBlockY), block(kBlockX, kBlockY);
  const double ms = bench::measure(
      [&] {
        LAUNCH(list_points, grid, block, d_image.get(), kWidth, kHeight, d_points.get(), d_count.get());
        LAUNCH(vote, kAngles, kVoters, d_points.get(), d_count.get(), d_cosines.get(), d_sines.get(), d_votes.get(),
               kDistances);
      },
      [&] { d_count.clear(); });

  std::vector<int> want(kAngles * kDistances);
  for (int i = 0; i < kWidth * kHeight; ++i) {
    if (image[i] == 0) continue;
    for (int angle = 0; angle < kAngles; ++angle)
      ++want[angle * kDistances + kDistances / 2 + std::lrint(i % kWidth * cosines[angle] + i / kWidth * sines[angle])];
  }
  return bench::report("hough", ms, bench::matches(d_votes.read(), want));
}
