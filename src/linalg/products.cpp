// Products: dense, batched, sparse and weighted.
#include "linalg/call.hpp"

namespace heddle::linalg {
namespace {

template <class T>
void set_to_zero(Out<T> out) {
  cpu::CpuBlas<T>::scale(0, out);
}

template <class T>
void add_product(Engine<T>& engine, In<T> a, In<T> b, Out<T> sum) {
  engine.blas().multiply(BatchView<const T>{a}, BatchView<const T>{b}, 1, BatchView<T>{sum});
}

/// The longest of the three dimensions is streamed, and the matrix that does not have it stays on the device.
template <class T>
void product(Engine<T>& engine, In<T> a, In<T> b, Out<T> c) {
  if (c.rows < c.cols) return product(engine, b.transposed(), a.transposed(), c.transposed());
  const Index m = c.rows, n = c.cols, k = a.cols;
  const bool is_deep = k > 4 * m;
  if (n > 1 && !engine.can_hold(n * (is_deep ? m : k))) {
    for (const Range cols : {cpu::share(n, 2, 0), cpu::share(n, 2, 1)}) {
      product(engine, a, b.block(0, cols.first, k, cols.count), c.block(0, cols.first, m, cols.count));
      engine.finish();
    }
  } else if (is_deep) {
    engine.sum_panels({k, m + n, 2.0 * m * n}, c, [&](Engine<T>& lane, Range inner, Out<T> sum) {
      add_product(lane, lane.read(a.block(0, inner.first, m, inner.count)), lane.read(rows_of(b, inner)), sum);
    });
  } else {
    const BatchView<const T> held{engine.read(b)};
    engine.for_panels({m, k + n, 2.0 * k * n, Panels::Step::Spreads}, [&](Engine<T>& lane, Range rows) {
      const BatchView<T> host{rows_of(c, rows)}, part = lane.stage(host);
      lane.blas().multiply(lane.read(BatchView<const T>{rows_of(a, rows)}), held, 0, part);
      lane.store(host, part, Engine<T>::Arrival::Later);
    });
  }
}

/// Adds XᵀWY. The weights go on the narrower of the two.
template <class T>
void add_cross(Engine<T>& engine, In<T> x, In<T> w, In<T> y, Out<T> sum) {
  if (x.cols < y.cols) return add_cross(engine, y, w, x, sum.transposed());
  add_product<T>(engine, x.transposed(), engine.blas().scale_rows(w, y), sum);
}

/// Stores a symmetric sum over panels, of which the steps need give only one triangle: the lower.
template <class T>
void sum_symmetric(Engine<T>& engine, const Panels& panels, Out<T> out,
                   FunctionRef<void(Engine<T>&, Range, Out<T>)> step) {
  if (out.empty() || panels.rows == 0) return set_to_zero(out);
  require_room(engine, out.size());
  const MatrixView<T> whole = backend::is_row_major(out) ? out.transposed() : out;
  engine.sum_panels(panels, whole, step);
  constexpr Index kTile = 16;
  for (Index left = 0; left < whole.cols; left += kTile)
    for (Index i = left + 1; i < whole.rows; ++i)
      for (Index j = left; j < std::min(left + kTile, i); ++j) whole(j, i) = whole(i, j);
}

template <class T>
backend::SparseMatrix checked_sparse(Call<T>& call, const CsrView<T>& a) {
  using Invalid = LinalgError::InvalidOperand;
  const Index count = std::ssize(a.values);
  require<Invalid>(a.rows >= 0 && a.cols >= 0, "the sparse matrix is {} x {}", a.rows, a.cols);
  require<LinalgError::ShapeMismatch>(
      a.row_starts.size - 1 == a.rows && a.columns.size == count,
      "a sparse matrix of {} rows and {} values needs one row start more than its rows, "
      "and a column for each value, but has {} and {}",
      a.rows, count, a.row_starts.size, a.columns.size);
  require<Invalid>(a.row_starts.is_wide == a.columns.is_wide, "the sparse matrix has both 32-bit and 64-bit indices");
  const auto start = [&](Index row) -> Index {
    return a.row_starts.is_wide ? static_cast<const std::int64_t*>(a.row_starts.data)[row]
                                : static_cast<const std::int32_t*>(a.row_starts.data)[row];
  };
  require<Invalid>(start(0) == 0 && start(a.rows) == count,
                   "the sparse matrix's row starts run from {} to {}, not from 0 to {}", start(0), start(a.rows),
                   count);
  call.reads(std::as_bytes(a.values));
  call.keeps(a.residency);
  return {backend::SparseMatrix::Format::Csr,
          a.rows,
          a.cols,
          count,
          a.row_starts.data,
          a.columns.data,
          a.values.data(),
          a.columns.is_wide,
          0,
          a.is_transposed};
}

}  // namespace

template <class T>
Result<Decision> multiply(const Input<T>& a, const Input<T>& b, const MatrixView<T>& c, Policy policy) {
  return as_result([&] {
    Call<T> call(a.rows == 1 || b.cols == 1 ? Operation::VectorProduct : Operation::Product, {a.rows, b.cols, a.cols});
    call.reads("A", a, a.rows, a.cols);
    call.reads("B", b, a.cols, b.cols);
    const MatrixView<T> out = call.writes("C", c, a.rows, b.cols);
    return call.run(policy,
                    [&](Engine<T>& engine) { a.empty() || b.empty() ? set_to_zero(out) : product(engine, a, b, out); });
  });
}

template <class T>
Result<Decision> multiply(const BatchInput<T>& a, const BatchInput<T>& b, const BatchView<T>& c, Policy policy) {
  return as_result([&] {
    const Index m = a.first.rows, n = b.first.cols, k = a.first.cols;
    Call<T> call(Operation::BatchedProduct, {m, n, k, a.count});
    call.reads("A", a, m, k, a.count);
    call.reads("B", b, k, n, a.count);
    const BatchView<T> out = call.writes("C", c, m, n, a.count);
    return call.run(policy, [&](Engine<T>& engine) {
      const Index elements = m * k + k * n + m * n;
      if (a.empty() || b.empty() || !engine.can_hold(2 * elements)) {
        for (Index i = 0; i < out.count; ++i, engine.finish())
          a.empty() || b.empty() ? set_to_zero(out[i]) : product(engine, a[i], b[i], out[i]);
        return;
      }
      engine.for_panels(
          {out.count, elements, 2.0 * m * n * k, Panels::Step::Batch}, [&](Engine<T>& lane, Range matrices) {
            const BatchView<T> host = part_of(out, matrices), part = lane.stage(host);
            lane.blas().multiply(lane.read(part_of(a, matrices)), lane.read(part_of(b, matrices)), 0, part);
            lane.store(host, part, Engine<T>::Arrival::Later);
          });
    });
  });
}

template <class T>
Result<Decision> multiply(const CsrView<T>& a, const Input<T>& b, const MatrixView<T>& c, Policy policy) {
  return as_result([&] {
    const auto [rows, inner] = a.is_transposed ? std::pair(a.cols, a.rows) : std::pair(a.rows, a.cols);
    Call<T> call(Operation::Sparse, {rows + inner, b.cols, std::ssize(a.values)});
    const backend::SparseMatrix sparse = checked_sparse(call, a);
    call.reads("B", b, inner, b.cols);
    const MatrixView<T> out = call.writes("C", c, rows, b.cols);
    return call.run(policy, [&](Engine<T>& engine) {
      if (sparse.nonzeros == 0 || b.empty() || out.empty()) {
        cpu::check_indices(sparse);
        return set_to_zero(out);
      }
      const Index index_elements = (sparse.nonzeros + a.rows) * (sparse.wide_indices ? 8 : 4) / sizeof(T);
      const bool is_resident = a.residency && !a.residency->is_too_large();
      require_room(engine, (is_resident ? 0 : sparse.nonzeros + index_elements) + b.size() + out.size());
      const MatrixView<T> result = engine.stage(out);
      engine.blas().multiply(engine.read(sparse, a.residency), engine.read(b), result);
      engine.store(out, result);
    });
  });
}

template <class T>
Result<Decision> weighted_gram(const Input<T>& x, const Input<T>& w, const MatrixView<T>& out, Policy policy) {
  return as_result([&] {
    const Index n = x.rows, p = x.cols;
    Call<T> call(Operation::Gram, {n, p});
    call.reads("X", x, n, p);
    call.reads("w", w, n, 1);
    const MatrixView<T> result = call.writes("the output", out, p, p);
    return call.run(policy, [&](Engine<T>& engine) {
      sum_symmetric<T>(engine, {n, p + 1, 1.0 * p * p, Panels::Step::Revisits}, result,
                       [&](Engine<T>& lane, Range rows, Out<T> sum) {
                         lane.blas().add_gram(lane.read(rows_of(x, rows)), lane.read(rows_of(w, rows)), sum);
                       });
    });
  });
}

template <class T>
Result<Decision> weighted_cross(const Input<T>& x, const Input<T>& w, const Input<T>& y, const MatrixView<T>& out,
                                Policy policy) {
  return as_result([&] {
    const Index n = x.rows, p = x.cols, q = y.cols;
    Call<T> call(p == 1 || q == 1 ? Operation::VectorProduct : Operation::Product, {p, q, n});
    call.reads("X", x, n, p);
    call.reads("w", w, n, 1);
    call.reads("Y", y, n, q);
    const MatrixView<T> result = call.writes("the output", out, p, q);
    return call.run(policy, [&](Engine<T>& engine) {
      if (result.empty() || n == 0) return set_to_zero(result);
      require_room(engine, result.size());
      const Panels panels{n, p + q + 1, 2.0 * p * q, Panels::Step::Revisits, std::min(p, q)};
      engine.sum_panels(panels, result, [&](Engine<T>& lane, Range rows, Out<T> sum) {
        add_cross(lane, lane.read(rows_of(x, rows)), lane.read(rows_of(w, rows)), lane.read(rows_of(y, rows)), sum);
      });
    });
  });
}

template <class T>
Result<Decision> block_hessian(const Input<T>& x1, const Input<T>& x2, const Input<T>& w11, const Input<T>& w12,
                               const Input<T>& w22, const MatrixView<T>& out, Policy policy) {
  return as_result([&] {
    const Index n = x1.rows, p = x1.cols, q = x2.cols;
    Call<T> call(Operation::Gram, {n, p + q});
    call.reads("X1", x1, n, p);
    call.reads("X2", x2, n, q);
    call.reads("w11", w11, n, 1);
    call.reads("w12", w12, n, 1);
    call.reads("w22", w22, n, 1);
    const MatrixView<T> result = call.writes("the output", out, p + q, p + q);
    const auto step = [&](Engine<T>& lane, Range rows, Out<T> sum) {
      const auto read = [&](In<T> host) { return host.empty() ? host : lane.read(rows_of(host, rows)); };
      const MatrixView<const T> first = read(x1), second = read(x2);
      if (p != 0) lane.blas().add_gram(first, read(w11), sum.block(0, 0, p, p));
      if (p != 0 && q != 0) add_cross(lane, second, read(w12), first, sum.block(p, 0, q, p));
      if (q != 0) lane.blas().add_gram(second, read(w22), sum.block(p, p, q, q));
    };
    return call.run(policy, [&](Engine<T>& engine) {
      sum_symmetric<T>(engine, {n, p + q + 3, 1.0 * result.size(), Panels::Step::Revisits}, result, step);
    });
  });
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define HEDDLE_INSTANTIATE(T)                                                                                     \
  template Result<Decision> multiply<T>(In<T>, In<T>, Out<T>, Policy);                                            \
  template Result<Decision> multiply<T>(const BatchInput<T>&, const BatchInput<T>&, const BatchView<T>&, Policy); \
  template Result<Decision> multiply<T>(const CsrView<T>&, In<T>, Out<T>, Policy);                                \
  template Result<Decision> weighted_gram<T>(In<T>, In<T>, Out<T>, Policy);                                       \
  template Result<Decision> weighted_cross<T>(In<T>, In<T>, In<T>, Out<T>, Policy);                               \
  template Result<Decision> block_hessian<T>(In<T>, In<T>, In<T>, In<T>, In<T>, Out<T>, Policy)
// NOLINTEND(bugprone-macro-parentheses)
HEDDLE_INSTANTIATE(float);
HEDDLE_INSTANTIATE(double);

}  // namespace heddle::linalg
