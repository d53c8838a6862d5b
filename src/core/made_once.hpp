#pragma once

#include <atomic>
#include <mutex>

namespace heddle {

/// What the lambda `make` returns, made at the first call and never destroyed, since programs call Heddle from their
/// own static destructors.
///
/// It stands in for a function's static variable, which would hang a child that was forked while another thread was
/// making it. Here the child makes its own.
template <class Make>
auto& made_once(Make make) {
  using T = decltype(make());
  static constinit std::atomic<T*> value = nullptr;
  static constinit std::once_flag flag;
  if (!value.load(std::memory_order_acquire)) [[unlikely]]
    std::call_once(flag, [&] { value = new T(make()); });
  return *value.load(std::memory_order_acquire);
}

}  // namespace heddle
