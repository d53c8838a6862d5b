// Matrices in host memory that someone else owns. docs/linear-algebra.md is the guide.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <span>
#include <type_traits>

namespace heddle::linalg {

using Index = std::ptrdiff_t;

template <class T>
concept Real = std::same_as<T, float> || std::same_as<T, double>;

/// The copy that a GPU keeps of a Resident matrix.
class Residency;

/// Element (i, j) is at `data[i * row_stride + j * col_stride]`. A vector is a matrix of one column. An input's strides
/// may be anything, including 0 and negative numbers.
template <class T>
struct MatrixView {
  T* data = nullptr;
  Index rows = 0, cols = 0;
  Index row_stride = 0, col_stride = 0;
  Residency* residency = nullptr;  ///< Set by Resident.

  operator MatrixView<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, rows, cols, row_stride, col_stride, residency};
  }

  T& operator()(Index row, Index col = 0) const { return data[row * row_stride + col * col_stride]; }
  Index size() const { return rows * cols; }
  bool empty() const { return rows == 0 || cols == 0; }

  MatrixView transposed() const { return {data, cols, rows, col_stride, row_stride, residency}; }
  /// The block must lie within the matrix.
  MatrixView block(Index row, Index col, Index height, Index width) const {
    return {
        empty() ? data : data + row * row_stride + col * col_stride, height, width, row_stride, col_stride, residency};
  }
  MatrixView diagonal() const { return {data, rows < cols ? rows : cols, 1, row_stride + col_stride, 1, residency}; }
};

/// `stride` is the distance between rows, where 0 means packed.
template <class T>
MatrixView<T> row_major(T* data, Index rows, Index cols, Index stride = 0) {
  return {data, rows, cols, stride ? stride : cols, 1};
}

/// `stride` is the distance between columns, where 0 means packed.
template <class T>
MatrixView<T> column_major(T* data, Index rows, Index cols, Index stride = 0) {
  return {data, rows, cols, 1, stride ? stride : rows};
}

/// A contiguous range, such as a std::vector, as one column.
template <class Range>
auto column(Range& range) {
  return column_major(std::data(range), static_cast<Index>(std::size(range)), 1);
}

/// An Eigen matrix, map or block.
template <class Matrix>
auto view_of(Matrix&& matrix) -> MatrixView<std::remove_pointer_t<decltype(matrix.data())>> {
  return {matrix.data(), matrix.rows(), matrix.cols(), matrix.rowStride(), matrix.colStride()};
}

/// `count` matrices like `first`, each `stride` elements after the one before.
template <class T>
struct BatchView {
  MatrixView<T> first;
  Index count = 1, stride = 0;

  operator BatchView<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {first, count, stride};
  }

  MatrixView<T> operator[](Index index) const {
    MatrixView<T> matrix = first;
    if (!first.empty()) matrix.data += index * stride;
    return matrix;
  }
  bool empty() const { return count == 0 || first.empty(); }
  BatchView transposed() const { return {first.transposed(), count, stride}; }
};

/// `count` packed matrices like `first`, one after another.
template <class T>
BatchView<T> batch(MatrixView<T> first, Index count) {
  return {first, count, first.size()};
}

/// An array of 32-bit or 64-bit indices.
struct Indices {
  const void* data = nullptr;
  Index size = 0;
  bool is_wide = false;

  Indices() = default;
  template <class Range, class I = std::remove_cvref_t<decltype(*std::data(std::declval<const Range&>()))>>
    requires(std::signed_integral<I> && (sizeof(I) == 4 || sizeof(I) == 8))
  Indices(const Range& range)
      : data(std::data(range)), size(static_cast<Index>(std::size(range))), is_wide(sizeof(I) == 8) {}
};

/// Compressed sparse rows, as in SciPy. A row's columns may be in any order, and those that repeat are summed.
template <Real T>
struct CsrView {
  Index rows = 0, cols = 0;
  Indices row_starts;  ///< `rows + 1` of them, from 0 to the number of values.
  Indices columns;     ///< One for each value, and of the same type as `row_starts`.
  std::span<const T> values;
  bool is_transposed = false;  ///< The view stands for the transpose of what the fields above describe.
  Residency* residency = nullptr;

  CsrView transposed() const { return {rows, cols, row_starts, columns, values, !is_transposed, residency}; }
};

template <class T>
std::shared_ptr<Residency> make_residency(const MatrixView<const T>& matrix);
template <class T>
std::shared_ptr<Residency> make_residency(const CsrView<T>& matrix);

/// A view of a matrix that will be used again and again. A GPU copies it once, and keeps the copy while this object or
/// a copy of it lives. The CPU copies nothing, so the matrix must outlive this object, and must not change.
template <class View>
class Resident : public View {
 public:
  explicit Resident(const View& view) : View(view), owner_(make_residency(view)) { this->residency = owner_.get(); }

 private:
  std::shared_ptr<Residency> owner_;
};

template <class T>
Resident(MatrixView<T>) -> Resident<MatrixView<const T>>;

}  // namespace heddle::linalg
