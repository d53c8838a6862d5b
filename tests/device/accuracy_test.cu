// Each math function against the host's long double, in ulp from the correctly rounded result.
#include <numbers>

#include "on_device.hpp"

namespace heddle::test {
namespace {

using Exact = long double;
constexpr Exact kPi = std::numbers::pi_v<Exact>, kRootTwo = std::numbers::sqrt2_v<Exact>;
constexpr int kSamples = 4000;

/// The special values, any numbers at all, and numbers spread evenly up to `range` and near zero.
template <class Real>
std::vector<Real> arguments(double range, unsigned seed = 1) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> unit(-1, 1);
  std::vector<Real> values = special_values<Real>();
  for (int i = 0; i < kSamples; ++i) {
    values.insert(values.end(), {any_real<Real>(random), Real(range * unit(random)), Real(2 * unit(random))});
  }
  return values;
}

template <class Real>
void expect_within(const char* name, double allowed, const std::vector<Real>& xs, const std::vector<Real>& seen,
                   const std::vector<Real>& wanted) {
  std::size_t worst = 0;
  for (std::size_t i = 0; i < xs.size(); ++i) {
    if (ulps_apart(seen[i], wanted[i]) > ulps_apart(seen[worst], wanted[worst])) worst = i;
  }
  EXPECT_LE(ulps_apart(seen[worst], wanted[worst]), allowed)
      << name << " of the " << sizeof(Real) << "-byte " << std::hexfloat << xs[worst] << " is " << seen[worst]
      << ", not " << wanted[worst];
}

template <class Real, class Function>
void check(const char* name, double allowed, double range, Function function, Exact (*exact)(Exact)) {
  const std::vector<Real> xs = arguments<Real>(range);
  std::vector<Real> wanted;
  for (const Real x : xs) wanted.push_back(static_cast<Real>(exact(x)));
  expect_within(name, allowed, xs, on_device<Real>(xs, function), wanted);
}

template <class Real, class Function>
void check(const char* name, double allowed, double range, Function function, Exact (*exact)(Exact, Exact)) {
  std::vector<Real> xs = arguments<Real>(range), ys = arguments<Real>(range, 2), wanted;
  for (const Real x : special_values<Real>()) {
    for (const Real y : special_values<Real>()) xs.push_back(x), ys.push_back(y);
  }
  std::vector<std::array<Real, 2>> pairs;
  for (std::size_t i = 0; i < xs.size(); ++i) {
    pairs.push_back({xs[i], ys[i]});
    wanted.push_back(static_cast<Real>(exact(xs[i], ys[i])));
  }
  expect_within(name, allowed, xs, on_device<Real>(pairs, function), wanted);
}

#define HEDDLE_UNARY(name, float_ulps, double_ulps, range, exact)                                 \
  TEST(Accuracy, name) {                                                                          \
    check<float>(#name, float_ulps, range, [] __device__(float x) { return name(x); }, exact);    \
    check<double>(#name, double_ulps, range, [] __device__(double x) { return name(x); }, exact); \
  }
#define HEDDLE_BINARY(name, float_ulps, double_ulps, range, exact)                                                     \
  TEST(Accuracy, name) {                                                                                               \
    check<float>(#name, float_ulps, range, [] __device__(std::array<float, 2> x) { return name(x[0], x[1]); }, exact); \
    check<double>(                                                                                                     \
        #name, double_ulps, range, [] __device__(std::array<double, 2> x) { return name(x[0], x[1]); }, exact);        \
  }

Exact exact_sinpi(Exact x) {
  const Exact rest = std::remainder(x, 1.0L);
  if (rest == 0) return std::copysign(0.0L, x);
  return std::fmod(x - rest, 2.0L) == 0 ? std::sin(kPi * rest) : -std::sin(kPi * rest);
}
Exact exact_cospi(Exact x) { return exact_sinpi(0.5L - std::fabs(std::remainder(x, 2.0L))) + 0; }

/// glibc's powl is wrong for some infinite bases.
Exact exact_pow(Exact x, Exact y) { return std::isinf(x) ? pow(double(x), double(y)) : powl(x, y); }

Exact exact_erfcx(Exact x) {
  if (x < -100) return INFINITY;
  if (x < 10) return std::exp(x * x) * std::erfc(x) * (1 + std::fma(x, x, -(x * x)));
  Exact fraction = x;
  for (int k = 40; k > 0; --k) fraction = x + k / (2 * fraction);
  return 1 / (std::sqrt(kPi) * fraction);
}
Exact exact_normcdf(Exact x) { return std::erfc(-x / kRootTwo) / 2; }

/// The x >= 0 at which `is_below(x)` stops holding.
template <class Predicate>
Exact bisect(Predicate is_below) {
  std::int64_t low = 0, high = std::bit_cast<std::int64_t>(30.0);
  while (high - low > 1) {
    const std::int64_t middle = low + (high - low) / 2;
    (is_below(std::bit_cast<double>(middle)) ? low : high) = middle;
  }
  const Exact below = std::bit_cast<double>(low), above = std::bit_cast<double>(high);
  return is_below((below + above) / 2) ? above : below;
}
Exact exact_erfinv(Exact y) {
  const Exact size = std::fabs(y);
  if (!(size < 1)) return size == 1 ? y * INFINITY : NAN;
  return std::copysign(bisect([&](Exact x) { return size < 0.5 ? std::erf(x) < size : std::erfc(x) > 1 - size; }), y);
}
Exact exact_erfcinv(Exact y) {
  return y > 0 && y < 0.5 ? bisect([&](Exact x) { return std::erfc(x) > y; }) : y < 0 ? NAN : exact_erfinv(1 - y);
}

template <int kOrder>
Exact exact_bessel_i(Exact x) {
  const Exact size = std::fabs(x);
  Exact term = kOrder == 0 ? 1 : size / 2, sum = term;
  for (int k = 1; size < 800 && term > sum * 1e-22L; ++k) sum += term *= size * size / (4 * k * (k + kOrder));
  if (!(size < 800)) sum = size * INFINITY;
  return kOrder == 0 ? sum : std::copysign(sum, x);
}

// The errors allowed are those that CUDA documents.
HEDDLE_UNARY(exp, 2, 1, 110, expl)
HEDDLE_UNARY(exp2, 2, 1, 160, exp2l)
HEDDLE_UNARY(exp10, 2, 1, 50, exp10l)
HEDDLE_UNARY(expm1, 1, 1, 20, expm1l)
HEDDLE_UNARY(log, 1, 1, 10, logl)
HEDDLE_UNARY(log2, 1, 1, 10, log2l)
HEDDLE_UNARY(log10, 2, 1, 10, log10l)
HEDDLE_UNARY(log1p, 1, 1, 10, log1pl)
HEDDLE_UNARY(sin, 2, 2, 70000, sinl)
HEDDLE_UNARY(cos, 2, 2, 70000, cosl)
HEDDLE_UNARY(tan, 4, 2, 100, tanl)
HEDDLE_UNARY(sinpi, 1, 2, 100, exact_sinpi)
HEDDLE_UNARY(cospi, 1, 2, 100, exact_cospi)
HEDDLE_UNARY(asin, 2, 2, 1, asinl)
HEDDLE_UNARY(acos, 2, 2, 1, acosl)
HEDDLE_UNARY(atan, 2, 2, 10, atanl)
HEDDLE_UNARY(sinh, 3, 2, 100, sinhl)
HEDDLE_UNARY(cosh, 2, 1, 100, coshl)
HEDDLE_UNARY(tanh, 2, 1, 12, tanhl)
HEDDLE_UNARY(asinh, 3, 3, 10, asinhl)
HEDDLE_UNARY(acosh, 4, 3, 10, acoshl)
HEDDLE_UNARY(atanh, 3, 2, 1, atanhl)
HEDDLE_UNARY(sqrt, 0, 1, 10, sqrtl)
HEDDLE_UNARY(rsqrt, 2, 1, 10, [](Exact x) { return 1 / std::sqrt(x); })
HEDDLE_UNARY(cbrt, 1, 1, 10, cbrtl)
HEDDLE_UNARY(rcbrt, 1, 1, 10, [](Exact x) { return 1 / std::cbrt(x); })
HEDDLE_UNARY(erf, 2, 2, 6, erfl)
HEDDLE_UNARY(erfc, 4, 5, 28, erfcl)
HEDDLE_UNARY(erfcx, 4, 4, 30, exact_erfcx)
HEDDLE_UNARY(erfinv, 2, 5, 1, exact_erfinv)
HEDDLE_UNARY(erfcinv, 4, 6, 0.01, exact_erfcinv)
HEDDLE_UNARY(normcdf, 5, 5, 40, exact_normcdf)
HEDDLE_UNARY(normcdfinv, 5, 8, 1, [](Exact x) { return 0 - kRootTwo * exact_erfcinv(2 * x); })
HEDDLE_UNARY(lgamma, 6, 4, 100, lgammal)
HEDDLE_UNARY(tgamma, 5, 10, 40, tgammal)
HEDDLE_UNARY(cyl_bessel_i0, 6, 6, 100, exact_bessel_i<0>)
HEDDLE_UNARY(cyl_bessel_i1, 6, 6, 100, exact_bessel_i<1>)
HEDDLE_UNARY(round, 0, 0, 100, roundl)
HEDDLE_UNARY(logb, 0, 0, 100, logbl)
HEDDLE_BINARY(pow, 4, 2, 30, exact_pow)
HEDDLE_BINARY(atan2, 3, 2, 10, atan2l)
HEDDLE_BINARY(hypot, 3, 2, 10, hypotl)
HEDDLE_BINARY(rhypot, 2, 1, 10, [](Exact x, Exact y) { return 1 / hypotl(x, y); })
HEDDLE_BINARY(fmod, 0, 0, 100, fmodl)
HEDDLE_BINARY(remainder, 0, 0, 100, remainderl)

/// Small multiples of 1/2 take a path of their own, and a base near 1 magnifies the error of its logarithm most.
template <class Real>
void check_powers(double allowed) {
  std::vector<std::array<Real, 2>> pairs;
  for (const Real x : arguments<Real>(4)) {
    for (int halves = -6; halves <= 14; ++halves) pairs.push_back({x, Real(halves) / 2});
    const Real largest = std::numeric_limits<Real>::max_exponent / std::log2(std::fabs(x));
    pairs.insert(pairs.end(), {{x, std::trunc(largest)}, {x, Real(0.99) * largest}, {x, -largest}});
  }
  std::vector<Real> xs, wanted;
  for (const auto [x, y] : pairs) xs.push_back(x), wanted.push_back(static_cast<Real>(exact_pow(x, y)));
  const auto seen = on_device<Real>(pairs, [] __device__(std::array<Real, 2> x) { return pow(x[0], x[1]); });
  expect_within("pow", allowed, xs, seen, wanted);
}

TEST(Accuracy, SmallAndLargeExponents) {
  check_powers<float>(4);
  check_powers<double>(2);
}

TEST(Accuracy, RemaindersNextToWholeQuotients) {
  std::vector<float> xs, wanted;
  for (float n = 1; n < 1e9f; n = std::ceil(n * 1.01f)) xs.push_back(n * 0.1f);
  for (const float x : xs) wanted.push_back(std::fmod(x, 0.1f));
  expect_within("fmod", 0, xs, on_device<float>(xs, [] __device__(float x) { return fmodf(x, 0.1f); }), wanted);
}

TEST(Accuracy, LengthsOfLongerVectors) {
  const auto exact = [](Exact x, Exact y) { return hypotl(hypotl(x, y), hypotl(x, 3)); };
  using Pair = std::array<double, 2>;
  check<double>("norm4d", 2, 10, [] __device__(Pair x) { return norm4d(x[0], x[1], x[0], 3.0); }, exact);
  check<float>("norm4df", 3, 10, [] __device__(std::array<float, 2> x) { return norm4df(x[0], x[1], x[0], 3); }, exact);
  check<double>(
      "rnorm3d", 1, 10, [] __device__(Pair x) { return rnorm3d(x[0], x[1], x[0]); },
      [](Exact x, Exact y) { return 1 / hypotl(hypotl(x, y), x); });
}

TEST(Accuracy, AnglesNextToMultiplesOfHalfPi) {
  std::vector<double> xs, sines, tangents;
  for (Exact n = 1; n < 1e12L; n = std::ceil(n * 1.01L)) xs.push_back(static_cast<double>(n * kPi / 2));
  for (const double x : xs) sines.push_back(sinl(x)), tangents.push_back(tanl(x));
  expect_within("sin", 2, xs, on_device<double>(xs, [] __device__(double x) { return sin(x); }), sines);
  expect_within("tan", 2, xs, on_device<double>(xs, [] __device__(double x) { return tan(x); }), tangents);
}

/// `allowed(x, wanted)` is an absolute error.
template <class Function, class Bound>
void check_fast(const char* name, float low, float high, Function function, double (*exact)(double), Bound allowed) {
  std::vector<float> xs;
  for (int i = 0; i <= kSamples; ++i) xs.push_back(low + (high - low) * i / kSamples);
  const std::vector<float> seen = on_device<float>(xs, function);
  for (std::size_t i = 0; i < xs.size(); ++i) {
    const float wanted = static_cast<float>(exact(xs[i]));
    ASSERT_NEAR(seen[i], wanted, allowed(xs[i], wanted)) << name << " of " << xs[i];
  }
}

TEST(Accuracy, FastIntrinsics) {
  const auto ulp = [](float x) { return std::nextafter(std::fabs(x), INFINITY) - std::fabs(x); };
  const auto absolute = [](double power) { return [=](float, float) { return std::exp2(power); }; };
  const auto growing = [=](double slope) {
    return [=](float x, float y) { return (2 + std::floor(std::fabs(slope * x))) * ulp(y); };
  };
  const float pi = std::numbers::pi_v<float>;
  check_fast("__expf", -80, 80, [] __device__(float x) { return __expf(x); }, exp, growing(1.173));
  check_fast("__exp10f", -30, 30, [] __device__(float x) { return __exp10f(x); }, exp10, growing(2.97));
  check_fast("__sinf", -pi, pi, [] __device__(float x) { return __sinf(x); }, sin, absolute(-21.41));
  check_fast("__cosf", -pi, pi, [] __device__(float x) { return __cosf(x); }, cos, absolute(-21.19));
  check_fast("__logf", 0.5, 2, [] __device__(float x) { return __logf(x); }, log, absolute(-21.41));
  check_fast("__log2f", 0.5, 2, [] __device__(float x) { return __log2f(x); }, log2, absolute(-22));
  check_fast("__log10f", 0.5, 2, [] __device__(float x) { return __log10f(x); }, log10, absolute(-24));
}

TEST(Accuracy, WellKnownValuesAreExact) {
  using Values = std::array<float, 8>;
  const auto seen = on_device<Values>(std::vector{0.0f}, [] __device__(float zero) {
    return Values{expf(zero),     cosf(zero),      __cosf(zero),     exp2f(zero + 10),
                  logf(zero + 1), log2f(zero + 8), tanhf(zero + 20), pow(zero - 2, 3)};
  });
  EXPECT_EQ(seen[0], (Values{1, 1, 1, 1024, 0, 3, 1, -8}));
  const auto powers = on_device<Values>(std::vector{0.0f}, [] __device__(float zero) {
    return Values{powf(zero + 10, 7), powf(zero - 3, zero + 9), cbrtf(zero - 27), log10f(zero + 1000),
                  exp10f(zero + 3),   hypotf(zero + 3, 4),      erff(zero + 9),   normcdff(zero)};
  });
  EXPECT_EQ(powers[0], (Values{1e7, -19683, -3, 3, 1000, 5, 1, 0.5}));
  using Doubles = std::array<double, 8>;
  const auto doubles = on_device<Doubles>(std::vector{0.0}, [] __device__(double zero) {
    return Doubles{exp(zero),       cos(zero),          exp2(zero + 10),    log2(zero + 8),
                   cbrt(zero + 27), log10(zero + 1000), hypot(zero + 3, 4), acos(zero - 1)};
  });
  EXPECT_EQ(doubles[0], (Doubles{1, 1, 1024, 3, 3, 3, 5, std::numbers::pi}));
}

}  // namespace
}  // namespace heddle::test
