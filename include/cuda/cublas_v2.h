/* cuBLAS, in real types. Valid as C and as C++. docs/cuda-libraries.md says what each device supports. */
#ifndef CUBLAS_API_H_ /* Programs test for these names. */
#define CUBLAS_API_H_
#define CUBLAS_V2_H_

#include <stdint.h>

#include "cuComplex.h"
#include "cuda_runtime_api.h"
#include "detail/home.h"
#include "library_types.h"

#ifdef __cplusplus
#include "cuda_bf16.h"
#include "cuda_fp16.h"
#endif

#define CUBLAS_VER_MAJOR 13
#define CUBLAS_VER_MINOR 0
#define CUBLAS_VER_PATCH 0
#define CUBLAS_VERSION 130000

/* clang-format off */
typedef enum {
  CUBLAS_STATUS_SUCCESS = 0, CUBLAS_STATUS_NOT_INITIALIZED = 1, CUBLAS_STATUS_ALLOC_FAILED = 3,
  CUBLAS_STATUS_INVALID_VALUE = 7, CUBLAS_STATUS_ARCH_MISMATCH = 8, CUBLAS_STATUS_MAPPING_ERROR = 11,
  CUBLAS_STATUS_EXECUTION_FAILED = 13, CUBLAS_STATUS_INTERNAL_ERROR, CUBLAS_STATUS_NOT_SUPPORTED,
  CUBLAS_STATUS_LICENSE_ERROR
} cublasStatus_t;
typedef enum { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C, CUBLAS_OP_CONJG, CUBLAS_OP_HERMITAN = CUBLAS_OP_C } cublasOperation_t;
typedef enum { CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER, CUBLAS_FILL_MODE_FULL } cublasFillMode_t;
typedef enum { CUBLAS_DIAG_NON_UNIT, CUBLAS_DIAG_UNIT } cublasDiagType_t;
typedef enum { CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT } cublasSideMode_t;
typedef enum { CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE } cublasPointerMode_t;
typedef enum { CUBLAS_ATOMICS_NOT_ALLOWED, CUBLAS_ATOMICS_ALLOWED } cublasAtomicsMode_t;
typedef enum {
  CUBLAS_DEFAULT_MATH, CUBLAS_TENSOR_OP_MATH, CUBLAS_PEDANTIC_MATH, CUBLAS_TF32_TENSOR_OP_MATH,
  CUBLAS_FP32_EMULATED_BF16X9_MATH, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16
} cublasMath_t;
typedef enum {
  CUBLAS_COMPUTE_16F = 64, CUBLAS_COMPUTE_16F_PEDANTIC, CUBLAS_COMPUTE_32F = 68, CUBLAS_COMPUTE_32F_PEDANTIC,
  CUBLAS_COMPUTE_64F, CUBLAS_COMPUTE_64F_PEDANTIC, CUBLAS_COMPUTE_32I, CUBLAS_COMPUTE_32I_PEDANTIC,
  CUBLAS_COMPUTE_32F_FAST_16F, CUBLAS_COMPUTE_32F_FAST_16BF, CUBLAS_COMPUTE_32F_FAST_TF32 = 77,
  CUBLAS_COMPUTE_32F_EMULATED_16BFX9
} cublasComputeType_t;

#define HEDDLE_ALGORITHMS(suffix)                                                                                  \
  CUBLAS_GEMM_ALGO0##suffix, CUBLAS_GEMM_ALGO1##suffix, CUBLAS_GEMM_ALGO2##suffix, CUBLAS_GEMM_ALGO3##suffix,      \
  CUBLAS_GEMM_ALGO4##suffix, CUBLAS_GEMM_ALGO5##suffix, CUBLAS_GEMM_ALGO6##suffix, CUBLAS_GEMM_ALGO7##suffix,      \
  CUBLAS_GEMM_ALGO8##suffix, CUBLAS_GEMM_ALGO9##suffix, CUBLAS_GEMM_ALGO10##suffix, CUBLAS_GEMM_ALGO11##suffix,    \
  CUBLAS_GEMM_ALGO12##suffix, CUBLAS_GEMM_ALGO13##suffix, CUBLAS_GEMM_ALGO14##suffix, CUBLAS_GEMM_ALGO15##suffix
typedef enum {
  CUBLAS_GEMM_DFALT = -1, CUBLAS_GEMM_DEFAULT = -1, HEDDLE_ALGORITHMS(), CUBLAS_GEMM_ALGO16, CUBLAS_GEMM_ALGO17,
  CUBLAS_GEMM_ALGO18, CUBLAS_GEMM_ALGO19, CUBLAS_GEMM_ALGO20, CUBLAS_GEMM_ALGO21, CUBLAS_GEMM_ALGO22, CUBLAS_GEMM_ALGO23,
  CUBLAS_GEMM_DFALT_TENSOR_OP = 99, CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99, HEDDLE_ALGORITHMS(_TENSOR_OP)
} cublasGemmAlgo_t;
#undef HEDDLE_ALGORITHMS

typedef cudaDataType cublasDataType_t;
typedef struct cublasContext* cublasHandle_t;

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations. */
#define HEDDLE_API(name, ...) HEDDLE_LIBRARY_API(cublasStatus_t, cublas##name, __VA_ARGS__)
#define HEDDLE_ON(name, ...) HEDDLE_API(name, cublasHandle_t handle, __VA_ARGS__)
/* These answer to their names both with and without `_v2`. */
#define HEDDLE_API_V2(name, ...)      \
  HEDDLE_API(name##_v2, __VA_ARGS__); \
  cublasStatus_t cublas##name(__VA_ARGS__) __asm__("heddle_cublas" #name "_v2")
#define HEDDLE_V2(name, ...) HEDDLE_API_V2(name, cublasHandle_t handle, __VA_ARGS__)

HEDDLE_API_V2(Create, cublasHandle_t* handle);
HEDDLE_API_V2(Destroy, cublasHandle_t handle);
HEDDLE_V2(GetVersion, int* version);
HEDDLE_API(GetProperty, libraryPropertyType type, int* value);
HEDDLE_LIBRARY_API(const char*, cublasGetStatusName, cublasStatus_t status);
HEDDLE_LIBRARY_API(const char*, cublasGetStatusString, cublasStatus_t status);
HEDDLE_V2(SetStream, cudaStream_t stream);
HEDDLE_V2(GetStream, cudaStream_t* stream);
HEDDLE_V2(SetPointerMode, cublasPointerMode_t mode);
HEDDLE_V2(GetPointerMode, cublasPointerMode_t* mode);
HEDDLE_ON(SetMathMode, cublasMath_t mode);
HEDDLE_ON(GetMathMode, cublasMath_t* mode);
HEDDLE_ON(SetAtomicsMode, cublasAtomicsMode_t mode);
HEDDLE_ON(GetAtomicsMode, cublasAtomicsMode_t* mode);
HEDDLE_V2(SetWorkspace, void* workspace, size_t bytes);

#define HEDDLE_COPIES(direction, ...)                      \
  HEDDLE_API(Set##direction, __VA_ARGS__);                 \
  HEDDLE_API(Get##direction, __VA_ARGS__);                 \
  HEDDLE_API(Set##direction##Async, __VA_ARGS__, cudaStream_t stream); \
  HEDDLE_API(Get##direction##Async, __VA_ARGS__, cudaStream_t stream)
HEDDLE_COPIES(Vector, int n, int element_bytes, const void* from, int from_inc, void* to, int to_inc);
HEDDLE_COPIES(Matrix, int rows, int cols, int element_bytes, const void* from, int from_ld, void* to, int to_ld);

#define HEDDLE_OP cublasOperation_t trans
#define HEDDLE_FILL cublasFillMode_t uplo
#define HEDDLE_TRIANGLE HEDDLE_FILL, HEDDLE_OP, cublasDiagType_t diag
#define HEDDLE_GEMM cublasOperation_t transa, cublasOperation_t transb, int m, int n, int k

#define HEDDLE_GEMMS(P, T)                                                                                             \
  HEDDLE_ON(P##gemmBatched, HEDDLE_GEMM, const T* alpha, const T* const a[], int lda, const T* const b[], int ldb,     \
            const T* beta, T* const c[], int ldc, int count);                                                          \
  HEDDLE_ON(P##gemmStridedBatched, HEDDLE_GEMM, const T* alpha, const T* a, int lda, long long stride_a, const T* b,   \
            int ldb, long long stride_b, const T* beta, T* c, int ldc, long long stride_c, int count)

#define HEDDLE_ROUTINES(P, p, T)                                                                                       \
  HEDDLE_V2(I##p##amax, int n, const T* x, int incx, int* result);                                                     \
  HEDDLE_V2(I##p##amin, int n, const T* x, int incx, int* result);                                                     \
  HEDDLE_V2(P##asum, int n, const T* x, int incx, T* result);                                                          \
  HEDDLE_V2(P##nrm2, int n, const T* x, int incx, T* result);                                                          \
  HEDDLE_V2(P##dot, int n, const T* x, int incx, const T* y, int incy, T* result);                                     \
  HEDDLE_V2(P##axpy, int n, const T* alpha, const T* x, int incx, T* y, int incy);                                     \
  HEDDLE_V2(P##scal, int n, const T* alpha, T* x, int incx);                                                           \
  HEDDLE_V2(P##copy, int n, const T* x, int incx, T* y, int incy);                                                     \
  HEDDLE_V2(P##swap, int n, T* x, int incx, T* y, int incy);                                                           \
  HEDDLE_V2(P##rot, int n, T* x, int incx, T* y, int incy, const T* c, const T* s);                                    \
  HEDDLE_V2(P##rotm, int n, T* x, int incx, T* y, int incy, const T* param);                                           \
  HEDDLE_V2(P##rotg, T* a, T* b, T* c, T* s);                                                                          \
  HEDDLE_V2(P##rotmg, T* d1, T* d2, T* x1, const T* y1, T* param);                                                     \
                                                                                                                       \
  HEDDLE_V2(P##gemv, HEDDLE_OP, int m, int n, const T* alpha, const T* a, int lda, const T* x, int incx,               \
            const T* beta, T* y, int incy);                                                                            \
  HEDDLE_ON(P##gemvBatched, HEDDLE_OP, int m, int n, const T* alpha, const T* const a[], int lda, const T* const x[],  \
            int incx, const T* beta, T* const y[], int incy, int count);                                               \
  HEDDLE_ON(P##gemvStridedBatched, HEDDLE_OP, int m, int n, const T* alpha, const T* a, int lda, long long stride_a,   \
            const T* x, int incx, long long stride_x, const T* beta, T* y, int incy, long long stride_y, int count);   \
  HEDDLE_V2(P##gbmv, HEDDLE_OP, int m, int n, int kl, int ku, const T* alpha, const T* a, int lda, const T* x,         \
            int incx, const T* beta, T* y, int incy);                                                                  \
  HEDDLE_V2(P##symv, HEDDLE_FILL, int n, const T* alpha, const T* a, int lda, const T* x, int incx, const T* beta,     \
            T* y, int incy);                                                                                           \
  HEDDLE_V2(P##sbmv, HEDDLE_FILL, int n, int k, const T* alpha, const T* a, int lda, const T* x, int incx,             \
            const T* beta, T* y, int incy);                                                                            \
  HEDDLE_V2(P##spmv, HEDDLE_FILL, int n, const T* alpha, const T* ap, const T* x, int incx, const T* beta, T* y,       \
            int incy);                                                                                                 \
  HEDDLE_V2(P##trmv, HEDDLE_TRIANGLE, int n, const T* a, int lda, T* x, int incx);                                     \
  HEDDLE_V2(P##trsv, HEDDLE_TRIANGLE, int n, const T* a, int lda, T* x, int incx);                                     \
  HEDDLE_V2(P##tbmv, HEDDLE_TRIANGLE, int n, int k, const T* a, int lda, T* x, int incx);                              \
  HEDDLE_V2(P##tbsv, HEDDLE_TRIANGLE, int n, int k, const T* a, int lda, T* x, int incx);                              \
  HEDDLE_V2(P##tpmv, HEDDLE_TRIANGLE, int n, const T* ap, T* x, int incx);                                             \
  HEDDLE_V2(P##tpsv, HEDDLE_TRIANGLE, int n, const T* ap, T* x, int incx);                                             \
  HEDDLE_V2(P##ger, int m, int n, const T* alpha, const T* x, int incx, const T* y, int incy, T* a, int lda);          \
  HEDDLE_V2(P##syr, HEDDLE_FILL, int n, const T* alpha, const T* x, int incx, T* a, int lda);                          \
  HEDDLE_V2(P##spr, HEDDLE_FILL, int n, const T* alpha, const T* x, int incx, T* ap);                                  \
  HEDDLE_V2(P##syr2, HEDDLE_FILL, int n, const T* alpha, const T* x, int incx, const T* y, int incy, T* a, int lda);   \
  HEDDLE_V2(P##spr2, HEDDLE_FILL, int n, const T* alpha, const T* x, int incx, const T* y, int incy, T* ap);           \
                                                                                                                       \
  HEDDLE_V2(P##gemm, HEDDLE_GEMM, const T* alpha, const T* a, int lda, const T* b, int ldb, const T* beta, T* c,       \
            int ldc);                                                                                                  \
  HEDDLE_GEMMS(P, T);                                                                                                  \
  HEDDLE_V2(P##symm, cublasSideMode_t side, HEDDLE_FILL, int m, int n, const T* alpha, const T* a, int lda,            \
            const T* b, int ldb, const T* beta, T* c, int ldc);                                                        \
  HEDDLE_V2(P##syrk, HEDDLE_FILL, HEDDLE_OP, int n, int k, const T* alpha, const T* a, int lda, const T* beta, T* c,   \
            int ldc);                                                                                                  \
  HEDDLE_V2(P##syr2k, HEDDLE_FILL, HEDDLE_OP, int n, int k, const T* alpha, const T* a, int lda, const T* b, int ldb,  \
            const T* beta, T* c, int ldc);                                                                             \
  HEDDLE_ON(P##syrkx, HEDDLE_FILL, HEDDLE_OP, int n, int k, const T* alpha, const T* a, int lda, const T* b, int ldb,  \
            const T* beta, T* c, int ldc);                                                                             \
  HEDDLE_V2(P##trmm, cublasSideMode_t side, HEDDLE_TRIANGLE, int m, int n, const T* alpha, const T* a, int lda,        \
            const T* b, int ldb, T* c, int ldc);                                                                       \
  HEDDLE_V2(P##trsm, cublasSideMode_t side, HEDDLE_TRIANGLE, int m, int n, const T* alpha, const T* a, int lda, T* b,  \
            int ldb);                                                                                                  \
  HEDDLE_ON(P##trsmBatched, cublasSideMode_t side, HEDDLE_TRIANGLE, int m, int n, const T* alpha, const T* const a[],  \
            int lda, T* const b[], int ldb, int count);                                                                \
                                                                                                                       \
  HEDDLE_ON(P##geam, cublasOperation_t transa, cublasOperation_t transb, int m, int n, const T* alpha, const T* a,     \
            int lda, const T* beta, const T* b, int ldb, T* c, int ldc);                                               \
  HEDDLE_ON(P##dgmm, cublasSideMode_t side, int m, int n, const T* a, int lda, const T* x, int incx, T* c, int ldc);   \
  HEDDLE_ON(P##tpttr, HEDDLE_FILL, int n, const T* ap, T* a, int lda);                                                 \
  HEDDLE_ON(P##trttp, HEDDLE_FILL, int n, const T* a, int lda, T* ap);                                                 \
  HEDDLE_ON(P##getrfBatched, int n, T* const a[], int lda, int* pivots, int* infos, int count);                        \
  HEDDLE_ON(P##getrsBatched, HEDDLE_OP, int n, int nrhs, const T* const a[], int lda, const int* pivots, T* const b[], \
            int ldb, int* info, int count);                                                                            \
  HEDDLE_ON(P##getriBatched, int n, const T* const a[], int lda, const int* pivots, T* const c[], int ldc, int* infos, \
            int count);                                                                                                \
  HEDDLE_ON(P##matinvBatched, int n, const T* const a[], int lda, T* const c[], int ldc, int* infos, int count)

HEDDLE_ROUTINES(S, s, float);
HEDDLE_ROUTINES(D, d, double);

/* Of any types. */
HEDDLE_ON(Nrm2Ex, int n, const void* x, cudaDataType x_type, int incx, void* result, cudaDataType result_type,
          cudaDataType compute_type);
HEDDLE_ON(DotEx, int n, const void* x, cudaDataType x_type, int incx, const void* y, cudaDataType y_type, int incy,
          void* result, cudaDataType result_type, cudaDataType compute_type);
HEDDLE_ON(AxpyEx, int n, const void* alpha, cudaDataType alpha_type, const void* x, cudaDataType x_type, int incx, void* y,
          cudaDataType y_type, int incy, cudaDataType compute_type);
HEDDLE_ON(ScalEx, int n, const void* alpha, cudaDataType alpha_type, void* x, cudaDataType x_type, int incx,
          cudaDataType compute_type);
HEDDLE_ON(SgemmEx, HEDDLE_GEMM, const float* alpha, const void* a, cudaDataType a_type, int lda, const void* b,
          cudaDataType b_type, int ldb, const float* beta, void* c, cudaDataType c_type, int ldc);
HEDDLE_ON(GemmEx, HEDDLE_GEMM, const void* alpha, const void* a, cudaDataType a_type, int lda, const void* b,
          cudaDataType b_type, int ldb, const void* beta, void* c, cudaDataType c_type, int ldc,
          cublasComputeType_t compute_type, cublasGemmAlgo_t algorithm);
HEDDLE_ON(GemmBatchedEx, HEDDLE_GEMM, const void* alpha, const void* const a[], cudaDataType a_type, int lda,
          const void* const b[], cudaDataType b_type, int ldb, const void* beta, void* const c[], cudaDataType c_type,
          int ldc, int count, cublasComputeType_t compute_type, cublasGemmAlgo_t algorithm);
HEDDLE_ON(GemmStridedBatchedEx, HEDDLE_GEMM, const void* alpha, const void* a, cudaDataType a_type, int lda,
          long long stride_a, const void* b, cudaDataType b_type, int ldb, long long stride_b, const void* beta, void* c,
          cudaDataType c_type, int ldc, long long stride_c, int count, cublasComputeType_t compute_type,
          cublasGemmAlgo_t algorithm);

#ifdef __cplusplus
HEDDLE_ON(Hgemm, HEDDLE_GEMM, const __half* alpha, const __half* a, int lda, const __half* b, int ldb, const __half* beta,
          __half* c, int ldc);
HEDDLE_GEMMS(H, __half);
}
#endif

/* Before CUDA 11, the type to compute in was a cudaDataType. */
#if defined(__cplusplus) && !defined(HEDDLE_WITHOUT_OVERLOADS)
extern "C++" {
inline cublasComputeType_t __heddle_compute_type(cudaDataType type) {
  return type == CUDA_R_16F ? CUBLAS_COMPUTE_16F : type == CUDA_R_32I ? CUBLAS_COMPUTE_32I
       : type == CUDA_R_64F || type == CUDA_C_64F ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
}
#define HEDDLE_OLD_FORM(name, A, C, stride, with_stride, count, with_count)                                            \
  inline cublasStatus_t name(cublasHandle_t handle, HEDDLE_GEMM, const void* alpha, A a, cudaDataType a_type,          \
      int lda stride(a), A b, cudaDataType b_type, int ldb stride(b), const void* beta, C c, cudaDataType c_type,      \
      int ldc stride(c) count(), cudaDataType compute_type, cublasGemmAlgo_t algorithm) {                              \
    return name(handle, transa, transb, m, n, k, alpha, a, a_type, lda with_stride(a), b, b_type, ldb with_stride(b),  \
                beta, c, c_type, ldc with_stride(c) with_count(), __heddle_compute_type(compute_type), algorithm);     \
  }
#define HEDDLE_NONE(...)
#define HEDDLE_STRIDE(x) , long long stride_##x
#define HEDDLE_WITH_STRIDE(x) , stride_##x
#define HEDDLE_COUNT() , int count
#define HEDDLE_WITH_COUNT() , count
HEDDLE_OLD_FORM(cublasGemmEx, const void*, void*, HEDDLE_NONE, HEDDLE_NONE, HEDDLE_NONE, HEDDLE_NONE)
HEDDLE_OLD_FORM(cublasGemmBatchedEx, const void* const*, void* const*, HEDDLE_NONE, HEDDLE_NONE, HEDDLE_COUNT, HEDDLE_WITH_COUNT)
HEDDLE_OLD_FORM(cublasGemmStridedBatchedEx, const void*, void*, HEDDLE_STRIDE, HEDDLE_WITH_STRIDE, HEDDLE_COUNT, HEDDLE_WITH_COUNT)
}
#undef HEDDLE_OLD_FORM
#undef HEDDLE_NONE
#undef HEDDLE_STRIDE
#undef HEDDLE_WITH_STRIDE
#undef HEDDLE_COUNT
#undef HEDDLE_WITH_COUNT
#endif
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#undef HEDDLE_API
#undef HEDDLE_API_V2
#undef HEDDLE_COPIES
#undef HEDDLE_FILL
#undef HEDDLE_GEMM
#undef HEDDLE_GEMMS
#undef HEDDLE_ON
#undef HEDDLE_OP
#undef HEDDLE_ROUTINES
#undef HEDDLE_TRIANGLE
#undef HEDDLE_V2

#endif
