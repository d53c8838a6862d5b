#include "backend/cpu/cpu_blas.hpp"

#include <cmath>
#include <cstring>

#include "backend/cpu/blas_library.hpp"
#include "backend/cpu/parallel.hpp"

namespace heddle::cpu {
namespace {

using backend::increment;
using backend::is_column_major;
using backend::Stored;

/// Parts of a matrix start at multiples of this, which every kernel's tile divides.
constexpr Index kTile = 16;

char op(bool transposed) { return transposed ? 'T' : 'N'; }

template <class T>
double bytes_of(const MatrixView<T>& m) {
  return static_cast<double>(m.size()) * sizeof(T);
}

template <class T>
int threads_for_product(const MatrixView<T>& a, const MatrixView<T>& b) {
  return threads_for(2.0 * a.size() * b.cols, bytes_of(a) + bytes_of(b));
}

template <class T>
bool runs_along_rows(const MatrixView<T>& m) {
  return m.rows == 1 || (m.cols > 1 && std::abs(m.col_stride) < std::abs(m.row_stride));
}

struct Batches {
  Index count = 1, a_stride = 0, b_stride = 0, c_stride = 0;
};

/// C is column-major, or a vector. With `batches`, it goes through them, and the three matrices are their first.
template <class T>
void serial_gemm(T alpha, const MatrixView<const T>& a, const MatrixView<const T>& b, T beta, const MatrixView<T>& c,
                 const Batches& batches = {}) {
  const auto [count, a_stride, b_stride, c_stride] = batches;
  if (c.rows == 1 && c.cols > 1)
    return serial_gemm(alpha, b.transposed(), a.transposed(), beta, c.transposed(),
                       {count, b_stride, a_stride, c_stride});
  const BlasLibrary& blas = serial_blas();
  const Stored sa(a), sb(b);
  const Stored sc(c);
  for (Index i = 0; i < count; ++i) {
    const T *const left = a.data + i * a_stride, *const right = b.data + i * b_stride;
    T* const out = c.data + i * c_stride;
    if (c.cols == 1) {
      blas.call<T>(Routine::gemv, op(sa.transposed), sa.rows, sa.cols, alpha, left, sa.ld, right, increment(b), beta,
                   out, increment(c));
    } else {
      blas.call<T>(Routine::gemm, op(sa.transposed), op(sb.transposed), sc.rows, sc.cols, static_cast<int>(a.cols),
                   alpha, left, sa.ld, right, sb.ld, beta, out, sc.ld);
    }
  }
}

/// Into how many bands of rows to cut a product for `threads`, so that the tiles' edges, which each thread packs for
/// itself, are shortest.
int row_bands(Index rows, Index cols, int threads) {
  const auto edges = [&](int bands) { return rows * (threads / bands) + cols * bands; };
  int best = 1;
  for (int bands = 2; bands <= threads; ++bands)
    if (threads % bands == 0 && edges(bands) < edges(best)) best = bands;
  return best;
}

/// Sets row `places[i]` of `to` to row i of `from` times `factors[i]`, or row i if there are no places. The two have
/// the same layout.
template <class T>
void scale_into(const MatrixView<T>& to, const MatrixView<const T>& from, const T* factors, const int* places) {
  const int threads = threads_for(0, 2 * bytes_of(from));
  if (!is_column_major(from)) {
    return parallel_ranges(from.rows, threads, [&](Range rows) {
      for (Index i = rows.first; i < rows.end(); ++i) {
        const T* __restrict source = &from(i), factor = factors[i];
        T* __restrict target = &to(places ? places[i] : i);
        for (Index j = 0; j < from.cols; ++j) target[j] = factor * source[j];
      }
    });
  }
  parallel_ranges(from.cols, threads, [&](Range cols) {
    for (Index j = cols.first; j < cols.end(); ++j) {
      const T* __restrict source = &from(0, j);
      T* __restrict target = &to(0, j);
      if (places) {
        for (Index i = 0; i < from.rows; ++i) target[places[i]] = factors[i] * source[i];
      } else {
        for (Index i = 0; i < from.rows; ++i) target[i] = factors[i] * source[i];
      }
    }
  });
}

}  // namespace

template <class T>
void CpuBlas<T>::copy(Out to, In from) {
  if (to.empty() || (to.data == from.data && to.row_stride == from.row_stride && to.col_stride == from.col_stride))
    return;
  if (runs_along_rows(to) && to.cols > 1) return copy(to.transposed(), from.transposed());
  parallel_ranges(to.cols, threads_for(0, 2 * bytes_of(to)), [&](Range cols) {
    if (to.row_stride == 1 && from.row_stride == 1) {
      if (to.col_stride == to.rows && from.col_stride == to.rows) {
        std::memcpy(&to(0, cols.first), &from(0, cols.first), cols.count * to.rows * sizeof(T));
        return;
      }
      for (Index j = cols.first; j < cols.end(); ++j) std::memcpy(&to(0, j), &from(0, j), to.rows * sizeof(T));
      return;
    }
    // In tiles, since the source may run the other way.
    for (Index left = cols.first; left < cols.end(); left += kTile)
      for (Index top = 0; top < to.rows; top += kTile)
        for (Index j = left; j < std::min(left + kTile, cols.end()); ++j)
          for (Index i = top; i < std::min(top + kTile, to.rows); ++i) to(i, j) = from(i, j);
  });
}

template <class T>
void CpuBlas<T>::scale(T beta, Out c) {
  if (beta == 1) return;
  const MatrixView<T> m = runs_along_rows(c) ? c.transposed() : c;
  for (Index j = 0; j < m.cols; ++j)
    for (Index i = 0; i < m.rows; ++i) m(i, j) = beta == 0 ? 0 : beta * m(i, j);
}

template <class T>
void CpuBlas<T>::gemm(T alpha, In a, In b, T beta, Out c) {
  if (c.empty()) return;
  if (a.cols == 0 || alpha == 0) return scale(beta, c);
  if (!is_column_major(c)) return gemm(alpha, b.transposed(), a.transposed(), beta, c.transposed());
  const int threads = threads_for_product(a, b);
  if (threads == 1) return serial_gemm(alpha, a, b, beta, c);
  const int bands = c.cols == 1 ? threads : c.rows == 1 ? 1 : row_bands(c.rows, c.cols, threads);
  parallel_for(threads, [&](int tile) {
    const auto unit = [](Index size, int parts) { return size >= 4 * kTile * parts ? kTile : 1; };
    const Range rows = share(c.rows, bands, tile % bands, unit(c.rows, bands));
    const Range cols = share(c.cols, threads / bands, tile / bands, unit(c.cols, threads / bands));
    if (rows.count == 0 || cols.count == 0) return;
    serial_gemm(alpha, a.block(rows.first, 0, rows.count, a.cols), b.block(0, cols.first, b.rows, cols.count), beta,
                c.block(rows.first, cols.first, rows.count, cols.count));
  });
}

template <class T>
void CpuBlas<T>::multiply(const BatchView<const T>& a, const BatchView<const T>& b, T beta, const BatchView<T>& c) {
  if (!is_column_major(c.first)) return multiply(b.transposed(), a.transposed(), beta, c.transposed());
  if (threads_for_product(a.first, b.first) == 1)
    return serial_gemm<T>(1, a.first, b.first, beta, c.first, {c.count, a.stride, b.stride, c.stride});
  for (Index i = 0; i < c.count; ++i) gemm(1, a[i], b[i], beta, c[i]);
}

template <class T>
void CpuBlas<T>::multiply(const backend::SparseMatrix& a, In b, Out c) {
  sparse_product<T>(1, a, b, 0, c);
}

template <class T>
MatrixView<T> CpuBlas<T>::scale_rows(In w, In x) {
  const MatrixView<T> factors = workspace_.matrix<T>(x.rows, 1), scaled = workspace_.matrix_like(x);
  copy(factors, w);
  scale_into(scaled, x, factors.data, nullptr);
  return scaled;
}

// With Z = √|W| X and its rows sorted by the sign of their weights, XᵀWX = Z₊ᵀZ₊ - Z₋ᵀZ₋: half the work of a product.
template <class T>
void CpuBlas<T>::add_gram(In x, In w, Out sum) {
  // The reference syrk skips a 0, and so would lose the NaN that it multiplies.
  if (serial_blas().version().empty()) return gemm(1, x.transposed(), scale_rows(w, x), 1, sum);
  T* const roots = workspace_.allocate_array<T>(x.rows);
  int* const places = workspace_.allocate_array<int>(x.rows);
  int positives = 0, last = static_cast<int>(x.rows);
  for (Index i = 0; i < x.rows; ++i) {
    const bool is_negative = w(i) < 0;
    roots[i] = std::sqrt(std::abs(w(i)));
    last -= is_negative;
    places[i] = is_negative ? last : positives;
    positives += !is_negative;
  }
  const MatrixView<T> z = workspace_.matrix_like(x);
  scale_into(z, x, roots, positives == x.rows ? nullptr : places);

  const BlasLibrary& blas = blas_for(static_cast<double>(x.size()) * x.cols);
  const Stored out(sum);
  const auto add = [&](T sign, Range rows) {
    if (rows.count == 0) return;
    const Stored part(z.block(rows.first, 0, rows.count, z.cols));
    blas.call<T>(Routine::syrk, 'L', op(!part.transposed), out.rows, static_cast<int>(rows.count), sign, part.data,
                 part.ld, T(1), out.data, out.ld);
  };
  add(1, {0, positives});
  add(-1, {positives, x.rows - positives});
}

template <class T>
void CpuBlas<T>::weighted_squares(In x, In m, In w, Out out) {
  if (!m.empty()) return quadratic_forms(x, m, w, out);
  for (Index i = 0; i < x.rows; ++i) {
    T sum = 0;
    for (Index j = 0; j < x.cols; ++j) sum += x(i, j) * x(i, j);
    out(i) = w(i) * sum;
  }
}

template <class T>
void CpuBlas<T>::solve_triangular(In a, bool is_lower, Out b) {
  const int threads = threads_for(static_cast<double>(a.size()) * b.cols);
  parallel_ranges(b.cols, static_cast<int>(std::min<Index>(threads, b.cols)), [&](Range cols) {
    const MatrixView<T> part = b.block(0, cols.first, b.rows, cols.count);
    const backend::TriangularCall<T> call(a, is_lower, part);
    const char triangle = call.lower ? 'L' : 'U';
    if (cols.count == 1) {
      return serial_blas().call<T>(Routine::trsv, triangle, op(call.a.transposed), 'N', call.a.rows, call.a.data,
                                   call.a.ld, part.data, increment(part));
    }
    serial_blas().call<T>(Routine::trsm, call.from_right ? 'R' : 'L', triangle, op(call.transposed), 'N', call.b.rows,
                          call.b.cols, T(1), call.a.data, call.a.ld, call.b.data, call.b.ld);
  });
}

template <class T>
int CpuBlas<T>::potrf(char triangle, int n, T* a, int ld) {
  int info = 0;
  blas_for(std::pow(n, 3) / 3).call<T>(Routine::potrf, triangle, n, a, ld, &info);
  return info;
}

template <class T>
void CpuBlas<T>::cholesky(const BatchView<T>& a, std::span<int> infos) {
  for (Index i = 0; i < a.count; ++i) {
    const Stored stored(a[i]);
    infos[i] = potrf(stored.transposed ? 'U' : 'L', stored.rows, stored.data, stored.ld);
  }
}

template <class T>
int CpuBlas<T>::syevd(bool with_vectors, char triangle, int n, T* a, int ld, T* values) {
  const BlasLibrary& blas = blas_for(std::pow(n, 3));
  const char job = with_vectors ? 'V' : 'N';
  // LAPACK's own count overflows for large matrices.
  BlasLibrary::workspace_size(with_vectors ? (2.0 * n + 6) * n : 0);
  T wanted = 0;
  int info = 0, integers = 0;
  blas.call<T>(Routine::syevd, job, triangle, n, a, ld, values, &wanted, -1, &integers, -1, &info);
  // What it asks for leaves the back-transformation too little to work in blocks.
  const int size = BlasLibrary::workspace_size(wanted + 128.0 * n + 8192);
  blas.call<T>(Routine::syevd, job, triangle, n, a, ld, values, std::make_unique_for_overwrite<T[]>(size).get(), size,
               std::make_unique_for_overwrite<int[]>(integers).get(), integers, &info);
  return info;
}

template <class T>
int CpuBlas<T>::symmetric_eigen(Out a, Out values, bool with_vectors) {
  const Stored stored(a);
  return syevd(with_vectors, 'L', stored.rows, stored.data, stored.ld, values.data);
}

template class CpuBlas<float>;
template class CpuBlas<double>;

}  // namespace heddle::cpu
