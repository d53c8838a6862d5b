// A transformer's residual addition and RMS normalisation, fused: one block per row, sized from the row, using float4.
#include "harness.hpp"

constexpr int kTokens = 1536, kHidden = 1280;
constexpr float kEpsilon = 1e-6f;

#ifndef OPENCL
template <typename T>
__inline__ __device__ T warp_reduce_sum(T value) {
#pragma unroll
  for (int mask = 16; mask > 0; mask >>= 1) value += __shfl_xor_sync(0xffffffff, value, mask, 32);
  return value;
}

template <typename T>
__inline__ __device__ T block_reduce_sum(T value) {
  static __shared__ T partial[32];
  const int lane = threadIdx.x & 0x1f, warp = threadIdx.x >> 5;
  value = warp_reduce_sum(value);
  if (lane == 0) partial[warp] = value;
  __syncthreads();
  value = threadIdx.x < blockDim.x / 32 ? partial[lane] : T(0);
  return warp_reduce_sum(value);
}

__global__ void add_rms_norm(float* __restrict__ out, float* __restrict__ residual, const float* __restrict__ input,
                             const float* __restrict__ weight, float epsilon, int hidden) {
  __shared__ float s_scale;
  const int64_t offset = static_cast<int64_t>(blockIdx.x) * hidden;
  const float4* input4 = reinterpret_cast<const float4*>(input + offset);
  const float4* weight4 = reinterpret_cast<const float4*>(weight);
  float4* residual4 = reinterpret_cast<float4*>(residual + offset);
  float4* out4 = reinterpret_cast<float4*>(out + offset);

  float squares = 0.0f;
  for (int i = threadIdx.x; i < hidden / 4; i += blockDim.x) {
    const float4 x = input4[i];
    float4 r = residual4[i];
    r.x += x.x;
    r.y += x.y;
    r.z += x.z;
    r.w += x.w;
    residual4[i] = r;
    squares += r.x * r.x + r.y * r.y + r.z * r.z + r.w * r.w;
  }
  squares = block_reduce_sum(squares);
  if (threadIdx.x == 0) s_scale = rsqrtf(squares / hidden + epsilon);
  __syncthreads();

  for (int i = threadIdx.x; i < hidden / 4; i += blockDim.x) {
    const float4 r = residual4[i], w = weight4[i];
    out4[i] = make_float4(r.x * s_scale * w.x, r.y * s_scale * w.y, r.z * s_scale * w.z, r.w * s_scale * w.w);
  }
}
#endif

int threads_for_row(size_t hidden) { return std::min(1024, 32 * bench::ceil_div(int(hidden / 4), 32)); }

int main() {
  const auto input = bench::random_reals(kTokens * kHidden, -1, 1), weight = bench::random_reals(kHidden, 0.5f, 1.5f);
  auto residual = bench::random_reals(input.size(), -3, 3);
  bench::Buffer<float> d_input(input), d_weight(weight), d_residual(residual), d_out(input.size());
  const double ms = bench::measure(
      [&] {
        LAUNCH(add_rms_norm, kTokens, threads_for_row(weight.size()), d_out.get(), d_residual.get(), d_input.get(),
               d_weight.get(), kEpsilon, kHidden);
      },
      [&] { d_residual.write(residual); });

  std::vector<float> want(input.size());
  for (int row = 0; row < kTokens * kHidden; row += kHidden) {
    double squares = 0;
    for (int i = row; i < row + kHidden; ++i) {
      residual[i] += input[i];
      squares += double(residual[i]) * residual[i];
    }
    const double scale = 1 / std::sqrt(squares / kHidden + kEpsilon);
    for (int c = 0; c < kHidden; ++c) want[row + c] = float(residual[row + c] * scale * weight[c]);
  }
  return bench::report("rmsnorm", ms,
                       bench::matches(d_out.read(), want, {1e-5}) && bench::matches(d_residual.read(), residual));
}
