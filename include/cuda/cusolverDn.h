/* cuSOLVER's dense factorisations and solves, in real types. Valid as C and as C++. */
#ifndef CUSOLVERDN_H_ /* Programs test for these names. */
#define CUSOLVERDN_H_
#define CUSOLVER_COMMON_H_

#include <stdio.h>

#include "cublas_v2.h"

#define CUSOLVER_VER_MAJOR 12
#define CUSOLVER_VER_MINOR 0
#define CUSOLVER_VER_PATCH 0
#define CUSOLVER_VERSION 12000

/* clang-format off */
typedef enum {
  CUSOLVER_STATUS_SUCCESS, CUSOLVER_STATUS_NOT_INITIALIZED, CUSOLVER_STATUS_ALLOC_FAILED, CUSOLVER_STATUS_INVALID_VALUE,
  CUSOLVER_STATUS_ARCH_MISMATCH, CUSOLVER_STATUS_MAPPING_ERROR, CUSOLVER_STATUS_EXECUTION_FAILED,
  CUSOLVER_STATUS_INTERNAL_ERROR, CUSOLVER_STATUS_MATRIX_TYPE_NOT_SUPPORTED, CUSOLVER_STATUS_NOT_SUPPORTED,
  CUSOLVER_STATUS_ZERO_PIVOT, CUSOLVER_STATUS_INVALID_LICENSE, CUSOLVER_STATUS_INVALID_WORKSPACE = 31
} cusolverStatus_t;
typedef enum { CUSOLVER_EIG_MODE_NOVECTOR, CUSOLVER_EIG_MODE_VECTOR } cusolverEigMode_t;

typedef int cusolver_int_t;
typedef struct cusolverDnContext* cusolverDnHandle_t;
typedef struct cusolverDnParams* cusolverDnParams_t;

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations. */
#define HEDDLE_API(name, ...) HEDDLE_LIBRARY_API(cusolverStatus_t, cusolver##name, __VA_ARGS__)
#define HEDDLE_ON(name, ...) HEDDLE_API(Dn##name, cusolverDnHandle_t handle, __VA_ARGS__)
#define HEDDLE_FILL cublasFillMode_t uplo

HEDDLE_API(GetVersion, int* version);
HEDDLE_API(GetProperty, libraryPropertyType type, int* value);
HEDDLE_API(DnCreate, cusolverDnHandle_t* handle);
HEDDLE_API(DnDestroy, cusolverDnHandle_t handle);
HEDDLE_ON(SetStream, cudaStream_t stream);
HEDDLE_ON(GetStream, cudaStream_t* stream);

#define HEDDLE_ROUTINES(P, T)                                                                                          \
  HEDDLE_ON(P##potrf_bufferSize, HEDDLE_FILL, int n, T* a, int lda, int* lwork);                                       \
  HEDDLE_ON(P##potrf, HEDDLE_FILL, int n, T* a, int lda, T* work, int lwork, int* info);                               \
  HEDDLE_ON(P##potrs, HEDDLE_FILL, int n, int nrhs, const T* a, int lda, T* b, int ldb, int* info);                    \
  HEDDLE_ON(P##potri_bufferSize, HEDDLE_FILL, int n, T* a, int lda, int* lwork);                                       \
  HEDDLE_ON(P##potri, HEDDLE_FILL, int n, T* a, int lda, T* work, int lwork, int* info);                               \
  HEDDLE_ON(P##potrfBatched, HEDDLE_FILL, int n, T* a[], int lda, int* infos, int count);                              \
  HEDDLE_ON(P##potrsBatched, HEDDLE_FILL, int n, int nrhs, T* a[], int lda, T* b[], int ldb, int* info, int count);    \
  HEDDLE_ON(P##getrf_bufferSize, int m, int n, T* a, int lda, int* lwork);                                             \
  HEDDLE_ON(P##getrf, int m, int n, T* a, int lda, T* work, int* pivots, int* info);                                   \
  HEDDLE_ON(P##getrs, cublasOperation_t trans, int n, int nrhs, const T* a, int lda, const int* pivots, T* b, int ldb, \
            int* info);                                                                                                \
  HEDDLE_ON(P##geqrf_bufferSize, int m, int n, T* a, int lda, int* lwork);                                             \
  HEDDLE_ON(P##geqrf, int m, int n, T* a, int lda, T* tau, T* work, int lwork, int* info);                             \
  HEDDLE_ON(P##orgqr_bufferSize, int m, int n, int k, const T* a, int lda, const T* tau, int* lwork);                  \
  HEDDLE_ON(P##orgqr, int m, int n, int k, T* a, int lda, const T* tau, T* work, int lwork, int* info);                \
  HEDDLE_ON(P##ormqr_bufferSize, cublasSideMode_t side, cublasOperation_t trans, int m, int n, int k, const T* a,      \
            int lda, const T* tau, const T* c, int ldc, int* lwork);                                                   \
  HEDDLE_ON(P##ormqr, cublasSideMode_t side, cublasOperation_t trans, int m, int n, int k, const T* a, int lda,        \
            const T* tau, T* c, int ldc, T* work, int lwork, int* info);                                               \
  HEDDLE_ON(P##syevd_bufferSize, cusolverEigMode_t job, HEDDLE_FILL, int n, const T* a, int lda, const T* values,      \
            int* lwork);                                                                                               \
  HEDDLE_ON(P##syevd, cusolverEigMode_t job, HEDDLE_FILL, int n, T* a, int lda, T* values, T* work, int lwork,         \
            int* info);                                                                                                \
  HEDDLE_ON(P##gesvd_bufferSize, int m, int n, int* lwork);                                                            \
  HEDDLE_ON(P##gesvd, signed char job_u, signed char job_vt, int m, int n, T* a, int lda, T* values, T* u, int ldu,    \
            T* vt, int ldvt, T* work, int lwork, T* rwork, int* info)

HEDDLE_ROUTINES(S, float);
HEDDLE_ROUTINES(D, double);

/* With 64-bit sizes, and types that are given at run time. */
#define HEDDLE_X(name, ...) HEDDLE_ON(X##name, cusolverDnParams_t params, __VA_ARGS__)
#define HEDDLE_SIZES cudaDataType compute_type, size_t* device_bytes, size_t* host_bytes
#define HEDDLE_BUFFERS \
  cudaDataType compute_type, void* device_buffer, size_t device_bytes, void* host_buffer, size_t host_bytes, int* info

HEDDLE_API(DnCreateParams, cusolverDnParams_t* params);
HEDDLE_API(DnDestroyParams, cusolverDnParams_t params);
HEDDLE_X(potrf_bufferSize, HEDDLE_FILL, int64_t n, cudaDataType a_type, const void* a, int64_t lda, HEDDLE_SIZES);
HEDDLE_X(potrf, HEDDLE_FILL, int64_t n, cudaDataType a_type, void* a, int64_t lda, HEDDLE_BUFFERS);
HEDDLE_X(potrs, HEDDLE_FILL, int64_t n, int64_t nrhs, cudaDataType a_type, const void* a, int64_t lda, cudaDataType b_type,
         void* b, int64_t ldb, int* info);
HEDDLE_X(getrf_bufferSize, int64_t m, int64_t n, cudaDataType a_type, const void* a, int64_t lda, HEDDLE_SIZES);
HEDDLE_X(getrf, int64_t m, int64_t n, cudaDataType a_type, void* a, int64_t lda, int64_t* pivots, HEDDLE_BUFFERS);
HEDDLE_X(getrs, cublasOperation_t trans, int64_t n, int64_t nrhs, cudaDataType a_type, const void* a, int64_t lda,
         const int64_t* pivots, cudaDataType b_type, void* b, int64_t ldb, int* info);
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#undef HEDDLE_API
#undef HEDDLE_BUFFERS
#undef HEDDLE_FILL
#undef HEDDLE_ON
#undef HEDDLE_ROUTINES
#undef HEDDLE_SIZES
#undef HEDDLE_X

#ifdef __cplusplus
}
#endif

#endif
