// PTX's instructions on bit fields, bytes and short integers.
#include "ptx.hpp"

using namespace heddle::device;

extern "C" __device__ unsigned __heddle_nvvm_prmt(unsigned low, unsigned high, unsigned selector);
extern "C" __device__ unsigned __heddle_nvvm_fns(unsigned mask, unsigned base, int offset);

namespace {

template <class T>
constexpr unsigned kBits = 8 * sizeof(T);

template <class T>
HEDDLE_INLINE T low_bits(unsigned count) {
  return count < kBits<T> ? (T{1} << count) - 1 : ~T{0};
}

template <class T>
HEDDLE_INLINE T field_mask(unsigned start, unsigned length) {
  return start < kBits<T> ? low_bits<T>(length) << start : 0;
}

template <class T>
HEDDLE_INLINE T extract(T value, unsigned start, unsigned length) {
  using Bits = __make_unsigned(T);
  start &= 0xff;
  length &= 0xff;
  // Beyond the top, a field continues with the sign.
  const Bits shifted = start < kBits<T> ? value >> start : value >> (kBits<T> - 1) >> 1;
  const Bits mask = low_bits<Bits>(length), top = mask ^ mask >> 1;
  return __is_signed(T) && (shifted & top) ? shifted | ~mask : shifted & mask;
}

template <class T>
HEDDLE_INLINE T insert(T field, T into, unsigned start, unsigned length) {
  const T mask = field_mask<T>(start & 0xff, length & 0xff);
  return (into & ~mask) | (field << start % kBits<T> & mask);
}

/// The place of the highest bit that differs from the sign, or -1.
template <class T>
HEDDLE_INLINE int find_highest(T value, bool from_top) {
  const int zeros = __builtin_clzg(static_cast<__make_unsigned(T)>(value < 0 ? ~value : value), int{kBits<T>});
  return from_top && zeros != kBits<T> ? zeros : kBits<T> - 1 - zeros;
}

/// `clamps` limits an amount to 32, where otherwise it wraps.
HEDDLE_INLINE unsigned limit(unsigned amount, bool clamps) {
  return clamps ? (amount < 32 ? amount : 32) : amount & 31;
}

/// The sum of products of `count` parts of `a` and as many bytes of `b`.
template <unsigned count, class A, class B>
HEDDLE_INLINE unsigned dot(A a, B b, unsigned sum) {
#pragma unroll
  for (unsigned i = 0; i < count; ++i) sum += extract(a, i * 32 / count, 32 / count) * extract(b, i * 8, 8);
  return sum;
}

}  // namespace

#define HEDDLE_TYPED(type, T)                                                                                   \
  HEDDLE_PTX(T, bfe_##type)(T value, unsigned start, unsigned length) { return extract(value, start, length); } \
  HEDDLE_PTX(int, bfind_##type)(T value) { return find_highest(value, false); }                                 \
  HEDDLE_PTX(int, bfind_shiftamt_##type)(T value) { return find_highest(value, true); }                         \
  HEDDLE_PTX(T, sad_##type)(T a, T b, T sum) {                                                                  \
    return static_cast<T>(Uint64(a < b ? b : a) - Uint64(a < b ? a : b) + sum);                                 \
  }

HEDDLE_TYPED(u32, unsigned)
HEDDLE_TYPED(s32, int)
HEDDLE_TYPED(u64, Uint64)
HEDDLE_TYPED(s64, Int64)

HEDDLE_PTX(unsigned, bfi_b32)(unsigned field, unsigned into, unsigned start, unsigned length) {
  return insert(field, into, start, length);
}
HEDDLE_PTX(Uint64, bfi_b64)(Uint64 field, Uint64 into, unsigned start, unsigned length) {
  return insert(field, into, start, length);
}
HEDDLE_PTX(unsigned, fns_b32)(unsigned mask, unsigned base, int offset) {
  return __heddle_nvvm_fns(mask, base, offset);
}

#define HEDDLE_LIMITED(mode, clamps)                                                                                   \
  HEDDLE_PTX(unsigned, bmsk_##mode##_b32)(unsigned start, unsigned length) {                                           \
    return field_mask<unsigned>(limit(start, clamps), limit(length, clamps));                                          \
  }                                                                                                                    \
  HEDDLE_PTX(unsigned, szext_##mode##_u32)(unsigned value, unsigned length) {                                          \
    return extract(value, 0, limit(length, clamps));                                                                   \
  }                                                                                                                    \
  HEDDLE_PTX(int, szext_##mode##_s32)(int value, unsigned length) { return extract(value, 0, limit(length, clamps)); } \
  HEDDLE_PTX(unsigned, shf_l_##mode##_b32)(unsigned low, unsigned high, unsigned amount) {                             \
    return limit(amount, clamps) == 32 ? low : high << (amount & 31) | low >> 1 >> (~amount & 31);                     \
  }                                                                                                                    \
  HEDDLE_PTX(unsigned, shf_r_##mode##_b32)(unsigned low, unsigned high, unsigned amount) {                             \
    return limit(amount, clamps) == 32 ? high : low >> (amount & 31) | high << 1 << (~amount & 31);                    \
  }

HEDDLE_LIMITED(clamp, true)
HEDDLE_LIMITED(wrap, false)

/// Bit `4a + 2b + c` of `table` is the result for the bits a, b and c.
HEDDLE_PTX(unsigned, lop3_b32)(unsigned a, unsigned b, unsigned c, unsigned table) {
  unsigned result = 0;
#pragma unroll
  for (unsigned row = 0; row < 8; ++row) {
    result |= -(table >> row & 1) & (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  }
  return result;
}

HEDDLE_PTX(unsigned, prmt_b32)(unsigned low, unsigned high, unsigned selector) {
  return __heddle_nvvm_prmt(low, high, selector);
}

// A mode is a choice among four selectors, the first of them lowest.
#define HEDDLE_PERMUTATION(mode, selectors)                                                              \
  HEDDLE_PTX(unsigned, prmt_##mode##_b32)(unsigned low, unsigned high, unsigned choice) {                \
    return __heddle_nvvm_prmt(low, high, static_cast<unsigned>(Uint64{selectors} >> 16 * (choice & 3))); \
  }

HEDDLE_PERMUTATION(f4e, 0x6543'5432'4321'3210)
HEDDLE_PERMUTATION(b4e, 0x0123'7012'6701'5670)
HEDDLE_PERMUTATION(rc8, 0x3333'2222'1111'0000)
HEDDLE_PERMUTATION(ecl, 0x3333'3222'3211'3210)
HEDDLE_PERMUTATION(ecr, 0x3210'2210'1110'0000)
HEDDLE_PERMUTATION(rc16, 0x3232'1010'3232'1010)

#define HEDDLE_DOT_PRODUCTS(types, A, B)                                                      \
  HEDDLE_PTX(unsigned, dp4a_##types)(A a, B b, unsigned sum) { return dot<4>(a, b, sum); }    \
  HEDDLE_PTX(unsigned, dp2a_lo_##types)(A a, B b, unsigned sum) { return dot<2>(a, b, sum); } \
  HEDDLE_PTX(unsigned, dp2a_hi_##types)(A a, B b, unsigned sum) { return dot<2>(a, b >> 16, sum); }

HEDDLE_DOT_PRODUCTS(u32_u32, unsigned, unsigned)
HEDDLE_DOT_PRODUCTS(u32_s32, unsigned, int)
HEDDLE_DOT_PRODUCTS(s32_u32, int, unsigned)
HEDDLE_DOT_PRODUCTS(s32_s32, int, int)

/// Rounds to ten bits of fraction, with ties away from zero.
HEDDLE_PTX(unsigned, cvt_rna_tf32_f32)(float x) {
  return x == x ? (bit_cast<unsigned>(x) + 0x1000) & ~0x1fffu : 0x7fffe000;
}
