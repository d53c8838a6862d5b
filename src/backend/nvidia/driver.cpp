#include "backend/nvidia/driver.hpp"

#include <pthread.h>

#include <atomic>

#include "core/format.hpp"

namespace heddle::nvidia {
namespace {

constexpr int kOldestVersion = 12000;

std::atomic<bool> forked = false;

enum class Need { Required, Optional };

Result<void, GpuError> resolve_functions(Driver& driver) {
#define HEDDLE_DRIVER_FUNCTION(need, function, ...)                             \
  if (!driver.library.resolve(driver.function) && Need::need == Need::Required) \
    return driver.library.lacks(driver.function.name);
#include "backend/nvidia/driver_functions.def"
  return {};
}

Result<void, GpuError> initialise(Driver& driver) {
  HEDDLE_TRY(resolve_functions(driver));
  const std::string& path = driver.library.path();
  const cu::Status status = driver.status(driver.cuInit, 0);
  if (status == cu::Status::StubLibrary) {
    return GpuError::DriverLibraryUnavailable{
        formatted("{} is the toolkit's stub, which is only for linking; take it off the library path", path)};
  }
  if (status == cu::Status::NotInitialized) {
    return driver.failure("cuInit", status,
                          formatted("in {}, as it does after a fork of a process that used it", path));
  }
  if (status != cu::Status::Success) return driver.failure("cuInit", status, "in " + path);
  [[maybe_unused]] static const int watching = pthread_atfork(nullptr, nullptr, [] { forked = true; });

  HEDDLE_TRY(driver.call(driver.cuDriverGetVersion, &driver.version));
  if (driver.version < kOldestVersion) {
    return GpuError::DriverCallFailed{
        formatted("{} is for CUDA {}, and Heddle needs 12.0; install driver 525 or later", path, driver.version_text()),
        CudaRtError::InsufficientDriver};
  }
  int count = 0;
  HEDDLE_TRY(driver.call(driver.cuDeviceGetCount, &count));
  if (count == 0) return GpuError::DriverCallFailed{path + " finds no GPU", CudaRtError::NoDevice};
  return {};
}

}  // namespace

bool is_forked_child() { return forked.load(std::memory_order_relaxed); }

std::string Driver::version_text() const { return formatted("{}.{}", version / 1000, version % 1000 / 10); }

GpuError Driver::failure(const char* function, cu::Status status, std::string_view context) const {
  if (status == cu::Status::SymbolMissing) return library.lacks(function);
  if (status == cu::Status::Forked) {
    return GpuError::DriverCallFailed{
        "the GPU cannot be used after a fork of a process that had initialised NVIDIA's driver; fork before the first "
        "use of a device, or start the child with exec",
        CudaRtError::InitializationError};
  }
  const CudaRtError code = from_driver_code(static_cast<std::uint32_t>(status)).value_or(CudaRtError::Unknown);
  const CudaRtErrorInfo& known = info(code);
  return GpuError::DriverCallFailed{
      formatted("{} returned {} ({}){}{}. {} {}", function, static_cast<int>(status), known.driver_name,
                context.empty() ? "" : " ", context, known.meaning, known.advice),
      code};
}

DriverSearch load_driver(const std::vector<std::string>& candidates) {
  const auto driver = std::make_shared<Driver>();
  Search search = load_library(LibraryKind::Driver, candidates, [&](const Library& library) {
    driver->library = library;
    return initialise(*driver);
  });
  if (!search.library) return {search.library.error(), std::move(search.attempts)};
  return {driver, std::move(search.attempts)};
}

}  // namespace heddle::nvidia
