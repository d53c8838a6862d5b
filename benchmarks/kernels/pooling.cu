// Max pooling with overlapping windows, which records where each maximum was. The window is given at run time, in a
// struct, and the block's shape follows the output's.
#include <cfloat>

#include "harness.hpp"

constexpr int kPlanes = 8 * 96, kMaxBlock = 256;

struct Pooling {
  int in_height, in_width, out_height, out_width, window, stride, padding;
};

#ifndef OPENCL
__global__ void max_pool(Pooling p, const float* input, float* output, int* argmax) {
  const int ox = blockIdx.x * blockDim.x + threadIdx.x;
  const int oy = blockIdx.y * blockDim.y + threadIdx.y;
  const int64_t plane = blockIdx.z;
  if (ox >= p.out_width || oy >= p.out_height) return;

  int y_begin = oy * p.stride - p.padding, x_begin = ox * p.stride - p.padding;
  const int y_end = min(y_begin + p.window, p.in_height), x_end = min(x_begin + p.window, p.in_width);
  y_begin = max(y_begin, 0);
  x_begin = max(x_begin, 0);

  input += plane * p.in_height * p.in_width;
  float best = -FLT_MAX;
  int best_index = -1;
  for (int y = y_begin; y < y_end; ++y) {
    for (int x = x_begin; x < x_end; ++x) {
      const float value = input[y * p.in_width + x];
      if (value > best) {
        best = value;
        best_index = y * p.in_width + x;
      }
    }
  }
  const int64_t index = (plane * p.out_height + oy) * p.out_width + ox;
  output[index] = best;
  argmax[index] = best_index;
}
#endif

Pooling square_pooling(int size, int window, int stride, int padding) {
  const int out = (size + 2 * padding - window) / stride + 1;
  return {size, size, out, out, window, stride, padding};
}

void pool(const Pooling& p, int planes, bench::Buffer<float>& input, bench::Buffer<float>& output,
          bench::Buffer<int>& argmax) {
  const int block_x = std::min(p.out_width, 32), block_y = std::min(p.out_height, kMaxBlock / 32);
  const dim3 grid(bench::ceil_div(p.out_width, block_x), bench::ceil_div(p.out_height, block_y), planes);
  LAUNCH(max_pool, grid, dim3(block_x, block_y), p, input.get(), output.get(), argmax.get());
}

int main() {
  const Pooling p = square_pooling(56, 3, 2, 1);
  const int in_plane = p.in_height * p.in_width, out_plane = p.out_height * p.out_width;
  const auto input = bench::random_reals(kPlanes * in_plane, -1, 1);
  bench::Buffer<float> d_input(input), d_output(kPlanes * out_plane);
  bench::Buffer<int> d_argmax(kPlanes * out_plane);
  const double ms = bench::measure([&] { pool(p, kPlanes, d_input, d_output, d_argmax); });

  std::vector<float> output(kPlanes * out_plane, -FLT_MAX);
  std::vector<int> argmax(output.size());
  for (int i = 0; i < kPlanes * out_plane; ++i) {
    const float* plane = &input[i / out_plane * in_plane];
    const int top = i % out_plane / p.out_width * p.stride - p.padding, left = i % p.out_width * p.stride - p.padding;
    for (int y = top; y < top + p.window; ++y) {
      for (int x = left; x < left + p.window; ++x) {
        if (y < 0 || x < 0 || y >= p.in_height || x >= p.in_width || plane[y * p.in_width + x] <= output[i]) continue;
        argmax[i] = y * p.in_width + x;
        output[i] = plane[argmax[i]];
      }
    }
  }
  return bench::report("pooling", ms,
                       bench::matches(d_output.read(), output) && bench::matches(d_argmax.read(), argmax));
}
