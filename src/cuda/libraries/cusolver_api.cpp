// cuSOLVER's dense routines. On the CPU, LAPACK is given a workspace of its own, and the program's goes unused.
#include <cmath>

#include "cuda/libraries/routine.hpp"

struct cusolverDnContext : heddle::cuda::LibraryHandle {
  using LibraryHandle::LibraryHandle;

  static constexpr const char* kNoun = "cuSOLVER handle";
  static constexpr heddle::cuda::Statuses kStatuses{CUSOLVER_STATUS_NOT_INITIALIZED, CUSOLVER_STATUS_ALLOC_FAILED,
                                                    CUSOLVER_STATUS_INVALID_VALUE, CUSOLVER_STATUS_NOT_SUPPORTED,
                                                    CUSOLVER_STATUS_EXECUTION_FAILED};
};

struct cusolverDnParams {
  static constexpr const char* kNoun = "set of cuSOLVER parameters";
};

namespace heddle::cuda {
namespace {

using cpu::CpuBlas;
using Job = Option<cusolverEigMode_t, 'N', 'V'>;
using Ld = AtLeast<1>;

cusolverStatus_t solver(const char* function, FunctionRef<void()> body) {
  return static_cast<cusolverStatus_t>(library_status(function, cusolverDnContext::kStatuses, body));
}

/// Work that sets the device's `info`, which a program may leave null, to what `action` returns.
template <class Action>
Work with_info(int* info, Action action) {
  return [=] {
    const int outcome = action();
    if (info) *info = outcome;
  };
}

/// Not 0, since programs take an empty allocation for a failure.
template <class I>
Work token_workspace(Reply<I> size) {
  *size = 1;
  return {};
}

/// Some libraries take NaN for a good pivot, and NVIDIA's does not.
template <class T>
int factor_cholesky(Fill fill, int n, T* a, int lda) {
  const int info = CpuBlas<T>::potrf(fill.letter(), n, a, lda);
  for (int i = 0; i < (info > 0 ? info : n); ++i)
    if (std::isnan(a[i + Index{i} * lda])) return i + 1;
  return info;
}

template <class T>
int solve_cholesky(Fill fill, int n, int nrhs, const T* a, int lda, T* b, int ldb) {
  int info = 0;
  fortran<T>(Routine::potrs, 2.0 * n * n * nrhs, fill, n, nrhs, a, lda, b, ldb, &info);
  return info;
}

template <class T>
Work triangle_size(Fill, Size n, T*, int lda, Reply<int> size) {
  require_ld(lda, n, "lda");
  return token_workspace(size);
}

template <class T>
Work matrix_size(Size m, Size, T*, int lda, Reply<int> size) {
  require_ld(lda, m, "lda");
  return token_workspace(size);
}

template <class T>
Work potrf(Fill fill, Size n, T* a, int lda, T*, int, int* info) {
  require_ld(lda, n, "lda");
  return with_info(info, [=] { return factor_cholesky(fill, n, a, lda); });
}

template <class T>
Work potrs(Fill fill, Size n, Size nrhs, const T* a, int lda, T* b, int ldb, int* info) {
  require_ld(lda, n, "lda");
  require_ld(ldb, n, "ldb");
  return with_info(info, [=] { return solve_cholesky(fill, n, nrhs, a, lda, b, ldb); });
}

template <class T>
Work potri(Fill fill, Size n, T* a, int lda, T*, int, int* info) {
  require_ld(lda, n, "lda");
  return with_info(info, [=] {
    int outcome = 0;
    fortran<T>(Routine::potri, std::pow(n.value, 3), fill, n, a, lda, &outcome);
    return outcome;
  });
}

template <class T>
Work potrf_batched(Fill fill, Size n, T** a, int lda, int* infos, Size count) {
  require_ld(lda, n, "lda");
  return [=] {
    for_each_member(count, std::pow(n.value, 3) / 3, [&](Index i) { infos[i] = factor_cholesky(fill, n, a[i], lda); });
  };
}

template <class T>
Work potrs_batched(Fill fill, Size n, Size nrhs, T** a, int lda, T** b, int ldb, int* info, Size count) {
  require_ld(lda, n, "lda");
  require_ld(ldb, n, "ldb");
  require(nrhs <= 1, cudaErrorInvalidValue, "nrhs is {}, but a batch takes only 1", nrhs.value);
  return with_info(info, [=] {
    for_each_member(count, 2.0 * n * n, [&](Index i) { solve_cholesky(fill, n, nrhs, a[i], lda, b[i], ldb); });
    return 0;
  });
}

template <class T>
Work getrf(Size m, Size n, T* a, int lda, T*, int* pivots, int* info) {
  require_ld(lda, m, "lda");
  return with_info(info, [=] { return factor_lu(m, n, a, lda, pivots); });
}

template <class T, class I = int>
Work getrs(Op op, Size n, Size nrhs, const T* a, int lda, const I* pivots, T* b, int ldb, int* info) {
  require_ld(lda, n, "lda");
  require_ld(ldb, n, "ldb");
  return with_info(info, [=] {
    const std::vector<int> narrow(pivots, pivots ? pivots + n : nullptr);
    solve_lu(op.letter(), n, nrhs, a, lda, pivots ? narrow.data() : nullptr, b, ldb);
    return 0;
  });
}

template <class T>
Work geqrf(Size m, Size n, T* a, int lda, T* tau, T*, int, int* info) {
  require_ld(lda, m, "lda");
  return with_info(info, [=] {
    return cpu::blas_for(2.0 * m * n * n).call_with_workspace<T>(Routine::geqrf, m.value, n.value, a, lda, tau);
  });
}

template <class T>
Work orgqr_size(Size, Size, Size, const T*, Ld, const T*, Reply<int> size) {
  return token_workspace(size);
}

template <class T>
Work orgqr(Size m, Size n, Size k, T* a, int lda, const T* tau, T*, int, int* info) {
  require_ld(lda, m, "lda");
  require(k <= n && n <= m, cudaErrorInvalidValue, "m, n and k are {}, {} and {}, but must not increase", m.value,
          n.value, k.value);
  return with_info(info, [=] {
    return cpu::blas_for(2.0 * m * n * k)
        .call_with_workspace<T>(Routine::orgqr, m.value, n.value, k.value, a, lda, tau);
  });
}

template <class T>
Work ormqr_size(Side, Op, Size, Size, Size, const T*, Ld, const T*, const T*, Ld, Reply<int> size) {
  return token_workspace(size);
}

template <class T>
Work ormqr(Side side, Op op, Size m, Size n, Size k, const T* a, int lda, const T* tau, T* c, int ldc, T*, int,
           int* info) {
  const int order = side ? n : m;
  require_ld(lda, order, "lda");
  require_ld(ldc, m, "ldc");
  require(k <= order, cudaErrorInvalidValue, "k is {}, but Q's order is only {}", k.value, order);
  return with_info(info, [=] {
    return cpu::blas_for(4.0 * m * n * k)
        .call_with_workspace<T>(Routine::ormqr, side.letter(), op.letter(), m.value, n.value, k.value, a, lda, tau, c,
                                ldc);
  });
}

template <class T>
Work syevd_size(Job, Fill, Size, const T*, Ld, const T*, Reply<int> size) {
  return token_workspace(size);
}

/// On such a number, LAPACK may stop the program or never end.
template <class T>
bool has_non_finite(const linalg::MatrixView<T>& a, bool only_upper) {
  for (Index j = 0; j < a.cols; ++j)
    for (Index i = 0; i < (only_upper ? j + 1 : a.rows); ++i)
      if (!std::isfinite(a(i, j))) return true;
  return false;
}

template <class T>
Work syevd(Job job, Fill fill, Size n, T* a, int lda, T* values, T*, int, int* info) {
  const Layout upper(fill == CUBLAS_FILL_MODE_LOWER, n, n, lda, "lda");
  return with_info(info, [=] {
    if (!has_non_finite(upper.at(a), true)) return CpuBlas<T>::syevd(job, fill.letter(), n, a, lda, values);
    std::fill_n(values, n.value, NAN);
    return n.value;
  });
}

template <class T>
Work gesvd_size(Size, Size, Reply<int> size) {
  return token_workspace(size);
}

template <class T>
Work gesvd(signed char job_u, signed char job_vt, Size m, Size n, T* a, int lda, T* values, T* u, int ldu, T* vt,
           int ldvt, T*, int, T*, int* info) {
  const auto is_one_of = [](std::string_view letters, char job) { return letters.find(job) != letters.npos; };
  require(is_one_of("ASON", job_u) && is_one_of("ASON", job_vt) && (job_u != 'O' || job_vt != 'O'),
          cudaErrorInvalidValue, "each job must be A, S, O or N, and only one may be O");
  require(m >= n, cudaErrorInvalidValue, "A is {} x {}, but must not be wider than it is tall; transpose it", m.value,
          n.value);
  const Layout layout(false, m, n, lda, "lda");
  require_ld(ldu, is_one_of("AS", job_u) ? m : 1, "ldu");
  require_ld(ldvt, is_one_of("AS", job_vt) ? n : 1, "ldvt");
  return with_info(info, [=] {
    if (!has_non_finite(layout.at(a), false)) {
      return cpu::blas_for(4.0 * m * n * n)
          .call_with_workspace<T>(Routine::gesvd, static_cast<char>(job_u), static_cast<char>(job_vt), m.value, n.value,
                                  a, lda, values, u, ldu, vt, ldvt);
    }
    std::fill_n(values, n.value, NAN);
    return n.value;
  });
}

// With 64-bit sizes

template <class First>
Work x_size(cusolverDnParams_t, First, Size, cudaDataType, const void*, Ld, cudaDataType, Reply<size_t> on_device,
            Reply<size_t> on_host) {
  token_workspace(on_device);
  return token_workspace(on_host);
}

Work x_potrf(cusolverDnParams_t, Fill fill, Size n, cudaDataType type, void* a, Ld lda, cudaDataType compute, void*,
             size_t, void*, size_t, int* info) {
  require_same_types({type, compute});
  return with_real_type(type, [&]<class T>(T) { return potrf<T>(fill, n, static_cast<T*>(a), lda, nullptr, 0, info); });
}

Work x_potrs(cusolverDnParams_t, Fill fill, Size n, Size nrhs, cudaDataType type, const void* a, Ld lda,
             cudaDataType b_type, void* b, Ld ldb, int* info) {
  require_same_types({type, b_type});
  return with_real_type(type, [&]<class T>(T) {
    return potrs(fill, n, nrhs, static_cast<const T*>(a), lda, static_cast<T*>(b), ldb, info);
  });
}

Work x_getrf(cusolverDnParams_t, Size m, Size n, cudaDataType type, void* a, Ld lda, std::int64_t* pivots,
             cudaDataType compute, void*, size_t, void*, size_t, int* info) {
  require_same_types({type, compute});
  require_ld(lda, m, "lda");
  return with_real_type(type, [&]<class T>(T) {
    return with_info(info, [=] {
      std::vector<int> narrow(pivots ? std::min<int>(m, n) : 0);
      const int outcome = factor_lu(m, n, static_cast<T*>(a), lda, pivots ? narrow.data() : nullptr);
      std::ranges::copy(narrow, pivots);
      return outcome;
    });
  });
}

Work x_getrs(cusolverDnParams_t, Op op, Size n, Size nrhs, cudaDataType type, const void* a, Ld lda,
             const std::int64_t* pivots, cudaDataType b_type, void* b, Ld ldb, int* info) {
  require_same_types({type, b_type});
  return with_real_type(type, [&]<class T>(T) {
    return getrs(op, n, nrhs, static_cast<const T*>(a), lda, pivots, static_cast<T*>(b), ldb, info);
  });
}

}  // namespace
}  // namespace heddle::cuda

using namespace heddle::cuda;

cusolverStatus_t cusolverGetVersion(int* version) {
  return solver(__func__, [&] { pointee(version) = CUSOLVER_VERSION; });
}

cusolverStatus_t cusolverGetProperty(libraryPropertyType type, int* value) {
  return solver(__func__, [&] { pointee(value) = version_part(type, CUSOLVER_VER_MAJOR, CUSOLVER_VER_MINOR); });
}

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) {
  return solver(__func__, [&] {
    cusolverDnHandle_t& made = pointee(handle);
    made = registry<cusolverDnContext>().add(cusolverDnContext(heddle::nvidia::LibraryKind::Cusolver));
  });
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
  return solver(__func__, [&] { registry<cusolverDnContext>().remove(handle); });
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
  return solver(__func__, [&] { live(handle).set_stream(stream); });
}

cusolverStatus_t cusolverDnGetStream(cusolverDnHandle_t handle, cudaStream_t* stream) {
  return solver(__func__, [&] { pointee(stream) = live(handle).stream(); });
}

cusolverStatus_t cusolverDnCreateParams(cusolverDnParams_t* params) {
  return solver(__func__, [&] {
    cusolverDnParams_t& made = pointee(params);
    made = registry<cusolverDnParams>().add({});
  });
}

cusolverStatus_t cusolverDnDestroyParams(cusolverDnParams_t params) {
  return solver(__func__, [&] { registry<cusolverDnParams>().remove(params); });
}

HEDDLE_REAL_ROUTINE(cusolverDn, potrf_bufferSize, 5, triangle_size)
HEDDLE_REAL_ROUTINE(cusolverDn, potrf, 7, potrf)
HEDDLE_REAL_ROUTINE(cusolverDn, potrs, 8, potrs)
HEDDLE_REAL_ROUTINE(cusolverDn, potri_bufferSize, 5, triangle_size)
HEDDLE_REAL_ROUTINE(cusolverDn, potri, 7, potri)
HEDDLE_REAL_ROUTINE(cusolverDn, potrfBatched, 6, potrf_batched)
HEDDLE_REAL_ROUTINE(cusolverDn, potrsBatched, 9, potrs_batched)
HEDDLE_REAL_ROUTINE(cusolverDn, getrf_bufferSize, 5, matrix_size)
HEDDLE_REAL_ROUTINE(cusolverDn, getrf, 7, getrf)
HEDDLE_REAL_ROUTINE(cusolverDn, getrs, 9, getrs)
HEDDLE_REAL_ROUTINE(cusolverDn, geqrf_bufferSize, 5, matrix_size)
HEDDLE_REAL_ROUTINE(cusolverDn, geqrf, 8, geqrf)
HEDDLE_REAL_ROUTINE(cusolverDn, orgqr_bufferSize, 7, orgqr_size)
HEDDLE_REAL_ROUTINE(cusolverDn, orgqr, 9, orgqr)
HEDDLE_REAL_ROUTINE(cusolverDn, ormqr_bufferSize, 11, ormqr_size)
HEDDLE_REAL_ROUTINE(cusolverDn, ormqr, 13, ormqr)
HEDDLE_REAL_ROUTINE(cusolverDn, syevd_bufferSize, 7, syevd_size)
HEDDLE_REAL_ROUTINE(cusolverDn, syevd, 9, syevd)
HEDDLE_REAL_ROUTINE(cusolverDn, gesvd_bufferSize, 3, gesvd_size)
HEDDLE_REAL_ROUTINE(cusolverDn, gesvd, 15, gesvd)
HEDDLE_ROUTINE(cusolverDnXpotrf_bufferSize, 9, x_size<Fill>)
HEDDLE_ROUTINE(cusolverDnXpotrf, 12, x_potrf)
HEDDLE_ROUTINE(cusolverDnXpotrs, 11, x_potrs)
HEDDLE_ROUTINE(cusolverDnXgetrf_bufferSize, 9, x_size<Size>)
HEDDLE_ROUTINE(cusolverDnXgetrf, 13, x_getrf)
HEDDLE_ROUTINE(cusolverDnXgetrs, 12, x_getrs)
