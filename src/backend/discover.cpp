// The list of back ends.
#include "backend/cpu/cpu_backend.hpp"
#include "core/backend.hpp"

namespace heddle::backend {

Result<Discovery> discover(const Settings& settings) {
  if (settings.device == DevicePolicy::Gpu) {
    return GpuError::DriverLibraryUnavailable{
        "HEDDLE_DEVICE is gpu, but this build of Heddle has no GPU back end; unset it to run on the CPU"};
  }
  return Discovery{cpu::make_devices(settings), settings.device == DevicePolicy::Cpu
                                                    ? "HEDDLE_DEVICE is cpu"
                                                    : "this build of Heddle has no GPU back end"};
}

}  // namespace heddle::backend
