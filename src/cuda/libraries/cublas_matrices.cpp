// cuBLAS's level 3 and its other routines on whole matrices. The general products are in cublas_gemm.cpp.
#include "cuda/libraries/cublas.hpp"

namespace heddle::cuda {
namespace {

using cpu::CpuBlas;
using linalg::MatrixView;

template <class T>
Work symm(Side side, Fill fill, Size m, Size n, Scalar<T> alpha, const T* a, int lda, const T* b, int ldb,
          Scalar<T> beta, T* c, int ldc) {
  require_ld(lda, side ? n : m, "lda");
  require_ld(ldb, m, "ldb");
  require_ld(ldc, m, "ldc");
  return fortran_later<T>(Routine::symm, 2.0 * m * n * (side ? n : m), side, fill, m, n, alpha, a, lda, b, ldb, beta, c,
                          ldc);
}

template <class T>
Work syrk(Fill fill, Op op, Size n, Size k, Scalar<T> alpha, const T* a, int lda, Scalar<T> beta, T* c, int ldc) {
  require_ld(lda, op ? k : n, "lda");
  require_ld(ldc, n, "ldc");
  return fortran_later<T>(Routine::syrk, 1.0 * n * n * k, fill, op, n, k, alpha, a, lda, beta, c, ldc);
}

template <class T>
Work syr2k(Fill fill, Op op, Size n, Size k, Scalar<T> alpha, const T* a, int lda, const T* b, int ldb, Scalar<T> beta,
           T* c, int ldc) {
  require_ld(lda, op ? k : n, "lda");
  require_ld(ldb, op ? k : n, "ldb");
  require_ld(ldc, n, "ldc");
  return fortran_later<T>(Routine::syr2k, 2.0 * n * n * k, fill, op, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

template <class T>
Work syrkx(Fill fill, Op op, Size n, Size k, Scalar<T> alpha, const T* a, int lda, const T* b, int ldb, Scalar<T> beta,
           T* c, int ldc) {
  const Layout left(op, n, k, lda, "lda"), right(op, n, k, ldb, "ldb"), out(false, n, n, ldc, "ldc");
  return [=] {
    std::vector<T> memory(out.shape.size());
    const MatrixView<T> product = linalg::column_major(memory.data(), n, n), result = out.at(c);
    CpuBlas<T>::gemm(*alpha, left.at(a), right.at(b).transposed(), 0, product);
    for (Index j = 0; j < n; ++j)
      for (Index i = fill ? 0 : j; i < (fill ? j + 1 : n); ++i)
        result(i, j) = product(i, j) + (*beta == 0 ? 0 : *beta * result(i, j));
  };
}

template <class T>
Work trmm(Side side, Fill fill, Op op, Diagonal diagonal, Size m, Size n, Scalar<T> alpha, const T* a, int lda,
          const T* b, int ldb, T* c, int ldc) {
  require_ld(lda, side ? n : m, "lda");
  const Layout from(false, m, n, ldb, "ldb"), to(false, m, n, ldc, "ldc");
  return [=] {
    if (*alpha == 0) return CpuBlas<T>::scale(0, to.at(c));
    CpuBlas<T>::copy(to.at(c), from.at(b));
    fortran<T>(Routine::trmm, 1.0 * m * n * (side ? n : m), side, fill, op, diagonal, m, n, alpha, a, lda, c, ldc);
  };
}

template <class T>
Work trsms(Side side, Fill fill, Op op, Diagonal diagonal, int m, int n, Scalar<T> alpha, Members<const T> a, int lda,
           Members<T> b, int ldb, int count) {
  require_ld(lda, side ? n : m, "lda");
  require_ld(ldb, m, "ldb");
  const double flops = 1.0 * m * n * (side ? n : m);
  return [=] {
    for_each_member(count, flops, [&](Index i) {
      fortran<T>(Routine::trsm, flops, side, fill, op, diagonal, m, n, alpha, a[i], lda, b[i], ldb);
    });
  };
}

template <class T>
Work trsm(Side side, Fill fill, Op op, Diagonal diagonal, Size m, Size n, Scalar<T> alpha, const T* a, int lda, T* b,
          int ldb) {
  return trsms<T>(side, fill, op, diagonal, m, n, alpha, a, lda, b, ldb, 1);
}

template <class T>
Work trsm_batched(Side side, Fill fill, Op op, Diagonal diagonal, Size m, Size n, Scalar<T> alpha, const T* const* a,
                  int lda, T* const* b, int ldb, Size count) {
  return trsms<T>(side, fill, op, diagonal, m, n, alpha, a, lda, b, ldb, count);
}

template <class T>
Work geam(Op op_a, Op op_b, Size m, Size n, Scalar<T> alpha, const T* a, int lda, Scalar<T> beta, const T* b, int ldb,
          T* c, int ldc) {
  const Layout first(op_a, m, n, lda, "lda"), second(op_b, m, n, ldb, "ldb"), out(false, m, n, ldc, "ldc");
  require(!c || ((c != a || (!op_a && lda == ldc)) && (c != b || (!op_b && ldb == ldc))), cudaErrorInvalidValue,
          "C may be A or B only if that one is not transposed, and has C's leading dimension");
  return [=] {
    constexpr Index kBand = 32;  // Of rows, so that a transposed operand stays in the cache.
    const MatrixView<const T> x = first.at(a), y = second.at(b);
    const T times_x = *alpha, times_y = *beta;
    for (Index top = 0; top < m; top += kBand)
      for (Index j = 0; j < n; ++j)
        for (Index i = top; i < std::min<Index>(top + kBand, m); ++i)
          c[i + j * ldc] = (times_x == 0 ? 0 : times_x * x(i, j)) + (times_y == 0 ? 0 : times_y * y(i, j));
  };
}

template <class T>
Work dgmm(Side side, Size m, Size n, const T* a, int lda, const T* x, int incx, T* c, int ldc) {
  require_ld(lda, m, "lda");
  require_ld(ldc, m, "ldc");
  return [=] {
    const MatrixView<const T> diagonal = vector_at(x, side ? n : m, incx);
    for (Index j = 0; j < n; ++j)
      for (Index i = 0; i < m; ++i) c[i + j * ldc] = a[i + j * lda] * diagonal(side ? j : i);
  };
}

template <class T>
Work tpttr(Fill fill, Size n, const T* ap, T* a, int lda) {
  require_ld(lda, n, "lda");
  return [=, info = 0]() mutable { fortran<T>(Routine::tpttr, 0, fill, n, ap, a, lda, &info); };
}

template <class T>
Work trttp(Fill fill, Size n, const T* a, int lda, T* ap) {
  require_ld(lda, n, "lda");
  return [=, info = 0]() mutable { fortran<T>(Routine::trttp, 0, fill, n, a, lda, ap, &info); };
}

}  // namespace
}  // namespace heddle::cuda

using namespace heddle::cuda;

HEDDLE_REAL_ROUTINE(cublas, symm_v2, 12, symm)
HEDDLE_REAL_ROUTINE(cublas, syrk_v2, 10, syrk)
HEDDLE_REAL_ROUTINE(cublas, syr2k_v2, 12, syr2k)
HEDDLE_REAL_ROUTINE(cublas, syrkx, 12, syrkx)
HEDDLE_REAL_ROUTINE(cublas, trmm_v2, 13, trmm)
HEDDLE_REAL_ROUTINE(cublas, trsm_v2, 11, trsm)
HEDDLE_REAL_ROUTINE(cublas, trsmBatched, 12, trsm_batched)
HEDDLE_REAL_ROUTINE(cublas, geam, 12, geam)
HEDDLE_REAL_ROUTINE(cublas, dgmm, 9, dgmm)
HEDDLE_REAL_ROUTINE(cublas, tpttr, 5, tpttr)
HEDDLE_REAL_ROUTINE(cublas, trttp, 5, trttp)
