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

#undef __HEDDLE_DOT
#undef __HEDDLE_PACKED
#undef __HEDDLE_SIGNED
#undef __HEDDLE_UNSIGNED
#undef __HEDDLE_EITHER
#undef __HEDDLE_DERIVED
