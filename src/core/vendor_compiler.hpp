// Run-time compilation by the GPUs' own maker, for machines that have no heddlecc.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/image.hpp"
#include "heddle/properties.hpp"
#include "heddle/result.hpp"
#include "heddle/source.hpp"

namespace heddle::backend {

struct VendorBuild {
  /// Null if the compiler refused the source or a flag. It has no CPU code.
  std::shared_ptr<const abi::Image> image;
  /// The symbol for each of Source::instantiate.
  std::vector<std::string> instances;
  /// Its diagnostics start with `FILE:LINE: SEVERITY: `.
  std::string log;
  /// What to tell the user if a device refuses the image.
  std::string advice;
};

/// Compiles `source`, except its `defines`, for `devices`. The error is why there is no such compiler.
/// src/backend/discover.cpp defines it.
Result<VendorBuild, GpuError> compile_with_vendor(const Source& source,
                                                  std::span<const DeviceProperties* const> devices);

}  // namespace heddle::backend
