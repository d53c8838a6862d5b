// Runs a function on the device once for each of many inputs.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <type_traits>
#include <vector>

namespace heddle::test {

template <class Input, class Output, class Function>
__global__ void apply(const Input* inputs, Output* outputs, int count, Function function) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) outputs[i] = function(inputs[i]);
}

/// Thread i of the grid gets input i.
template <class Output, class Input, class Function>
std::vector<Output> on_device(const std::vector<Input>& inputs, Function function, int block_size = 128) {
  const int count = static_cast<int>(inputs.size());
  std::vector<Output> outputs(count);
  Input* device_inputs = nullptr;
  Output* device_outputs = nullptr;
  cudaMalloc(&device_inputs, count * sizeof(Input));
  cudaMalloc(&device_outputs, count * sizeof(Output));
  cudaMemcpy(device_inputs, inputs.data(), count * sizeof(Input), cudaMemcpyHostToDevice);
  apply<<<(count + block_size - 1) / block_size, block_size>>>(device_inputs, device_outputs, count, function);
  cudaMemcpy(outputs.data(), device_outputs, count * sizeof(Output), cudaMemcpyDeviceToHost);
  cudaFree(device_inputs);
  cudaFree(device_outputs);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  return outputs;
}

template <class Real>
using BitsOf = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>;

/// The numbers at which functions change their behaviour, with both signs.
template <class Real>
std::vector<Real> special_values() {
  using Limits = std::numeric_limits<Real>;
  std::vector<Real> values;
  for (const Real value :
       {Real{0}, Limits::denorm_min(), Limits::min(), Limits::epsilon(), Real{0.5}, Real{1}, Real{1.5}, Real{2},
        Real{3}, Real{0x1p31}, Real{0x1p63}, Limits::max(), Limits::infinity(), Limits::quiet_NaN()}) {
    values.insert(values.end(), {value, -value});
  }
  return values;
}

/// Every exponent is as likely as any other. A NaN is quiet.
template <class Real>
Real any_real(std::mt19937_64& random) {
  return std::bit_cast<Real>(static_cast<BitsOf<Real>>(random())) + Real{0};
}

/// How many numbers apart two results are. Zeros must agree in sign, and all NaNs are alike.
template <class Real>
double ulps_apart(Real a, Real b) {
  if (std::isnan(a) && std::isnan(b)) return 0;
  if (std::isnan(a) || std::isnan(b) || std::signbit(a) != std::signbit(b)) return INFINITY;
  return std::abs(std::bit_cast<BitsOf<Real>>(a) - std::bit_cast<BitsOf<Real>>(b));
}

}  // namespace heddle::test
