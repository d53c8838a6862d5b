// cuSPARSE's generic SpMV and SpMM. The descriptors are Heddle's own on both devices.
#include "backend/cpu/cpu_blas.hpp"
#include "cuda/libraries/library_call.hpp"

struct cusparseContext : heddle::cuda::LibraryHandle {
  using LibraryHandle::LibraryHandle;
  static constexpr const char* kNoun = "cuSPARSE handle";
};

struct cusparseMatDescr {
  static constexpr const char* kNoun = "matrix descriptor";
  cusparseMatrixType_t type = CUSPARSE_MATRIX_TYPE_GENERAL;
  cusparseFillMode_t fill = CUSPARSE_FILL_MODE_LOWER;
  cusparseDiagType_t diagonal = CUSPARSE_DIAG_TYPE_NON_UNIT;
  cusparseIndexBase_t base = CUSPARSE_INDEX_BASE_ZERO;
};

/// CSC is kept as the transpose of CSR.
struct cusparseSpMatDescr : heddle::backend::SparseMatrix {
  static constexpr const char* kNoun = "sparse matrix";
  cudaDataType type;
};

struct cusparseDnVecDescr : heddle::nvidia::SparseProduct::Dense {
  static constexpr const char* kNoun = "dense vector";
};

struct cusparseDnMatDescr : heddle::nvidia::SparseProduct::Dense {
  static constexpr const char* kNoun = "dense matrix";
};

namespace heddle::cuda {
namespace {

using nvidia::MathHandle;
using nvidia::SparseProduct;
using Dense = SparseProduct::Dense;

cusparseStatus_t sparse(const char* function, FunctionRef<void()> body) {
  constexpr Statuses kStatuses{CUSPARSE_STATUS_NOT_INITIALIZED, CUSPARSE_STATUS_ALLOC_FAILED,
                               CUSPARSE_STATUS_INVALID_VALUE, CUSPARSE_STATUS_NOT_SUPPORTED,
                               CUSPARSE_STATUS_EXECUTION_FAILED};
  return static_cast<cusparseStatus_t>(library_status(function, kStatuses, body));
}

/// `Handle` points to a `T`, which may be const.
template <class Handle, class T>
void create(Handle* handle, T object) {
  Handle& made = pointee(handle);
  made = registry<T>().add(std::move(object));
}

cusparseSpMatDescr sparse_matrix(cusparseFormat_t format, std::int64_t rows, std::int64_t cols, std::int64_t nonzeros,
                                 const void* outer, const void* inner, const void* values,
                                 cusparseIndexType_t outer_type, cusparseIndexType_t inner_type,
                                 cusparseIndexBase_t base, cudaDataType type) {
  require(rows >= 0 && cols >= 0 && nonzeros >= 0, cudaErrorInvalidValue, "the matrix is {} x {} with {} entries", rows,
          cols, nonzeros);
  require_enumerator(base, CUSPARSE_INDEX_BASE_ONE);
  require(outer_type == inner_type && (outer_type == CUSPARSE_INDEX_32I || outer_type == CUSPARSE_INDEX_64I),
          cudaErrorNotSupported, "the indices must all have 32 bits, or all 64");
  const bool is_csc = format == CUSPARSE_FORMAT_CSC;
  using enum backend::SparseMatrix::Format;
  return {{format == CUSPARSE_FORMAT_COO ? Coo : Csr, is_csc ? cols : rows, is_csc ? rows : cols, nonzeros, outer,
           inner, values, outer_type == CUSPARSE_INDEX_64I, static_cast<int>(base), is_csc},
          type};
}

cusparseFormat_t format_of(const cusparseSpMatDescr& a) {
  return a.format == backend::SparseMatrix::Format::Coo ? CUSPARSE_FORMAT_COO
         : a.transposed                                 ? CUSPARSE_FORMAT_CSC
                                                        : CUSPARSE_FORMAT_CSR;
}

std::pair<std::int64_t, std::int64_t> shape_of(const backend::SparseMatrix& a) {
  return a.transposed ? std::pair(a.cols, a.rows) : std::pair(a.rows, a.cols);
}

Dense dense_matrix(std::int64_t rows, std::int64_t cols, std::int64_t ld, const void* values, cudaDataType type,
                   cusparseOrder_t order) {
  require(order == CUSPARSE_ORDER_COL || order == CUSPARSE_ORDER_ROW, cudaErrorInvalidValue, "there is no order {}",
          static_cast<int>(order));
  require(rows >= 0 && cols >= 0 && ld >= (order == CUSPARSE_ORDER_COL ? rows : cols), cudaErrorInvalidValue,
          "a matrix of {} x {} cannot have the leading dimension {}", rows, cols, ld);
  return {rows, cols, ld, const_cast<void*>(values), type, order};
}

void set_pointers(cusparseSpMatDescr& a, cusparseFormat_t format, const void* outer, const void* inner,
                  const void* values) {
  require(format_of(a) == format, cudaErrorInvalidValue, "the matrix has another format");
  a.row_data = outer;
  a.columns = inner;
  a.values = values;
}

template <class T>
linalg::MatrixView<T> view_of(const Dense& m) {
  return (m.order == CUSPARSE_ORDER_COL ? linalg::column_major<T> : linalg::row_major<T>)(static_cast<T*>(m.values),
                                                                                          m.rows, m.cols, m.ld);
}

/// A checked call of SpMV or SpMM.
class Product {
 public:
  template <class Descriptor>
  Product(cusparseHandle_t handle, cusparseOperation_t op_a, cusparseOperation_t op_b, const void* alpha,
          cusparseConstSpMatDescr_t a, const Descriptor* b, const void* beta, Descriptor* c, cudaDataType compute,
          int algorithm)
      : library_(live(handle)),
        alpha_(alpha, size_of(compute), library_.modes),
        beta_(beta, size_of(compute), library_.modes),
        plan_{live(a),
              a->type,
              compute,
              live(b),
              live(c),
              op_b != CUSPARSE_OPERATION_NON_TRANSPOSE,
              std::same_as<Descriptor, cusparseDnVecDescr>,
              algorithm} {
    for (const cusparseOperation_t op : {op_a, op_b}) require_enumerator(op, CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE);
    // These would need what preprocessing leaves in NVIDIA's descriptor, or do not take a transpose.
    if (plan_.a.transposed || algorithm == CUSPARSE_SPMM_CSR_ALG3) plan_.algorithm = 0;
    plan_.a.transposed ^= op_a != CUSPARSE_OPERATION_NON_TRANSPOSE;
    const auto [rows, inner] = shape_of(plan_.a);
    const auto [b_rows, b_cols] = plan_.transposes_b ? std::pair(b->cols, b->rows) : std::pair(b->rows, b->cols);
    require(b_rows == inner && c->rows == rows && c->cols == b_cols, cudaErrorInvalidValue,
            "{} x {} times {} x {} cannot give {} x {}", rows, inner, b_rows, b_cols, c->rows, c->cols);
    if (library_.is_on_gpu()) return;
    require_same_types({a->type, b->type, c->type, compute});
    with_real_type(compute, [](auto) {});
  }

  /// Never 0, since programs take an empty allocation for a failure.
  std::size_t buffer_bytes() const {
    std::size_t bytes = 0;
    if (library_.is_on_gpu())
      library_.ask_gpu(
          [&](const MathHandle& native) { bytes = plan_.buffer_bytes(native, alpha_.address(), beta_.address()); });
    return std::max<std::size_t>(bytes, 1);
  }

  void run(void* buffer) const {
    const auto on_gpu = [plan = plan_, alpha = alpha_, beta = beta_, buffer](const MathHandle& native) {
      plan.run(native, alpha.address(), beta.address(), buffer);
    };
    if (library_.is_on_gpu()) return library_.run_on_gpu(on_gpu, [&] { return NativeWork(on_gpu); });
    const backend::SparseMatrix& a = plan_.a;
    require((a.nonzeros == 0 || (a.row_data && a.columns && a.values && plan_.b.values)) &&
                (plan_.c.values || plan_.c.rows * plan_.c.cols == 0),
            cudaErrorInvalidValue, "an operand's array is null");
    library_.run_on_cpu([plan = plan_, alpha = alpha_, beta = beta_] {
      with_real_type(plan.compute_type, [&]<class T>(T) {
        const linalg::MatrixView<const T> b = view_of<T>(plan.b);
        cpu::sparse_product(alpha.as<T>(), plan.a, plan.transposes_b ? b.transposed() : b, beta.as<T>(),
                            view_of<T>(plan.c));
      });
    });
  }

 private:
  const LibraryHandle& library_;
  const AnyScalar alpha_, beta_;
  SparseProduct plan_;
};

std::pair<const char*, const char*> texts_of(cusparseStatus_t status) {
#define HEDDLE_STATUS(name, meaning) \
  if (status == CUSPARSE_STATUS_##name) return {"CUSPARSE_STATUS_" #name, meaning}
  HEDDLE_STATUS(SUCCESS, "success");
  HEDDLE_STATUS(NOT_INITIALIZED, "the handle is not live, or the library could not start");
  HEDDLE_STATUS(ALLOC_FAILED, "there is too little memory");
  HEDDLE_STATUS(INVALID_VALUE, "an argument is out of range, or the shapes do not fit");
  HEDDLE_STATUS(ARCH_MISMATCH, "the device lacks a feature that the call needs");
  HEDDLE_STATUS(MAPPING_ERROR, "the device's memory could not be reached");
  HEDDLE_STATUS(EXECUTION_FAILED, "the work could not be run");
  HEDDLE_STATUS(INTERNAL_ERROR, "the library failed");
  HEDDLE_STATUS(MATRIX_TYPE_NOT_SUPPORTED, "the call does not take this type of matrix");
  HEDDLE_STATUS(ZERO_PIVOT, "a pivot is 0");
  HEDDLE_STATUS(NOT_SUPPORTED, "the call is not supported with these types or formats");
  HEDDLE_STATUS(INSUFFICIENT_RESOURCES, "the device, or the type of the indices, is too small for the call");
  return {"unrecognized error code", "unrecognized error code"};
}

}  // namespace
}  // namespace heddle::cuda

using namespace heddle::cuda;

cusparseStatus_t cusparseCreate(cusparseHandle_t* handle) {
  return sparse(__func__, [&] { create(handle, cusparseContext(heddle::nvidia::LibraryKind::Cusparse)); });
}

cusparseStatus_t cusparseDestroy(cusparseHandle_t handle) {
  return sparse(__func__, [&] { registry<cusparseContext>().remove(handle); });
}

cusparseStatus_t cusparseGetVersion(cusparseHandle_t /*handle*/, int* version) {
  return sparse(__func__, [&] { pointee(version) = CUSPARSE_VERSION; });
}

cusparseStatus_t cusparseGetProperty(libraryPropertyType type, int* value) {
  return sparse(__func__, [&] { pointee(value) = version_part(type, CUSPARSE_VER_MAJOR, CUSPARSE_VER_MINOR); });
}

const char* cusparseGetErrorName(cusparseStatus_t status) { return texts_of(status).first; }
const char* cusparseGetErrorString(cusparseStatus_t status) { return texts_of(status).second; }

cusparseStatus_t cusparseSetStream(cusparseHandle_t handle, cudaStream_t stream) {
  return sparse(__func__, [&] { live(handle).set_stream(stream); });
}

cusparseStatus_t cusparseGetStream(cusparseHandle_t handle, cudaStream_t* stream) {
  return sparse(__func__, [&] { pointee(stream) = live(handle).stream(); });
}

cusparseStatus_t cusparseSetPointerMode(cusparseHandle_t handle, cusparsePointerMode_t mode) {
  return sparse(__func__, [&] {
    require_enumerator(mode, CUSPARSE_POINTER_MODE_DEVICE);
    live(handle).modes.scalars_on_device = mode;
  });
}

cusparseStatus_t cusparseGetPointerMode(cusparseHandle_t handle, cusparsePointerMode_t* mode) {
  return sparse(__func__,
                [&] { pointee(mode) = static_cast<cusparsePointerMode_t>(live(handle).modes.scalars_on_device); });
}

cusparseStatus_t cusparseCreateMatDescr(cusparseMatDescr_t* matrix) {
  return sparse(__func__, [&] { create(matrix, cusparseMatDescr()); });
}

cusparseStatus_t cusparseDestroyMatDescr(cusparseMatDescr_t matrix) {
  return sparse(__func__, [&] {
    if (matrix) registry<cusparseMatDescr>().remove(matrix);
  });
}

cusparseStatus_t cusparseSpMatGetSize(cusparseConstSpMatDescr_t matrix, int64_t* rows, int64_t* cols,
                                      int64_t* nonzeros) {
  return sparse(__func__, [&] {
    std::tie(pointee(rows), pointee(cols)) = shape_of(live(matrix));
    pointee(nonzeros) = matrix->nonzeros;
  });
}

cusparseStatus_t cusparseSpMatGetFormat(cusparseConstSpMatDescr_t matrix, cusparseFormat_t* format) {
  return sparse(__func__, [&] { pointee(format) = format_of(live(matrix)); });
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations.
#define HEDDLE_PROPERTY(name, field, last)                                                 \
  cusparseStatus_t cusparseSetMat##name(cusparseMatDescr_t matrix, decltype(last) value) { \
    return sparse(__func__, [&] {                                                          \
      require_enumerator(value, last);                                                     \
      live(matrix).field = value;                                                          \
    });                                                                                    \
  }                                                                                        \
  decltype(last) cusparseGetMat##name(cusparseMatDescr_t matrix) {                         \
    return matrix ? matrix->field : cusparseMatDescr().field;                              \
  }
HEDDLE_PROPERTY(Type, type, CUSPARSE_MATRIX_TYPE_TRIANGULAR)
HEDDLE_PROPERTY(FillMode, fill, CUSPARSE_FILL_MODE_UPPER)
HEDDLE_PROPERTY(DiagType, diagonal, CUSPARSE_DIAG_TYPE_UNIT)
HEDDLE_PROPERTY(IndexBase, base, CUSPARSE_INDEX_BASE_ONE)

#define HEDDLE_CREATE_SPARSE(Const, Void, name, format, inner_type, ...)                                              \
  cusparseStatus_t cusparseCreate##Const##name(cusparse##Const##SpMatDescr_t* matrix, int64_t rows, int64_t cols,     \
                                               int64_t nonzeros, Void* outer, Void* inner, Void* values, __VA_ARGS__, \
                                               cusparseIndexBase_t base, cudaDataType type) {                         \
    return sparse(__func__, [&] {                                                                                     \
      create(matrix,                                                                                                  \
             sparse_matrix(format, rows, cols, nonzeros, outer, inner, values, first, inner_type, base, type));       \
    });                                                                                                               \
  }
#define HEDDLE_CREATE(Const, Void)                                                                                    \
  HEDDLE_CREATE_SPARSE(Const, Void, Csr, CUSPARSE_FORMAT_CSR, second, cusparseIndexType_t first,                      \
                       cusparseIndexType_t second)                                                                    \
  HEDDLE_CREATE_SPARSE(Const, Void, Csc, CUSPARSE_FORMAT_CSC, second, cusparseIndexType_t first,                      \
                       cusparseIndexType_t second)                                                                    \
  HEDDLE_CREATE_SPARSE(Const, Void, Coo, CUSPARSE_FORMAT_COO, first, cusparseIndexType_t first)                       \
  cusparseStatus_t cusparseCreate##Const##DnVec(cusparse##Const##DnVecDescr_t* vector, int64_t size, Void* values,    \
                                                cudaDataType type) {                                                  \
    return sparse(__func__, [&] {                                                                                     \
      create(vector, cusparseDnVecDescr{dense_matrix(size, 1, size, values, type, CUSPARSE_ORDER_COL)});              \
    });                                                                                                               \
  }                                                                                                                   \
  cusparseStatus_t cusparseCreate##Const##DnMat(cusparse##Const##DnMatDescr_t* matrix, int64_t rows, int64_t cols,    \
                                                int64_t ld, Void* values, cudaDataType type, cusparseOrder_t order) { \
    return sparse(__func__,                                                                                           \
                  [&] { create(matrix, cusparseDnMatDescr{dense_matrix(rows, cols, ld, values, type, order)}); });    \
  }
HEDDLE_CREATE(, void)
HEDDLE_CREATE(Const, const void)

#define HEDDLE_VALUES(Kind)                                                                         \
  cusparseStatus_t cusparseDestroy##Kind(cusparseConst##Kind##Descr_t descriptor) {                 \
    return sparse(__func__, [&] { registry<cusparse##Kind##Descr>().remove(descriptor); });         \
  }                                                                                                 \
  cusparseStatus_t cusparse##Kind##GetValues(cusparse##Kind##Descr_t descriptor, void** values) {   \
    return sparse(__func__, [&] { pointee(values) = const_cast<void*>(live(descriptor).values); }); \
  }                                                                                                 \
  cusparseStatus_t cusparse##Kind##SetValues(cusparse##Kind##Descr_t descriptor, void* values) {    \
    return sparse(__func__, [&] { live(descriptor).values = values; });                             \
  }
HEDDLE_VALUES(SpMat)
HEDDLE_VALUES(DnVec)
HEDDLE_VALUES(DnMat)

#define HEDDLE_SET_POINTERS(name, format)                                                                             \
  cusparseStatus_t cusparse##name##SetPointers(cusparseSpMatDescr_t matrix, void* outer, void* inner, void* values) { \
    return sparse(__func__, [&] { set_pointers(live(matrix), format, outer, inner, values); });                       \
  }
HEDDLE_SET_POINTERS(Csr, CUSPARSE_FORMAT_CSR)
HEDDLE_SET_POINTERS(Csc, CUSPARSE_FORMAT_CSC)
HEDDLE_SET_POINTERS(Coo, CUSPARSE_FORMAT_COO)

#define HEDDLE_STEP(name, step, Kind, op_b, last, before, after, ...)                                                  \
  cusparseStatus_t cusparse##name##step(cusparseHandle_t handle, __VA_ARGS__, const void* alpha,                       \
                                        cusparseConstSpMatDescr_t a, cusparseConst##Kind##Descr_t b, const void* beta, \
                                        cusparse##Kind##Descr_t c, cudaDataType compute,                               \
                                        cusparse##name##Alg_t algorithm, last) {                                       \
    return sparse(__func__,                                                                                            \
                  [&] { before Product(handle, op_a, op_b, alpha, a, b, beta, c, compute, algorithm) after; });        \
  }
// Preprocessing only checks the call.
#define HEDDLE_PRODUCT(name, Kind, op_b, ...)                                                               \
  HEDDLE_STEP(name, _bufferSize, Kind, op_b, size_t* bytes, pointee(bytes) =, .buffer_bytes(), __VA_ARGS__) \
  HEDDLE_STEP(name, _preprocess, Kind, op_b, void*, std::ignore =, , __VA_ARGS__)                           \
  HEDDLE_STEP(name, , Kind, op_b, void* buffer, , .run(buffer), __VA_ARGS__)
HEDDLE_PRODUCT(SpMV, DnVec, CUSPARSE_OPERATION_NON_TRANSPOSE, cusparseOperation_t op_a)
HEDDLE_PRODUCT(SpMM, DnMat, op_b, cusparseOperation_t op_a, cusparseOperation_t op_b)
// NOLINTEND(bugprone-macro-parentheses)
