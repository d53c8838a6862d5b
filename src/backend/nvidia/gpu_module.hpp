// An image's GPU code, loaded, and the launches of its kernels.
#pragma once

#include "backend/nvidia/context.hpp"

namespace heddle::nvidia {

struct GpuFunction : backend::Function {
  const abi::Kernel* signature = nullptr;
  cu::Function handle = nullptr;
  /// Unlike the handle, never used again for another function.
  std::uint64_t identity = 0;
  bool synchronises_grid = false;
  /// The dynamic shared memory that the driver allows it. The device's lock guards it.
  mutable std::uint64_t allowed_shared_bytes = 0;
};

/// A launch in the driver's form. It points into the launch's arguments.
class DriverLaunch {
 public:
  explicit DriverLaunch(const backend::Launch& launch);
  DriverLaunch(const DriverLaunch&) = delete;
  DriverLaunch& operator=(const DriverLaunch&) = delete;

  const cu::KernelNode* node() const { return &node_; }
  LaunchResult<> submit(const OwnedStream& stream) const;

 private:
  std::array<void*, 16> few_arguments_;
  std::vector<void*> many_arguments_;
  cu::KernelNode node_;
  bool cooperative_;
};

inline const GpuFunction& function_of(const backend::Launch& launch) {
  return static_cast<const GpuFunction&>(*launch.function);
}

/// Passes on to the driver the opt-in that a validated launch relies on.
LaunchResult<> allow_shared_memory(Context& context, const backend::Launch& launch);

/// The binaries of `image` that may run on `device`, best first, or why there are none. It does not call the driver.
LaunchResult<std::vector<const abi::GpuBinary*>> binaries_for(const abi::Image& image, const DeviceProperties& device);

/// Loads the first of `binaries` that the driver takes.
LaunchResult<std::unique_ptr<backend::Module>> load_module(Context& context, const abi::Image& image,
                                                           std::span<const abi::GpuBinary* const> binaries);

}  // namespace heddle::nvidia
