// What has one right answer: directed rounding, conversions, packed integers, and the 16-bit types.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <algorithm>
#include <cfenv>

#include "on_device.hpp"

namespace heddle::test {
namespace {

constexpr std::array kModes = {FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD};
#define HEDDLE_IN_ALL_MODES(name, ...) \
  std::array { name##_rn(__VA_ARGS__), name##_rz(__VA_ARGS__), name##_ru(__VA_ARGS__), name##_rd(__VA_ARGS__) }

/// Every triple of special values, random ones, and ones whose sums cancel or whose products underflow.
template <class Real>
std::vector<std::array<Real, 3>> operands() {
  std::vector<std::array<Real, 3>> triples;
  const std::vector<Real> specials = special_values<Real>();
  for (const Real a : specials) {
    for (const Real b : specials) {
      for (const Real c : specials) triples.push_back({a, b, c});
    }
  }
  std::mt19937_64 random(1);
  std::uniform_real_distribution<Real> near_one(-2, 2);
  constexpr Real kLeast = std::numeric_limits<Real>::min();
  for (int i = 0; i < 10000; ++i) {
    const Real a = near_one(random), b = near_one(random), c = near_one(random);
    triples.push_back({any_real<Real>(random), any_real<Real>(random), any_real<Real>(random)});
    triples.push_back({a * 1000, b, std::ldexp(c, static_cast<int>(random() % 240) - 120)});
    triples.push_back({a, b, -a * b});
    triples.push_back({a * kLeast, b / 16, c * kLeast / 64});
  }
  return triples;
}

/// The oracle is this processor, set to each rounding mode in turn.
template <class Output, class Input, class Function, class Reference>
void check_modes(const char* name, const std::vector<Input>& inputs, Function function, Reference reference) {
  const auto seen = on_device<std::array<Output, 4>>(inputs, function);
  // Behind this pointer the compiler cannot move the arithmetic across a change of mode.
  Output (*volatile opaque)(Input) = reference;
  for (std::size_t mode = 0; mode < kModes.size(); ++mode) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      std::fesetround(kModes[mode]);
      const Output wanted = opaque(inputs[i]);
      std::fesetround(FE_TONEAREST);
      const bool same =
          std::is_integral_v<Output> ? seen[i][mode] == wanted : ulps_apart<double>(seen[i][mode], wanted) == 0;
      ASSERT_TRUE(same) << name << " in mode " << mode << " of " << testing::PrintToString(inputs[i]) << " is "
                        << std::hexfloat << seen[i][mode] << ", not " << wanted;
    }
  }
}

#define HEDDLE_CHECK(Real, name, formula, ...)                                                 \
  check_modes<Real>(                                                                           \
      #name, operands<Real>(),                                                                 \
      [] __device__(std::array<Real, 3> x) { return HEDDLE_IN_ALL_MODES(name, __VA_ARGS__); }, \
      [](std::array<Real, 3> x) -> Real { return formula; })
#define HEDDLE_CHECK_ARITHMETIC(Real, prefix, fused)        \
  HEDDLE_CHECK(Real, prefix##add, x[0] + x[2], x[0], x[2]); \
  HEDDLE_CHECK(Real, prefix##sub, x[0] - x[2], x[0], x[2]); \
  HEDDLE_CHECK(Real, prefix##mul, x[0] * x[1], x[0], x[1]); \
  HEDDLE_CHECK(Real, prefix##div, x[0] / x[1], x[0], x[1]); \
  HEDDLE_CHECK(Real, prefix##rcp, 1 / x[0], x[0]);          \
  HEDDLE_CHECK(Real, prefix##sqrt, std::sqrt(x[0]), x[0]);  \
  HEDDLE_CHECK(Real, fused, std::fma(x[0], x[1], x[2]), x[0], x[1], x[2])

TEST(DirectedRounding, Float) { HEDDLE_CHECK_ARITHMETIC(float, __f, __fmaf); }
TEST(DirectedRounding, Double) { HEDDLE_CHECK_ARITHMETIC(double, __d, __fma); }

template <class T>
std::vector<T> values_to_convert() {
  std::mt19937_64 random(1);
  std::vector<T> values = {0, 1, std::numeric_limits<T>::max(), std::numeric_limits<T>::lowest()};
  if constexpr (std::is_floating_point_v<T>) values = special_values<T>();
  for (int i = 0; i < 10000; ++i) {
    const std::int64_t bits = static_cast<std::int64_t>(random()) >> random() % 64;
    if constexpr (std::is_floating_point_v<T>) {
      values.insert(values.end(), {any_real<T>(random), T(bits) / 4, T(bits) * 2});
    } else {
      values.push_back(static_cast<T>(bits));
    }
  }
  return values;
}

template <class To, class From>
To convert(From value) {
  const volatile long double exact = value;
  if constexpr (std::is_floating_point_v<To>) {
    return static_cast<To>(exact);
  } else {
    if (std::isnan(value)) return sizeof(To) == 4 && sizeof(From) == 4 ? 0 : To{1} << (8 * sizeof(To) - 1);
    return static_cast<To>(
        std::clamp<long double>(std::rint(exact), std::numeric_limits<To>::min(), std::numeric_limits<To>::max()));
  }
}

#define HEDDLE_CHECK_CONVERSION(name, From, To)                                                         \
  check_modes<To>(                                                                                      \
      #name, values_to_convert<From>(), [] __device__(From x) { return HEDDLE_IN_ALL_MODES(name, x); }, \
      convert<To, From>)

TEST(DirectedRounding, Conversions) {
  HEDDLE_CHECK_CONVERSION(__double2float, double, float);
  HEDDLE_CHECK_CONVERSION(__int2float, int, float);
  HEDDLE_CHECK_CONVERSION(__uint2float, unsigned, float);
  HEDDLE_CHECK_CONVERSION(__ll2float, long long, float);
  HEDDLE_CHECK_CONVERSION(__ull2double, unsigned long long, double);
  HEDDLE_CHECK_CONVERSION(__float2int, float, int);
  HEDDLE_CHECK_CONVERSION(__float2uint, float, unsigned);
  HEDDLE_CHECK_CONVERSION(__float2ll, float, long long);
  HEDDLE_CHECK_CONVERSION(__double2int, double, int);
  HEDDLE_CHECK_CONVERSION(__double2ull, double, unsigned long long);
}

TEST(DirectedRounding, NearestNeverFuses) {
  const auto seen =
      on_device<float>(std::vector{1 + 0x1p-12f}, [] __device__(float x) { return __fadd_rn(__fmul_rn(x, x), -1); });
  EXPECT_EQ(seen[0], 0x1p-11f);
}

TEST(Digits, AreMovedAsOnTheHost) {
  const auto move_digits = [] __host__ __device__(float x) {
    int exponent = 0, quotient = 0;
    float whole = 0;
    const float fraction = frexpf(x, &exponent), part = modff(x, &whole), rest = remquof(x, 0.3f, &quotient);
    const float low_bits = rest == rest ? quotient % 8 : 0;
    return std::array<float, 9>{fraction, float(exponent), part,           whole,      rest,
                                low_bits, ldexpf(x, -140), ldexpf(x, 200), fdimf(x, 1)};
  };
  const std::vector<float> xs = values_to_convert<float>();
  const auto seen = on_device<std::array<float, 9>>(xs, move_digits);
  for (std::size_t i = 0; i < xs.size(); ++i) {
    for (std::size_t k = 0; k < 9; ++k)
      ASSERT_EQ(ulps_apart(seen[i][k], move_digits(xs[i])[k]), 0) << "result " << k << " of " << xs[i];
  }
}

TEST(PackedIntegers, WorkOnEachElement) {
  using Words = std::array<unsigned, 14>;
  const auto seen = on_device<Words>(std::vector{make_uint2(0x80ff7f01, 0xff020503)}, [] __device__(uint2 words) {
    const auto [a, b] = words;
    return Words{__vadd4(a, b),  __vaddus4(a, b),    __vaddss4(a, b),     __vsubus2(a, b),  __vavgs4(a, b),
                 __vavgu4(a, b), __vabsdiffu4(a, b), __vcmplts4(a, b),    __vsetgtu4(a, b), __vabsss4(a),
                 __vneg2(a),     __vsadu4(a, b),     __dp2a_hi(a, b, 1u), __fns(a, 4, 2)};
  });
  EXPECT_EQ(seen[0],
            (Words{0x7f018404, 0xffff8404, 0x80017f04, 0x000079fe, 0xbf014202, 0xc0814202, 0x7ffd7a02, 0xffff00ff,
                   0x00010100, 0x7f017f01, 0x7f0180ff, 0x7f + 0xfd + 0x7a + 2, 0x7f01 * 2 + 0x80ff * 0xff + 1, 9}));
}

TEST(PackedIntegers, ChooseExtremes) {
  using Words = std::array<unsigned, 7>;
  const auto seen = on_device<Words>(std::vector{make_uint2(0xfffe0005, 0xfffd7fff)}, [] __device__(uint2 words) {
    const auto [a, b] = words;
    bool high = false, low = false, whole = false;
    return Words{
        __vimax3_s16x2(a, b, 0x80000000), __viaddmin_u16x2(a, b, 0xffff9000), __viaddmax_s16x2_relu(a, b, 0xffff0001),
        unsigned(__vimin_s32_relu(a, 3)), __vibmin_u16x2(a, b, &high, &low),  unsigned(__vibmax_s32(a, b, &whole)),
        high * 4u + low * 2 + whole};
  });
  EXPECT_EQ(seen[0], (Words{0xfffe7fff, 0xfffb8004, 1, 0, 0xfffd0005, 0xfffe0005, 3}));
}

/// The numbers of a 16-bit type from 0 to infinity. Each one's index is its bits.
std::vector<long double> magnitudes(int fraction_bits) {
  const int exponents = 1 << (15 - fraction_bits), bias = exponents / 2 - 1, one = 1 << fraction_bits;
  std::vector<long double> all;
  for (int bits = 0; bits <= (exponents - 1) * one; ++bits) {
    all.push_back(std::ldexp(bits % one + (bits >= one ? one : 0.0L), std::max(bits / one, 1) - bias - fraction_bits));
  }
  return all;
}

/// The bits of `value` in the four modes, found by searching.
std::array<int, 4> round_by_search(const std::vector<long double>& all, long double value) {
  const long double size = std::fabs(value);
  const int above = std::lower_bound(all.begin(), all.end() - 1, size) - all.begin();
  const int below = all[above] == size && all[above] != all.back() ? above : above - 1;
  const long double excess = size - (all[below] + all[above]) / 2;
  const int nearest = excess > 0 || (excess == 0 && above % 2 == 0) ? above : below;
  if (std::signbit(value)) return {0x8000 | nearest, 0x8000 | below, 0x8000 | below, 0x8000 | above};
  return {nearest, below, above, below};
}

template <class Narrow, class Convert>
void check_narrow(int fraction_bits, Convert convert_in_all_modes) {
  const std::vector<long double> all = magnitudes(fraction_bits);
  std::mt19937_64 random(1);
  std::vector<std::array<double, 4>> inputs;
  for (int i = 0; i < 30000; ++i) {
    // Just off the middle between two numbers, where rounding twice goes wrong.
    const std::size_t bits = random() % (all.size() - 1);
    const double sign = random() % 2 ? 1 : -1, middle = sign * (all[bits] + all[bits + 1]) / 2;
    const auto near_one = [&] { return static_cast<double>(all[all.size() / 2 - random() % (12 << fraction_bits)]); };
    inputs.push_back({middle * (1 + (static_cast<int>(random() % 3) - 1) * (i % 2 ? 0x1p-40 : 0x1p-20)), near_one(),
                      near_one(), sign * near_one()});
  }
  using Results = std::array<unsigned short, 8>;
  const auto seen = on_device<Results>(inputs, [=] __device__(std::array<double, 4> x) {
    const std::array<Narrow, 4> modes = convert_in_all_modes(static_cast<float>(x[0]));
    const Narrow a = x[1], b = x[2], c = x[3];
    return std::bit_cast<Results>(
        std::array<Narrow, 8>{modes[0], modes[1], modes[2], modes[3], x[0], __hfma(a, b, c), a + c, a / b});
  });
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto [x, a, b, c] = inputs[i];
    const auto nearest = [&](long double value) { return round_by_search(all, value)[0]; };
    const std::array<int, 4> modes = round_by_search(all, static_cast<float>(x));
    const std::array wanted = {modes[0],
                               modes[1],
                               modes[2],
                               modes[3],
                               nearest(x),
                               nearest(1.0L * a * b + c),
                               nearest(1.0L * a + c),
                               nearest(1.0L * a / b)};
    for (std::size_t k = 0; k < wanted.size(); ++k)
      ASSERT_EQ(seen[i][k], wanted[k]) << "result " << k << " of " << testing::PrintToString(inputs[i]);
  }
}

TEST(NarrowFloats, HalfRoundsOnce) {
  check_narrow<half>(10, [] __device__(float x) { return HEDDLE_IN_ALL_MODES(__float2half, x); });
}
TEST(NarrowFloats, BfloatRoundsOnce) {
  check_narrow<nv_bfloat16>(7, [] __device__(float x) { return HEDDLE_IN_ALL_MODES(__float2bfloat16, x); });
}

TEST(NarrowFloats, ConvertAndCompareOnTheHost) {
  EXPECT_EQ(__half2int_rn(half(2.5f)), 2);
  EXPECT_EQ(__half2short_rz(CUDART_INF_FP16), SHRT_MAX);
  EXPECT_EQ(__half2uint_rd(half(-1)), 0u);
  EXPECT_EQ(__bfloat162float(__ll2bfloat16_rn((257ll << 50) + 1)), 258 * 0x1p50f);
  EXPECT_EQ(__half_as_ushort(__hmin(CUDART_ZERO_FP16, CUDART_NEG_ZERO_FP16)), 0x8000);
  EXPECT_TRUE(__hmax(CUDART_NAN_FP16, half(1)) == half(1));
  EXPECT_TRUE(__hisnan(__hmax_nan(CUDART_NAN_FP16, half(1))));
  EXPECT_TRUE(__hltu(CUDART_NAN_FP16, half(1)) && !__hne(CUDART_NAN_FP16, half(1)));
  EXPECT_EQ(__hgt2_mask(half2(1, 5), half2(2, 2)), 0xffff0000);
}

TEST(NarrowFloats, ConvertToEachOtherAndMayBeVolatile) {
  const auto seen = on_device<float2>(std::vector{1.5f}, [] __device__(float value) {
    volatile half kept;
    kept = half(value) + half(1);
    half copy;
    copy = kept;
    return __half22float2(__hcmadd({half(__nv_bfloat16(copy)), 1}, {2, 3}, {10, 20}));
  });
  EXPECT_EQ(seen[0].x, 12);
  EXPECT_EQ(seen[0].y, 29.5);
}

template <class Byte>
void check_fp8(__nv_fp8_interpretation_t format, int fraction_bits, unsigned largest) {
  const auto value_of = [=](unsigned code) {
    const int one = 1 << fraction_bits, bias = 64 / one - 1, exponent = code / one;
    return std::ldexp(code % one + (exponent ? one : 0), std::max(exponent, 1) - bias - fraction_bits);
  };
  // Each number, the tie above it, and the double after that tie.
  std::vector<double> values = {NAN, INFINITY};
  std::vector<unsigned> codes = {0x7f, largest + 1};
  for (unsigned code = 0; code <= largest; ++code) {
    const double tie = (value_of(code) + value_of(code + 1)) / 2;
    values.insert(values.end(), {value_of(code), tie, std::nextafter(tie, INFINITY)});
    codes.insert(codes.end(), {code, code + code % 2, code + 1});
  }
  const auto seen = on_device<double2>(values, [=] __device__(double value) {
    return double2{double(__nv_cvt_double_to_fp8(value, __NV_NOSAT, format)), double(Byte(-value))};
  });
  for (std::size_t i = 0; i < values.size(); ++i) {
    EXPECT_EQ(seen[i].x, codes[i]) << values[i];
    EXPECT_EQ(ulps_apart<double>(seen[i].y, i == 0 ? NAN : -value_of(std::min(codes[i], largest))), 0) << values[i];
  }
}

TEST(EightBitFloats, RoundOnceAndSaturate) {
  check_fp8<__nv_fp8_e4m3>(__NV_E4M3, 3, 0x7e);
  check_fp8<__nv_fp8_e5m2>(__NV_E5M2, 2, 0x7b);
  const __nv_fp8x4_e4m3 four(float4{1, -2, 0.5f, 1000});
  EXPECT_EQ(four.__x, 0x7e30c038);
  EXPECT_EQ(float4(four).y, -2);
}

}  // namespace
}  // namespace heddle::test
