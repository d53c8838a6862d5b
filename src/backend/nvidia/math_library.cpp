#include "backend/nvidia/math_library.hpp"

#include <curand.h>
#include <cusolverDn.h>

#include "backend/nvidia/gpu_backend.hpp"
#include "core/format.hpp"

namespace heddle::nvidia {
namespace {

const Driver& driver() { return *process_driver().driver.value(); }

template <LibraryKind kKind>
const Result<Library, GpuError>& loaded() {
  static const auto* const library = new auto(load_library(kKind, candidates_for(kKind, driver().version)).library);
  return *library;
}

/// For a destructor, since nobody could mend a failure to give something back.
template <class Action>
void ignoring_failure(const Action& action) noexcept {
  try {
    action();
  } catch (...) {  // NOLINT(bugprone-empty-catch)
  }
}

class Descriptors {
 public:
  explicit Descriptors(const MathHandle& cusparse) : cusparse_(cusparse) {}
  Descriptors(const Descriptors&) = delete;
  ~Descriptors() {
    ignoring_failure([&] {
      if (a_) cusparse_.call(HEDDLE_NVIDIA(cusparseDestroySpMat), a_);
      for (auto* vector : vectors_)
        if (vector) cusparse_.call(HEDDLE_NVIDIA(cusparseDestroyDnVec), vector);
      for (auto* matrix : matrices_)
        if (matrix) cusparse_.call(HEDDLE_NVIDIA(cusparseDestroyDnMat), matrix);
    });
  }

  /// Calls whichever of the two functions suits `p`. They end with the parameter `last`.
  template <class ForVectors, class ForMatrices, class Last>
  void call(const SparseProduct& p, ForVectors for_vectors, ForMatrices for_matrices, const void* alpha,
            const void* beta, Last last) {
    describe(p);
    const auto op = [](bool transposes) {
      return transposes ? CUSPARSE_OPERATION_TRANSPOSE : CUSPARSE_OPERATION_NON_TRANSPOSE;
    };
    if (p.is_of_vectors) {
      cusparse_.call(for_vectors, cusparse_.get(), op(p.a.transposed), alpha, a_, vectors_[0], beta, vectors_[1],
                     p.compute_type, static_cast<cusparseSpMVAlg_t>(p.algorithm), last);
    } else {
      cusparse_.call(for_matrices, cusparse_.get(), op(p.a.transposed), op(p.transposes_b), alpha, a_, matrices_[0],
                     beta, matrices_[1], p.compute_type, static_cast<cusparseSpMMAlg_t>(p.algorithm), last);
    }
  }

 private:
  void describe(const SparseProduct& p) {
    const backend::SparseMatrix& a = p.a;
    const cusparseIndexType_t index = a.wide_indices ? CUSPARSE_INDEX_64I : CUSPARSE_INDEX_32I;
    const auto base = static_cast<cusparseIndexBase_t>(a.base);
    void *const rows = const_cast<void*>(a.row_data), *const columns = const_cast<void*>(a.columns),
                *const values = const_cast<void*>(a.values);
    if (a.format == backend::SparseMatrix::Format::Csr) {
      cusparse_.call(HEDDLE_NVIDIA(cusparseCreateCsr), &a_, a.rows, a.cols, a.nonzeros, rows, columns, values, index,
                     index, base, p.a_type);
    } else {
      cusparse_.call(HEDDLE_NVIDIA(cusparseCreateCoo), &a_, a.rows, a.cols, a.nonzeros, rows, columns, values, index,
                     base, p.a_type);
    }
    for (const int i : {0, 1}) {
      const SparseProduct::Dense& m = i == 0 ? p.b : p.c;
      if (p.is_of_vectors) {
        cusparse_.call(HEDDLE_NVIDIA(cusparseCreateDnVec), &vectors_[i], m.rows, m.values, m.type);
      } else {
        cusparse_.call(HEDDLE_NVIDIA(cusparseCreateDnMat), &matrices_[i], m.rows, m.cols, m.ld, m.values, m.type,
                       m.order);
      }
    }
  }

  const MathHandle& cusparse_;
  cusparseSpMatDescr_t a_ = nullptr;
  cusparseDnVecDescr_t vectors_[2] = {};
  cusparseDnMatDescr_t matrices_[2] = {};
};

}  // namespace

const Result<Library, GpuError>& math_library(LibraryKind kind) {
  using enum LibraryKind;
  // The others need cuBLAS, and the loader finds it more surely once it is loaded.
  if (kind == Cusolver) std::ignore = loaded<Cublas>();
  return kind == Cublas     ? loaded<Cublas>()
         : kind == Cusolver ? loaded<Cusolver>()
         : kind == Cusparse ? loaded<Cusparse>()
                            : loaded<Curand>();
}

std::vector<backend::Finding> report_on_math_libraries() {
  using enum LibraryKind;
  std::vector<backend::Finding> findings;
  for (const LibraryKind kind : {Cublas, Cusolver, Cusparse, Curand}) {
    const Result<Library, GpuError>& library = math_library(kind);
    findings.push_back({name_of(kind), !library, library ? library->path() : library.error().message()});
  }
  return findings;
}

void* MathHandle::find(const char* function) const {
  Symbol<void()> symbol{function};
  if (!library_.resolve(symbol)) throw Exception(library_.lacks(function));
  return reinterpret_cast<void*>(symbol.address);
}

void MathHandle::check(const char* function, int status) const {
  if (status == 0) return;
  std::string reason = formatted("{} returned status {}, in {}", function, status, library_.path());
  if (!handle_)
    reason +=
        formatted("; check that the driver, which is for CUDA {}, is not too old for it", driver().version_text());
  throw MathFailure(GpuError::DriverCallFailed{std::move(reason), CudaRtError::Unknown}, status);
}

MathHandle::CurrentContext::CurrentContext(void* context) {
  driver().call(driver().cuCtxPushCurrent, static_cast<cu::Context>(context)).value();
}

MathHandle::CurrentContext::~CurrentContext() {
  cu::Context popped = nullptr;
  const Driver& loaded = **process_driver().driver;
  loaded.status(loaded.cuCtxPopCurrent, &popped);
}

MathHandle::MathHandle(LibraryKind kind, void* context)
    : kind_(kind), library_(math_library(kind).value()), context_(context) {}

std::unique_ptr<MathHandle> MathHandle::create(LibraryKind kind, void* context) {
  auto handle = std::make_unique<MathHandle>(kind, context);
  if (kind == LibraryKind::Cublas) handle->call(HEDDLE_NVIDIA(cublasCreate_v2), handle->out());
  if (kind == LibraryKind::Cusolver) handle->call(HEDDLE_NVIDIA(cusolverDnCreate), handle->out());
  if (kind == LibraryKind::Cusparse) handle->call(HEDDLE_NVIDIA(cusparseCreate), handle->out());
  return handle;
}

MathHandle::~MathHandle() {
  if (!handle_) return;
  ignoring_failure([&] {
    if (kind_ == LibraryKind::Cublas) call(HEDDLE_NVIDIA(cublasDestroy_v2), get());
    if (kind_ == LibraryKind::Cusolver) call(HEDDLE_NVIDIA(cusolverDnDestroy), get());
    if (kind_ == LibraryKind::Cusparse) call(HEDDLE_NVIDIA(cusparseDestroy), get());
    if (kind_ == LibraryKind::Curand) call(HEDDLE_NVIDIA(curandDestroyGenerator), get());
  });
}

void MathHandle::use_stream(void* stream) {
  if (stream == stream_) return;
  const Opaque native{stream};
  if (kind_ == LibraryKind::Cublas) call(HEDDLE_NVIDIA(cublasSetStream_v2), get(), native);
  if (kind_ == LibraryKind::Cusolver) call(HEDDLE_NVIDIA(cusolverDnSetStream), get(), native);
  if (kind_ == LibraryKind::Cusparse) call(HEDDLE_NVIDIA(cusparseSetStream), get(), native);
  if (kind_ == LibraryKind::Curand) call(HEDDLE_NVIDIA(curandSetStream), get(), native);
  stream_ = stream;
}

std::size_t SparseProduct::buffer_bytes(const MathHandle& cusparse, const void* alpha, const void* beta) const {
  std::size_t bytes = 0;
  Descriptors(cusparse).call(*this, HEDDLE_NVIDIA(cusparseSpMV_bufferSize), HEDDLE_NVIDIA(cusparseSpMM_bufferSize),
                             alpha, beta, &bytes);
  return bytes;
}

void SparseProduct::run(const MathHandle& cusparse, const void* alpha, const void* beta, void* buffer) const {
  Descriptors(cusparse).call(*this, HEDDLE_NVIDIA(cusparseSpMV), HEDDLE_NVIDIA(cusparseSpMM), alpha, beta, buffer);
}

}  // namespace heddle::nvidia
