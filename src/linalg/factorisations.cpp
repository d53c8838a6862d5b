// Cholesky, what is solved with it, and the symmetric eigenproblem.
#include <cfloat>
#include <cmath>

#include "backend/cpu/blas_library.hpp"
#include "linalg/call.hpp"

namespace heddle::linalg {
namespace {

/// Where a factorisation broke down, if it did. Some libraries take NaN for a good pivot, so `info` is not enough.
template <class T>
std::optional<Index> bad_pivot(In<T> diagonal, int info) {
  const Index reached = info > 0 ? info - 1 : diagonal.rows;
  for (Index i = 0; i < reached; ++i)
    if (!(diagonal(i) > 0) || std::isinf(diagonal(i))) return i;
  return info > 0 ? std::optional(reached) : std::nullopt;
}

template <class T>
void require_regular(In<T> triangle) {
  for (Index i = 0; i < triangle.rows; ++i)
    if (triangle(i, i) == 0) throw Exception(LinalgError::Singular{static_cast<std::uint64_t>(i)});
}

/// Calls `visit` with each element of a square matrix's lower triangle, and its row and column, in memory's order.
template <class T, class Visit>
void for_lower_triangle(const MatrixView<T>& m, Visit visit) {
  if (std::abs(m.row_stride) <= std::abs(m.col_stride)) {
    for (Index j = 0; j < m.cols; ++j)
      for (Index i = j; i < m.rows; ++i) visit(m(i, j), i, j);
  } else {
    for (Index i = 0; i < m.rows; ++i)
      for (Index j = 0; j <= i; ++j) visit(m(i, j), i, j);
  }
}

template <class T>
void clear_upper_triangle(Out<T> m) {
  const bool by_columns = std::abs(m.row_stride) <= std::abs(m.col_stride);
  const MatrixView<T> lines = by_columns ? m : m.transposed();
  cpu::parallel_ranges(m.cols, cpu::threads_for(0, 0.5 * sizeof(T) * m.size()), [&](Range range) {
    for (Index j = range.first; j < range.end(); ++j) {
      const Range part = by_columns ? Range{0, j} : Range{j + 1, m.rows - j - 1};
      if (lines.row_stride == 1) {
        std::fill_n(&lines(0, j) + part.first, part.count, 0);
      } else {
        for (Index i = part.first; i < part.end(); ++i) lines(i, j) = 0;
      }
    }
  });
}

template <class T>
Decision factor_batch(Operation operation, const BatchView<const T>& a, const BatchView<T>& factors, Policy policy) {
  const Index n = a.first.rows;
  Call<T> call(operation, {0, n, 0, a.count});
  call.reads("A", a, n, n, a.count);
  const BatchView<T> out = call.writes("the factor", factors, n, n, a.count, a);
  return call.run(policy, [&](Engine<T>& engine) {
    if (out.empty()) return;
    require_room(engine, n * n * std::min<Index>(out.count, 2));
    std::mutex mutex;
    std::optional<std::pair<Index, Index>> first_failure;
    // A small matrix takes as long as a product with many more operations would.
    const Panels panels{out.count, n * n, (n / 3.0 + 60) * n * n, Panels::Step::Batch};
    engine.for_panels(panels, [&](Engine<T>& lane, Range matrices) {
      const BatchView<T> host = part_of(out, matrices), part = lane.stage(host);
      std::vector<int> infos(matrices.count);
      lane.load(part, part_of(a, matrices));
      lane.blas().cholesky(part, infos);
      lane.store(host, part, Engine<T>::Arrival::Now);
      for (Index i = 0; i < host.count; ++i) {
        clear_upper_triangle(host[i]);
        if (const std::optional<Index> pivot = bad_pivot<T>(host[i].diagonal(), infos[i])) {
          const std::pair failure(matrices.first + i, *pivot);
          const std::lock_guard lock(mutex);
          first_failure = std::min(first_failure.value_or(failure), failure);
        }
      }
    });
    if (!first_failure) return;
    LinalgError::NotPositiveDefinite error{static_cast<std::uint64_t>(first_failure->second)};
    if (operation == Operation::BatchedCholesky) error.matrix = first_failure->first;
    throw Exception(error);
  });
}

/// A Cholesky factor that stays on the device.
template <class T>
class Factor {
 public:
  Factor(Engine<T>& engine, In<T> a) : engine_(engine), factor_(engine.copy_of(a)) {
    int info = 0;
    engine.blas().cholesky(BatchView<T>{factor_}, {&info, 1});
    std::vector<T> diagonal(a.rows);
    engine.store(column(diagonal), factor_.diagonal());
    if (const std::optional<Index> pivot = bad_pivot<T>(column(diagonal), info))
      throw Exception(LinalgError::NotPositiveDefinite{static_cast<std::uint64_t>(*pivot)});
    for (const double element : diagonal) log_determinant += 2 * std::log(element);
  }

  /// Sets X to A⁻¹B. Both are the host's, and `work` is a matrix of the device's with their shape.
  void solve(In<T> b, Out<T> x, Out<T> work) const {
    engine_.load(work, b);
    engine_.blas().solve_triangular(factor_, true, work);
    engine_.blas().solve_triangular(factor_.transposed(), false, work);
    engine_.store(x, work);
  }

  double log_determinant = 0;

 private:
  Engine<T>& engine_;
  MatrixView<T> factor_;
};

double largest_in_column(In<double> m, Index col) {
  double largest = 0;
  for (Index i = 0; i < m.rows; ++i)
    largest = std::isnan(m(i, col)) ? INFINITY : std::max(largest, std::abs(m(i, col)));
  return largest;
}

/// Iterative refinement. The residuals are found on the host, so a GPU is sent only float32.
class Refinement {
 public:
  Refinement(In<double> a, In<double> b) : a_(static_cast<Engine<double>&>(host_).read(a)), b_(b) {
    narrow_a_ = backend::packed_like(a_, memory_.allocate_array<float>(a_.size()));
    std::vector<double> sums(a_.rows);
    for_lower_triangle(a_, [&](double element, Index i, Index j) {
      narrow_a_(i, j) = static_cast<float>(element);
      sums[i] += std::abs(element);
      if (i != j) sums[j] += std::abs(element);
    });
    clear_upper_triangle(narrow_a_);
    // LAPACK's test, in dsposv.
    tolerance_ = largest_in_column(column(sums), 0) * DBL_EPSILON / 2 * std::sqrt(a_.rows);
  }

  /// Whether float32 holds the diagonal with all its digits, and with room for the products of the factor's elements.
  bool is_in_range() const {
    for (Index i = 0; i < a_.rows; ++i)
      if (!(a_(i, i) > 1e-30 && a_(i, i) < 1e30)) return false;
    return true;
  }

  /// Sets `solution.refinements` to 0 if it does not converge. `x` is column-major.
  void run(Engine<float>& engine, Out<double> x, Solution& solution) {
    constexpr int kMostSteps = 30;
    solution.refinements = 0;
    require_room(engine, a_.size() + b_.size());
    const Factor<float> factor(engine, narrow_a_);
    const MatrixView<double> residual = memory_.matrix<double>(x.rows, x.cols);
    const MatrixView<float> narrow = memory_.matrix<float>(x.rows, x.cols),
                            work = engine.workspace().matrix_like(narrow);
    cpu::CpuBlas<double>::scale(0, x);
    cpu::CpuBlas<double>::copy(residual, b_);
    std::vector<double> sizes(x.cols, INFINITY);
    for (int step = 0; step <= kMostSteps; ++step) {
      bool has_converged = true;
      for (Index j = 0; j < x.cols; ++j) {
        const double before = std::exchange(sizes[j], largest_in_column(residual, j));
        const bool is_close = sizes[j] <= tolerance_ * largest_in_column(x, j);
        // A first solution may leave a larger residual than none, but after that it must keep shrinking.
        if (std::isinf(sizes[j]) || (step > 1 && !is_close && sizes[j] > before / 2)) return;
        has_converged &= is_close;
        // Scaled, since a small residual would underflow.
        for (Index i = 0; i < x.rows; ++i)
          narrow(i, j) = sizes[j] == 0 ? 0 : static_cast<float>(residual(i, j) / sizes[j]);
      }
      if (has_converged) {
        solution.log_determinant = factor.log_determinant;
        solution.refinements = step;
        return;
      }
      factor.solve(narrow, narrow, work);
      for (Index j = 0; j < x.cols; ++j)
        for (Index i = 0; i < x.rows; ++i) x(i, j) += sizes[j] * narrow(i, j);
      find_residual(x, residual);
    }
  }

 private:
  void find_residual(In<double> x, Out<double> residual) const {
    cpu::CpuBlas<double>::copy(residual, b_);
    const backend::Stored a(a_);
    const char triangle = a.transposed ? 'U' : 'L';
    const cpu::BlasLibrary& blas = cpu::blas_for(2.0 * a_.size() * x.cols);
    if (x.cols == 1)
      return blas.call<double>(cpu::Routine::symv, triangle, a.rows, -1.0, a.data, a.ld, x.data, 1, 1.0, residual.data,
                               1);
    blas.call<double>(cpu::Routine::symm, 'L', triangle, a.rows, static_cast<int>(x.cols), -1.0, a.data, a.ld, x.data,
                      a.rows, 1.0, residual.data, a.rows);
  }

  HostEngine<double> host_;
  HostWorkspace memory_;
  const MatrixView<const double> a_, b_;
  MatrixView<float> narrow_a_;
  double tolerance_ = 0;
};

template <class T>
Decision eigen(In<T> a, Out<T> values, const MatrixView<T>* vectors, Policy policy) {
  const Index n = a.rows;
  Call<T> call(Operation::Eigen, {0, n, vectors ? n : 0});
  call.reads("A", a, n, n);
  const MatrixView<T> values_out = call.writes("the vector of values", values, n, 1);
  const MatrixView<T> vectors_out = vectors ? call.writes("the matrix of vectors", *vectors, n, n) : MatrixView<T>();
  // Libraries differ in what they make of these.
  for_lower_triangle(a, [](T element, Index i, Index j) {
    require<LinalgError::InvalidOperand>(std::isfinite(element), "A has no eigenvalues: element ({}, {}) is {}", i, j,
                                         element);
  });
  return call.run(policy, [&](Engine<T>& engine) {
    if (n == 0) return;
    require_room(engine, 3 * n * n);  // With the library's workspace.
    const MatrixView<T> work = backend::is_column_major(vectors_out) && vectors
                                   ? engine.stage(vectors_out)
                                   : engine.workspace().template matrix<T>(n, n);
    const MatrixView<T> found = engine.workspace().template matrix<T>(n, 1);
    engine.load(work, a);
    const int info = engine.blas().symmetric_eigen(work, found, vectors != nullptr);
    require<LinalgError::NoConvergence>(
        info == 0, "the eigenvalues of a matrix of order {} were not found; scale it, or use float64", n);
    engine.store(values_out, found);
    if (vectors) engine.store(vectors_out, work);
  });
}

}  // namespace

template <class T>
Result<Decision> cholesky(const Input<T>& a, const MatrixView<T>& factor, Policy policy) {
  return as_result(
      [&] { return factor_batch(Operation::Cholesky, BatchView<const T>{a}, BatchView<T>{factor}, policy); });
}

template <class T>
Result<Decision> cholesky(const BatchInput<T>& a, const BatchView<T>& factors, Policy policy) {
  return as_result([&] { return factor_batch(Operation::BatchedCholesky, a, factors, policy); });
}

template <class T>
Result<Decision> solve_triangular(const Input<T>& a, Triangle triangle, const Input<T>& b, const MatrixView<T>& x,
                                  Policy policy) {
  return as_result([&] {
    const Index n = a.rows;
    Call<T> call(Operation::Triangular, {0, n, b.cols});
    call.reads("A", a, n, n);
    call.reads("B", b, n, b.cols);
    const MatrixView<T> out = call.writes("X", x, n, b.cols, b);
    require_regular(a);
    return call.run(policy, [&](Engine<T>& engine) {
      if (out.empty()) return;
      require_room(engine, a.size());
      const MatrixView<const T> held = engine.read(a);
      engine.for_panels({b.cols, 2 * n, 1.0 * n * n, Panels::Step::Spreads}, [&](Engine<T>& lane, Range cols) {
        const MatrixView<T> host = out.block(0, cols.first, n, cols.count), part = lane.stage(host);
        lane.load(part, b.block(0, cols.first, n, cols.count));
        lane.blas().solve_triangular(held, triangle == Triangle::Lower, part);
        lane.store(host, part, Engine<T>::Arrival::Later);
      });
    });
  });
}

template <class T>
Result<Decision> leverage(const Input<T>& x, const Input<T>& w, const Input<T>& factor, const MatrixView<T>& out,
                          Policy policy) {
  return as_result([&] {
    const Index n = x.rows, p = x.cols;
    Call<T> call(Operation::Leverage, {n, p});
    call.reads("X", x, n, p);
    call.reads("w", w, n, 1);
    call.reads("the factor", factor, p, p);
    const MatrixView<T> result = call.writes("the output", out, n, 1);
    require_regular(factor);
    return call.run(policy, [&](Engine<T>& engine) {
      if (x.empty()) return cpu::CpuBlas<T>::scale(0, result);
      require_room(engine, 2 * p * p);
      // Multiplying is much faster than solving, so with enough rows the factor is inverted first.
      const MatrixView<const T> held = engine.read(factor);
      MatrixView<T> inverse;
      if (n > 4 * p) {
        std::vector<T> identity(p * p);
        for (Index i = 0; i < p; ++i) identity[i * (p + 1)] = 1;
        inverse = engine.copy_of(column_major(identity.data(), p, p));
        engine.blas().solve_triangular(held, true, inverse);
      }
      engine.for_panels({n, 2 * p + 2, 1.0 * p * p}, [&](Engine<T>& lane, Range rows) {
        const MatrixView<T> part = lane.stage(rows_of(result, rows));
        const MatrixView<const T> weights = lane.read(rows_of(w, rows));
        if (inverse.empty()) {
          const MatrixView<T> z = lane.copy_of(rows_of(x, rows));
          lane.blas().solve_triangular(held, true, z.transposed());
          lane.blas().weighted_squares(z, {}, weights, part);
        } else {
          lane.blas().weighted_squares(lane.read(rows_of(x, rows)), inverse, weights, part);
        }
        lane.store(rows_of(result, rows), part, Engine<T>::Arrival::Later);
      });
    });
  });
}

template <class T>
Result<Solution> solve_positive_definite(const Input<T>& a, const Input<T>& b, const MatrixView<T>& x, Policy policy) {
  return as_result([&] {
    const Index n = a.rows;
    Call<T> call(Operation::Cholesky, {0, n, b.cols});
    call.reads("A", a, n, n);
    call.reads("B", b, n, b.cols);
    const MatrixView<T> out = call.writes("X", x, n, b.cols, b);
    double log_determinant = 0;
    Decision decision = call.run(policy, [&](Engine<T>& engine) {
      if (n == 0) return;
      require_room(engine, a.size() + b.size());
      const Factor<T> factor(engine, a);
      log_determinant = factor.log_determinant;
      if (!out.empty()) factor.solve(b, out, engine.stage(out));
    });
    return Solution{std::move(decision), log_determinant};
  });
}

Result<Solution> solve_positive_definite_refined(const Input<double>& a, const Input<double>& b,
                                                 const MatrixView<double>& x, Policy policy) {
  Result<Solution> refined = as_result([&] {
    const Index n = a.rows;
    Call<double> checks(Operation::Cholesky, {});
    checks.reads("A", a, n, n);
    checks.reads("B", b, n, b.cols);
    checks.writes("X", x, n, b.cols);
    Solution solution;
    if (b.empty()) return solution;
    Refinement refinement(a, b);
    if (!refinement.is_in_range()) return solution;
    HostWorkspace memory;
    const MatrixView<double> found = memory.matrix<double>(n, b.cols);
    static_cast<Decision&>(solution) =
        dispatch<float>({Operation::Cholesky, {0, n, b.cols}, sizeof(float)}, {}, policy,
                        [&](Engine<float>& engine) { refinement.run(engine, found, solution); });
    if (solution.refinements != 0) cpu::CpuBlas<double>::copy(x, found);
    return solution;
  });
  const bool is_final = refined ? refined->refinements != 0 : !refined.error().find<LinalgError::NotPositiveDefinite>();
  return is_final ? refined : solve_positive_definite<double>(a, b, x, policy);
}

template <class T>
Result<Decision> symmetric_eigen(const Input<T>& a, const MatrixView<T>& values, const MatrixView<T>& vectors,
                                 Policy policy) {
  return as_result([&] { return eigen(a, values, &vectors, policy); });
}

template <class T>
Result<Decision> symmetric_eigenvalues(const Input<T>& a, const MatrixView<T>& values, Policy policy) {
  return as_result([&] { return eigen<T>(a, values, nullptr, policy); });
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define HEDDLE_INSTANTIATE(T)                                                               \
  template Result<Decision> cholesky<T>(In<T>, Out<T>, Policy);                             \
  template Result<Decision> cholesky<T>(const BatchInput<T>&, const BatchView<T>&, Policy); \
  template Result<Decision> solve_triangular<T>(In<T>, Triangle, In<T>, Out<T>, Policy);    \
  template Result<Decision> leverage<T>(In<T>, In<T>, In<T>, Out<T>, Policy);               \
  template Result<Solution> solve_positive_definite<T>(In<T>, In<T>, Out<T>, Policy);       \
  template Result<Decision> symmetric_eigen<T>(In<T>, Out<T>, Out<T>, Policy);              \
  template Result<Decision> symmetric_eigenvalues<T>(In<T>, Out<T>, Policy)
// NOLINTEND(bugprone-macro-parentheses)
HEDDLE_INSTANTIATE(float);
HEDDLE_INSTANTIATE(double);

}  // namespace heddle::linalg
