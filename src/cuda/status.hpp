// The boundary of the C interface. Inside it a failure is an exception, and at it a status code.
#pragma once

#include <cuda_runtime_api.h>

#include <span>

#include "core/format.hpp"
#include "heddle/result.hpp"

namespace heddle::cuda {

/// A call that breaks one of CUDA's own rules.
struct Refusal : std::runtime_error {
  Refusal(cudaError_t code, const std::string& message) : std::runtime_error(message), code(code) {}
  cudaError_t code;
};

template <class... A>
void require(bool condition, cudaError_t code, fmt::format_string<const A&...> pattern, const A&... arguments) {
  if (!condition) [[unlikely]]
    throw Refusal(code, formatted(pattern, arguments...));
}

/// Passes on the failure of another API function.
inline void delegate(cudaError_t status) {
  if (status != cudaSuccess) throw Refusal(status, heddleGetLastErrorMessage());
}

/// What a pointer argument points to.
template <class T>
T& pointee(T* pointer) {
  require(pointer != nullptr, cudaErrorInvalidValue, "a pointer argument is null");
  return *pointer;
}

/// The same for an array, which may be null if it is empty.
template <class T>
std::span<T> elements(T* array, std::size_t count) {
  return count == 0 ? std::span<T>() : std::span<T>(&pointee(array), count);
}

inline void require_flags(unsigned long long flags, unsigned long long known) {
  require((flags & ~known) == 0, cudaErrorInvalidValue, "the flags {:#x} have bits outside {:#x}", flags, known);
}

/// For an enumeration that runs from 0 to `last`.
template <class Enum>
void require_enumerator(Enum value, Enum last) {
  require(static_cast<unsigned>(value) <= static_cast<unsigned>(last), cudaErrorInvalidValue,
          "an enumerator is {}, but must be from 0 to {}", static_cast<int>(value), static_cast<int>(last));
}

cudaError_t status_of(const Error& error);

/// Makes the exception that is being handled this thread's last error, and returns its code.
cudaError_t note_failure(const char* function) noexcept;
/// The same for a function of a library such as cuBLAS, which leaves the message but not the last error.
cudaError_t note_library_failure(const char* function) noexcept;

/// Runs the body of the API function `function`. A code that `body` returns, such as cudaErrorNotReady, is passed on
/// and does not count as a failure.
template <class Body>
cudaError_t api(const char* function, Body body) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return cudaSuccess;
    } else {
      return body();
    }
  } catch (...) {
    return note_failure(function);
  }
}

}  // namespace heddle::cuda
