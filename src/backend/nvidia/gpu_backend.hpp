// NVIDIA's GPUs as back ends.
#pragma once

#include "backend/nvidia/driver.hpp"
#include "core/backend.hpp"

namespace heddle::nvidia {

struct GpuSettings {
  unsigned cores = 1;  ///< The host's, for staging copies.
  bool replay = false;
};

/// One for each GPU, in the driver's order. None has a context until it is first used.
Result<std::vector<std::unique_ptr<backend::Backend>>, GpuError> make_devices(
    const std::shared_ptr<const Driver>& driver, const GpuSettings& settings);

/// The process's driver, looked for on first use. With CUDA_VISIBLE_DEVICES empty, none is loaded.
const DriverSearch& process_driver();

/// Whether `error` means only that the machine has no GPU, which is not worth a message.
bool means_no_gpu(const GpuError& error);

}  // namespace heddle::nvidia
