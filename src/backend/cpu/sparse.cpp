// Sparse products. BLAS has none.
#include <vector>

#include "backend/cpu/cpu_blas.hpp"
#include "backend/cpu/parallel.hpp"
#include "core/format.hpp"

namespace heddle::cpu {
namespace {

using backend::SparseMatrix;

[[noreturn, gnu::noinline]] void out_of_range(const char* kind, Index place, Index value, Index first, Index last) {
  throw Exception(LinalgError::InvalidOperand{
      formatted("the sparse matrix's {} {} is {}, but must be from {} to {}", kind, place, value, first, last)});
}

/// A sparse matrix's structure, with each index checked as it is read.
template <class I>
struct Structure {
  explicit Structure(const SparseMatrix& a)
      : row_data(static_cast<const I*>(a.row_data)),
        columns(static_cast<const I*>(a.columns)),
        rows(a.rows),
        cols(a.cols),
        nonzeros(a.nonzeros),
        base(a.base) {}

  Index checked(const char* kind, const I* indices, Index place, Index limit) const {
    const std::size_t index = static_cast<std::size_t>(indices[place]) - base;
    if (index >= static_cast<std::size_t>(limit)) [[unlikely]]
      out_of_range(kind, place, indices[place], base, limit + base - 1);
    return static_cast<Index>(index);
  }
  Index column(Index entry) const { return checked("column index", columns, entry, cols); }
  Index coordinate_row(Index entry) const { return checked("row index", row_data, entry, rows); }
  [[gnu::always_inline]] Range entries(Index row) const {
    const Index first = checked("row start", row_data, row, nonzeros + 1);
    const Index end = checked("row start", row_data, row + 1, nonzeros + 1);
    if (end < first) [[unlikely]]
      out_of_range("row start", row + 1, end + base, first + base, nonzeros + base);
    return {first, end - first};
  }

  /// Where each of `parts` starts, and the last ends, so that they have about as many entries.
  std::vector<Index> balanced_rows(int parts) const {
    std::vector<Index> bounds{0};
    for (int part = 1; part < parts; ++part)
      bounds.push_back(std::lower_bound(row_data + bounds.back(), row_data + rows, nonzeros / parts * part) - row_data);
    bounds.push_back(rows);
    return bounds;
  }

  const I *row_data, *columns;
  Index rows, cols, nonzeros, base;
};

template <class T>
void add_row(const MatrixView<T>& to, Index to_row, T factor, const MatrixView<const T>& from, Index from_row) {
  T* __restrict target = &to(to_row);
  const T* __restrict source = &from(from_row);
  if (to.col_stride == 1 && from.col_stride == 1) {
    for (Index j = 0; j < to.cols; ++j) target[j] += factor * source[j];
  } else {
    for (Index j = 0; j < to.cols; ++j) target[j * to.col_stride] += factor * source[j * from.col_stride];
  }
}

template <class T>
bool suits_whole_rows(const MatrixView<T>& m) {
  return m.cols > 1 && m.col_stride == 1;
}

// The operands come by value, so that the compiler knows that no store changes them.
// NOLINTBEGIN(performance-unnecessary-value-param)

/// `rows` of C = alpha AB + beta C.
template <class T, class I>
void gather(T alpha, const Structure<I> a, const T* values, const MatrixView<const T> b, T beta, const MatrixView<T> c,
            Range rows) {
  if (suits_whole_rows(b)) {
    for (Index i = rows.first; i < rows.end(); ++i) {
      CpuBlas<T>::scale(beta, c.block(i, 0, 1, c.cols));
      const Range entries = a.entries(i);
      for (Index e = entries.first; e < entries.end(); ++e) add_row(c, i, alpha * values[e], b, a.column(e));
    }
    return;
  }
  for (Index j = 0; j < c.cols; ++j) {
    for (Index i = rows.first; i < rows.end(); ++i) {
      const Range entries = a.entries(i);
      T sum = 0;
      for (Index e = entries.first; e < entries.end(); ++e) sum += values[e] * b(a.column(e), j);
      c(i, j) = beta == 0 ? alpha * sum : alpha * sum + beta * c(i, j);
    }
  }
}

/// Adds what `rows` of A give to alpha AᵀB.
template <class T, class I>
void scatter(T alpha, const Structure<I> a, const T* values, const MatrixView<const T> b, const MatrixView<T> c,
             Range rows) {
  const bool whole_rows = suits_whole_rows(c);
  for (Index j = 0; j < (whole_rows ? 1 : c.cols); ++j) {
    for (Index i = rows.first; i < rows.end(); ++i) {
      const Range entries = a.entries(i);
      if (whole_rows) {
        for (Index e = entries.first; e < entries.end(); ++e) add_row(c, a.column(e), alpha * values[e], b, i);
      } else {
        const T factor = alpha * b(i, j);
        for (Index e = entries.first; e < entries.end(); ++e) c(a.column(e), j) += values[e] * factor;
      }
    }
  }
}

// NOLINTEND(performance-unnecessary-value-param)

template <class T, class I>
void product(T alpha, const SparseMatrix& matrix, const MatrixView<const T>& b, T beta, const MatrixView<T>& c) {
  const Structure<I> a(matrix);
  const auto* const values = static_cast<const T*>(matrix.values);
  if (matrix.format == SparseMatrix::Format::Coo) {
    CpuBlas<T>::scale(beta, c);
    for (Index e = 0; e < a.nonzeros; ++e) {
      const Index row = a.coordinate_row(e), col = a.column(e);
      add_row(c, matrix.transposed ? col : row, alpha * values[e], b, matrix.transposed ? row : col);
    }
    return;
  }

  int threads = threads_for(0, 2.0 * sizeof(T) * a.nonzeros * c.cols);
  // To scatter, each further thread needs a C of its own, which must be small beside its share of A.
  if (matrix.transposed) threads = static_cast<int>(std::clamp<Index>(a.nonzeros / (2 * a.cols), 1, threads));
  const std::vector<Index> bounds = a.balanced_rows(threads);
  const auto rows_of = [&](int part) { return Range{bounds[part], bounds[part + 1] - bounds[part]}; };
  if (!matrix.transposed)
    return parallel_for(threads, [&](int part) { gather(alpha, a, values, b, beta, c, rows_of(part)); });

  std::vector<std::vector<T>> partials(threads - 1);
  const auto partial = [&](int index) { return linalg::row_major(partials[index].data(), c.rows, c.cols); };
  parallel_for(threads, [&](int part) {
    part == 0 ? CpuBlas<T>::scale(beta, c) : partials[part - 1].resize(c.size());
    scatter(alpha, a, values, b, part == 0 ? c : partial(part - 1), rows_of(part));
  });
  parallel_ranges(c.rows, threads, [&](Range rows) {
    for (int index = 0; index < threads - 1; ++index) {
      const MatrixView<T> addend = partial(index);
      for (Index i = rows.first; i < rows.end(); ++i)
        for (Index j = 0; j < c.cols; ++j) c(i, j) += addend(i, j);
    }
  });
}

template <class I>
void check_structure(const SparseMatrix& matrix) {
  const Structure<I> a(matrix);
  parallel_ranges(a.rows, threads_for(0, 1.0 * sizeof(I) * a.nonzeros), [&](Range rows) {
    for (Index i = rows.first; i < rows.end(); ++i) {
      const Range entries = a.entries(i);
      for (Index e = entries.first; e < entries.end(); ++e) a.column(e);
    }
  });
}

}  // namespace

template <class T>
void sparse_product(T alpha, const SparseMatrix& a, const MatrixView<const T>& b, T beta, const MatrixView<T>& c) {
  if (c.empty() || a.nonzeros == 0 || b.empty()) return CpuBlas<T>::scale(beta, c);
  (a.wide_indices ? product<T, std::int64_t> : product<T, std::int32_t>)(alpha, a, b, beta, c);
}

void check_indices(const SparseMatrix& a) {
  (a.wide_indices ? check_structure<std::int64_t> : check_structure<std::int32_t>)(a);
}

template void sparse_product(float, const SparseMatrix&, const MatrixView<const float>&, float,
                             const MatrixView<float>&);
template void sparse_product(double, const SparseMatrix&, const MatrixView<const double>&, double,
                             const MatrixView<double>&);

}  // namespace heddle::cpu
