// What cuBLAS, cuSOLVER, cuSPARSE and cuRAND share: handles, statuses, and how a call reaches its stream.
#pragma once

#include <array>
#include <cstring>
#include <mutex>

#include "backend/nvidia/math_library.hpp"
#include "core/fork.hpp"
#include "core/function_ref.hpp"
#include "core/made_once.hpp"
#include "cuda/handles.hpp"
#include "heddle/device.hpp"

namespace heddle::cuda {

/// A library's number for each kind of failure.
struct Statuses {
  int not_initialised, allocation_failed, invalid_value, not_supported, execution_failed;
};

/// Runs the body of the function `function`. A failure leaves its message, but not CUDA's last error.
int library_status(const char* function, const Statuses& statuses, FunctionRef<void()> body) noexcept;

/// Answers a library's GetProperty.
int version_part(libraryPropertyType part, int major, int minor);

/// What a program sets on a handle, and that each call uses as it was then.
struct Modes {
  bool scalars_on_device = false;
  int math = 0, atomics = 0;
};

/// What a call does on the CPU. It is empty if there is nothing to do.
using Work = std::function<void()>;
/// What it does on a GPU.
using NativeWork = std::function<void(const nvidia::MathHandle&)>;

/// Refuses, in a capture, a call that waits.
void require_capturable(bool waits);

/// A library's handle, on the device that was current when it was made.
class LibraryHandle {
 public:
  explicit LibraryHandle(nvidia::LibraryKind kind);
  /// `native` is null for the CPU.
  LibraryHandle(nvidia::LibraryKind kind, std::unique_ptr<nvidia::MathHandle> native);

  bool is_on_gpu() const { return native_ != nullptr; }

  /// Whether work must have ended when the call returns. What `Always` must cannot be captured.
  enum class Waits { No, UnlessCaptured, Always };

  /// Runs `work` in the stream's order.
  void run_on_cpu(Work work, Waits waits = Waits::No) const;
  /// Calls `now` with NVIDIA's handle, set to the stream. In a capture, the graph keeps what `later` returns instead.
  void run_on_gpu(FunctionRef<void(const nvidia::MathHandle&)> now, FunctionRef<NativeWork()> later) const;
  /// For a call that queues nothing.
  void ask_gpu(FunctionRef<void(const nvidia::MathHandle&)> question) const;

  void set_stream(cudaStream_t handle);
  cudaStream_t stream() const { return stream_; }

  Modes modes;

 private:
  class Native;

  Device device_;
  cudaStream_t stream_ = nullptr;
  std::shared_ptr<Native> native_;  ///< A graph may keep it after the handle is destroyed.
};

/// The live objects behind one type of a library's handle. Any thread may use it.
template <class T>
class Registry {
 public:
  /// `if_invalid` is cudaErrorInitializationError for a library's own handle, and else cudaErrorInvalidValue.
  Registry(const char* noun, cudaError_t if_invalid) : handles_(noun, if_invalid) {}

  T* add(T object) {
    const std::lock_guard lock(mutex_);
    return handles_.add(std::move(object));
  }
  T& at(const T* handle) {
    const std::lock_guard lock(mutex_);
    return *handles_.at(handle);
  }
  void remove(const T* handle) {
    std::shared_ptr<T> last;  // NVIDIA's libraries wait for the GPU as they destroy a handle.
    const std::lock_guard lock(mutex_);
    last = handles_.at(handle);
    handles_.remove(handle);
  }

 private:
  LeafMutex mutex_;
  Handles<T> handles_;
};

/// `T` has a `kNoun`. The registry is never destroyed, since programs destroy handles in their own static destructors.
template <class T>
Registry<T>& registry() {
  return made_once([] {
    return Registry<T>(T::kNoun,
                       std::derived_from<T, LibraryHandle> ? cudaErrorInitializationError : cudaErrorInvalidValue);
  });
}

template <class T>
[[gnu::noinline]] T& live(const T* handle) {
  return registry<T>().at(handle);
}

/// A scalar argument: a copy of the host's value as it was at the call, or else an address on the device.
class AnyScalar {
 public:
  AnyScalar(const void* address, std::size_t bytes, const Modes& modes);

  const void* address() const { return on_device_ ? on_device_ : copy_.data(); }
  /// Only in work that runs on the CPU.
  template <class T>
  T as() const {
    T value;
    std::memcpy(static_cast<void*>(&value), address(), sizeof value);
    return value;
  }

 private:
  const void* on_device_ = nullptr;
  std::array<double, 5> copy_{};  ///< Room for the largest: rotm's parameters.
};

/// 0 for a type that Heddle does not know.
std::size_t size_of(cudaDataType type);

/// Calls `action` with a value of the type, which must be float or double.
template <class Action>
auto with_real_type(cudaDataType type, Action action) {
  require(type == CUDA_R_32F || type == CUDA_R_64F, cudaErrorNotSupported,
          "on the CPU this takes only CUDA_R_32F or CUDA_R_64F, and not type {}", static_cast<int>(type));
  if (type == CUDA_R_32F) return action(float());
  return action(double());
}

inline void require_same_types(std::initializer_list<cudaDataType> types) {
  for (const cudaDataType type : types)
    require(type == *types.begin(), cudaErrorNotSupported, "on the CPU the operands must all have one type");
}

}  // namespace heddle::cuda
