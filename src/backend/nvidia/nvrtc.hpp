// Run-time compilation through NVIDIA's NVRTC.
#pragma once

#include "backend/nvidia/driver.hpp"
#include "core/vendor_compiler.hpp"

namespace heddle::nvidia {

/// See backend::compile_with_vendor. Each GPU gets a cubin if NVRTC knows its architecture, because a driver refuses
/// the PTX of a newer NVRTC, but takes its cubins as long as their major versions agree. NVRTC is loaded once.
Result<backend::VendorBuild, GpuError> compile_with_nvrtc(const Driver& driver, const Source& source,
                                                          std::span<const DeviceProperties* const> devices);

}  // namespace heddle::nvidia
