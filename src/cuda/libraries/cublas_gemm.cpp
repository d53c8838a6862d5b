// cuBLAS's general products, and its routines whose types are given at run time. BLAS has only float and double, so a
// narrower type is widened to one of those, and the result is rounded once.
#define HEDDLE_WITHOUT_OVERLOADS  // So that each name has one type.
#include "cuda/libraries/cublas.hpp"

namespace heddle::cuda {
namespace {

using cpu::CpuBlas;
using linalg::MatrixView;

template <class T>
constexpr cudaDataType kTypeOf = std::same_as<T, float>    ? CUDA_R_32F
                                 : std::same_as<T, double> ? CUDA_R_64F
                                                           : CUDA_R_16F;

/// Sums of products of 8-bit integers are exact in a double.
template <class T>
using Wide = std::conditional_t<std::same_as<T, double> || std::same_as<T, std::int32_t>, double, float>;

template <class To, class From>
To converted(From value) {
  if constexpr (std::same_as<To, std::int32_t>) {
    return static_cast<To>(static_cast<std::int64_t>(value));  // It wraps, as integer arithmetic would have.
  } else if constexpr (std::is_class_v<From>) {
    return static_cast<float>(value);
  } else {
    return static_cast<To>(value);
  }
}

template <class To, class From>
void convert(const MatrixView<To>& to, const MatrixView<From>& from) {
  if (to.row_stride != 1 && to.col_stride == 1) return convert(to.transposed(), from.transposed());
  for (Index j = 0; j < to.cols; ++j)
    for (Index i = 0; i < to.rows; ++i) to(i, j) = converted<To>(from(i, j));
}

/// A matrix as the type W: itself, or a copy.
template <class W, class T>
class Widened {
 public:
  /// Without `is_read`, a copy starts as 0.
  explicit Widened(const MatrixView<T>& narrow, bool is_read = true) : narrow_(narrow) {
    if constexpr (kIsSame) {
      view = narrow;
    } else {
      copy_.resize(narrow.size());
      const MatrixView<W> copy = backend::packed_like(narrow, copy_.data());
      if (is_read) convert(copy, narrow);
      view = copy;
    }
  }
  void write_back() const {
    if constexpr (!kIsSame) convert(narrow_, view);
  }

  MatrixView<std::conditional_t<std::is_const_v<T>, const W, W>> view;

 private:
  static constexpr bool kIsSame = std::same_as<W, std::remove_const_t<T>>;
  MatrixView<T> narrow_;
  std::vector<W> copy_;
};

double value_of(const AnyScalar& scalar, cudaDataType type) {
  if (type == CUDA_R_16F) return static_cast<float>(scalar.as<__half>());
  if (type == CUDA_R_32I) return scalar.as<std::int32_t>();
  return type == CUDA_R_32F ? scalar.as<float>() : scalar.as<double>();
}

struct Operand {
  Members<const void> members;
  cudaDataType type;
  int ld;
};

template <class T>
Members<const void> listed(T* const* array) {
  return reinterpret_cast<const void* const*>(array);
}

Members<const void> strided(const void* first, long long stride = 0) { return {first, stride}; }

Work gemms(Op op_a, Op op_b, int m, int n, int k, const AnyScalar& alpha, const Operand& a, const Operand& b,
           const AnyScalar& beta, const Operand& c, int count, cudaDataType compute) {
  const Layout left(op_a, m, k, a.ld, "lda"), right(op_b, k, n, b.ld, "ldb"), out(false, m, n, c.ld, "ldc");
  const auto work = [&]<class In, class Out>(In, Out) -> Work {
    if (m == 0 || n == 0) return {};
    return [=] {
      using W = Wide<Out>;
      const W times = value_of(alpha, compute), kept = value_of(beta, compute);
      for_each_member(count, 2.0 * m * n * k, [&](Index i) {
        const Widened<W, const In> x(left.at(a.members.get<const In>(i)), times != 0),
            y(right.at(b.members.get<const In>(i)), times != 0);
        const Widened<W, Out> z(out.at(const_cast<Out*>(c.members.get<const Out>(i))), kept != 0);
        CpuBlas<W>::gemm(times, x.view, y.view, kept, z.view);
        z.write_back();
      });
    };
  };
  const auto has = [&](cudaDataType in, cudaDataType result, cudaDataType computed) {
    return a.type == in && b.type == in && c.type == result && compute == computed;
  };
  if (has(CUDA_R_32F, CUDA_R_32F, CUDA_R_32F)) return work(float(), float());
  if (has(CUDA_R_64F, CUDA_R_64F, CUDA_R_64F)) return work(double(), double());
  if (has(CUDA_R_16F, CUDA_R_16F, CUDA_R_16F) || has(CUDA_R_16F, CUDA_R_16F, CUDA_R_32F))
    return work(__half(), __half());
  if (has(CUDA_R_16F, CUDA_R_32F, CUDA_R_32F)) return work(__half(), float());
  if (has(CUDA_R_16BF, CUDA_R_16BF, CUDA_R_32F)) return work(__nv_bfloat16(), __nv_bfloat16());
  if (has(CUDA_R_16BF, CUDA_R_32F, CUDA_R_32F)) return work(__nv_bfloat16(), float());
  if (has(CUDA_R_8I, CUDA_R_32F, CUDA_R_32F)) return work(std::int8_t(), float());
  if (has(CUDA_R_8I, CUDA_R_32I, CUDA_R_32I)) return work(std::int8_t(), std::int32_t());
  throw Refusal(cudaErrorNotSupported,
                "the CPU has no product for these types of A, B and C, and this type to compute in");
}

template <class T>
Work gemm_strided(Op op_a, Op op_b, Size m, Size n, Size k, Scalar<T> alpha, const T* a, int lda, long long stride_a,
                  const T* b, int ldb, long long stride_b, Scalar<T> beta, T* c, int ldc, long long stride_c,
                  Size count) {
  return gemms(op_a, op_b, m, n, k, alpha, {strided(a, stride_a), kTypeOf<T>, lda},
               {strided(b, stride_b), kTypeOf<T>, ldb}, beta, {strided(c, stride_c), kTypeOf<T>, ldc}, count,
               kTypeOf<T>);
}

template <class T>
Work gemm(Op op_a, Op op_b, Size m, Size n, Size k, Scalar<T> alpha, const T* a, int lda, const T* b, int ldb,
          Scalar<T> beta, T* c, int ldc) {
  return gemms(op_a, op_b, m, n, k, alpha, {strided(a), kTypeOf<T>, lda}, {strided(b), kTypeOf<T>, ldb}, beta,
               {strided(c), kTypeOf<T>, ldc}, 1, kTypeOf<T>);
}

template <class T>
Work gemm_batched(Op op_a, Op op_b, Size m, Size n, Size k, Scalar<T> alpha, const T* const* a, int lda,
                  const T* const* b, int ldb, Scalar<T> beta, T* const* c, int ldc, Size count) {
  return gemms(op_a, op_b, m, n, k, alpha, {listed(a), kTypeOf<T>, lda}, {listed(b), kTypeOf<T>, ldb}, beta,
               {listed(c), kTypeOf<T>, ldc}, count, kTypeOf<T>);
}

Work sgemm_ex(Op op_a, Op op_b, Size m, Size n, Size k, Scalar<float> alpha, const void* a, cudaDataType a_type,
              int lda, const void* b, cudaDataType b_type, int ldb, Scalar<float> beta, void* c, cudaDataType c_type,
              int ldc) {
  return gemms(op_a, op_b, m, n, k, alpha, {strided(a), a_type, lda}, {strided(b), b_type, ldb}, beta,
               {strided(c), c_type, ldc}, 1, CUDA_R_32F);
}

Work gemm_ex(Op op_a, Op op_b, Size m, Size n, Size k, Scalar<void> alpha, const void* a, cudaDataType a_type, int lda,
             const void* b, cudaDataType b_type, int ldb, Scalar<void> beta, void* c, cudaDataType c_type, int ldc,
             cublasComputeType_t compute, cublasGemmAlgo_t) {
  return gemms(op_a, op_b, m, n, k, alpha, {strided(a), a_type, lda}, {strided(b), b_type, ldb}, beta,
               {strided(c), c_type, ldc}, 1, scalar_type_of(compute));
}

Work gemm_batched_ex(Op op_a, Op op_b, Size m, Size n, Size k, Scalar<void> alpha, const void* const* a,
                     cudaDataType a_type, int lda, const void* const* b, cudaDataType b_type, int ldb,
                     Scalar<void> beta, void* const* c, cudaDataType c_type, int ldc, Size count,
                     cublasComputeType_t compute, cublasGemmAlgo_t) {
  return gemms(op_a, op_b, m, n, k, alpha, {listed(a), a_type, lda}, {listed(b), b_type, ldb}, beta,
               {listed(c), c_type, ldc}, count, scalar_type_of(compute));
}

Work gemm_strided_ex(Op op_a, Op op_b, Size m, Size n, Size k, Scalar<void> alpha, const void* a, cudaDataType a_type,
                     int lda, long long stride_a, const void* b, cudaDataType b_type, int ldb, long long stride_b,
                     Scalar<void> beta, void* c, cudaDataType c_type, int ldc, long long stride_c, Size count,
                     cublasComputeType_t compute, cublasGemmAlgo_t) {
  return gemms(op_a, op_b, m, n, k, alpha, {strided(a, stride_a), a_type, lda}, {strided(b, stride_b), b_type, ldb},
               beta, {strided(c, stride_c), c_type, ldc}, count, scalar_type_of(compute));
}

// Level 1

/// Work that calls `action` with a value of the vectors' type.
template <class Action>
Work on_vectors(std::initializer_list<cudaDataType> types, cudaDataType compute, Action action) {
  require_same_types(types);
  const cudaDataType type = *types.begin();
  require(compute == (type == CUDA_R_64F ? CUDA_R_64F : CUDA_R_32F), cudaErrorNotSupported,
          "the type to compute in must be CUDA_R_64F for such vectors, and CUDA_R_32F for others");
  const auto later = [&](auto element) -> Work { return [=] { action(element); }; };
  if (type == CUDA_R_16F) return later(__half());
  return type == CUDA_R_16BF ? later(__nv_bfloat16()) : with_real_type(type, later);
}

template <class T>
Wide<T> dot(int n, const void* x, int incx, const void* y, int incy) {
  const auto left = vector_at(static_cast<const T*>(x), n, incx), right = vector_at(static_cast<const T*>(y), n, incy);
  double sum = 0;
  for (Index i = 0; i < n; ++i) sum += converted<double>(left(i)) * converted<double>(right(i));
  return sum;
}

Work dot_ex(int n, const void* x, cudaDataType x_type, int incx, const void* y, cudaDataType y_type, int incy,
            Answer<void> result, cudaDataType result_type, cudaDataType compute) {
  return on_vectors({x_type, y_type, result_type}, compute,
                    [=]<class T>(T) { *static_cast<T*>(result.address) = T(dot<T>(n, x, incx, y, incy)); });
}

Work nrm2_ex(int n, const void* x, cudaDataType x_type, int incx, Answer<void> result, cudaDataType result_type,
             cudaDataType compute) {
  return on_vectors({x_type, result_type}, compute, [=]<class T>(T) {
    using W = Wide<T>;
    const Widened<W, const T> v(vector_at(static_cast<const T*>(x), incx > 0 ? n : 0, incx));
    *static_cast<T*>(result.address) =
        T(v.view.empty() ? 0 : fortran<W, W>(Routine::nrm2, 0, n, v.view.data, backend::increment(v.view)));
  });
}

Work axpy_ex(int n, Scalar<void> alpha, cudaDataType alpha_type, const void* x, cudaDataType x_type, int incx, void* y,
             cudaDataType y_type, int incy, cudaDataType compute) {
  require_same_types({alpha_type, compute});
  return on_vectors({x_type, y_type}, compute, [=]<class T>(T) {
    using W = Wide<T>;
    const MatrixView<const T> from = vector_at(static_cast<const T*>(x), n, incx);
    const MatrixView<T> to = vector_at(static_cast<T*>(y), n, incy);
    const W factor = alpha.as<W>();
    for (Index i = 0; i < n && factor != 0; ++i) to(i) = T(factor * converted<W>(from(i)) + converted<W>(to(i)));
  });
}

Work scal_ex(int n, Scalar<void> alpha, cudaDataType alpha_type, void* x, cudaDataType x_type, int incx,
             cudaDataType compute) {
  require_same_types({alpha_type, compute});
  return on_vectors({x_type}, compute, [=]<class T>(T) {
    const MatrixView<T> v = vector_at(static_cast<T*>(x), incx > 0 ? n : 0, incx);
    const auto factor = alpha.as<Wide<T>>();
    for (Index i = 0; i < v.rows; ++i) v(i) = T(factor * converted<Wide<T>>(v(i)));
  });
}

}  // namespace
}  // namespace heddle::cuda

using namespace heddle::cuda;

HEDDLE_REAL_ROUTINE(cublas, gemm_v2, 13, gemm)
HEDDLE_REAL_ROUTINE(cublas, gemmBatched, 14, gemm_batched)
HEDDLE_REAL_ROUTINE(cublas, gemmStridedBatched, 17, gemm_strided)
HEDDLE_ROUTINE(cublasHgemm, 13, gemm<__half>)
HEDDLE_ROUTINE(cublasHgemmBatched, 14, gemm_batched<__half>)
HEDDLE_ROUTINE(cublasHgemmStridedBatched, 17, gemm_strided<__half>)
HEDDLE_ROUTINE(cublasSgemmEx, 16, sgemm_ex)
HEDDLE_ROUTINE(cublasGemmEx, 18, gemm_ex)
HEDDLE_ROUTINE(cublasGemmBatchedEx, 19, gemm_batched_ex)
HEDDLE_ROUTINE(cublasGemmStridedBatchedEx, 22, gemm_strided_ex)
HEDDLE_ROUTINE(cublasDotEx, 10, dot_ex)
HEDDLE_ROUTINE(cublasNrm2Ex, 7, nrm2_ex)
HEDDLE_ROUTINE(cublasAxpyEx, 10, axpy_ex)
HEDDLE_ROUTINE(cublasScalEx, 7, scal_ex)
