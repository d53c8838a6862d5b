// Instructions that compute in registers, against plain C++ that works a bit at a time.
#include <algorithm>

#include "ptx/harness.hpp"

#define EXPECT_U16(text, expected) HEDDLE_EXPECT_PTX(U16, "h", text, expected)
#define EXPECT_U32(text, expected) HEDDLE_EXPECT_PTX(U32, "r", text, expected)
#define EXPECT_U64(text, expected) HEDDLE_EXPECT_PTX(U64, "l", text, expected)
#define EXPECT_F32(text, expected) HEDDLE_EXPECT_PTX(float, "f", text, expected)
#define EXPECT_F64(text, expected) HEDDLE_EXPECT_PTX(double, "d", text, expected)

namespace heddle::test {
namespace {

using U128 = unsigned __int128;

U64 field(U64 value, U32 start, U32 length, U32 width, bool is_signed) {
  start &= 255;
  length &= 255;
  const bool sign = is_signed && length != 0 && (value >> std::min(start + length - 1, width - 1) & 1);
  U64 result = 0;
  for (U32 i = 0; i < width; ++i) result |= U64{i < length && start + i < width ? value >> (start + i) & 1 : sign} << i;
  return result;
}

U32 with_field(U32 value, U32 into, U32 start, U32 length) {
  for (U32 i = 0, place = start & 255; i < (length & 255) && place < 32; ++i, ++place) {
    into = (into & ~(1u << place)) | (value >> i & 1) << place;
  }
  return into;
}

template <class Source>
U32 gather_bytes(U32 low, U32 high, Source source) {
  U32 result = 0;
  for (U32 i = 0; i < 4; ++i) result |= ((U64{high} << 32 | low) >> 8 * (source(i) & 7) & 255) << 8 * i;
  return result;
}

float flushed(float x) { return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.f, x) : x; }

/// `exact` is a sum or product of floats that a long double holds, or can at least tell from the nearest float.
float round_up(long double exact) {
  const auto nearest = static_cast<float>(exact);
  return nearest < exact ? std::nextafter(nearest, INFINITY) : nearest;
}

S64 clamped(float whole, S64 least, S64 most) {
  return std::isnan(whole) ? 0 : static_cast<S64>(std::clamp<double>(whole, least, most));
}
float to_half(double x) { return static_cast<_Float16>(x); }

void integers() {
  EXPECT_U32("add.sat.s32 %0, %4, %5;", std::clamp<S64>(S64{int(a)} + int(b), INT32_MIN, INT32_MAX));
  EXPECT_U32("mul.hi.s32 %0, %4, %5;", S64{int(a)} * int(b) >> 32);
  EXPECT_U64("mad.hi.u64 %0, %1, %2, %3;", (U128{x} * y >> 64) + z);
  EXPECT_U64("mad.wide.s32 %0, %4, %5, %1;", S64{int(a)} * int(b) + x);
  EXPECT_U32("mad24.hi.s32 %0, %4, %5, %6;", (S64{int(a << 8) >> 8} * (int(b << 8) >> 8) >> 16) + c);
  EXPECT_U32(".reg .b32 t; or.b32 t, %5, 1; rem.u32 %0, %4, t;", a % (b | 1));
  EXPECT_U32(".reg .b32 t; abs.s32 t, %4; min.u32 t, t, %5; neg.s32 t, t; max.s32 %0, t, %6;",
             std::max<int>(-std::min(int(a) < 0 ? -a : a, b), c));
  EXPECT_U32("sad.s32 %0, %4, %5, %6;", std::abs(S64{int(a)} - int(b)) + c);
  EXPECT_U32("dp2a.hi.s32.u32 %0, %4, %5, %6;", c + short(a) * (b >> 16 & 255) + short(a >> 16) * (b >> 24));
  EXPECT_U32("add.u32 %0, %4, (1 << 4) + 2 * -3 - 0x10U + 010;", a + 2);
}

void carries() {
  EXPECT_U64(".reg .b64 t; add.cc.u64 t, %1, %2; addc.u64 %0, %3, 0;", z + ((U128{x} + y) >> 64));
  EXPECT_U64(".reg .b32 r<3>; sub.cc.u32 r0, %4, %5; subc.cc.u32 r1, %6, %7; subc.u32 r2, 0, 0; mov.b64 %0, {r1, r2};",
             ((U128{c} << 32 | a) - (U128{d} << 32 | b)) >> 32);
  EXPECT_U64(
      ".reg .b32 lo, hi; mov.b64 {lo, hi}, %1; mad.lo.cc.u32 lo, %4, %5, lo; madc.hi.u32 hi, %4, %5, hi; mov.b64 %0, "
      "{lo, hi};",
      U64{a} * b + x);
  EXPECT_U32(".reg .b32 t; sub.cc.u32 t, %4, %5; addc.u32 %0, 0, 0;", a >= b);
}

void bits() {
  EXPECT_U32("shl.b32 %0, %4, %5;", b < 32 ? a << b : 0);
  EXPECT_U32("shr.u32 %0, %4, 32;", 0);
  EXPECT_U64("shr.s64 %0, %1, %4;", S64(x) >> std::min(a, 63u));
  EXPECT_U16(".reg .b16 t; cvt.u16.u32 t, %4; shr.u16 %0, t, %5;", b < 16 ? U16(a) >> b : 0);
  EXPECT_U32("shf.l.clamp.b32 %0, %4, %5, %6;", (U64{b} << 32 | a) << std::min(c, 32u) >> 32);
  EXPECT_U32("shf.r.wrap.b32 %0, %4, %5, %6;", (U64{b} << 32 | a) >> c % 32);
  EXPECT_U32("bfe.u32 %0, %4, %5, %6;", field(a, b, c, 32, false));
  EXPECT_U32("bfe.s32 %0, %4, %5, %6;", field(a, b, c, 32, true));
  EXPECT_U64("bfe.s64 %0, %1, %5, %6;", field(x, b, c, 64, true));
  EXPECT_U32("bfi.b32 %0, %4, %5, %6, %7;", with_field(a, b, c, d));
  EXPECT_U32("bmsk.clamp.b32 %0, %4, %5;", with_field(~0u, 0, std::min(a, 32u), std::min(b, 32u)));
  EXPECT_U32("bfind.s64 %0, %1;", std::bit_width(S64(x) < 0 ? ~x : x) - 1);
  EXPECT_U32("bfind.shiftamt.u32 %0, %4;", a == 0 ? -1 : std::countl_zero(a));
  EXPECT_U32(
      ".reg .b32 t, u; popc.b64 t, %1; brev.b32 u, %4; clz.b32 u, u; cnot.b32 %0, %5; mad.lo.u32 t, t, 64, u; "
      "mad.lo.u32 %0, t, 2, %0;",
      std::popcount(x) * 128 + std::countr_zero(a) * 2 + !b);
  EXPECT_U32("lop3.b32 %0, %4, %5, %6, (0xf0 & 0xcc) ^ 0xaa;", (a & b) ^ c);
  EXPECT_U32("prmt.b32 %0, %4, %5, 0x1740;", gather_bytes(a, b, [](U32 i) { return 0x1740 >> 4 * i; }));
  EXPECT_U32("prmt.b32.b4e %0, %4, %5, %6;", gather_bytes(a, b, [&](U32 i) { return it.c % 4 - i; }));
  EXPECT_U32("prmt.b32.ecl %0, %4, %5, %6;", gather_bytes(a, b, [&](U32 i) { return std::max(it.c % 4, i); }));
}

void predicates() {
  EXPECT_U32(
      ".reg .pred p, q; setp.lt.s32 p, %4, %5; setp.hs.xor.u32 p|q, %4, %6, !p; selp.u32 %0, 1, 0, p; @q add.u32 %0, "
      "%0, 2;",
      (a >= c) != (int(a) >= int(b)) ? 1 : 2);
  EXPECT_U32(
      ".reg .pred p, q; setp.ne.f32 p, %8, %9; setp.geu.f32 q, %8, %10; or.pred p, p, q; not.pred p, p; selp.b32 %0, "
      "%4, %5, p;",
      f < g || f > g || !(f < h) ? b : a);
  EXPECT_F32("set.le.f32.u64 %0, %1, %2;", x <= y);
  EXPECT_U32("set.eq.ftz.u32.f32 %0, %8, 0f00000000;", flushed(f) == 0 ? ~0u : 0);
  EXPECT_U32("slct.b32.f32 %0, %4, %5, %8;", f >= 0 ? a : b);
  EXPECT_U32(".reg .pred p; testp.subnormal.f32 p, %8; selp.u32 %0, 1, 0, p;", std::fpclassify(f) == FP_SUBNORMAL);
}

void branches_and_scopes() {
  EXPECT_U32(
      ".reg .pred p; .reg .b32 t; mov.b32 t, %4; mov.b32 %0, 0;\n"
      "again: setp.eq.u32 p, t, 0; // a comment\n"
      "@p bra done; shr.u32 t, t, 1; /* another */ add.u32 %0, %0, 1; bra.uni again; done:",
      std::bit_width(a));
  EXPECT_U32(".reg .b32 t; mov.b32 t, %4; { .reg .b32 t; mov.b32 t, %5; mov.b32 %0, t; } sub.u32 %0, %0, t;", b - a);
}

void reals() {
  EXPECT_F32("fma.rn.f32 %0, %8, %9, %10;", std::fma(f, g, h));
  EXPECT_F32("mul.rp.f32 %0, %8, %9;", round_up(static_cast<long double>(f) * g));
  EXPECT_F32("mul.rm.f32 %0, %8, %9;", -round_up(static_cast<long double>(-f) * g));
  EXPECT_F32("sub.ftz.f32 %0, %8, %9;", flushed(flushed(f) - flushed(g)));
  EXPECT_F32("add.sat.f32 %0, %8, -2.5e-1;", f - .25f > 0 ? std::min(f - .25f, 1.f) : 0);
  EXPECT_F32("min.f32 %0, %8, %9;", f == g ? (std::signbit(f) ? f : g) : std::fmin(f, g));
  EXPECT_F32("max.NaN.f32 %0, %8, 1.0;", std::isnan(f) ? f : std::max(f, 1.f));
  EXPECT_F32("copysign.f32 %0, %8, %9;", std::copysign(g, f));
  EXPECT_F64(".reg .f64 t; cvt.f64.f32 t, %8; abs.f64 t, t; sqrt.rn.f64 t, t; div.rn.f64 %0, t, 0d4008000000000000;",
             std::sqrt(std::abs(double{f})) / 3);
}

void conversions() {
  EXPECT_U32("cvt.rni.s32.f32 %0, %8;", clamped(std::rint(f), INT32_MIN, INT32_MAX));
  EXPECT_U32("cvt.rmi.sat.s8.f32 %0, %8;", clamped(std::floor(f), -128, 127));
  EXPECT_U16("cvt.rpi.u16.f32 %0, %8;", clamped(std::ceil(f), 0, 65535));
  EXPECT_U32("cvt.sat.u32.s64 %0, %1;", std::clamp<S64>(x, 0, UINT32_MAX));
  EXPECT_U32("cvt.sat.s32.u32 %0, %4;", std::min<U32>(a, INT32_MAX));
  EXPECT_U64("cvt.s64.s8 %0, %4;", static_cast<signed char>(a));
  EXPECT_F32("cvt.rp.f32.u64 %0, %1;", round_up(x));
  EXPECT_F32("cvt.rzi.f32.f32 %0, %8;", std::trunc(f));
  EXPECT_F64("cvt.rn.f64.s32 %0, %4;", int(a));
  EXPECT_U32(".reg .f32 t; cvt.rn.f32.s32 t, %4; cvt.rna.tf32.f32 %0, t;",
             (std::bit_cast<U32>(float(int(a))) + 0x1000) >> 13 << 13);
}

void halves() {
  EXPECT_F32(".reg .b16 t; cvt.rn.f16.s64 t, %1; cvt.f32.f16 %0, t;", to_half(S64(x)));
  EXPECT_F32(".reg .b16 t; cvt.rz.bf16.f32 t, %8; mov.b32 %0, {0, t};",
             std::bit_cast<float>(std::bit_cast<U32>(f) >> 16 << 16));
  EXPECT_F32(
      ".reg .b32 t; .reg .b16 u, v; cvt.rn.f16x2.f32 t, %8, %9; mul.f16x2 t, t, t; mov.b32 {u, v}, t; sub.f16 u, u, v; "
      "cvt.f32.f16 %0, u;",
      to_half(to_half(to_half(g) * to_half(g)) - to_half(to_half(f) * to_half(f))));
  EXPECT_F32(".reg .b16 t, u; cvt.rn.f16.f32 t, %8; cvt.rn.f16.f32 u, %9; fma.rn.f16 t, t, u, t; cvt.f32.f16 %0, t;",
             to_half(std::fma(double{to_half(f)}, to_half(g), to_half(f))));
}

void approximations() {
  std::vector<float> inputs;
  for (int i = 1; i <= 96; ++i) inputs.push_back(i / 32.f);
  const auto results = on_device<std::array<float, 8>>(inputs, [] __device__(float x) {
    std::array<float, 8> y;
    asm("ex2.approx.ftz.f32 %0, %8; lg2.approx.f32 %1, %8; sin.approx.f32 %2, %8; cos.approx.f32 %3, %8;"
        "tanh.approx.f32 %4, %8; rcp.approx.ftz.f32 %5, %8; rsqrt.approx.f32 %6, %8; div.full.f32 %7, %8, 3.0;"
        : "=f"(y[0]), "=f"(y[1]), "=f"(y[2]), "=f"(y[3]), "=f"(y[4]), "=f"(y[5]), "=f"(y[6]), "=f"(y[7])
        : "f"(x));
    return y;
  });
  for (size_t i = 0; i < inputs.size(); ++i) {
    const double x = inputs[i];
    const double exact[] = {std::exp2(x), std::log2(x), std::sin(x),      std::cos(x),
                            std::tanh(x), 1 / x,        1 / std::sqrt(x), x / 3};
    for (int k = 0; k < 8; ++k) EXPECT_NEAR(results[i][k], exact[k], k == 4 ? 1e-3 : 1e-5) << k << " of " << x;
  }
}

__device__ U32 add_with_carry_out(U32 a, U32 b) {
  asm volatile("add.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}
__device__ U32 add_with_carry_in(U32 a, U32 b) {
  asm volatile("addc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}

void across_statements() {
  expect_same<U64>("a carry between functions",
                   on_device<U64>(operands(),
                                  [] __device__(const Operands& it) {
                                    const U32 low = add_with_carry_out(it.x, it.y);
                                    return U64{add_with_carry_in(it.x >> 32, it.y >> 32)} << 32 | low;
                                  }),
                   [](const Operands& it) { return it.x + it.y; });
  expect_same<U32>("a register between statements",
                   on_device<U32>(operands(),
                                  [] __device__(Operands it) {
                                    asm volatile("{ .reg .pred less;");
                                    asm volatile("setp.lt.u32 less, %0, %1;" ::"r"(it.a), "r"(it.b));
                                    asm volatile("@less add.u32 %0, %0, %1 * 2; }" : "+r"(it.c) : "n"(-21));
                                    asm("" : "+r"(it.c));
                                    return it.c;
                                  }),
                   [](const Operands& it) { return it.a < it.b ? it.c - 42 : it.c; });
}

// nvcc allows no device lambda in a test's body, which is a private member.
TEST(Ptx, Integers) { integers(); }
TEST(Ptx, Carries) { carries(); }
TEST(Ptx, Bits) { bits(); }
TEST(Ptx, Predicates) { predicates(); }
TEST(Ptx, BranchesAndScopes) { branches_and_scopes(); }
TEST(Ptx, Reals) { reals(); }
TEST(Ptx, Conversions) { conversions(); }
TEST(Ptx, Halves) { halves(); }
TEST(Ptx, Approximations) { approximations(); }
TEST(Ptx, StateAcrossStatements) { across_statements(); }

/// Applies `function` to each pair of `Part`s, and packs the results.
template <class Part, class Function>
U32 on_parts(U32 a, U32 b, Function function) {
  U32 result = 0;
  for (U32 shift = 0; shift < 32; shift += 8 * sizeof(Part)) {
    result |= U32{std::make_unsigned_t<Part>(function(Part(a >> shift), Part(b >> shift)))} << shift;
  }
  return result;
}

U32 sum_of_bytes(U32 word) { return (word & 255) + (word >> 8 & 255) + (word >> 16 & 255) + (word >> 24); }

TEST(Ptx, VideoInstructions) {
  using U8 = unsigned char;
  EXPECT_U32("vabsdiff4.u32.u32.u32.add %0, %4, %5, %6;",
             c + sum_of_bytes(on_parts<U8>(a, b, [](int p, int q) { return std::abs(p - q); })));
  EXPECT_U32("vsub2.s32.s32.s32.sat %0, %4, %5, %6;",
             on_parts<short>(a, b, [](int p, int q) { return std::clamp(p - q, -32768, 32767); }));
  EXPECT_U32("vavrg4.s32.s32.s32 %0, %4, %5, %6;",
             on_parts<signed char>(a, b, [](int p, int q) { return std::lround((p + q) / 2.0); }));
  EXPECT_U32("vset4.u32.u32.lt %0.b20, %4.b0123, %5, %6;",
             (c & 0xff00ff00) | (on_parts<U8>(__builtin_bswap32(a), b, std::less()) & 0x00ff00ff));
  EXPECT_U32("vshr.u32.u32.u32.clamp.add %0, %4, %5, %6;", c + (b < 32 ? a >> b : 0));
  EXPECT_U32("vshl.u32.u32.u32.wrap %0, %4, %5;", a << b % 32);
  EXPECT_U32("vadd.s32.u32.s32.sat %0.b1, %4.b2, %5.h1, %6;",
             (c & ~0xff00) | U8(std::clamp(U8(a >> 16) + short(b >> 16), -128, 127)) << 8);
  EXPECT_U32("vmax.s32.s32.s32.min %0, %4, %5, %6;", std::min<int>(std::max<int>(a, b), c));
}

}  // namespace
}  // namespace heddle::test
