// Arithmetic on the two halves or the four bytes of a word.
#pragma once

#include "../vector_types.h"

namespace __heddle {

/// Element `index` of a word of `Element`s.
template <class Element>
__HEDDLE_DEVICE int element(unsigned word, unsigned index) {
  return static_cast<Element>(word >> (8 * sizeof(Element) * index));
}

template <class Element>
__HEDDLE_DEVICE int saturate(int value) {
  const int range = 1 << (8 * sizeof(Element)), least = static_cast<Element>(-1) < 0 ? -range / 2 : 0;
  return __builtin_elementwise_min(__builtin_elementwise_max(value, least), least + range - 1);
}

/// `sum` plus the products of the elements of `a` and the bytes of `b` from `first_byte` on.
template <class Element, class Byte>
__HEDDLE_DEVICE unsigned dot(unsigned a, unsigned b, unsigned first_byte, unsigned sum) {
#pragma unroll
  for (unsigned i = 0; i < 4 / sizeof(Element); ++i) sum += element<Element>(a, i) * element<Byte>(b, first_byte + i);
  return sum;
}

}  // namespace __heddle

#define __HEDDLE_DOT(name, T, Element, Byte, first_byte, A, B)                                            \
  __HEDDLE_DEVICE T name(T a, T b, T sum) { return __heddle::dot<Element, Byte>(a, b, first_byte, sum); } \
  __HEDDLE_DEVICE T name(A a, B b, T sum) { return name(__builtin_bit_cast(T, a), __builtin_bit_cast(T, b), sum); }

__HEDDLE_DOT(__dp4a, int, signed char, signed char, 0, char4, char4)
__HEDDLE_DOT(__dp4a, unsigned, unsigned char, unsigned char, 0, uchar4, uchar4)
__HEDDLE_DOT(__dp2a_lo, int, short, signed char, 0, short2, char4)
__HEDDLE_DOT(__dp2a_lo, unsigned, unsigned short, unsigned char, 0, ushort2, uchar4)
__HEDDLE_DOT(__dp2a_hi, int, short, signed char, 2, short2, char4)
__HEDDLE_DOT(__dp2a_hi, unsigned, unsigned short, unsigned char, 2, ushort2, uchar4)

// `formula` gives one element of the result from the elements `a` and `b`, of type `E`. These are templates so that a
// program which does not use them does not pay for their analysis.
#define __HEDDLE_PACKED(name, Element, formula)                                                    \
  template <class E = Element>                                                                     \
  __HEDDLE_DEVICE unsigned name(unsigned left, unsigned right) {                                   \
    unsigned word = 0;                                                                             \
    for (unsigned i = 0; i < 4 / sizeof(E); ++i) {                                                 \
      const int a = __heddle::element<E>(left, i), b = __heddle::element<E>(right, i);             \
      word |= (static_cast<unsigned>(formula) & ((1u << 8 * sizeof(E)) - 1)) << 8 * sizeof(E) * i; \
    }                                                                                              \
    return word;                                                                                   \
  }
#define __HEDDLE_SIGNED(name, formula) \
  __HEDDLE_PACKED(name##2, short, formula) __HEDDLE_PACKED(name##4, signed char, formula)
#define __HEDDLE_UNSIGNED(name, formula) \
  __HEDDLE_PACKED(name##2, unsigned short, formula) __HEDDLE_PACKED(name##4, unsigned char, formula)
#define __HEDDLE_EITHER(name, formula) __HEDDLE_SIGNED(name##s, formula) __HEDDLE_UNSIGNED(name##u, formula)

__HEDDLE_UNSIGNED(__vadd, a + b)
__HEDDLE_UNSIGNED(__vsub, a - b)
__HEDDLE_SIGNED(__vaddss, __heddle::saturate<E>(a + b))
__HEDDLE_SIGNED(__vsubss, __heddle::saturate<E>(a - b))
__HEDDLE_UNSIGNED(__vaddus, __heddle::saturate<E>(a + b))
__HEDDLE_UNSIGNED(__vsubus, __heddle::saturate<E>(a - b))
__HEDDLE_UNSIGNED(__vhaddu, (a + b) >> 1)
__HEDDLE_EITHER(__vavg, (a + b + (a + b >= 0)) >> 1)
__HEDDLE_EITHER(__vabsdiff, a < b ? b - a : a - b)
__HEDDLE_EITHER(__vmin, a < b ? a : b)
__HEDDLE_EITHER(__vmax, a < b ? b : a)
__HEDDLE_UNSIGNED(__vcmpeq, -(a == b))
__HEDDLE_UNSIGNED(__vcmpne, -(a != b))
__HEDDLE_EITHER(__vcmplt, -(a < b))
__HEDDLE_EITHER(__vcmple, -(a <= b))
__HEDDLE_EITHER(__vcmpgt, -(a > b))
__HEDDLE_EITHER(__vcmpge, -(a >= b))
__HEDDLE_UNSIGNED(__vseteq, a == b)
__HEDDLE_UNSIGNED(__vsetne, a != b)
__HEDDLE_EITHER(__vsetlt, a < b)
__HEDDLE_EITHER(__vsetle, a <= b)
__HEDDLE_EITHER(__vsetgt, a > b)
__HEDDLE_EITHER(__vsetge, a >= b)

#define __HEDDLE_DERIVED(count, Unsigned)                                                 \
  template <class = void>                                                                 \
  __HEDDLE_DEVICE unsigned __vneg##count(unsigned a) {                                    \
    return __vsub##count(0, a);                                                           \
  }                                                                                       \
  template <class = void>                                                                 \
  __HEDDLE_DEVICE unsigned __vnegss##count(unsigned a) {                                  \
    return __vsubss##count(0, a);                                                         \
  }                                                                                       \
  template <class = void>                                                                 \
  __HEDDLE_DEVICE unsigned __vabs##count(unsigned a) {                                    \
    return __vabsdiffs##count(a, 0);                                                      \
  }                                                                                       \
  template <class = void>                                                                 \
  __HEDDLE_DEVICE unsigned __vabsss##count(unsigned a) {                                  \
    return __vmaxs##count(a, __vnegss##count(a));                                         \
  }                                                                                       \
  template <class E = Unsigned>                                                           \
  __HEDDLE_DEVICE unsigned __vsads##count(unsigned a, unsigned b) {                       \
    return __heddle::dot<E, unsigned char>(__vabsdiffs##count<>(a, b), 0x01010101, 0, 0); \
  }                                                                                       \
  template <class E = Unsigned>                                                           \
  __HEDDLE_DEVICE unsigned __vsadu##count(unsigned a, unsigned b) {                       \
    return __heddle::dot<E, unsigned char>(__vabsdiffu##count<>(a, b), 0x01010101, 0, 0); \
  }

__HEDDLE_DERIVED(2, unsigned short)
__HEDDLE_DERIVED(4, unsigned char)

// The functions for dynamic programming. Host code has them too.
namespace __heddle {

/// For each element, the greatest or least of `a + offset`, `b` and `c`, and at least 0 if `kRectifies`.
template <class Element, bool kGreatest, bool kRectifies>
__HEDDLE_ANYWHERE unsigned extreme(unsigned a, unsigned offset, unsigned b, unsigned c) {
  const auto choose = [](Element x, Element y) { return (x < y) == kGreatest ? y : x; };
  unsigned word = 0;
  for (unsigned shift = 0; shift < 32; shift += 8 * sizeof(Element)) {
    const Element chosen = choose(choose((a >> shift) + (offset >> shift), b >> shift), c >> shift);
    word |= (static_cast<unsigned>(kRectifies && chosen < 0 ? 0 : chosen) & ~0u >> (32 - 8 * sizeof(Element))) << shift;
  }
  return word;
}

}  // namespace __heddle

#define __HEDDLE_EXTREMES(name, greatest, suffix, T, Element, rectifies) \
  template <class E = Element>                                           \
  __HEDDLE_ANYWHERE T __vi##name##3_##suffix(T a, T b, T c) {            \
    return __heddle::extreme<E, greatest, rectifies>(a, 0, b, c);        \
  }                                                                      \
  template <class E = Element>                                           \
  __HEDDLE_ANYWHERE T __viadd##name##_##suffix(T a, T b, T c) {          \
    return __heddle::extreme<E, greatest, rectifies>(a, b, c, c);        \
  }
#define __HEDDLE_RECTIFIED(name, greatest, suffix, T, Element)       \
  __HEDDLE_EXTREMES(name, greatest, suffix##_relu, T, Element, true) \
  template <class E = Element>                                       \
  __HEDDLE_ANYWHERE T __vi##name##_##suffix##_relu(T a, T b) {       \
    return __heddle::extreme<E, greatest, true>(a, 0, b, b);         \
  }
#define __HEDDLE_OF_WORDS(name, greatest, suffix, T)                     \
  __HEDDLE_EXTREMES(name, greatest, suffix, T, T, false)                 \
  template <class E = T>                                                 \
  __HEDDLE_ANYWHERE T __vib##name##_##suffix(T a, T b, bool* is_first) { \
    const T result = __heddle::extreme<E, greatest, false>(a, 0, b, b);  \
    *is_first = result == a;                                             \
    return result;                                                       \
  }
#define __HEDDLE_OF_HALVES(name, greatest, suffix, Element)                                                            \
  __HEDDLE_EXTREMES(name, greatest, suffix, unsigned, Element, false)                                                  \
  template <class E = Element>                                                                                         \
  __HEDDLE_ANYWHERE unsigned __vib##name##_##suffix(unsigned a, unsigned b, bool* high_is_first, bool* low_is_first) { \
    const unsigned result = __heddle::extreme<E, greatest, false>(a, 0, b, b);                                         \
    *high_is_first = (result ^ a) >> 16 == 0;                                                                          \
    *low_is_first = (result ^ a) << 16 == 0;                                                                           \
    return result;                                                                                                     \
  }
#define __HEDDLE_DYNAMIC_PROGRAMMING(name, greatest)        \
  __HEDDLE_OF_WORDS(name, greatest, s32, int)               \
  __HEDDLE_OF_WORDS(name, greatest, u32, unsigned)          \
  __HEDDLE_OF_HALVES(name, greatest, s16x2, short)          \
  __HEDDLE_OF_HALVES(name, greatest, u16x2, unsigned short) \
  __HEDDLE_RECTIFIED(name, greatest, s32, int, int)         \
  __HEDDLE_RECTIFIED(name, greatest, s16x2, unsigned, short)

__HEDDLE_DYNAMIC_PROGRAMMING(max, true)
__HEDDLE_DYNAMIC_PROGRAMMING(min, false)

#undef __HEDDLE_EXTREMES
#undef __HEDDLE_RECTIFIED
#undef __HEDDLE_OF_WORDS
#undef __HEDDLE_OF_HALVES
#undef __HEDDLE_DYNAMIC_PROGRAMMING
#undef __HEDDLE_DOT
#undef __HEDDLE_PACKED
#undef __HEDDLE_SIGNED
#undef __HEDDLE_UNSIGNED
#undef __HEDDLE_EITHER
#undef __HEDDLE_DERIVED
