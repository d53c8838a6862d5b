// What linear algebra needs from one kind of device. Failures are thrown as heddle::Exception.
#pragma once

#include <algorithm>
#include <climits>
#include <memory>
#include <span>

#include "heddle/matrix_view.hpp"
#include "heddle/result.hpp"

namespace heddle::backend {

using linalg::BatchView;
using linalg::Index;
using linalg::MatrixView;

/// Whether BLAS can take the matrix as it is, with its columns contiguous. A vector can be both this and row-major.
template <class T>
bool is_column_major(const MatrixView<T>& m) {
  return (m.row_stride == 1 || m.rows <= 1) && (m.cols <= 1 || (m.col_stride >= m.rows && m.col_stride <= INT_MAX));
}
template <class T>
bool is_row_major(const MatrixView<T>& m) {
  return is_column_major(m.transposed());
}
template <class T>
bool suits_blas(const MatrixView<T>& m) {
  return is_column_major(m) || is_row_major(m);
}

/// A packed matrix at `data` with the shape of `model`, whose nearer elements it also keeps together.
template <class T, class U>
MatrixView<U> packed_like(const MatrixView<T>& model, U* data) {
  const bool by_columns = is_column_major(model) || std::abs(model.row_stride) < std::abs(model.col_stride);
  return (by_columns ? linalg::column_major<U> : linalg::row_major<U>)(data, model.rows, model.cols, 0);
}

/// A view that suits BLAS, in BLAS's terms: a column-major matrix, or the transpose of one.
template <class T>
struct Stored {
  explicit Stored(const MatrixView<T>& m) : data(m.data), transposed(!is_column_major(m)) {
    const MatrixView<T> stored = transposed ? m.transposed() : m;
    rows = static_cast<int>(stored.rows);
    cols = static_cast<int>(stored.cols);
    ld = std::max(cols > 1 ? static_cast<int>(stored.col_stride) : rows, 1);
  }

  T* data;
  bool transposed;
  int rows, cols, ld;
};

/// The increment of a column that suits BLAS.
template <class T>
int increment(const MatrixView<T>& column) {
  return column.rows > 1 ? static_cast<int>(column.row_stride) : 1;
}

/// The arguments of trsm and trmm for a triangle that acts on B from the left.
template <class T>
struct TriangularCall {
  TriangularCall(const MatrixView<const T>& triangle, bool is_lower, const MatrixView<T>& target)
      : a(triangle),
        b(target),
        from_right(b.transposed),
        lower(is_lower != a.transposed),
        transposed(a.transposed != b.transposed) {}

  Stored<const T> a;
  Stored<T> b;
  bool from_right, lower, transposed;
};

struct SparseMatrix {
  enum class Format { Csr, Coo };

  Format format = Format::Csr;
  Index rows = 0, cols = 0, nonzeros = 0;
  const void* row_data = nullptr;  ///< Where each row starts, or for COO each value's row.
  const void* columns = nullptr;
  const void* values = nullptr;
  bool wide_indices = false;
  int base = 0;             ///< The first row's and column's index.
  bool transposed = false;  ///< It stands for the transpose of what the fields above describe.
};

/// A device's memory, for the length of one step of an operation.
class Workspace {
 public:
  virtual void* allocate(std::size_t bytes) = 0;
  /// `to` is not in use by queued work.
  virtual void upload(void* to, std::span<const std::byte> from) = 0;
  /// Sets the bytes to 0, in order with the arithmetic.
  virtual void clear(void* to, std::size_t bytes) = 0;
  /// Waits for the work that is queued.
  virtual void download(std::span<std::byte> to, const void* from) = 0;

  template <class T>
  T* allocate_array(Index count) {
    return static_cast<T*>(allocate(count * sizeof(T)));
  }
  /// Packed, with any contents.
  template <class T>
  MatrixView<T> matrix(Index rows, Index cols) {
    return linalg::column_major(allocate_array<T>(rows * cols), rows, cols);
  }
  template <class T>
  auto matrix_like(const MatrixView<T>& model) {
    return packed_like(model, allocate_array<std::remove_const_t<T>>(model.size()));
  }

 protected:
  ~Workspace() = default;
};

/// Arithmetic on one device's memory, in order but perhaps later. Every matrix suits BLAS, and none is empty.
template <class T>
class Blas {
 public:
  using In = const MatrixView<const T>&;
  using Out = const MatrixView<T>&;

  virtual ~Blas() = default;

  /// C = AB + beta C. If `beta` is 0, C is not read.
  virtual void multiply(const BatchView<const T>& a, const BatchView<const T>& b, T beta, const BatchView<T>& c) = 0;
  /// C = AB. On a GPU, C is packed.
  virtual void multiply(const SparseMatrix& a, In b, Out c) = 0;
  /// WX, in the workspace.
  virtual MatrixView<T> scale_rows(In w, In x) = 0;
  /// Adds XᵀWX to the lower triangle of `sum`, which is column-major, and may do anything to the upper.
  virtual void add_gram(In x, In w, Out sum) = 0;
  /// For each row x of X, its weight times |Mx|², where M is the lower triangle of `m`. If that is empty, M is the
  /// identity, and X is packed.
  virtual void weighted_squares(In x, In m, In w, Out out) = 0;
  /// Replaces B by A⁻¹B.
  virtual void solve_triangular(In a, bool is_lower, Out b) = 0;

  // These wait, and give LAPACK's `info` on the host.

  /// Factors the lower triangles in place, and may do anything to the upper.
  virtual void cholesky(const BatchView<T>& a, std::span<int> infos) = 0;
  /// Reads the lower triangle of `a`, which is column-major, and receives the vectors if they are wanted. `values` is
  /// packed.
  virtual int symmetric_eigen(Out a, Out values, bool with_vectors) = 0;
};

/// The parts of Blas that may come from different libraries.
enum class BlasPart { Dense, Solver, Sparse };

/// A GPU's Blas, on one stream.
class GpuBlas {
 public:
  virtual ~GpuBlas() = default;

  /// Makes `part` and the dense part ready, before any data moves.
  virtual void start(BlasPart part) = 0;
  /// Keeps the destructor from calling into a context that may be gone.
  virtual void abandon() = 0;
  virtual Blas<float>& of(float) = 0;
  virtual Blas<double>& of(double) = 0;
};

/// The handles are those of Device::native_handle and Stream::native_handle.
std::unique_ptr<GpuBlas> open_gpu_blas(void* context, void* stream, Workspace& workspace);

}  // namespace heddle::backend
