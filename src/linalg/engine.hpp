// How an operation reaches one device: its arithmetic, and the movement of matrices to and from it. Each operation is
// written once, over this. Failures are thrown as heddle::Exception.
#pragma once

#include "backend/cpu/parallel.hpp"
#include "core/blas.hpp"

namespace heddle::linalg {

using cpu::Range;

template <class T>
using In = const MatrixView<const T>&;
template <class T>
using Out = const MatrixView<T>&;

template <class T>
MatrixView<T> rows_of(const MatrixView<T>& matrix, Range rows) {
  return matrix.block(rows.first, 0, rows.count, matrix.cols);
}

template <class T>
BatchView<T> part_of(const BatchView<T>& batch, Range matrices) {
  return {batch[matrices.first], matrices.count, batch.stride};
}

/// The bytes from a batch's lowest address to its highest.
template <class T>
std::span<const std::byte> extent_of(const BatchView<T>& batch) {
  if (batch.empty()) return {};
  const MatrixView<T>& m = batch.first;
  Index low = 0, high = 0;
  for (const Index reach : {(m.rows - 1) * m.row_stride, (m.cols - 1) * m.col_stride, (batch.count - 1) * batch.stride})
    (reach < 0 ? low : high) += reach;
  return std::as_bytes(std::span(m.data + low, high - low + 1));
}

inline bool overlap(std::span<const std::byte> a, std::span<const std::byte> b) {
  return std::less()(a.data(), b.data() + b.size()) && std::less()(b.data(), a.data() + a.size());
}

/// Work whose rows, or matrices, are independent of each other.
struct Panels {
  enum class Step {
    Plain,
    Batch,     ///< It makes a BLAS call for each row, which is a matrix.
    Spreads,   ///< It is one BLAS call, which shares itself among threads better than by rows.
    Revisits,  ///< It makes a copy of its panel and passes over it again, so the copy should fit in a cache.
  };

  Index rows;
  Index elements_per_row;  ///< Of the operands. A step may use as many again for itself.
  double flops_per_row;
  Step step = Step::Plain;
  Index copied_per_row = elements_per_row;
};

/// In what follows, a `host` matrix has any strides and is not empty. The others are the device's, and suit BLAS.
template <class T>
class Engine {
 public:
  /// When a stored matrix must have arrived. With `Later`, it is by the end of `for_panels`.
  enum class Arrival { Now, Later };

  virtual backend::Blas<T>& blas() = 0;
  /// What it gives lasts until the end of the panel, or else until `finish`. So does all that is returned below.
  virtual backend::Workspace& workspace() = 0;
  /// Whether so many elements can stay on the device while panels pass through it.
  virtual bool can_hold(Index elements) = 0;

  /// `host` on the device. It is a copy only if it must be.
  virtual BatchView<const T> read(const BatchView<const T>& host) = 0;
  virtual backend::SparseMatrix read(const backend::SparseMatrix& host, Residency* residency) = 0;
  /// A place to compute what will be stored to `host`, which may be `host` itself.
  virtual BatchView<T> stage(const BatchView<T>& host) = 0;
  /// No queued work may be using `to`.
  virtual void load(const BatchView<T>& to, const BatchView<const T>& host) = 0;
  virtual void store(const BatchView<T>& host, const BatchView<const T>& from, Arrival arrival) = 0;

  /// Calls `step` for ranges that cover the rows, perhaps on several threads, each with an engine of its own.
  virtual void for_panels(const Panels& panels, FunctionRef<void(Engine&, Range)> step) = 0;
  /// The same, where each step adds to a column-major matrix that starts as 0, and `host` receives the sum.
  virtual void sum_panels(const Panels& panels, const MatrixView<T>& host,
                          FunctionRef<void(Engine&, Range, const MatrixView<T>&)> step) = 0;
  /// Waits for the device, and frees the workspace.
  virtual void finish() = 0;

  // The same for single matrices.

  MatrixView<const T> read(const MatrixView<const T>& host) { return read(BatchView<const T>{host}).first; }
  MatrixView<T> stage(const MatrixView<T>& host) { return stage(BatchView<T>{host}).first; }
  void load(const MatrixView<T>& to, const MatrixView<const T>& host) {
    load(BatchView<T>{to}, BatchView<const T>{host});
  }
  void store(const MatrixView<T>& host, const MatrixView<const T>& from, Arrival arrival = Arrival::Now) {
    store(BatchView<T>{host}, BatchView<const T>{from}, arrival);
  }
  /// A packed copy, which may be changed.
  MatrixView<T> copy_of(const MatrixView<const T>& host) {
    const MatrixView<T> copy = workspace().matrix_like(host);
    load(copy, host);
    return copy;
  }

 protected:
  ~Engine() = default;

  /// Packed, with any contents.
  static BatchView<T> batch_like(backend::Workspace& workspace, const BatchView<const T>& model) {
    return batch(backend::packed_like(model.first, workspace.allocate_array<T>(model.first.size() * model.count)),
                 model.count);
  }
};

}  // namespace heddle::linalg
