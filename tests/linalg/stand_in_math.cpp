// A stand-in for the parts of cuBLAS, cuSOLVER, cuSPARSE and cuRAND that the tests reach, on the stand-in driver.
//
// Its arithmetic is plain loops. It is as awkward as those libraries may be: work runs only when its stream is waited
// for, operands must then be live device memory, and what a routine is free to overwrite gets NaN.
#include <dlfcn.h>
#include <library_types.h>

#undef HEDDLE_LIBRARY_API
#define HEDDLE_LIBRARY_API(Result, name, ...) Result name(__VA_ARGS__)

#include <curand.h>
#include <cusolverDn.h>
#include <cusparse.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

namespace {

struct Handle {
  cudaStream_t stream = nullptr;
  bool scalars_on_device = false;
};

}  // namespace

struct cublasContext : Handle {};
struct cusolverDnContext : Handle {};
struct cusparseContext : Handle {};
struct curandGenerator_st : Handle {
  unsigned long long seed = 0;
};
struct cusparseSpMatDescr {
  int64_t rows, cols, nonzeros;
  const void *starts, *columns, *values;
  bool is_wide;
  int base;
};
struct cusparseDnMatDescr {
  int64_t rows, cols, ld;
  void* values;
  bool by_rows;
};
struct cusparseDnVecDescr : cusparseDnMatDescr {};

namespace {

constexpr int kFailed = 13, kWorkspace = 100;

template <class Signature>
Signature* driver(const char* name) {
  static void* const library = dlopen(std::getenv("HEDDLE_CUDA_DRIVER"), RTLD_NOW | RTLD_NOLOAD);
  return reinterpret_cast<Signature*>(dlsym(library, name));
}

void require(bool condition, const char* rule) {
  if (condition) return;
  std::fprintf(stderr, "stand-in library: %s\n", rule);
  std::abort();
}

/// Converts to any library's status.
struct Status {
  int code = 0;
  template <class T>
  operator T() const {
    return static_cast<T>(code);
  }
};

Status enqueue(const char* name, const Handle* handle, const std::function<void()>& step) {
  const int status =
      driver<int(const char*, void*, const std::function<void()>&)>("stand_in_enqueue")(name, handle->stream, step);
  return {status == 0 ? 0 : kFailed};
}

/// Only for queued work.
template <class T>
T* contents(T* address, int64_t count) {
  static auto* const find = driver<void*(const void*, size_t)>("stand_in_contents");
  void* const found = find(static_cast<const void*>(address), count * sizeof(T));
  require(found, "an operand is not device memory");
  return static_cast<T*>(found);
}

/// Read at once from the host, or later from the device.
template <class T>
std::function<T()> scalar(const Handle* handle, const T* address) {
  if (handle->scalars_on_device) return [=] { return *contents(address, 1); };
  return [value = *address] { return value; };
}

/// op(A), which has `rows` and `cols`.
template <class T>
class Matrix {
 public:
  Matrix(T* address, int64_t rows, int64_t cols, int64_t ld, bool transposed = false)
      : ld_(ld), transposed_(transposed) {
    if (transposed) std::swap(rows, cols);
    require(rows > 0 && cols > 0 && ld >= rows, "a matrix is empty, or its leading dimension is too small");
    data_ = contents(address, (cols - 1) * ld + rows);
  }
  T& operator()(int64_t i, int64_t j) const { return transposed_ ? data_[j + i * ld_] : data_[i + j * ld_]; }

 private:
  T* data_;
  int64_t ld_;
  bool transposed_;
};

template <class T>
Status gemm(const char* name, Handle* h, int ta, int tb, int m, int n, int k, const T* alpha, const T* a, int lda,
            long long sa, const T* b, int ldb, long long sb, const T* beta, T* c, int ldc, long long sc, int count) {
  return enqueue(name, h, [=, alpha = scalar(h, alpha), beta = scalar(h, beta)] {
    const T times = alpha(), kept = beta();
    for (int at = 0; at < count; ++at) {
      const Matrix left(a + at * sa, m, k, lda, ta), right(b + at * sb, k, n, ldb, tb);
      const Matrix out(c + at * sc, m, n, ldc);
      for (int j = 0; j < n; ++j) {
        for (int i = 0; i < m; ++i) {
          double sum = 0;
          for (int l = 0; l < k; ++l) sum += left(i, l) * right(l, j);
          out(i, j) = times * sum + (kept == 0 ? 0 : kept * out(i, j));
        }
      }
    }
  });
}

template <class T>
Status dgmm(const char* name, Handle* h, int side, int m, int n, const T* a, int lda, const T* x, int incx, T* c,
            int ldc) {
  return enqueue(name, h, [=] {
    const bool left = side == CUBLAS_SIDE_LEFT;
    const Matrix from(a, m, n, lda), diagonal(x, 1, left ? m : n, incx);
    const Matrix to(c, m, n, ldc);
    for (int j = 0; j < n; ++j)
      for (int i = 0; i < m; ++i) to(i, j) = from(i, j) * diagonal(0, left ? i : j);
  });
}

template <class T>
void copy(const Matrix<const T>& from, const Matrix<T>& to, int rows, int cols) {
  for (int j = 0; j < cols; ++j)
    for (int i = 0; i < rows; ++i) to(i, j) = from(i, j);
}

/// In place, with an alpha of 1. From the right, it is the transposed problem.
template <class T>
Status triangular(const char* name, Handle* h, bool solves, int side, int uplo, int trans, int diag, int m, int n,
                  const T* alpha, const T* a, int lda, T* b, int ldb) {
  require(*alpha == 1 && diag == CUBLAS_DIAG_NON_UNIT, "only plain triangular calls are known");
  return enqueue(name, h, [=] {
    const bool right = side == CUBLAS_SIDE_RIGHT, transposed = (trans != CUBLAS_OP_N) != right;
    const bool lower = (uplo == CUBLAS_FILL_MODE_LOWER) != transposed;
    const int order = right ? n : m, cols = right ? m : n;
    const Matrix t(a, order, order, lda, transposed);
    const Matrix x(b, order, cols, ldb, right);
    for (int j = 0; j < cols; ++j) {
      for (int step = 0; step < order; ++step) {
        const int i = lower == solves ? step : order - 1 - step;
        T sum = 0;
        for (int l = lower ? 0 : i + 1; l < (lower ? i : order); ++l) sum += t(i, l) * x(l, j);
        x(i, j) = solves ? (x(i, j) - sum) / t(i, i) : x(i, j) * t(i, i) + sum;
      }
    }
  });
}

/// Unlike OpenBLAS's, it stops at NaN.
template <class T>
int potrf(int uplo, int n, T* address, int lda, bool spoils_the_rest) {
  const Matrix a(address, n, n, lda, uplo == CUBLAS_FILL_MODE_UPPER);
  for (int j = 0; j < n; ++j) {
    for (int i = j; i < n; ++i) {
      double rest = a(i, j);
      for (int l = 0; l < j; ++l) rest -= a(i, l) * a(j, l);
      if (i == j && !(rest > 0)) return j + 1;
      a(i, j) = i == j ? std::sqrt(rest) : rest / a(j, j);
      if (i != j && spoils_the_rest) a(j, i) = NAN;
    }
  }
  return 0;
}

/// By Jacobi's rotations.
template <class T>
void syevd(bool with_vectors, int uplo, int n, T* address, int lda, T* values) {
  const Matrix in(address, n, n, lda, uplo == CUBLAS_FILL_MODE_UPPER), out(address, n, n, lda);
  std::vector<std::vector<double>> a(n, std::vector<double>(n)), v = a;
  for (int i = 0; i < n; v[i][i] = 1, ++i)
    for (int j = 0; j <= i; ++j) a[i][j] = a[j][i] = in(i, j);
  for (int sweep = 0; sweep < 20; ++sweep) {
    for (int p = 0; p < n; ++p) {
      for (int q = 0; q < p; ++q) {
        if (std::abs(a[p][q]) <= 1e-17 * (std::abs(a[p][p]) + std::abs(a[q][q]))) continue;
        const double angle = std::atan(2 * a[p][q] / (a[q][q] - a[p][p])) / 2, c = std::cos(angle), s = std::sin(angle);
        const auto rotate = [&](double& x, double& y) { std::tie(x, y) = std::pair(c * x - s * y, s * x + c * y); };
        for (int i = 0; i < n; ++i) rotate(a[i][p], a[i][q]), rotate(v[i][p], v[i][q]);
        for (int i = 0; i < n; ++i) rotate(a[p][i], a[q][i]);
      }
    }
  }
  std::vector<int> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int i, int j) { return a[i][i] < a[j][j]; });
  for (int j = 0; j < n; ++j) {
    contents(values, n)[j] = a[order[j]][order[j]];
    for (int i = 0; i < n; ++i) out(i, j) = with_vectors ? v[i][order[j]] : NAN;
  }
}

/// It reads C even if beta is 0.
template <class T>
Status spmm(const char* name, Handle* h, int op_a, int op_b, const void* alpha, cusparseSpMatDescr a,
            cusparseDnMatDescr b, const void* beta, cusparseDnMatDescr c, void* buffer) {
  const auto [rows, inner] = op_a ? std::pair(a.cols, a.rows) : std::pair(a.rows, a.cols);
  require(c.rows == rows && (op_b ? b.cols : b.rows) == inner && (op_b ? b.rows : b.cols) == c.cols,
          "the shapes do not fit");
  return enqueue(name, h,
                 [=, inner = inner, alpha = scalar(h, static_cast<const T*>(alpha)),
                  beta = scalar(h, static_cast<const T*>(beta))] {
                   contents(static_cast<char*>(buffer), kWorkspace);
                   const auto index = [&](const void* array, int64_t at) {
                     return (a.is_wide ? *contents(static_cast<const int64_t*>(array) + at, 1)
                                       : *contents(static_cast<const int*>(array) + at, 1)) -
                            a.base;
                   };
                   const Matrix from(static_cast<T*>(b.values), inner, c.cols, b.ld, b.by_rows != (op_b != 0));
                   const Matrix to(static_cast<T*>(c.values), c.rows, c.cols, c.ld, c.by_rows);
                   const T* const values = contents(static_cast<const T*>(a.values), a.nonzeros);
                   for (int64_t j = 0; j < c.cols; ++j) {
                     for (int64_t i = 0; i < c.rows; ++i) to(i, j) *= beta();
                     for (int64_t i = 0; i < a.rows; ++i) {
                       for (int64_t e = index(a.starts, i), end = index(a.starts, i + 1); e < end; ++e) {
                         const int64_t col = index(a.columns, e);
                         to(op_a ? col : i, j) += alpha() * values[e] * from(op_a ? i : col, j);
                       }
                     }
                   }
                 });
}

template <class T>
Status create(T** object, T value = {}) {
  *object = new T(value);
  return {};
}

template <class T>
Status destroy(const T* object) {
  delete object;
  return {};
}

template <class T, class U>
Status set(T& to, U value) {
  to = value;
  return {};
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations.
// clang-format off
#define HANDLE(Result, Type, create_name, destroy_name, stream_name) \
  Result create_name(Type* h) { return create(h); }                  \
  Result destroy_name(Type h) { return destroy(h); }                 \
  Result stream_name(Type h, cudaStream_t stream) { return set(h->stream, stream); }
HANDLE(cublasStatus_t, cublasHandle_t, cublasCreate_v2, cublasDestroy_v2, cublasSetStream_v2)
HANDLE(cusolverStatus_t, cusolverDnHandle_t, cusolverDnCreate, cusolverDnDestroy, cusolverDnSetStream)
HANDLE(cusparseStatus_t, cusparseHandle_t, cusparseCreate, cusparseDestroy, cusparseSetStream)
cublasStatus_t cublasSetPointerMode_v2(cublasHandle_t h, cublasPointerMode_t mode) { return set(h->scalars_on_device, mode); }
cusparseStatus_t cusparseSetPointerMode(cusparseHandle_t h, cusparsePointerMode_t mode) { return set(h->scalars_on_device, mode); }

#define GEMM cublasHandle_t h, cublasOperation_t ta, cublasOperation_t tb, int m, int n, int k
#define TRIANGULAR(T) cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t uplo, cublasOperation_t trans, \
                      cublasDiagType_t diag, int m, int n, const T* alpha, const T* a, int lda
#define ROUTINES(P, T)                                                                                                 \
  cublasStatus_t cublas##P##gemm_v2(GEMM, const T* alpha, const T* a, int lda, const T* b, int ldb, const T* beta,     \
                                    T* c, int ldc) {                                                                   \
    if (m < 0) return CUBLAS_STATUS_INVALID_VALUE;                                                                     \
    return gemm(__func__, h, ta, tb, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1);                        \
  }                                                                                                                    \
  cublasStatus_t cublas##P##gemmStridedBatched(GEMM, const T* alpha, const T* a, int lda, long long sa, const T* b,    \
                                               int ldb, long long sb, const T* beta, T* c, int ldc, long long sc,      \
                                               int count) {                                                            \
    return gemm(__func__, h, ta, tb, m, n, k, alpha, a, lda, sa, b, ldb, sb, beta, c, ldc, sc, count);                 \
  }                                                                                                                    \
  cublasStatus_t cublas##P##dgmm(cublasHandle_t h, cublasSideMode_t side, int m, int n, const T* a, int lda,           \
                                 const T* x, int incx, T* c, int ldc) {                                                \
    return dgmm(__func__, h, side, m, n, a, lda, x, incx, c, ldc);                                                     \
  }                                                                                                                    \
  cublasStatus_t cublas##P##trsm_v2(TRIANGULAR(T), T* b, int ldb) {                                                    \
    return triangular(__func__, h, true, side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb);                        \
  }                                                                                                                    \
  cublasStatus_t cublas##P##trmm_v2(TRIANGULAR(T), const T* b, int ldb, T* c, int ldc) {                               \
    enqueue(__func__, h, [=] { copy(Matrix(b, m, n, ldb), Matrix(c, m, n, ldc), m, n); });                             \
    return triangular(__func__, h, false, side, uplo, trans, diag, m, n, alpha, a, lda, c, ldc);                       \
  }                                                                                                                    \
  cusolverStatus_t cusolverDn##P##potrf_bufferSize(cusolverDnHandle_t, cublasFillMode_t, int, T*, int, int* size) {    \
    return set(*size, kWorkspace);                                                                                     \
  }                                                                                                                    \
  cusolverStatus_t cusolverDn##P##potrf(cusolverDnHandle_t h, cublasFillMode_t uplo, int n, T* a, int lda, T* work,    \
                                        int size, int* info) {                                                         \
    require(size >= kWorkspace, "the workspace is too small");                                                         \
    return enqueue(__func__, h, [=] { contents(work, size), *contents(info, 1) = potrf(uplo, n, a, lda, false); });    \
  }                                                                                                                    \
  cusolverStatus_t cusolverDn##P##potrfBatched(cusolverDnHandle_t h, cublasFillMode_t uplo, int n, T* a[], int lda,    \
                                               int* infos, int count) {                                                \
    return enqueue(__func__, h, [=] {                                                                                  \
      for (int i = 0; i < count; ++i) contents(infos, count)[i] = potrf(uplo, n, contents(a, count)[i], lda, true);    \
    });                                                                                                                \
  }                                                                                                                    \
  cusolverStatus_t cusolverDn##P##syevd_bufferSize(cusolverDnHandle_t, cusolverEigMode_t, cublasFillMode_t, int,       \
                                                   const T*, int, const T*, int* size) {                               \
    return set(*size, kWorkspace);                                                                                     \
  }                                                                                                                    \
  cusolverStatus_t cusolverDn##P##syevd(cusolverDnHandle_t h, cusolverEigMode_t job, cublasFillMode_t uplo, int n,     \
                                        T* a, int lda, T* values, T* work, int size, int* info) {                      \
    require(size >= kWorkspace, "the workspace is too small");                                                         \
    return enqueue(__func__, h, [=] { contents(work, size), syevd(job, uplo, n, a, lda, values), *contents(info, 1) = 0; }); \
  }
ROUTINES(S, float)
ROUTINES(D, double)

cusparseStatus_t cusparseCreateCsr(cusparseSpMatDescr_t* a, int64_t rows, int64_t cols, int64_t nonzeros, void* starts,
                                   void* columns, void* values, cusparseIndexType_t type, cusparseIndexType_t,
                                   cusparseIndexBase_t base, cudaDataType) {
  return create(a, {rows, cols, nonzeros, starts, columns, values, type == CUSPARSE_INDEX_64I, base});
}
cusparseStatus_t cusparseCreateDnVec(cusparseDnVecDescr_t* x, int64_t size, void* values, cudaDataType) {
  return create(x, {{size, 1, size, values, false}});
}
cusparseStatus_t cusparseCreateDnMat(cusparseDnMatDescr_t* m, int64_t rows, int64_t cols, int64_t ld, void* values, cudaDataType,
                                     cusparseOrder_t order) {
  return create(m, {rows, cols, ld, values, order == CUSPARSE_ORDER_ROW});
}
cusparseStatus_t cusparseDestroySpMat(cusparseConstSpMatDescr_t a) { return destroy(a); }
cusparseStatus_t cusparseDestroyDnVec(cusparseConstDnVecDescr_t x) { return destroy(x); }
cusparseStatus_t cusparseDestroyDnMat(cusparseConstDnMatDescr_t m) { return destroy(m); }

#define PRODUCT(name, Dense, op_b, ...)                                                                                \
  cusparseStatus_t cusparse##name##_bufferSize(cusparseHandle_t, __VA_ARGS__, const void*, cusparseConstSpMatDescr_t,  \
      cusparseConst##Dense##Descr_t, const void*, cusparse##Dense##Descr_t, cudaDataType, cusparse##name##Alg_t,       \
      size_t* bytes) {                                                                                                 \
    return std::ignore = op_a + op_b, set(*bytes, kWorkspace);                                                         \
  }                                                                                                                    \
  cusparseStatus_t cusparse##name(cusparseHandle_t h, __VA_ARGS__, const void* alpha, cusparseConstSpMatDescr_t a,     \
      cusparseConst##Dense##Descr_t b, const void* beta, cusparse##Dense##Descr_t c, cudaDataType type,                \
      cusparse##name##Alg_t, void* buffer) {                                                                           \
    return (type == CUDA_R_64F ? spmm<double> : spmm<float>)(__func__, h, op_a, op_b, alpha, *a, *b, beta, *c, buffer); \
  }
PRODUCT(SpMV, DnVec, 0, cusparseOperation_t op_a)
PRODUCT(SpMM, DnMat, op_b, cusparseOperation_t op_a, cusparseOperation_t op_b)

curandStatus_t curandCreateGenerator(curandGenerator_t* g, curandRngType_t) { return create(g); }
curandStatus_t curandDestroyGenerator(curandGenerator_t g) { return destroy(g); }
curandStatus_t curandSetStream(curandGenerator_t g, cudaStream_t stream) { return set(g->stream, stream); }
curandStatus_t curandSetPseudoRandomGeneratorSeed(curandGenerator_t g, unsigned long long seed) { return set(g->seed, seed); }
/// It counts up from the seed.
curandStatus_t curandGenerate(curandGenerator_t g, unsigned* output, size_t count) {
  const auto first = static_cast<unsigned>(std::exchange(g->seed, g->seed + count));
  return enqueue(__func__, g, [=] { std::iota(contents(output, count), contents(output, count) + count, first); });
}
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)
