#pragma once

#include "cuda/libraries/routine.hpp"

struct cublasContext : heddle::cuda::LibraryHandle {
  using LibraryHandle::LibraryHandle;

  static constexpr const char* kNoun = "cuBLAS handle";
  static constexpr heddle::cuda::Statuses kStatuses{CUBLAS_STATUS_NOT_INITIALIZED, CUBLAS_STATUS_ALLOC_FAILED,
                                                    CUBLAS_STATUS_INVALID_VALUE, CUBLAS_STATUS_NOT_SUPPORTED,
                                                    CUBLAS_STATUS_EXECUTION_FAILED};
};

namespace heddle::cuda {

/// BLAS's vector of `n` elements. With a negative increment it starts at the far end.
template <class T>
linalg::MatrixView<T> vector_at(T* data, int n, int increment) {
  return {increment < 0 && n > 0 ? data + Index{1 - n} * increment : data, std::max(n, 0), 1, increment, 1};
}

}  // namespace heddle::cuda
