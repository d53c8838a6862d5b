// cuBLAS's handles, their modes, and its copies.
#include "cuda/libraries/cublas.hpp"

namespace heddle::cuda {
namespace {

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
