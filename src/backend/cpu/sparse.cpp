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

/// Calls `body` with a function from an entry to its element in the column `v`. Those loads mostly miss the cache, and
/// the fewer instructions lie between them the more are in flight, so the usual case has a function of its own.
template <class T, class I, class Body>
void with_elements(const Structure<I>& a, const MatrixView<T>& v, Body body) {
  if (v.row_stride != 1 || a.base != 0) return body([&](Index entry) -> T& { return v(a.column(entry)); });
  body([columns = a.columns, data = v.data, cols = static_cast<std::size_t>(a.cols)](Index entry) -> T& {
    const Index column = columns[entry];
    if (static_cast<std::size_t>(column) >= cols) [[unlikely]]
      out_of_range("column index", entry, column, 0, static_cast<Index>(cols) - 1);
    return data[column];
  });
}

template <class T>
bool suits_whole_rows(const MatrixView<T>& m) {
  return m.cols > 1 && m.col_stride == 1;
}

/// Cuts `cols` into bands that fit in registers, and calls `body` with each one's start, and its width as a constant.
template <int kWidth = 8, class Body>
void for_bands(Index first, Index cols, const Body& body) {
  for (; cols - first >= kWidth; first += kWidth) body(first, std::integral_constant<int, kWidth>());
  if constexpr (kWidth > 1) for_bands<kWidth - 1>(first, cols, body);
}

/// Rows are taken this many at a time, so that their entries stay in the cache from one band to the next.
constexpr Index kRowsAtOnce = 32;

// The operands come by value, so that the compiler knows that no store changes them. The loops are not inlined,
// since among their callers' variables they run short of registers.
// NOLINTBEGIN(performance-unnecessary-value-param)

/// `rows` of C = alpha AB + beta C.
template <class T, class I>
void gather(T alpha, const Structure<I> a, const T* values, const MatrixView<const T> b, T beta, const MatrixView<T> c,
            Range rows) {
  if (suits_whole_rows(b)) {
    for (Index top = rows.first; top < rows.end(); top += kRowsAtOnce) {
      for_bands(0, c.cols, [=](Index first, auto width) __attribute__((noinline)) {
        for (Index i = top; i < std::min(top + kRowsAtOnce, rows.end()); ++i) {
          const Range entries = a.entries(i);
          T sums[width] = {};
          for (Index e = entries.first; e < entries.end(); ++e) {
            const T* const row = &b(a.column(e), first);
            for (int j = 0; j < width; ++j) sums[j] += values[e] * row[j];
          }
          for (int j = 0; j < width; ++j) c(i, first + j) = alpha * sums[j] + (beta == 0 ? 0 : beta * c(i, first + j));
        }
      });
    }
    return;
  }
  for (Index j = 0; j < c.cols; ++j) {
    with_elements(a, b.block(0, j, b.rows, 1), [=](auto element) __attribute__((noinline)) {
      for (Index i = rows.first; i < rows.end(); ++i) {
        const Range entries = a.entries(i);
        T sum = 0;
        for (Index e = entries.first; e < entries.end(); ++e) sum += values[e] * element(e);
        c(i, j) = beta == 0 ? alpha * sum : alpha * sum + beta * c(i, j);
      }
    });
  }
}

/// Adds what `rows` of A give to alpha AᵀB.
template <class T, class I>
void scatter(T alpha, const Structure<I> a, const T* values, const MatrixView<const T> b, const MatrixView<T> c,
             Range rows) {
  if (suits_whole_rows(c)) {
    for (Index top = rows.first; top < rows.end(); top += kRowsAtOnce) {
      for_bands(0, c.cols, [=](Index first, auto width) __attribute__((noinline)) {
        for (Index i = top; i < std::min(top + kRowsAtOnce, rows.end()); ++i) {
          const Range entries = a.entries(i);
          T factors[width];
          for (int j = 0; j < width; ++j) factors[j] = alpha * b(i, first + j);
          for (Index e = entries.first; e < entries.end(); ++e) {
            T *const row = &c(a.column(e), first), value = values[e];
            for (int j = 0; j < width; ++j) row[j] += value * factors[j];
          }
        }
      });
    }
    return;
  }
  for (Index j = 0; j < c.cols; ++j) {
    with_elements(a, c.block(0, j, c.rows, 1), [=](auto element) __attribute__((noinline)) {
      for (Index i = rows.first; i < rows.end(); ++i) {
        const Range entries = a.entries(i);
        const T factor = alpha * b(i, j);
        for (Index e = entries.first; e < entries.end(); ++e) element(e) += values[e] * factor;
      }
    });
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
      Index row = a.coordinate_row(e), col = a.column(e);
      if (matrix.transposed) std::swap(row, col);
      for (Index j = 0; j < c.cols; ++j) c(row, j) += alpha * values[e] * b(col, j);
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
