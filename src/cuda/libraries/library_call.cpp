#include "cuda/libraries/library_call.hpp"

#include <cublas_v2.h>

#include "backend/cpu/blas_library.hpp"
#include "cuda/context.hpp"
#include "runtime/server.hpp"

namespace heddle::cuda {

using nvidia::LibraryKind;
using nvidia::MathHandle;

int library_status(const char* function, const Statuses& statuses, FunctionRef<void()> body) noexcept {
  try {
    body();
    return 0;
  } catch (const nvidia::MathFailure& failure) {
    note_library_failure(function);
    return failure.status;
  } catch (...) {
    switch (note_library_failure(function)) {
      case cudaErrorInvalidValue:
      case cudaErrorInvalidResourceHandle:
        return statuses.invalid_value;
      case cudaErrorMemoryAllocation:
        return statuses.allocation_failed;
      case cudaErrorNotSupported:
        return statuses.not_supported;
      case cudaErrorInitializationError:
      case cudaErrorSharedObjectInitFailed:
      case cudaErrorInsufficientDriver:
      case cudaErrorNoDevice:
        return statuses.not_initialised;
      default:
        return statuses.execution_failed;
    }
  }
}

void require_capturable(bool waits) {
  require(!waits, cudaErrorStreamCaptureUnsupported,
          "a call that returns its result to the host cannot be captured; use the device's pointer mode");
}

int version_part(libraryPropertyType part, int major, int minor) {
  require_enumerator(part, PATCH_LEVEL);
  return part == MAJOR_VERSION ? major : part == MINOR_VERSION ? minor : 0;
}

/// NVIDIA's handle, which each call first brings up to date, since a graph's calls may have other modes.
class LibraryHandle::Native {
 public:
  Native(LibraryKind kind, std::unique_ptr<MathHandle> handle) : kind_(kind), handle_(std::move(handle)) {}

  /// A null `stream` leaves it as it is.
  void run(void* stream, const Modes& modes, FunctionRef<void(const MathHandle&)> work) {
    const std::lock_guard lock(mutex_);
    if (stream) handle_->use_stream(stream);
    const auto update = [&]<class Status, class Handle, class Mode, class T>(
                            nvidia::Symbol<Status(Handle, Mode)> setter, T Modes::* mode) {
      if (modes_.*mode != modes.*mode) handle_->call(setter, handle_->get(), static_cast<Mode>(modes.*mode));
      modes_.*mode = modes.*mode;
    };
    if (kind_ == LibraryKind::Cusparse) update(HEDDLE_NVIDIA(cusparseSetPointerMode), &Modes::scalars_on_device);
    if (kind_ == LibraryKind::Cublas) {
      update(HEDDLE_NVIDIA(cublasSetPointerMode_v2), &Modes::scalars_on_device);
      update(HEDDLE_NVIDIA(cublasSetMathMode), &Modes::math);
      update(HEDDLE_NVIDIA(cublasSetAtomicsMode), &Modes::atomics);
    }
    work(*handle_);
  }

  /// The program may destroy a stream once it has set another.
  void leave_stream() {
    const std::lock_guard lock(mutex_);
    handle_->use_stream(nullptr);
  }

 private:
  const LibraryKind kind_;
  const std::unique_ptr<MathHandle> handle_;
  std::mutex mutex_;
  Modes modes_;
};

namespace {

std::unique_ptr<MathHandle> start_library(LibraryKind kind) {
  const Device device = current_device();
  if (device.properties().kind == DeviceKind::Gpu) return MathHandle::create(kind, device.native_handle().value());
  if (kind != LibraryKind::Cusparse) cpu::serial_blas();  // So that its absence is told now.
  return nullptr;
}

}  // namespace

LibraryHandle::LibraryHandle(LibraryKind kind) : LibraryHandle(kind, start_library(kind)) {}

LibraryHandle::LibraryHandle(LibraryKind kind, std::unique_ptr<MathHandle> native)
    : device_(current_device()), native_(native ? std::make_shared<Native>(kind, std::move(native)) : nullptr) {}

void LibraryHandle::set_stream(cudaStream_t handle) {
  LockedContext()->streams.find(handle, device_);
  if (native_ && handle != stream_) native_->leave_stream();
  stream_ = handle;
}

void LibraryHandle::run_on_cpu(Work work, Waits waits) const {
  if (!work) return;
  const auto [queue, captured] = LockedContext()->streams.target(stream_, device_);
  if (captured) require_capturable(waits == Waits::Always);
  if (captured || (waits == Waits::No && !queue.idle())) {
    return queue
        .call([work = std::move(work)](const Result<>& outcome) {
          if (outcome) work();
        })
        .value();
  }
  // The caller's core would only be competing with the work, so it does the work, and saves two thread switches.
  queue.synchronize().value();
  const std::shared_ptr<const void> access = runtime::server_of(device_).open_to_host();
  work();
}

void LibraryHandle::run_on_gpu(FunctionRef<void(const MathHandle&)> now, FunctionRef<NativeWork()> later) const {
  const auto [queue, captured] = LockedContext()->streams.target(stream_, device_);
  if (!captured) {
    device_.check().value();
    return native_->run(queue.native_handle().value(), modes, now);
  }
  const auto submit = [native = native_, modes = modes, work = later()](void* stream) -> LaunchResult<> {
    try {
      native->run(stream, modes, work);
      return {};
    } catch (const Exception& exception) {
      return GpuError::DriverCallFailed{exception.what(), exception.error().code()};
    }
  };
  queue.submit_native(submit).value();
}

void LibraryHandle::ask_gpu(FunctionRef<void(const MathHandle&)> question) const {
  native_->run(nullptr, modes, question);
}

AnyScalar::AnyScalar(const void* address, std::size_t bytes, const Modes& modes) {
  require(address != nullptr, cudaErrorInvalidValue, "the address of a scalar is null");
  if (modes.scalars_on_device) {
    on_device_ = address;
  } else {
    require(bytes != 0, cudaErrorNotSupported, "the type to compute in is not a real type that Heddle knows");
    std::memcpy(copy_.data(), address, bytes);
  }
}

std::size_t size_of(cudaDataType type) {
  switch (type) {
    case CUDA_R_8I:
      return 1;
    case CUDA_R_16F:
    case CUDA_R_16BF:
      return 2;
    case CUDA_R_32F:
    case CUDA_R_32I:
      return 4;
    case CUDA_R_64F:
      return 8;
    default:
      return 0;
  }
}

}  // namespace heddle::cuda
