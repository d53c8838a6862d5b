// cudaCreateChannelDesc for a C++ type.
#pragma once

#include "cuda_runtime_api.h"

#ifdef __cplusplus
extern "C++" {

#include "detail/texture_layout.h"

namespace __heddle {

inline cudaChannelFormatDesc equal_channels(int count, int bits, cudaChannelFormatKind kind) {
  return {bits, count > 1 ? bits : 0, count > 2 ? bits : 0, count > 3 ? bits : 0, kind};
}

constexpr cudaChannelFormatKind kind_of(const void*) { return cudaChannelFormatKindNone; }
constexpr cudaChannelFormatKind kind_of(const float*) { return cudaChannelFormatKindFloat; }
template <class Integer>
constexpr auto kind_of(const Integer*) -> decltype(Integer(1) % 1, cudaChannelFormatKind()) {
  return Integer(-1) < 0 ? cudaChannelFormatKindSigned : cudaChannelFormatKindUnsigned;
}

}  // namespace __heddle

/// A type that no array can hold gives a format that no function accepts.
template <class T>
cudaChannelFormatDesc cudaCreateChannelDesc() {
  // NOLINTNEXTLINE(readability-redundant-typename): programs may be older than C++20.
  typedef typename __heddle::Channels<T>::Type Channel;
  return __heddle::equal_channels(__heddle::Channels<T>::kCount, 8 * sizeof(Channel),
                                  __heddle::kind_of(static_cast<Channel*>(nullptr)));
}

inline cudaChannelFormatDesc cudaCreateChannelDescHalf() {
  return __heddle::equal_channels(1, 16, cudaChannelFormatKindFloat);
}
inline cudaChannelFormatDesc cudaCreateChannelDescHalf1() { return cudaCreateChannelDescHalf(); }
inline cudaChannelFormatDesc cudaCreateChannelDescHalf2() {
  return __heddle::equal_channels(2, 16, cudaChannelFormatKindFloat);
}
inline cudaChannelFormatDesc cudaCreateChannelDescHalf4() {
  return __heddle::equal_channels(4, 16, cudaChannelFormatKindFloat);
}
}
#endif
