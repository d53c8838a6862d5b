// cuBLAS's levels 1 and 2, in float and double.
#include <cmath>

#include "cuda/libraries/cublas.hpp"

namespace heddle::cuda {
namespace {

using cpu::CpuBlas;
using linalg::MatrixView;

// Level 1. A size below 1 is not an error, and nor is an increment below 1, with which some routines do nothing.

template <class T, class Better>
Work index_of_best(int n, const T* x, int incx, Answer<int> result) {
  return [=] {
    const MatrixView<const T> v = vector_at(x, incx > 0 ? n : 0, incx);
    Index best = 0;
    for (Index i = 1; i < v.rows; ++i)
      if (Better()(std::abs(v(i)), std::abs(v(best)))) best = i;
    *result = v.empty() ? 0 : static_cast<int>(best + 1);
  };
}
template <class T>
constexpr auto amax = index_of_best<T, std::greater<>>;
template <class T>
constexpr auto amin = index_of_best<T, std::less<>>;

template <class T, Routine kRoutine>
Work norm(int n, const T* x, int incx, Answer<T> result) {
  return [=] { *result = n > 0 && incx > 0 ? fortran<T, T>(kRoutine, 0, n, x, incx) : 0; };
}
template <class T>
constexpr auto asum = norm<T, Routine::asum>;
template <class T>
constexpr auto nrm2 = norm<T, Routine::nrm2>;

template <class T>
Work dot(int n, const T* x, int incx, const T* y, int incy, Answer<T> result) {
  return [=] { *result = fortran<T, T>(Routine::dot, 0, n, x, incx, y, incy); };
}

template <class T>
Work axpy(int n, Scalar<T> alpha, const T* x, int incx, T* y, int incy) {
  return fortran_later<T>(Routine::axpy, 0, n, alpha, x, incx, y, incy);
}

/// Not by the library, some of whose versions turn NaN times 0 into 0.
template <class T>
Work scal(int n, Scalar<T> alpha, T* x, int incx) {
  return [=] {
    const T factor = *alpha;
    for (Index i = 0; i < n && incx > 0; ++i) x[i * incx] *= factor;
  };
}

template <class T>
Work copy(int n, const T* x, int incx, T* y, int incy) {
  return fortran_later<T>(Routine::copy, 0, n, x, incx, y, incy);
}

template <class T>
Work exchange(int n, T* x, int incx, T* y, int incy) {
  return fortran_later<T>(Routine::swap, 0, n, x, incx, y, incy);
}

template <class T>
Work rot(int n, T* x, int incx, T* y, int incy, Scalar<T> c, Scalar<T> s) {
  return fortran_later<T>(Routine::rot, 0, n, x, incx, y, incy, c, s);
}

template <class T>
Work rotm(int n, T* x, int incx, T* y, int incy, Scalar<T, 5> parameters) {
  return fortran_later<T>(Routine::rotm, 0, n, x, incx, y, incy, parameters);
}

template <class T>
Work rotg(Answer<T> a, Answer<T> b, Answer<T> c, Answer<T> s) {
  return fortran_later<T>(Routine::rotg, 0, a, b, c, s);
}

template <class T>
Work rotmg(Answer<T> d1, Answer<T> d2, Answer<T> x1, Scalar<T> y1, Answer<T> parameters) {
  return fortran_later<T>(Routine::rotmg, 0, d1, d2, x1, y1, parameters);
}

// Level 2

template <class T>
Work gemvs(Op op, int m, int n, Scalar<T> alpha, Members<const T> a, int lda, Members<const T> x, int incx,
           Scalar<T> beta, Members<T> y, int incy, int count) {
  const Layout layout(op, op ? n : m, op ? m : n, lda, "lda");
  if (m == 0 || n == 0) return {};
  return [=] {
    for_each_member(count, 8.0 * m * n, [&](Index i) {
      if (incx < 0 || incy < 0)
        return fortran<T>(Routine::gemv, 0, op, m, n, alpha, a[i], lda, x[i], incx, beta, y[i], incy);
      CpuBlas<T>::gemm(*alpha, layout.at(a[i]), vector_at(x[i], op ? m : n, incx), *beta,
                       vector_at(y[i], op ? n : m, incy));
    });
  };
}

template <class T>
Work gemv(Op op, Size m, Size n, Scalar<T> alpha, const T* a, int lda, const T* x, Increment incx, Scalar<T> beta, T* y,
          Increment incy) {
  return gemvs<T>(op, m, n, alpha, a, lda, x, incx, beta, y, incy, 1);
}

template <class T>
Work gemv_batched(Op op, Size m, Size n, Scalar<T> alpha, const T* const* a, int lda, const T* const* x, Increment incx,
                  Scalar<T> beta, T* const* y, Increment incy, Size count) {
  return gemvs<T>(op, m, n, alpha, a, lda, x, incx, beta, y, incy, count);
}

template <class T>
Work gemv_strided(Op op, Size m, Size n, Scalar<T> alpha, const T* a, int lda, long long stride_a, const T* x,
                  Increment incx, long long stride_x, Scalar<T> beta, T* y, Increment incy, long long stride_y,
                  Size count) {
  return gemvs<T>(op, m, n, alpha, {a, stride_a}, lda, {x, stride_x}, incx, beta, {y, stride_y}, incy, count);
}

void require_band(int lda, std::int64_t off_diagonals) {
  require(lda > off_diagonals, cudaErrorInvalidValue, "lda is {}, but the band has {} diagonals", lda,
          off_diagonals + 1);
}

template <class T>
Work gbmv(Op op, Size m, Size n, Size kl, Size ku, Scalar<T> alpha, const T* a, int lda, const T* x, Increment incx,
          Scalar<T> beta, T* y, Increment incy) {
  require_band(lda, std::int64_t{kl} + ku);
  return fortran_later<T>(Routine::gbmv, 0, op, m, n, kl, ku, alpha, a, lda, x, incx, beta, y, incy);
}

template <class T>
Work symv(Fill fill, Size n, Scalar<T> alpha, const T* a, int lda, const T* x, Increment incx, Scalar<T> beta, T* y,
          Increment incy) {
  require_ld(lda, n, "lda");
  return fortran_later<T>(Routine::symv, 0, fill, n, alpha, a, lda, x, incx, beta, y, incy);
}

template <class T>
Work sbmv(Fill fill, Size n, Size k, Scalar<T> alpha, const T* a, int lda, const T* x, Increment incx, Scalar<T> beta,
          T* y, Increment incy) {
  require_band(lda, k);
  return fortran_later<T>(Routine::sbmv, 0, fill, n, k, alpha, a, lda, x, incx, beta, y, incy);
}

template <class T>
Work spmv(Fill fill, Size n, Scalar<T> alpha, const T* ap, const T* x, Increment incx, Scalar<T> beta, T* y,
          Increment incy) {
  return fortran_later<T>(Routine::spmv, 0, fill, n, alpha, ap, x, incx, beta, y, incy);
}

/// Each storage of a triangle has a product and a solve, with the same parameters.
template <Routine kRoutine>
struct Triangle {
  template <class T>
  static Work full(Fill fill, Op op, Diagonal diagonal, Size n, const T* a, int lda, T* x, Increment incx) {
    require_ld(lda, n, "lda");
    return fortran_later<T>(kRoutine, 0, fill, op, diagonal, n, a, lda, x, incx);
  }
  template <class T>
  static Work banded(Fill fill, Op op, Diagonal diagonal, Size n, Size k, const T* a, int lda, T* x, Increment incx) {
    require_band(lda, k);
    return fortran_later<T>(kRoutine, 0, fill, op, diagonal, n, k, a, lda, x, incx);
  }
  template <class T>
  static Work packed(Fill fill, Op op, Diagonal diagonal, Size n, const T* ap, T* x, Increment incx) {
    return fortran_later<T>(kRoutine, 0, fill, op, diagonal, n, ap, x, incx);
  }
};

template <class T>
Work ger(Size m, Size n, Scalar<T> alpha, const T* x, Increment incx, const T* y, Increment incy, T* a, int lda) {
  require_ld(lda, m, "lda");
  return fortran_later<T>(Routine::ger, 0, m, n, alpha, x, incx, y, incy, a, lda);
}

template <class T>
Work syr(Fill fill, Size n, Scalar<T> alpha, const T* x, Increment incx, T* a, int lda) {
  require_ld(lda, n, "lda");
  return fortran_later<T>(Routine::syr, 0, fill, n, alpha, x, incx, a, lda);
}

template <class T>
Work spr(Fill fill, Size n, Scalar<T> alpha, const T* x, Increment incx, T* ap) {
  return fortran_later<T>(Routine::spr, 0, fill, n, alpha, x, incx, ap);
}

template <class T>
Work syr2(Fill fill, Size n, Scalar<T> alpha, const T* x, Increment incx, const T* y, Increment incy, T* a, int lda) {
  require_ld(lda, n, "lda");
  return fortran_later<T>(Routine::syr2, 0, fill, n, alpha, x, incx, y, incy, a, lda);
}

template <class T>
Work spr2(Fill fill, Size n, Scalar<T> alpha, const T* x, Increment incx, const T* y, Increment incy, T* ap) {
  return fortran_later<T>(Routine::spr2, 0, fill, n, alpha, x, incx, y, incy, ap);
}

}  // namespace
}  // namespace heddle::cuda

using namespace heddle::cuda;

HEDDLE_ROUTINE(cublasIsamax_v2, 4, amax<float>)
HEDDLE_ROUTINE(cublasIdamax_v2, 4, amax<double>)
HEDDLE_ROUTINE(cublasIsamin_v2, 4, amin<float>)
HEDDLE_ROUTINE(cublasIdamin_v2, 4, amin<double>)
HEDDLE_REAL_ROUTINE(cublas, asum_v2, 4, asum)
HEDDLE_REAL_ROUTINE(cublas, nrm2_v2, 4, nrm2)
HEDDLE_REAL_ROUTINE(cublas, dot_v2, 6, dot)
HEDDLE_REAL_ROUTINE(cublas, axpy_v2, 6, axpy)
HEDDLE_REAL_ROUTINE(cublas, scal_v2, 4, scal)
HEDDLE_REAL_ROUTINE(cublas, copy_v2, 5, copy)
HEDDLE_REAL_ROUTINE(cublas, swap_v2, 5, exchange)
HEDDLE_REAL_ROUTINE(cublas, rot_v2, 7, rot)
HEDDLE_REAL_ROUTINE(cublas, rotm_v2, 6, rotm)
HEDDLE_REAL_ROUTINE(cublas, rotg_v2, 4, rotg)
HEDDLE_REAL_ROUTINE(cublas, rotmg_v2, 5, rotmg)
HEDDLE_REAL_ROUTINE(cublas, gemv_v2, 11, gemv)
HEDDLE_REAL_ROUTINE(cublas, gemvBatched, 12, gemv_batched)
HEDDLE_REAL_ROUTINE(cublas, gemvStridedBatched, 15, gemv_strided)
HEDDLE_REAL_ROUTINE(cublas, gbmv_v2, 13, gbmv)
HEDDLE_REAL_ROUTINE(cublas, symv_v2, 10, symv)
HEDDLE_REAL_ROUTINE(cublas, sbmv_v2, 11, sbmv)
HEDDLE_REAL_ROUTINE(cublas, spmv_v2, 9, spmv)
HEDDLE_REAL_ROUTINE(cublas, trmv_v2, 8, Triangle<Routine::trmv>::full)
HEDDLE_REAL_ROUTINE(cublas, trsv_v2, 8, Triangle<Routine::trsv>::full)
HEDDLE_REAL_ROUTINE(cublas, tbmv_v2, 9, Triangle<Routine::tbmv>::banded)
HEDDLE_REAL_ROUTINE(cublas, tbsv_v2, 9, Triangle<Routine::tbsv>::banded)
HEDDLE_REAL_ROUTINE(cublas, tpmv_v2, 7, Triangle<Routine::tpmv>::packed)
HEDDLE_REAL_ROUTINE(cublas, tpsv_v2, 7, Triangle<Routine::tpsv>::packed)
HEDDLE_REAL_ROUTINE(cublas, ger_v2, 9, ger)
HEDDLE_REAL_ROUTINE(cublas, syr_v2, 7, syr)
HEDDLE_REAL_ROUTINE(cublas, spr_v2, 6, spr)
HEDDLE_REAL_ROUTINE(cublas, syr2_v2, 9, syr2)
HEDDLE_REAL_ROUTINE(cublas, spr2_v2, 8, spr2)
