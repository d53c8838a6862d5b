// Linear algebra on the CPU. Large work is spread over the threads, unless the caller is one of them.
#pragma once

#include "core/blas.hpp"

namespace heddle::cpu {

using backend::BatchView;
using backend::Index;
using backend::MatrixView;

template <class T>
class CpuBlas final : public backend::Blas<T> {
 public:
  using In = backend::Blas<T>::In;
  using Out = backend::Blas<T>::Out;

  explicit CpuBlas(backend::Workspace& workspace) : workspace_(workspace) {}

  void multiply(const BatchView<const T>& a, const BatchView<const T>& b, T beta, const BatchView<T>& c) override;
  void multiply(const backend::SparseMatrix& a, In b, Out c) override;
  MatrixView<T> scale_rows(In w, In x) override;
  void add_gram(In x, In w, Out sum) override;
  void weighted_squares(In x, In m, In w, Out out) override;
  void solve_triangular(In a, bool is_lower, Out b) override;
  void cholesky(const BatchView<T>& a, std::span<int> infos) override;
  int symmetric_eigen(Out a, Out values, bool with_vectors) override;

  // CUDA's libraries need these with no workspace.

  /// C = alpha AB + beta C. The matrices may be empty. A factor of 0 keeps what it multiplies from being read.
  static void gemm(T alpha, In a, In b, T beta, Out c);
  /// LAPACK's routines, on a column-major matrix. Each returns `info`.
  static int potrf(char triangle, int n, T* a, int ld);
  static int syevd(bool with_vectors, char triangle, int n, T* a, int ld, T* values);

  // These take any strides.

  /// The two do not overlap, unless they are the same.
  static void copy(Out to, In from);
  /// C = beta C, where 0 also clears NaN.
  static void scale(T beta, Out c);

 private:
  backend::Workspace& workspace_;
};

/// Blas::weighted_squares on one thread, for an `m` that is not empty.
template <class T>
void quadratic_forms(const MatrixView<const T>& x, const MatrixView<const T>& m, const MatrixView<const T>& w,
                     const MatrixView<T>& out);

/// C = alpha AB + beta C, with any strides. Throws InvalidOperand at an index out of range.
template <class T>
void sparse_product(T alpha, const backend::SparseMatrix& a, const MatrixView<const T>& b, T beta,
                    const MatrixView<T>& c);

/// Throws what `sparse_product` would.
void check_indices(const backend::SparseMatrix& a);

}  // namespace heddle::cpu
