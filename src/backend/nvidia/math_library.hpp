// NVIDIA's cuBLAS, cuSOLVER, cuSPARSE and cuRAND, loaded on first use. Heddle's own headers for them give each
// function's type, and a test compares those with the toolkit's. Failures are thrown as heddle::Exception.
#pragma once

#include <cusparse.h>

#include "backend/nvidia/library.hpp"
#include "core/backend.hpp"
#include "core/blas.hpp"

/// NVIDIA's function of this name.
#define HEDDLE_NVIDIA(function) \
  ::heddle::nvidia::Symbol<decltype(function)> { #function }

namespace heddle::nvidia {

/// Loads the library, or gives the reason why the first attempt failed.
const Result<Library, GpuError>& math_library(LibraryKind kind);

/// Where each library was found, or why it was not, for `heddle doctor`.
std::vector<backend::Finding> report_on_math_libraries();

/// A library's function returned `status`, which is not 0.
struct MathFailure : Exception {
  MathFailure(Error error, int status) : Exception(std::move(error)), status(status) {}
  int status;
};

/// A library on one GPU, with a handle of its own. One thread uses it at a time.
class MathHandle {
 public:
  /// Converts to the handle's type, and a pointer to it.
  struct Opaque {
    void* pointer;
    template <class T>
    operator T*() const {
      return static_cast<T*>(pointer);
    }
  };

  /// `context` is Device::native_handle. The handle is null until the library's function has been given `out()`.
  MathHandle(LibraryKind kind, void* context);
  /// With a handle of cuBLAS, cuSOLVER or cuSPARSE.
  static std::unique_ptr<MathHandle> create(LibraryKind kind, void* context);
  MathHandle(const MathHandle&) = delete;
  ~MathHandle();

  Opaque get() const { return {handle_}; }
  Opaque out() { return {static_cast<void*>(&handle_)}; }
  /// Keeps the destructor from calling into a context that may be gone.
  void abandon() { handle_ = nullptr; }
  /// `stream` is Stream::native_handle.
  void use_stream(void* stream);

  /// The context is current only during the call.
  template <class Status, class... P>
  void call(Symbol<Status(P...)> function, std::type_identity_t<P>... arguments) const {
    auto* const address = reinterpret_cast<Status (*)(P...)>(find(function.name));
    const CurrentContext current(context_);
    check(function.name, address(arguments...));
  }

 private:
  struct CurrentContext {
    explicit CurrentContext(void* context);
    CurrentContext(const CurrentContext&) = delete;
    ~CurrentContext();
  };

  void* find(const char* function) const;
  void check(const char* function, int status) const;

  const LibraryKind kind_;
  const Library& library_;
  void* const context_;
  void *handle_ = nullptr, *stream_ = nullptr;
};

/// C = alpha op(A) op(B) + beta C, by cuSPARSE. Its descriptors are made for each call, and hold nothing on the GPU.
struct SparseProduct {
  struct Dense {
    std::int64_t rows, cols, ld;
    void* values;
    cudaDataType type;
    cusparseOrder_t order;
  };

  backend::SparseMatrix a;
  cudaDataType a_type, compute_type;
  Dense b, c;
  bool transposes_b = false;
  bool is_of_vectors = false;  ///< B and C are packed columns, for SpMV.
  int algorithm = 0;

  std::size_t buffer_bytes(const MathHandle& cusparse, const void* alpha, const void* beta) const;
  void run(const MathHandle& cusparse, const void* alpha, const void* beta, void* buffer) const;
};

}  // namespace heddle::nvidia
