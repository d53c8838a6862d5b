// Memory for the checker's cases, which would each report a leak if they did not free it.
#pragma once

#include "support/cases.hpp"

namespace heddle::test {

template <class T>
class FreshArray {
 public:
  explicit FreshArray(std::size_t count) { cudaMalloc(&data_, count * sizeof(T)); }
  FreshArray(const FreshArray&) = delete;
  FreshArray& operator=(const FreshArray&) = delete;
  ~FreshArray() { cudaFree(data_); }
  operator T*() const { return data_; }

 private:
  T* data_ = nullptr;
};

template <class T>
struct ZeroArray : FreshArray<T> {
  explicit ZeroArray(std::size_t count) : FreshArray<T>(count) { cudaMemset(*this, 0, count * sizeof(T)); }
};

class PinnedInts {
 public:
  explicit PinnedInts(std::size_t count) { cudaMallocHost(&data_, count * sizeof(int)); }
  PinnedInts(const PinnedInts&) = delete;
  PinnedInts& operator=(const PinnedInts&) = delete;
  ~PinnedInts() { cudaFreeHost(data_); }
  operator int*() const { return data_; }

 private:
  int* data_ = nullptr;
};

}  // namespace heddle::test
