#include "heddle/cuda_rt_error.hpp"

#include <strings.h>

#include <algorithm>
#include <cstring>

namespace heddle {
namespace {

constexpr CudaRtErrorInfo kErrors[] = {
#define HEDDLE_CUDA_ERROR(code, name, runtime_name, driver_name, meaning, advice) \
  {CudaRtError::name, CudaRtError::name, #name, #runtime_name, driver_name, meaning, advice},
#define HEDDLE_OWN_ERROR(code, name, nearest, meaning, advice) \
  {CudaRtError::name, CudaRtError::nearest, #name, "", "", meaning, advice},
#include "cuda/heddle_error_codes.def"
};

}  // namespace

std::span<const CudaRtErrorInfo> cuda_rt_errors() { return kErrors; }

const CudaRtErrorInfo& info(CudaRtError error) {
  const auto* row = std::ranges::find(kErrors, error, &CudaRtErrorInfo::error);
  return row != std::end(kErrors) ? *row : info(CudaRtError::Unknown);
}

std::optional<CudaRtError> from_code(std::uint32_t code) {
  if (code == 0) return std::nullopt;
  return info(CudaRtError{code}).error;
}

std::optional<CudaRtError> from_driver_code(std::uint32_t code) {
  const std::optional<CudaRtError> error = from_code(code);
  return error && *info(*error).driver_name == '\0' ? CudaRtError::Unknown : error;
}

std::optional<CudaRtError> from_name(std::string_view name) {
  const auto is = [name](const char* spelling) {
    return !name.empty() && std::strlen(spelling) == name.size() &&
           strncasecmp(spelling, name.data(), name.size()) == 0;
  };
  if (is("LossyQuery") || is("cudaErrorLostConnection")) return CudaRtError::LostConnection;
  for (const CudaRtErrorInfo& row : kErrors)
    if (is(row.name) || is(row.runtime_name) || is(row.driver_name)) return row.error;
  return std::nullopt;
}

}  // namespace heddle
