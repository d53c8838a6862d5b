// cuBLAS's handles and copies, and its routines in float and double.
#include <cmath>

#include "cuda/cublas.hpp"

namespace heddle::cuda {
namespace {

using cpu::CpuBlas;
using linalg::MatrixView;

cublasStatus_t blas(const char* function, FunctionRef<void()> body) {
  return static_cast<cublasStatus_t>(library_status(function, cublasContext::kStatuses, body));
}

/// With no stream, it waits.
cublasStatus_t copy_matrix(const char* function, int rows, int cols, int element_bytes, const void* from, int from_ld,
                           void* to, int to_ld, std::optional<cudaStream_t> stream = std::nullopt) {
  cudaError_t copied = cudaSuccess;
  const cublasStatus_t status = blas(function, [&] {
    require(rows >= 0 && cols >= 0 && element_bytes > 0 && from_ld > 0 && to_ld > 0, cudaErrorInvalidValue,
            "sizes must be at least 0, and the element's size and the strides above 0");
    if (rows == 0 || cols == 0) return;
    const std::size_t bytes = element_bytes;
    std::size_t width = rows * bytes, height = cols, from_pitch = from_ld * bytes, to_pitch = to_ld * bytes;
    if (cols == 1 || (from_ld == rows && to_ld == rows)) from_pitch = to_pitch = width *= std::exchange(height, 1);
    copied = stream ? cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, cudaMemcpyDefault, *stream)
                    : cudaMemcpy2D(to, to_pitch, from, from_pitch, width, height, cudaMemcpyDefault);
  });
  return copied == cudaSuccess ? status : CUBLAS_STATUS_MAPPING_ERROR;
}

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

// Level 3. The general products are in cublas_gemm.cpp.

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

// Extensions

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

template <class I>
I* pivots_of(I* all, int n, Index member) {
  return all ? all + member * n : nullptr;
}

template <class T>
Work getrf_batched(Size n, T* const* a, int lda, int* pivots, int* infos, Size count) {
  require_ld(lda, n, "lda");
  return [=] {
    for_each_member(count, std::pow(n.value, 3), [&](Index i) {
      const int info = factor_lu(n, n, a[i], lda, pivots_of(pivots, n, i));
      if (infos) infos[i] = info;
    });
  };
}

template <class T>
Work getrs_batched(Op op, Size n, Size nrhs, const T* const* a, int lda, const int* pivots, T* const* b, int ldb,
                   HostInfo, Size count) {
  require_ld(lda, n, "lda");
  require_ld(ldb, n, "ldb");
  return [=] {
    for_each_member(count, 2.0 * n * n * nrhs,
                    [&](Index i) { solve_lu(op.letter(), n, nrhs, a[i], lda, pivots_of(pivots, n, i), b[i], ldb); });
  };
}

/// From what `factor_lu` left. Returns `info`.
template <class T>
int invert(int n, const T* lu, int ld, const int* pivots, T* c, int ldc) {
  for (int i = 0; i < n; ++i)
    if (lu[i + Index{i} * ld] == 0) return i + 1;
  const MatrixView<T> inverse = linalg::column_major(c, n, n, ldc);
  CpuBlas<T>::scale(0, inverse);
  for (int i = 0; i < n; ++i) inverse(i, i) = 1;
  solve_lu('N', n, n, lu, ld, pivots, c, ldc);
  return 0;
}

template <class T>
Work getri_batched(Size n, const T* const* a, int lda, const int* pivots, T* const* c, int ldc, int* infos,
                   Size count) {
  require_ld(lda, n, "lda");
  require_ld(ldc, n, "ldc");
  return [=] {
    for_each_member(count, std::pow(n.value, 3),
                    [&](Index i) { infos[i] = invert(n, a[i], lda, pivots_of(pivots, n, i), c[i], ldc); });
  };
}

template <class T>
Work matinv_batched(Size n, const T* const* a, int lda, T* const* c, int ldc, int* infos, Size count) {
  constexpr int kMost = 32;
  require(n <= kMost, cudaErrorInvalidValue, "n is {}, but must be at most {}; use getrfBatched and getriBatched",
          n.value, kMost);
  const Layout layout(false, n, n, lda, "lda");
  require_ld(ldc, n, "ldc");
  return [=] {
    for_each_member(count, std::pow(n.value, 3), [&](Index i) {
      T lu[kMost * kMost];
      int pivots[kMost];
      CpuBlas<T>::copy(linalg::column_major(lu, n, n, kMost), layout.at(a[i]));
      factor_lu(n, n, lu, kMost, pivots);
      infos[i] = invert(n, lu, kMost, pivots, c[i], ldc);
    });
  };
}

std::pair<const char*, const char*> texts_of(cublasStatus_t status) {
#define HEDDLE_STATUS(name, meaning) \
  if (status == CUBLAS_STATUS_##name) return {"CUBLAS_STATUS_" #name, meaning}
  HEDDLE_STATUS(SUCCESS, "success");
  HEDDLE_STATUS(NOT_INITIALIZED, "the handle is not live, or the library could not start");
  HEDDLE_STATUS(ALLOC_FAILED, "there is too little memory");
  HEDDLE_STATUS(INVALID_VALUE, "an argument is out of range");
  HEDDLE_STATUS(ARCH_MISMATCH, "the device lacks a feature that the call needs");
  HEDDLE_STATUS(MAPPING_ERROR, "the device's memory could not be reached");
  HEDDLE_STATUS(EXECUTION_FAILED, "the work could not be run");
  HEDDLE_STATUS(INTERNAL_ERROR, "the library failed");
  HEDDLE_STATUS(NOT_SUPPORTED, "the call is not supported with these arguments");
  HEDDLE_STATUS(LICENSE_ERROR, "the call needs a licence");
  return {"<unknown>", "unrecognized status"};
}

}  // namespace
}  // namespace heddle::cuda

using namespace heddle::cuda;

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  return blas(__func__, [&] {
    cublasHandle_t& made = pointee(handle);
    made = registry<cublasContext>().add(cublasContext(heddle::nvidia::LibraryKind::Cublas));
  });
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  return blas(__func__, [&] { registry<cublasContext>().remove(handle); });
}

cublasStatus_t cublasGetVersion_v2(cublasHandle_t /*handle*/, int* version) {
  return blas(__func__, [&] { pointee(version) = CUBLAS_VERSION; });
}

cublasStatus_t cublasGetProperty(libraryPropertyType type, int* value) {
  return blas(__func__, [&] { pointee(value) = version_part(type, CUBLAS_VER_MAJOR, CUBLAS_VER_MINOR); });
}

const char* cublasGetStatusName(cublasStatus_t status) { return texts_of(status).first; }
const char* cublasGetStatusString(cublasStatus_t status) { return texts_of(status).second; }

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  return blas(__func__, [&] { live(handle).set_stream(stream); });
}

cublasStatus_t cublasGetStream_v2(cublasHandle_t handle, cudaStream_t* stream) {
  return blas(__func__, [&] { pointee(stream) = live(handle).stream(); });
}

/// The library keeps a workspace of its own.
cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void* workspace, size_t /*bytes*/) {
  return blas(__func__, [&] {
    live(handle);
    require(reinterpret_cast<std::uintptr_t>(workspace) % 256 == 0, cudaErrorInvalidValue,
            "the workspace must start at a multiple of 256");
  });
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations.
#define HEDDLE_MODE(name, Type, field, is_valid)                                                 \
  cublasStatus_t cublasSet##name(cublasHandle_t handle, Type mode) {                             \
    return blas(__func__, [&] {                                                                  \
      Modes& modes = live(handle).modes;                                                         \
      require(is_valid, cudaErrorInvalidValue, "there is no mode {}", static_cast<int>(mode));   \
      modes.field = mode;                                                                        \
    });                                                                                          \
  }                                                                                              \
  cublasStatus_t cublasGet##name(cublasHandle_t handle, Type* mode) {                            \
    return blas(__func__, [&] { pointee(mode) = static_cast<Type>(live(handle).modes.field); }); \
  }
HEDDLE_MODE(PointerMode_v2, cublasPointerMode_t, scalars_on_device, unsigned{mode} <= 1)
HEDDLE_MODE(AtomicsMode, cublasAtomicsMode_t, atomics, unsigned{mode} <= 1)
HEDDLE_MODE(MathMode, cublasMath_t, math, (mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) <= 4U)

// A vector is a matrix of one row. The pointers say which way the copy goes.
#define HEDDLE_COPIES(direction)                                                                                     \
  cublasStatus_t cublas##direction##Vector(int n, int bytes, const void* from, int from_inc, void* to, int to_inc) { \
    return copy_matrix(__func__, 1, n, bytes, from, from_inc, to, to_inc);                                           \
  }                                                                                                                  \
  cublasStatus_t cublas##direction##VectorAsync(int n, int bytes, const void* from, int from_inc, void* to,          \
                                                int to_inc, cudaStream_t stream) {                                   \
    return copy_matrix(__func__, 1, n, bytes, from, from_inc, to, to_inc, stream);                                   \
  }                                                                                                                  \
  cublasStatus_t cublas##direction##Matrix(int rows, int cols, int bytes, const void* from, int from_ld, void* to,   \
                                           int to_ld) {                                                              \
    return copy_matrix(__func__, rows, cols, bytes, from, from_ld, to, to_ld);                                       \
  }                                                                                                                  \
  cublasStatus_t cublas##direction##MatrixAsync(int rows, int cols, int bytes, const void* from, int from_ld,        \
                                                void* to, int to_ld, cudaStream_t stream) {                          \
    return copy_matrix(__func__, rows, cols, bytes, from, from_ld, to, to_ld, stream);                               \
  }
HEDDLE_COPIES(Set)
HEDDLE_COPIES(Get)
// NOLINTEND(bugprone-macro-parentheses)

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
HEDDLE_REAL_ROUTINE(cublas, getrfBatched, 6, getrf_batched)
HEDDLE_REAL_ROUTINE(cublas, getrsBatched, 10, getrs_batched)
HEDDLE_REAL_ROUTINE(cublas, getriBatched, 8, getri_batched)
HEDDLE_REAL_ROUTINE(cublas, matinvBatched, 7, matinv_batched)
