// Each operation beside plain loops, on the device that HEDDLE_DEVICE names.
#include <thread>

#include "heddle/device.hpp"
#include "heddle/linalg.hpp"
#include "reference.hpp"

namespace heddle::test {
namespace {

using namespace linalg;

constexpr int kRounds = 40;

/// `count` matrices in a random layout. All their memory starts as NaN, which must stay between the elements.
template <class T>
class Operand {
 public:
  Operand(Random& random, Index rows, Index cols, Index count = 1) {
    const bool by_rows = random.below(2);
    const Index kind = random.below(6), inner = by_rows ? cols : rows, outer = by_rows ? rows : cols;
    const Index near = kind == 4 ? 3 : 1, far = inner * near + (kind >= 3 ? 5 : 0), stride = far * outer + (kind == 2);
    memory_.assign(stride * count + 1, NAN);
    all = {{memory_.data(), outer, inner, far, near}, count, stride};
    if (kind == 5 && !all.empty()) all.first = {&all.first(outer - 1, inner - 1), outer, inner, -far, -near};
    if (!by_rows) all = all.transposed();
    view = all.first;
  }
  Operand(Random& random, const Exact& values) : Operand(random, values.rows, values.cols) { assign(0, values); }
  Operand(const Operand&) = delete;
  ~Operand() {
    for (Index i = 0; i < all.count; ++i) assign(i, {view.rows, view.cols, [](Index, Index) { return NAN; }});
    EXPECT_TRUE(std::ranges::all_of(memory_, [](T element) { return std::isnan(element); })) << "a gap was written to";
  }

  void assign(Index index, const Exact& values) {
    for (Index i = 0; i < values.rows; ++i)
      for (Index j = 0; j < values.cols; ++j) all[index](i, j) = static_cast<T>(values(i, j));
  }

  BatchView<T> all;
  MatrixView<T> view;

 private:
  std::vector<T> memory_;
};

/// What must not be read is NaN.
Exact only_triangle(const Exact& a, bool lower = true) {
  return {a.rows, a.cols, [&](Index i, Index j) { return (lower ? i >= j : i <= j) ? a(i, j) : NAN; }};
}

template <class Variant, class Value>
Variant failure_of(const Result<Value>& result) {
  const Variant* found = result ? nullptr : result.error().template find<Variant>();
  if (!found) throw std::runtime_error(result ? "it succeeded" : result.error().message());
  return *found;
}

template <class T>
class Operations : public testing::Test, public Random {
 protected:
  /// Often 0 or 1.
  Index size(Index most = 40) { return below(4) == 0 ? below(2) : 1 + below(most); }
  /// Of both signs, with some zeros.
  Exact weights(Index n) {
    return {n, 1, [&](Index, Index) { return below(8) == 0 ? 0 : number(); }};
  }

  void check_product(Index m, Index n, Index k) {
    const Operand<T> a(*this, matrix(m, k)), b(*this, matrix(k, n)), c(*this, m, n);
    multiply(a.view, b.view, c.view).value();
    EXPECT_TRUE(is_close<T>(c.view, Exact(a.view) * b.view, 100));
  }

  void check_weighted(Index n, Index p, Index q) {
    const Exact x = matrix(n, p), y = matrix(n, q), w11 = weights(n), w12 = weights(n), w22 = weights(n);
    const Operand<T> x1(*this, x), x2(*this, y), a(*this, w11), b(*this, w12), c(*this, w22);
    const Operand<T> gram(*this, p, p), cross(*this, p, q), hessian(*this, p + q, p + q);
    weighted_gram(x1.view, a.view, gram.view).value();
    weighted_cross(x1.view, b.view, x2.view, cross.view).value();
    block_hessian(x1.view, x2.view, a.view, b.view, c.view, hessian.view).value();
    const Exact h11 = x.t() * x.weighted(w11), h12 = x.t() * y.weighted(w12), h22 = y.t() * y.weighted(w22);
    const double roundings = 100 + n / 20.0;  // The two signs' sums grow, and cancel.
    EXPECT_TRUE(is_close<T>(gram.view, h11, roundings));
    EXPECT_TRUE(is_close<T>(cross.view, h12, roundings));
    EXPECT_TRUE(is_close<T>(hessian.view.block(0, 0, p, p), h11, roundings));
    EXPECT_TRUE(is_close<T>(hessian.view.block(0, p, p, q), h12, roundings));
    EXPECT_TRUE(is_close<T>(hessian.view.block(p, p, q, q), h22, roundings));
    EXPECT_TRUE(is_close<T>(gram.view, gram.view.transposed(), 0));
    EXPECT_TRUE(is_close<T>(hessian.view, hessian.view.transposed(), 0));
  }

  /// Of order 1 and well conditioned.
  Exact lower_triangle(Index n) { return (0.5L / (n + 1) * matrix(n, n) + identity(n)).triangle(true); }

  /// With X = ZLᵀ, row i has the leverage w(i) |z(i)|².
  void check_leverage(Index n, Index p) {
    const Exact l = lower_triangle(p), z = matrix(n, p), w = weights(n);
    const Operand<T> x(*this, z * l.t()), factor(*this, only_triangle(l)), weight(*this, w), h(*this, n, 1);
    leverage(x.view, weight.view, factor.view, h.view).value();
    const Exact squares(n, p, [&](Index i, Index j) { return z(i, j) * z(i, j); });
    EXPECT_TRUE(is_close<T>(h.view, (squares * Exact(p, 1, [](Index, Index) { return 1; })).weighted(w), 100));
  }

  void check_batches(Index m, Index n, Index k, Index count) {
    Operand<T> a(*this, m, k, count), b(*this, k, n, count), c(*this, m, n, count), spd(*this, n, n, count),
        l(*this, n, n, count);
    std::vector<Exact> factors;
    for (Index i = 0; i < count; ++i) {
      a.assign(i, matrix(m, k));
      b.assign(i, matrix(k, n));
      const Exact& factor = factors.emplace_back(lower_triangle(n));
      spd.assign(i, only_triangle(factor * factor.t()));
    }
    const BatchView<T> right{b.view, count, below(3) == 0 ? 0 : b.all.stride};
    multiply(a.all, right, c.all).value();
    cholesky(spd.all, l.all).value();
    for (Index i = 0; i < count; ++i) {
      ASSERT_TRUE(is_close<T>(c.all[i], Exact(a.all[i]) * right[i], 100));
      ASSERT_TRUE(is_close<T>(l.all[i], factors[i], 100));
    }
  }

  void check_triangular(Index n, Index cols) {
    const bool lower = below(2), in_place = below(2);
    const Exact t = lower ? lower_triangle(n) : lower_triangle(n).t(), wanted = matrix(n, cols);
    const Operand<T> a(*this, only_triangle(t, lower)), b(*this, t * wanted), x(*this, n, cols);
    const MatrixView<T> out = in_place ? b.view : x.view;
    solve_triangular(a.view, lower ? Triangle::Lower : Triangle::Upper, b.view, out).value();
    EXPECT_TRUE(is_close<T>(out, wanted, 100));
  }

  template <class I>
  void check_sparse(Index rows, Index cols, Index width) {
    std::vector<I> starts{0}, columns;
    std::vector<T> values;
    const Exact b = matrix(cols, width), bt = matrix(rows, width);
    Exact wanted = 0 * bt, wanted_t = 0 * b;
    for (Index i = 0; i < rows; ++i, starts.push_back(columns.size())) {
      for (Index entries = cols == 0 ? 0 : below(12); entries != 0; --entries) {
        const Index col = columns.emplace_back(below(cols));
        const T value = values.emplace_back(number());
        for (Index j = 0; j < width; ++j) wanted(i, j) += value * b(col, j), wanted_t(col, j) += value * bt(i, j);
      }
    }
    const CsrView<T> plain{rows, cols, starts, columns, values};
    const Resident resident(plain);
    const CsrView<T>& a = below(2) ? plain : resident;
    const Operand<T> x(*this, b), xt(*this, bt), y(*this, rows, width), yt(*this, cols, width);
    multiply(a, x.view, y.view).value();
    multiply(a.transposed(), xt.view, yt.view).value();
    EXPECT_TRUE(is_close<T>(y.view, wanted, 100));
    EXPECT_TRUE(is_close<T>(yt.view, wanted_t, 100));
  }

  /// Large enough for several threads and panels.
  void check_large() {
    check_product(700, 90, 100);
    check_product(5, 7, 30011);
    check_product(20011, 1, 17);
    check_product(1, 23, 20011);
    check_weighted(9001, 21, 6);
    check_leverage(20011, 13);
    check_batches(9, 10, 11, 1001);
    check_triangular(31, 6007);
  }
};

using Types = testing::Types<float, double>;
TYPED_TEST_SUITE(Operations, Types);

TYPED_TEST(Operations, Products) {
  for (int round = 0; round < 3 * kRounds; ++round) this->check_product(this->size(), this->size(), this->size(200));
}

TYPED_TEST(Operations, WeightedProducts) {
  for (int round = 0; round < kRounds; ++round) this->check_weighted(this->size(600), this->size(20), this->size(20));
  this->check_weighted(150, 140, 3);
}

TYPED_TEST(Operations, Leverage) {
  for (int round = 0; round < kRounds; ++round) this->check_leverage(this->size(200), this->size());
}

TYPED_TEST(Operations, Batches) {
  for (int round = 0; round < kRounds; ++round)
    this->check_batches(this->size(12), this->size(12), this->size(12), this->size(9));
}

TYPED_TEST(Operations, TriangularSolves) {
  for (int round = 0; round < kRounds; ++round) this->check_triangular(this->size(), this->size());
}

TYPED_TEST(Operations, SparseProducts) {
  for (int round = 0; round < kRounds; ++round) {
    this->template check_sparse<std::int32_t>(this->size(), this->size(), this->size(20));
    this->template check_sparse<std::int64_t>(this->size(), this->size(), this->size(5));
  }
  for (const Index width : {1, 3}) this->template check_sparse<std::int32_t>(9001, 500, width);
}

TYPED_TEST(Operations, LargeOperands) { this->check_large(); }

TYPED_TEST(Operations, StreamsWhatDoesNotFitOnTheGpu) {
  const Device device = Device::best().value();
  if (device.properties().kind != DeviceKind::Gpu) GTEST_SKIP() << "the device is not a GPU";
  device.trim_pool();
  device.set_pool_limit(8 << 20);
  this->check_large();
  // Over the limit, with a B that is too.
  const std::vector<TypeParam> ones(1500 * 1500, 1);
  std::vector<TypeParam> out(1500 * 1500);
  const auto a = row_major(ones.data(), 1500, 1500);
  multiply(Resident(a), a.block(0, 0, 1500, 2), row_major(out.data(), 1500, 2)).value();
  EXPECT_EQ(std::ranges::count(out, 1500), 3000);
  multiply(a.block(0, 0, 1500, 2), a.block(0, 0, 2, 1500), row_major(out.data(), 1500, 1500)).value();
  EXPECT_EQ(std::ranges::count(out, 2), 1500 * 1500);
  failure_of<GpuError::NoDeviceKernel>(cholesky(a, row_major(out.data(), 1500, 1500)));
  device.set_pool_limit(UINT64_MAX);
  EXPECT_EQ(device.pool_statistics().in_use, 0U);
}

TYPED_TEST(Operations, CholeskyAndItsSolve) {
  using T = TypeParam;
  for (int round = 0; round < kRounds; ++round) {
    const Index n = round == 0 ? 170 : this->size(), cols = this->size(4);
    const long double condition = round % 2 ? 10 : 0.01 / std::numeric_limits<T>::epsilon();
    const Exact spd = this->positive_definite(n, condition), wanted = this->matrix(n, cols);
    const Operand<T> a(*this, only_triangle(spd)), l(*this, n, n), b(*this, spd * wanted), x(*this, n, cols);
    const Solution solution = solve_positive_definite(a.view, b.view, x.view).value();
    EXPECT_TRUE(is_close<T>(spd * x.view, b.view, 100));
    EXPECT_NEAR(solution.log_determinant, n > 1 ? -0.5 * n * std::log(condition) : 0, round % 2 ? 1e-4 : 0.1);
    const MatrixView<T> factor = round % 3 ? l.view : a.view;
    cholesky(a.view, factor).value();
    EXPECT_TRUE(is_close<T>(Exact(factor) * factor.transposed(), spd, 100));
    EXPECT_TRUE(is_close<T>(factor, Exact(factor).triangle(true), 0));
  }
}

TEST(Refinement, ReachesFloat64OrFallsBackToIt) {
  Random random;
  for (const Index n : {1, 2, 37, 150}) {
    for (const auto& [condition, scale] : {std::pair(1e3L, 1.0L), {1e13L, 1.0L}, {10.0L, 1e-60L}, {10.0L, 1e60L}}) {
      const Exact spd = scale * random.positive_definite(n, condition), wanted = random.matrix(n, 1 + random.below(3));
      const Operand<double> a(random, only_triangle(spd)), b(random, spd * wanted);
      const Solution solution = solve_positive_definite_refined(a.view, b.view, b.view).value();
      EXPECT_TRUE(is_close<double>(1 / scale * spd * b.view, 1 / scale * spd * wanted, 100));
      if (n > 2) EXPECT_EQ(solution.refinements > 0, condition < 1e6 && scale == 1) << n << ' ' << condition;
      EXPECT_NEAR(solution.log_determinant, n * std::log(scale) - (n > 1 ? 0.5 * n * std::log(condition) : 0), 0.05);
    }
  }
}

TYPED_TEST(Operations, Eigenproblems) {
  using T = TypeParam;
  for (int round = 0; round < kRounds / 2; ++round) {
    const Index n = round == 0 ? 110 : this->size();
    const long double condition = round % 2 ? 1 : 1e12;  // All equal, or nearly all close together.
    const Exact symmetric = this->positive_definite(n, condition) + -0.5 * identity(n);
    const Operand<T> a(*this, only_triangle(symmetric)), values(*this, n, 1), alone(*this, n, 1), vectors(*this, n, n);
    symmetric_eigenvalues(a.view, alone.view).value();
    const MatrixView<T> v = round % 3 ? vectors.view : a.view;
    symmetric_eigen(a.view, values.view, v).value();
    const Exact wanted(n, 1, [&](Index i, Index) { return Random::eigenvalue(n, condition, n - 1 - i) - 0.5; });
    EXPECT_TRUE(is_close<T>(values.view, wanted, 100));
    EXPECT_TRUE(is_close<T>(alone.view, wanted, 100));
    EXPECT_TRUE(is_close<T>(Exact(v.transposed()) * v, identity(n), 100));
    EXPECT_TRUE(is_close<T>(symmetric * v, Exact(v.transposed()).weighted(values.view).t(), 100));
  }
}

TYPED_TEST(Operations, ResidentMatricesAndTheirBlocks) {
  using T = TypeParam;
  for (int round = 0; round < kRounds / 2; ++round) {
    const Operand<T> x(*this, this->matrix(50, 8)), w(*this, this->weights(50)), gram(*this, 5, 5), y(*this, 8, 1),
        h(*this, 50, 1);
    const Resident kept(x.view), kept_w(w.view);
    const MatrixView<const T> part = kept.block(3, 2, 40, 5), part_w = kept_w.block(3, 0, 40, 1);
    weighted_gram(part, part_w, gram.view).value();
    EXPECT_TRUE(is_close<T>(gram.view, Exact(part).t() * Exact(part).weighted(part_w), 100));
    multiply(kept.transposed(), kept_w, y.view).value();
    EXPECT_TRUE(is_close<T>(y.view, Exact(x.view).t() * w.view, 100));
    const Operand<T> unit(*this, identity(8));
    leverage(kept, kept_w, unit.view, h.view).value();
    const Exact outer = Exact(x.view) * x.view.transposed();
    EXPECT_TRUE(is_close<T>(h.view, {50, 1, [&](Index i, Index) { return w.view(i) * outer(i, i); }}, 100));
  }
}

TYPED_TEST(Operations, OutputsMayOverlapInputs) {
  using T = TypeParam;
  const Exact values = this->matrix(30, 30);
  const Operand<T> a(*this, values), b(*this, values);
  multiply(a.view, a.view, a.view).value();
  EXPECT_TRUE(is_close<T>(a.view, values * values, 100));
  const T one = 1;
  weighted_gram(b.view, {&one, 30, 1, 0, 0}, b.view.transposed()).value();
  EXPECT_TRUE(is_close<T>(b.view, values.t() * values, 100));
}

TYPED_TEST(Operations, ProductsPropagateNan) {
  using T = TypeParam;
  for (const Index cols : {1, 6}) {
    Exact x = this->matrix(20, 6), y = this->matrix(20, cols), w = this->weights(20);
    x(4, 2) = NAN;
    w(4) = y(4, 0) = 0;
    const Operand<T> a(*this, x), b(*this, y), weight(*this, w), c(*this, 6, cols), gram(*this, 6, 6);
    multiply(a.view.transposed(), b.view, c.view).value();
    EXPECT_TRUE(is_close<T>(c.view, x.t() * y, 100));
    weighted_gram(a.view, weight.view, gram.view).value();
    EXPECT_TRUE(is_close<T>(gram.view, x.t() * x.weighted(w), 100));
    weight.view(9) = NAN;
    weighted_gram(a.view, weight.view, gram.view).value();
    EXPECT_TRUE(is_close<T>(gram.view, NAN * identity(6), 0));
  }
}

TYPED_TEST(Operations, FailedFactorisationsNameThePivot) {
  using T = TypeParam;
  using NotPositive = LinalgError::NotPositiveDefinite;
  struct Flaw {
    Index row, col;
    long double value;
  };
  for (const auto [row, col, value] :
       {Flaw{0, 0, 0}, {5, 5, -1}, {7, 2, 9}, {3, 3, NAN}, {69, 1, NAN}, {4, 4, INFINITY}, {6, 0, INFINITY}}) {
    Exact flawed = this->positive_definite(70);
    flawed(row, col) = value;
    const Operand<T> a(*this, flawed), l(*this, 70, 70), b(*this, this->matrix(70, 1));
    const NotPositive wanted{static_cast<std::uint64_t>(row)};
    EXPECT_EQ(failure_of<NotPositive>(cholesky(a.view, l.view)), wanted);
    EXPECT_EQ(failure_of<NotPositive>(solve_positive_definite(a.view, b.view, b.view)), wanted);
    if constexpr (std::same_as<T, double>)
      EXPECT_EQ(failure_of<NotPositive>(solve_positive_definite_refined(a.view, b.view, b.view)), wanted);
    if (!std::isfinite(value)) failure_of<LinalgError::InvalidOperand>(symmetric_eigenvalues(a.view, b.view));

    Operand<T> several(*this, 70, 70, 5);
    for (Index i = 0; i < 5; ++i) several.assign(i, i == 2 || i == 4 ? flawed : 4 * identity(70));
    EXPECT_EQ(failure_of<NotPositive>(cholesky(several.all, several.all)), (NotPositive{wanted.pivot, 2}));
  }
}

TYPED_TEST(Operations, BadOperandsAreRefused) {
  using T = TypeParam;
  using Invalid = LinalgError::InvalidOperand;
  using Mismatch = LinalgError::ShapeMismatch;
  std::vector<T> in(12, 1), out(12);
  const MatrixView<T> a = row_major(in.data(), 3, 4), square = a.block(0, 0, 3, 3), c = row_major(out.data(), 3, 3);
  const MatrixView<T> v = a.block(0, 0, 3, 1), y = c.block(0, 0, 3, 1);
  EXPECT_EQ(failure_of<Mismatch>(multiply(a, a, c)).reason, "B is 3 x 4, but must be 4 x 4");
  failure_of<Mismatch>(multiply(batch(square, 1), batch(square, 1), batch(c, 0)));
  failure_of<Mismatch>(weighted_gram(a, v, c));
  failure_of<Mismatch>(weighted_cross(square, v.transposed(), square, c));
  failure_of<Mismatch>(block_hessian(v, v, v, v, v, c));
  failure_of<Mismatch>(leverage(a, v, square, y));
  failure_of<Mismatch>(cholesky(a, c));
  failure_of<Mismatch>(symmetric_eigen(square, c, c));
  failure_of<Invalid>(multiply(square, row_major<T>(nullptr, 3, 3), c));
  failure_of<Invalid>(multiply(row_major(in.data(), -3, 3), square, c));
  failure_of<Invalid>(multiply(square, square, MatrixView<T>{out.data(), 3, 3, 1, 1}));
  square(1, 1) = 0;
  EXPECT_EQ(failure_of<LinalgError::Singular>(solve_triangular(square, Triangle::Upper, v, y)).pivot, 1U);

  using List = std::vector<int>;
  for (const auto& [starts, columns] : {std::pair(List{0, 1, 1, 2}, List{0, 3}),
                                        {{0, 1, 1, 2}, {-1, 0}},
                                        {{0, 2, 1, 2}, {0, 0}},
                                        {{0, 9, 9, 2}, {0, 0}},
                                        {{1, 1, 1, 2}, {0, 0}}}) {
    const CsrView<T> sparse{3, 3, starts, columns, {in.data(), 2}};
    failure_of<Invalid>(multiply(sparse, v, y));
    failure_of<Invalid>(multiply(sparse.transposed(), square, c));
  }
}

TEST(Threads, MayCallAtOnce) {
  std::vector<std::jthread> threads;
  for (int size = 1; size <= 4; ++size) {
    threads.emplace_back([size] {
      const std::vector<double> x(4000 * 24, size), w(4000, 1);
      std::vector<double> gram(24 * 24);
      for (int round = 0; round < 10; ++round) {
        weighted_gram(row_major(x.data(), 4000, 24), column(w), row_major(gram.data(), 24, 24)).value();
        EXPECT_EQ(std::ranges::count(gram, 4000.0 * size * size), 24 * 24);
      }
    });
  }
}

}  // namespace
}  // namespace heddle::test
