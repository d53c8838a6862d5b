// How kernels on the CPU queue further work, through Services::device_runtime.
#pragma once

namespace heddle::abi {

/// `thread` is the caller's number in its grid, and a status is a cudaError_t.
enum class RuntimeCall : unsigned {
  /// Returns a zeroed NestedRequest that is followed by `value` bytes, or null.
  NewRequest,
  /// Takes over the request at the address `value`, and returns a status. A failure becomes the thread's last error.
  Submit,
  /// Returns the thread's last error, and makes it `value`.
  ExchangeError,
};

/// A launch's packed arguments come right after it.
struct alignas(64) NestedRequest {
  enum class Kind : unsigned { Launch, Copy, Fill };

  Kind kind;
  unsigned is_tail;  ///< It comes after all else that its grid queues.
  /// In device code, a kernel's address is its index in Image::kernels plus 1.
  unsigned long kernel;
  unsigned grid[3], block[3], shared_bytes;
  unsigned fill_value;
  void* to;
  const void* from;
  unsigned long bytes;
};

}  // namespace heddle::abi
