// Chooses a device, launches a kernel, and handles what can go wrong.
//
//     heddle run examples/cpp/launches.cu -std=c++20
#include <heddle/heddle.hpp>
#include <iostream>

__global__ void saxpy(float a, const float* x, float* y, int size) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) y[i] += a * x[i];
}

// Checked while compiling, with no device present.
static_assert(!heddle::validate({{4096, 16}, 256}, heddle::Limits()));

int main() try {
  const heddle::Kernel kernel = heddle::Kernel::of(saxpy).value();
  const auto [device, reason] = heddle::Device::choose({&kernel, 1}).value();
  std::cout << "Running on " << device.properties().name << ", because " << reason << '\n';

  const heddle::Stream stream = device.create_stream().value();
  const auto x = stream.upload(std::vector(1000, 1.0F)).value();
  const auto y = stream.upload(std::vector(1000, 2.0F)).value();
  stream.launch(saxpy, heddle::LaunchConfig::covering(y.size()), 3.0F, x, y, y.size()).value();
  const std::vector<float> result = stream.read(y).get().value();
  if (result != std::vector(1000, 5.0F)) return 1;

  const heddle::LaunchConfig best = device.config_for(kernel, y.size()).value();
  stream.launch(kernel, best, 3.0F, x, y, 1000).value();

  heddle::Profiler profiler(device);
  stream.launch(kernel, best, 3.0F, x, y, 1000).value();
  const heddle::Profile profile = profiler.stop().value();
  std::cout << profile.table();

  const heddle::LaunchResult<> launched = stream.launch(saxpy, {{1, 70000}, 256}, 3.0F, x, y, 0);
  if (launched) return 1;
  if (const auto* grid = launched.error().find<heddle::ValidationError::GridSizeExceedsLimit>()) {
    std::cout << grid->dim << " can be at most " << grid->max << '\n' << launched.error() << '\n';
  }

  stream.launch(saxpy, {1, 1}, 3.0F, nullptr, y, 1).value();
  const heddle::Result<> waited = stream.synchronize();
  if (waited) return 1;
  std::cout << waited.error().to_json() << '\n';
  device.reset().value();
} catch (const heddle::Exception& exception) {
  std::cerr << exception.what() << '\n';
  return 1;
}
