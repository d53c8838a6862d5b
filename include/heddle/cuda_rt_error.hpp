#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace heddle {

/// A status code of the CUDA Runtime, other than success. The last three are Heddle's own.
enum class CudaRtError : std::uint32_t {
#define HEDDLE_CUDA_ERROR(code, name, runtime_name, driver_name, meaning, advice) name = (code),
#define HEDDLE_OWN_ERROR(code, name, nearest, meaning, advice) name = (code),
#include "cuda/heddle_error_codes.def"
  LossyQuery = LostConnection,
};

struct CudaRtErrorInfo {
  CudaRtError error;
  /// What the C interface returns for it: `error` itself, unless that is one of Heddle's own.
  CudaRtError c_error;
  const char* name;
  const char* runtime_name;  ///< Such as "cudaErrorInvalidValue", or "".
  const char* driver_name;   ///< Such as "CUDA_ERROR_INVALID_VALUE", or "".
  const char* meaning;
  const char* advice;  ///< The usual causes, and what to do.
};

/// Every code, in increasing order.
std::span<const CudaRtErrorInfo> cuda_rt_errors();
const CudaRtErrorInfo& info(CudaRtError error);

/// Empty for 0, and Unknown for a code that is not listed.
std::optional<CudaRtError> from_code(std::uint32_t code);
/// The same, for a status of the driver API.
std::optional<CudaRtError> from_driver_code(std::uint32_t code);
/// Takes Heddle's, the runtime's or the driver's spelling, in any case.
std::optional<CudaRtError> from_name(std::string_view name);

/// Asking again later may succeed.
constexpr bool is_transient(CudaRtError error) { return error == CudaRtError::NotReady; }

constexpr bool is_no_device(CudaRtError error) {
  using enum CudaRtError;
  return error == NoDevice || error == DriverNotAvailable || error == NoGpu || error == DeviceNotSet;
}

/// The device is unusable until it is reset.
constexpr bool is_sticky(CudaRtError error) {
  using enum CudaRtError;
  switch (error) {
    case EccUncorrectable:
    case NvlinkUncorrectable:
    case Contained:
    case IllegalAddress:
    case LaunchTimeout:
    case Assert:
    case HardwareStackError:
    case IllegalInstruction:
    case MisalignedAddress:
    case InvalidAddressSpace:
    case InvalidPc:
    case LaunchFailure:
    case TensorMemoryLeak:
    case MpsClientTerminated:
    case ExternalDevice:
      return true;
    default:
      return false;
  }
}

}  // namespace heddle
