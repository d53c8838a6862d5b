// The list of back ends.
#include "backend/cpu/check/checker.hpp"
#include "backend/cpu/cpu_backend.hpp"
#include "backend/cpu/host_resources.hpp"
#include "backend/nvidia/gpu_backend.hpp"
#include "backend/nvidia/nvrtc.hpp"
#include "backend/nvidia/report.hpp"
#include "core/backend.hpp"

namespace heddle::backend {
namespace {

Result<std::vector<std::unique_ptr<Backend>>, GpuError> find_gpus(const Settings& settings) {
  const auto& driver = nvidia::process_driver().driver;
  if (!driver) return driver.error();
  return nvidia::make_devices(*driver, {settings.threads.value_or(cpu::HostResources().cores()), settings.gpu_replay});
}

}  // namespace

Result<Discovery> discover(const Settings& settings) {
  if (cpu::checks_wanted() != abi::Checks::None) {
    if (!cpu::checker())
      return LaunchError(LaunchError::OutOfMemory{
          "--check needs a terabyte of address space; raise the limit that `ulimit -v` sets", Backtrace::capture()});
    return Discovery{cpu::make_devices(settings), "the program was built with --check"};
  }
  if (settings.device == DevicePolicy::Cpu) return Discovery{cpu::make_devices(settings), "HEDDLE_DEVICE is cpu"};
  auto gpus = find_gpus(settings);
  if (settings.device == DevicePolicy::Gpu) {
    if (!gpus) return gpus.error();
    return Discovery{std::move(*gpus), "HEDDLE_DEVICE is gpu"};
  }
  if (!gpus) {
    const std::string reason = gpus.error().message();
    if (!nvidia::means_no_gpu(gpus.error())) log(LogLevel::Notice, "using the CPU and not the GPU: " + reason);
    return Discovery{cpu::make_devices(settings), "no GPU can be used: " + reason};
  }
  std::ranges::move(cpu::make_devices(settings), std::back_inserter(*gpus));
  return Discovery{std::move(*gpus), "it is the first GPU"};
}

Result<VendorBuild, GpuError> compile_with_vendor(const Source& source,
                                                  std::span<const DeviceProperties* const> devices) {
  std::vector<const DeviceProperties*> gpus(devices.begin(), devices.end());
  std::erase_if(gpus, [](const DeviceProperties* device) { return device->kind != DeviceKind::Gpu; });
  if (gpus.empty()) return GpuError::NoDeviceKernel{"NVRTC compiles only for a GPU, and none is in use"};
  return nvidia::compile_with_nvrtc(**nvidia::process_driver().driver, source, gpus);
}

std::vector<Finding> examine(const Settings& settings) {
  return settings.device == DevicePolicy::Cpu ? std::vector<Finding>() : nvidia::report();
}

}  // namespace heddle::backend
