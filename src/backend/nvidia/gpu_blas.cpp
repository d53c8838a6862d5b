// Linear algebra on a GPU, by NVIDIA's libraries alone, so that it needs no GPU code of Heddle's.
#include <cusolverDn.h>

#include <array>
#include <vector>

#include "backend/nvidia/math_library.hpp"

namespace heddle::nvidia {
namespace {

using backend::BatchView;
using backend::BlasPart;
using backend::Index;
using backend::MatrixView;
using backend::Stored;

/// A handle for each BlasPart.
using Handles = std::array<std::unique_ptr<MathHandle>, 3>;

/// The function of the library `prefix` for the type T.
#define HEDDLE_FOR_T(prefix, name) \
  std::get<std::same_as<T, double>>(std::pair(HEDDLE_NVIDIA(prefix##S##name), HEDDLE_NVIDIA(prefix##D##name)))

cublasOperation_t op(bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }
cublasFillMode_t fill(bool lower) { return lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER; }
cublasSideMode_t side(bool right) { return right ? CUBLAS_SIDE_RIGHT : CUBLAS_SIDE_LEFT; }

template <class T>
class NvidiaBlas final : public backend::Blas<T> {
 public:
  using In = backend::Blas<T>::In;
  using Out = backend::Blas<T>::Out;

  NvidiaBlas(const Handles& handles, backend::Workspace& workspace) : handles_(handles), workspace_(workspace) {}

  void multiply(const BatchView<const T>& a, const BatchView<const T>& b, T beta, const BatchView<T>& c) override {
    if (!backend::is_column_major(c.first)) return multiply(b.transposed(), a.transposed(), beta, c.transposed());
    const Stored sa(a.first), sb(b.first);
    const Stored sc(c.first);
    const int k = static_cast<int>(a.first.cols);
    if (c.count == 1) {
      return call(BlasPart::Dense, HEDDLE_FOR_T(cublas, gemm_v2), op(sa.transposed), op(sb.transposed), sc.rows,
                  sc.cols, k, &kOne, sa.data, sa.ld, sb.data, sb.ld, &beta, sc.data, sc.ld);
    }
    call(BlasPart::Dense, HEDDLE_FOR_T(cublas, gemmStridedBatched), op(sa.transposed), op(sb.transposed), sc.rows,
         sc.cols, k, &kOne, sa.data, sa.ld, a.stride, sb.data, sb.ld, b.stride, &beta, sc.data, sc.ld, c.stride,
         static_cast<int>(c.count));
  }

  void multiply(const backend::SparseMatrix& a, In b, Out c) override {
    constexpr cudaDataType kType = std::same_as<T, double> ? CUDA_R_64F : CUDA_R_32F;
    // B is described in C's order, which every algorithm supports.
    const bool by_rows = Stored(c).transposed;
    const auto describe = [&](In matrix) {
      const Stored stored(matrix);
      const auto [rows, cols] = by_rows ? std::pair(stored.cols, stored.rows) : std::pair(stored.rows, stored.cols);
      return SparseProduct::Dense{
          rows, cols, stored.ld, const_cast<T*>(stored.data), kType, by_rows ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL};
    };
    const bool transposes_b = Stored(b).transposed != by_rows;
    const SparseProduct product{
        a, kType, kType, describe(b), describe(c), transposes_b, c.cols == 1 && !by_rows && !transposes_b};
    const MathHandle& cusparse = handle(BlasPart::Sparse);
    // Some algorithms scale C by beta, which would keep a NaN.
    workspace_.clear(c.data, c.size() * sizeof(T));
    product.run(cusparse, &kOne, &kZero, workspace_.allocate(product.buffer_bytes(cusparse, &kOne, &kZero)));
  }

  MatrixView<T> scale_rows(In w, In x) override {
    const MatrixView<T> scaled = workspace_.matrix_like(x);
    scale_rows_into(scaled, w, x);
    return scaled;
  }

  /// Not by syrk, which leaves most of the GPU idle when the result is small. The link takes longer than either.
  void add_gram(In x, In w, Out sum) override {
    multiply(BatchView<const T>{x.transposed()}, BatchView<const T>{scale_rows(w, x)}, 1, BatchView<T>{sum});
  }

  void weighted_squares(In x, In m, In w, Out out) override {
    MatrixView<const T> z = x;
    if (!m.empty()) {
      // The triangle acts on Xᵀ, and Z is laid out like X.
      const MatrixView<T> product = workspace_.matrix_like(x.transposed());
      const backend::TriangularCall<const T> t(m, true, x.transposed());
      triangular(HEDDLE_FOR_T(cublas, trmm_v2), t, t.b.data, t.b.ld, product.data, t.b.rows);
      z = product.transposed();
    }
    const auto as_column = [](auto* data, Index size) { return linalg::column_major(data, size, 1); };
    const MatrixView<T> squares = workspace_.matrix_like(z), ones = workspace_.matrix<T>(z.cols, 1),
                        sums = workspace_.matrix<T>(z.rows, 1);
    scale_rows_into(as_column(squares.data, z.size()), as_column(z.data, z.size()), as_column(z.data, z.size()));
    const std::vector<T> host_ones(z.cols, 1);
    workspace_.upload(ones.data, std::as_bytes(std::span(host_ones)));
    multiply(BatchView<const T>{squares}, BatchView<const T>{ones}, 0, BatchView<T>{sums});
    scale_rows_into(out, w, sums);
  }

  void solve_triangular(In a, bool is_lower, Out b) override {
    const backend::TriangularCall<T> t(a, is_lower, b);
    triangular(HEDDLE_FOR_T(cublas, trsm_v2), t, t.b.data, t.b.ld);
  }

  void cholesky(const BatchView<T>& a, std::span<int> infos) override {
    const Stored first(a.first);
    const cublasFillMode_t triangle = fill(!first.transposed);
    int* const device_infos = workspace_.allocate_array<int>(a.count);
    if (a.count == 1) {
      int size = 0;
      call(BlasPart::Solver, HEDDLE_FOR_T(cusolverDn, potrf_bufferSize), triangle, first.rows, first.data, first.ld,
           &size);
      call(BlasPart::Solver, HEDDLE_FOR_T(cusolverDn, potrf), triangle, first.rows, first.data, first.ld,
           workspace_.allocate_array<T>(std::max(size, 1)), size, device_infos);
    } else {
      std::vector<T*> matrices(a.count);
      for (Index i = 0; i < a.count; ++i) matrices[i] = a[i].data;
      T** const device_matrices = workspace_.allocate_array<T*>(a.count);
      workspace_.upload(static_cast<void*>(device_matrices), std::as_bytes(std::span(matrices)));
      call(BlasPart::Solver, HEDDLE_FOR_T(cusolverDn, potrfBatched), triangle, first.rows, device_matrices, first.ld,
           device_infos, static_cast<int>(a.count));
    }
    workspace_.download(std::as_writable_bytes(infos), device_infos);
  }

  int symmetric_eigen(Out a, Out values, bool with_vectors) override {
    const Stored s(a);
    const cusolverEigMode_t job = with_vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
    int size = 0, info = 0;
    int* const device_info = workspace_.allocate_array<int>(1);
    call(BlasPart::Solver, HEDDLE_FOR_T(cusolverDn, syevd_bufferSize), job, fill(true), s.rows, s.data, s.ld,
         values.data, &size);
    call(BlasPart::Solver, HEDDLE_FOR_T(cusolverDn, syevd), job, fill(true), s.rows, s.data, s.ld, values.data,
         workspace_.allocate_array<T>(std::max(size, 1)), size, device_info);
    workspace_.download(std::as_writable_bytes(std::span(&info, 1)), device_info);
    return info;
  }

 private:
  static constexpr T kOne = 1, kZero = 0;

  const MathHandle& handle(BlasPart part) const { return *handles_[static_cast<std::size_t>(part)]; }

  template <class Function, class... A>
  void call(BlasPart part, Function function, A... arguments) const {
    handle(part).call(function, handle(part).get(), arguments...);
  }

  template <class Function, class Target, class... A>
  void triangular(Function function, const backend::TriangularCall<Target>& t, A... matrices) const {
    call(BlasPart::Dense, function, side(t.from_right), fill(t.lower), op(t.transposed), CUBLAS_DIAG_NON_UNIT, t.b.rows,
         t.b.cols, &kOne, t.a.data, t.a.ld, matrices...);
  }

  /// `to` is packed like `x`.
  void scale_rows_into(Out to, In w, In x) const {
    const Stored from(x);
    call(BlasPart::Dense, HEDDLE_FOR_T(cublas, dgmm), side(from.transposed), from.rows, from.cols, from.data, from.ld,
         w.data, backend::increment(w), to.data, from.rows);
  }

  const Handles& handles_;
  backend::Workspace& workspace_;
};

class NvidiaLibraries final : public backend::GpuBlas {
 public:
  NvidiaLibraries(void* context, void* stream, backend::Workspace& workspace)
      : context_(context), stream_(stream), floats_(handles_, workspace), doubles_(handles_, workspace) {}

  void start(BlasPart part) override {
    constexpr LibraryKind kLibraries[] = {LibraryKind::Cublas, LibraryKind::Cusolver, LibraryKind::Cusparse};
    for (const BlasPart needed : {BlasPart::Dense, part}) {
      const auto index = static_cast<std::size_t>(needed);
      if (!handles_[index]) handles_[index] = MathHandle::create(kLibraries[index], context_);
      handles_[index]->use_stream(stream_);
    }
  }
  void abandon() override {
    for (const auto& handle : handles_)
      if (handle) handle->abandon();
  }
  backend::Blas<float>& of(float) override { return floats_; }
  backend::Blas<double>& of(double) override { return doubles_; }

 private:
  void *context_, *stream_;
  Handles handles_;
  NvidiaBlas<float> floats_;
  NvidiaBlas<double> doubles_;
};

}  // namespace
}  // namespace heddle::nvidia

std::unique_ptr<heddle::backend::GpuBlas> heddle::backend::open_gpu_blas(void* context, void* stream,
                                                                         Workspace& workspace) {
  return std::make_unique<nvidia::NvidiaLibraries>(context, stream, workspace);
}
