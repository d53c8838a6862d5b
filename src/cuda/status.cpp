#include "cuda/status.hpp"

#include <atomic>
#include <cstdio>

#include "core/rank.hpp"
#include "core/settings.hpp"

namespace heddle::cuda {
namespace {

// These have no destructors, so that calls from the program's own static destructors still work.
thread_local cudaError_t last_error = cudaSuccess;
thread_local char last_message[2048];

cudaError_t note(const char* function, cudaError_t code, const char* message, LogLevel level = LogLevel::Error) {
  std::snprintf(last_message, sizeof last_message, "%s: %s", function, message);
  if (logs(level)) {
    char origin[32] = "";
    if (const std::optional<Rank>& rank = this_rank()) std::snprintf(origin, sizeof origin, "rank %u: ", rank->index);
    std::fprintf(stderr, "heddle: %s%s: %s (%s)\n", origin, function, message, cudaGetErrorName(code));
  }
  return last_error = code;
}

/// Many programs never look at a status, and would otherwise give no sign that a setting keeps them from running.
/// A rank's fault is told too, since all that the other ranks see of it is silence or wrong data.
LogLevel level_of(const Error& error) {
  static std::atomic<bool> told = false;
  const bool from_settings = error.find<ConfigError>() || error.find<GpuError::DriverLibraryUnavailable>() ||
                             error.find<LinalgError::BlasUnavailable>();
  const bool is_rank_fault = this_rank() && error.find<KernelFault>();
  return (from_settings || is_rank_fault) && !told.exchange(true) ? LogLevel::Notice : LogLevel::Error;
}

const char* text_of(cudaError_t code, const char* CudaRtErrorInfo::* text) {
  const CudaRtErrorInfo& row = info(static_cast<CudaRtError>(code));
  return row.c_error == static_cast<CudaRtError>(code) ? row.*text : "unrecognized error code";
}

}  // namespace

cudaError_t status_of(const Error& error) { return static_cast<cudaError_t>(info(error.code()).c_error); }

cudaError_t note_failure(const char* function) noexcept try {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return note(function, refusal.code, refusal.what());
  } catch (const Exception& exception) {
    return note(function, status_of(exception.error()), exception.what(), level_of(exception.error()));
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& exception) {
    return note(function, cudaErrorUnknown, exception.what());
  } catch (...) {
    return note(function, cudaErrorUnknown, "a function of the program's threw an exception");
  }
} catch (const std::bad_alloc&) {
  // Describing another error may have needed memory too.
  return note(function, cudaErrorMemoryAllocation, "the host is out of memory");
}

cudaError_t note_library_failure(const char* function) noexcept {
  const cudaError_t before = last_error;
  note_failure(function);
  return std::exchange(last_error, before);
}

}  // namespace heddle::cuda

using namespace heddle;
using namespace heddle::cuda;

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }
const char* heddleGetLastErrorMessage() { return last_message; }

const char* cudaGetErrorName(cudaError_t error) {
  return error == cudaSuccess ? "cudaSuccess" : text_of(error, &CudaRtErrorInfo::runtime_name);
}

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaSuccess ? "no error" : text_of(error, &CudaRtErrorInfo::meaning);
}
