/* cuSPARSE's generic products of a sparse matrix with a dense vector or matrix. Valid as C and as C++. */
#ifndef CUSPARSE_H_ /* Programs test for these names. */
#define CUSPARSE_H_
#define CUSPARSEAPI

#include <stdint.h>
#include <stdio.h>

#include "cuComplex.h"
#include "cuda_runtime_api.h"
#include "library_types.h"

#ifdef __cplusplus
#include "cuda_fp16.h"
#endif

#define CUSPARSE_VER_MAJOR 12
#define CUSPARSE_VER_MINOR 6
#define CUSPARSE_VER_PATCH 0
#define CUSPARSE_VERSION 12600

/* clang-format off */
typedef enum {
  CUSPARSE_STATUS_SUCCESS, CUSPARSE_STATUS_NOT_INITIALIZED, CUSPARSE_STATUS_ALLOC_FAILED, CUSPARSE_STATUS_INVALID_VALUE,
  CUSPARSE_STATUS_ARCH_MISMATCH, CUSPARSE_STATUS_MAPPING_ERROR, CUSPARSE_STATUS_EXECUTION_FAILED,
  CUSPARSE_STATUS_INTERNAL_ERROR, CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED, CUSPARSE_STATUS_ZERO_PIVOT,
  CUSPARSE_STATUS_NOT_SUPPORTED, CUSPARSE_STATUS_INSUFFICIENT_RESOURCES
} cusparseStatus_t;
typedef enum { CUSPARSE_POINTER_MODE_HOST, CUSPARSE_POINTER_MODE_DEVICE } cusparsePointerMode_t;
typedef enum {
  CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_TRANSPOSE, CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE
} cusparseOperation_t;
typedef enum { CUSPARSE_INDEX_BASE_ZERO, CUSPARSE_INDEX_BASE_ONE } cusparseIndexBase_t;
typedef enum { CUSPARSE_INDEX_16U = 1, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_64I } cusparseIndexType_t;
typedef enum { CUSPARSE_ORDER_COL = 1, CUSPARSE_ORDER_ROW } cusparseOrder_t;
typedef enum { CUSPARSE_FORMAT_CSR = 1, CUSPARSE_FORMAT_CSC, CUSPARSE_FORMAT_COO } cusparseFormat_t;
typedef enum {
  CUSPARSE_MATRIX_TYPE_GENERAL, CUSPARSE_MATRIX_TYPE_SYMMETRIC, CUSPARSE_MATRIX_TYPE_HERMITIAN,
  CUSPARSE_MATRIX_TYPE_TRIANGULAR
} cusparseMatrixType_t;
typedef enum { CUSPARSE_FILL_MODE_LOWER, CUSPARSE_FILL_MODE_UPPER } cusparseFillMode_t;
typedef enum { CUSPARSE_DIAG_TYPE_NON_UNIT, CUSPARSE_DIAG_TYPE_UNIT } cusparseDiagType_t;
typedef enum {
  CUSPARSE_SPMV_ALG_DEFAULT, CUSPARSE_SPMV_COO_ALG1, CUSPARSE_SPMV_CSR_ALG1, CUSPARSE_SPMV_CSR_ALG2, CUSPARSE_SPMV_COO_ALG2
} cusparseSpMVAlg_t;
typedef enum {
  CUSPARSE_SPMM_ALG_DEFAULT, CUSPARSE_SPMM_COO_ALG1, CUSPARSE_SPMM_COO_ALG2, CUSPARSE_SPMM_COO_ALG3, CUSPARSE_SPMM_CSR_ALG1,
  CUSPARSE_SPMM_COO_ALG4, CUSPARSE_SPMM_CSR_ALG2, CUSPARSE_SPMM_CSR_ALG3 = 12
} cusparseSpMMAlg_t;

typedef struct cusparseContext* cusparseHandle_t;
typedef struct cusparseMatDescr* cusparseMatDescr_t;
typedef struct cusparseSpMatDescr* cusparseSpMatDescr_t;
typedef struct cusparseDnVecDescr* cusparseDnVecDescr_t;
typedef struct cusparseDnMatDescr* cusparseDnMatDescr_t;
typedef const struct cusparseSpMatDescr* cusparseConstSpMatDescr_t;
typedef const struct cusparseDnVecDescr* cusparseConstDnVecDescr_t;
typedef const struct cusparseDnMatDescr* cusparseConstDnMatDescr_t;

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations. */
#define HEDDLE_API(name, ...) HEDDLE_LIBRARY_API(cusparseStatus_t, cusparse##name, __VA_ARGS__)
#define HEDDLE_ON(name, ...) HEDDLE_API(name, cusparseHandle_t handle, __VA_ARGS__)

HEDDLE_API(Create, cusparseHandle_t* handle);
HEDDLE_API(Destroy, cusparseHandle_t handle);
HEDDLE_ON(GetVersion, int* version);
HEDDLE_API(GetProperty, libraryPropertyType type, int* value);
HEDDLE_LIBRARY_API(const char*, cusparseGetErrorName, cusparseStatus_t status);
HEDDLE_LIBRARY_API(const char*, cusparseGetErrorString, cusparseStatus_t status);
HEDDLE_ON(SetStream, cudaStream_t stream);
HEDDLE_ON(GetStream, cudaStream_t* stream);
HEDDLE_ON(SetPointerMode, cusparsePointerMode_t mode);
HEDDLE_ON(GetPointerMode, cusparsePointerMode_t* mode);

/* The older descriptor, which programs still fill in, and no function here reads. */
#define HEDDLE_PROPERTY(name)                                                 \
  HEDDLE_API(SetMat##name, cusparseMatDescr_t matrix, cusparse##name##_t value); \
  HEDDLE_LIBRARY_API(cusparse##name##_t, cusparseGetMat##name, cusparseMatDescr_t matrix)
HEDDLE_API(CreateMatDescr, cusparseMatDescr_t* matrix);
HEDDLE_API(DestroyMatDescr, cusparseMatDescr_t matrix);
HEDDLE_API(SetMatType, cusparseMatDescr_t matrix, cusparseMatrixType_t value);
HEDDLE_LIBRARY_API(cusparseMatrixType_t, cusparseGetMatType, cusparseMatDescr_t matrix);
HEDDLE_PROPERTY(FillMode);
HEDDLE_PROPERTY(DiagType);
HEDDLE_PROPERTY(IndexBase);

#define HEDDLE_SPARSE(Const, Void) \
  cusparse##Const##SpMatDescr_t* matrix, int64_t rows, int64_t cols, int64_t nonzeros, Void* outer, Void* inner, Void* values
#define HEDDLE_DESCRIPTORS(Const, Void)                                                                               \
  HEDDLE_API(Create##Const##Csr, HEDDLE_SPARSE(Const, Void), cusparseIndexType_t outer_type,                          \
             cusparseIndexType_t inner_type, cusparseIndexBase_t base, cudaDataType type);                            \
  HEDDLE_API(Create##Const##Csc, HEDDLE_SPARSE(Const, Void), cusparseIndexType_t outer_type,                          \
             cusparseIndexType_t inner_type, cusparseIndexBase_t base, cudaDataType type);                            \
  HEDDLE_API(Create##Const##Coo, HEDDLE_SPARSE(Const, Void), cusparseIndexType_t index_type,                          \
             cusparseIndexBase_t base, cudaDataType type);                                                            \
  HEDDLE_API(Create##Const##DnVec, cusparse##Const##DnVecDescr_t* vector, int64_t size, Void* values,                 \
             cudaDataType type);                                                                                      \
  HEDDLE_API(Create##Const##DnMat, cusparse##Const##DnMatDescr_t* matrix, int64_t rows, int64_t cols, int64_t ld,     \
             Void* values, cudaDataType type, cusparseOrder_t order)
HEDDLE_DESCRIPTORS(, void);
HEDDLE_DESCRIPTORS(Const, const void);

#define HEDDLE_VALUES(Kind)                                                  \
  HEDDLE_API(Destroy##Kind, cusparseConst##Kind##Descr_t descriptor);        \
  HEDDLE_API(Kind##GetValues, cusparse##Kind##Descr_t descriptor, void** values); \
  HEDDLE_API(Kind##SetValues, cusparse##Kind##Descr_t descriptor, void* values)
HEDDLE_VALUES(SpMat);
HEDDLE_VALUES(DnVec);
HEDDLE_VALUES(DnMat);
HEDDLE_API(SpMatGetSize, cusparseConstSpMatDescr_t matrix, int64_t* rows, int64_t* cols, int64_t* nonzeros);
HEDDLE_API(SpMatGetFormat, cusparseConstSpMatDescr_t matrix, cusparseFormat_t* format);
HEDDLE_API(CsrSetPointers, cusparseSpMatDescr_t matrix, void* outer, void* inner, void* values);
HEDDLE_API(CscSetPointers, cusparseSpMatDescr_t matrix, void* outer, void* inner, void* values);
HEDDLE_API(CooSetPointers, cusparseSpMatDescr_t matrix, void* outer, void* inner, void* values);

#define HEDDLE_PRODUCT(name, ...)                            \
  HEDDLE_ON(name##_bufferSize, __VA_ARGS__, size_t* bytes);  \
  HEDDLE_ON(name##_preprocess, __VA_ARGS__, void* buffer);   \
  HEDDLE_ON(name, __VA_ARGS__, void* buffer)
HEDDLE_PRODUCT(SpMV, cusparseOperation_t op_a, const void* alpha, cusparseConstSpMatDescr_t a, cusparseConstDnVecDescr_t x,
               const void* beta, cusparseDnVecDescr_t y, cudaDataType compute_type, cusparseSpMVAlg_t algorithm);
HEDDLE_PRODUCT(SpMM, cusparseOperation_t op_a, cusparseOperation_t op_b, const void* alpha, cusparseConstSpMatDescr_t a,
               cusparseConstDnMatDescr_t b, const void* beta, cusparseDnMatDescr_t c, cudaDataType compute_type,
               cusparseSpMMAlg_t algorithm);
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#undef HEDDLE_API
#undef HEDDLE_DESCRIPTORS
#undef HEDDLE_ON
#undef HEDDLE_PRODUCT
#undef HEDDLE_PROPERTY
#undef HEDDLE_SPARSE
#undef HEDDLE_VALUES

#ifdef __cplusplus
}
#endif

#endif
