// Defines one 16-bit floating-point type, its pair, and their functions. cuda_fp16.h and cuda_bf16.h each include this
// once, having defined:
//
//   __HEDDLE_T, __HEDDLE_PAIR     the two types
//   __HEDDLE_NAME(before, after)  a function's name, with the type's short name in the middle
//   __HEDDLE_FORMAT               a class with `encode(float)`, which rounds to nearest, and `decode(bits)`

// It serves C++11, and its macros take types.
// NOLINTBEGIN(readability-redundant-typename,bugprone-macro-parentheses)
#define __HEDDLE_JOIN_EXPANDED(a, b) a##b
#define __HEDDLE_JOIN(a, b) __HEDDLE_JOIN_EXPANDED(a, b)
#define __HEDDLE_RAW __HEDDLE_JOIN(__HEDDLE_T, _raw)
#define __HEDDLE_PAIR_RAW __HEDDLE_JOIN(__HEDDLE_PAIR, _raw)
#define __HEDDLE_FUNCTION static __HEDDLE_ANYWHERE

struct __HEDDLE_RAW {
  unsigned short x;
};
struct __align__(4) __HEDDLE_PAIR_RAW {
  unsigned short x, y;
};

struct __HEDDLE_T {
  __HEDDLE_T() = default;
  __HEDDLE_ANYWHERE constexpr __HEDDLE_T(const __HEDDLE_RAW& raw) : __x(raw.x) {}
  __HEDDLE_ANYWHERE operator __HEDDLE_RAW() const { return __HEDDLE_RAW{__x}; }
  /// Lets a volatile number be copied.
  __HEDDLE_ANYWHERE operator __HEDDLE_RAW() const volatile { return __HEDDLE_RAW{__x}; }
  /// To or from a volatile number.
  template <class Source, class = typename __heddle::Only<__is_same(volatile Source, volatile __HEDDLE_T)>::type>
  __HEDDLE_ANYWHERE void operator=(const Source& source) volatile {
    __x = source.__x;
  }
  /// From the other 16-bit type.
  template <class Other, class = typename Other::__narrow_type>
  __HEDDLE_ANYWHERE explicit __HEDDLE_T(const Other& other) : __HEDDLE_T(static_cast<float>(other)) {}
  typedef __HEDDLE_T __narrow_type;
  __HEDDLE_ANYWHERE operator float() const { return __HEDDLE_FORMAT::decode(__x); }
  __HEDDLE_ANYWHERE operator bool() const { return (__x & 0x7fff) != 0; }

#define __HEDDLE_FROM(Number) \
  __HEDDLE_ANYWHERE __HEDDLE_T(Number value) : __x(__HEDDLE_FORMAT::encode(__heddle::round_to_odd(value))) {}
#define __HEDDLE_TO(Integer) \
  __HEDDLE_ANYWHERE operator Integer() const { return __heddle::to_integer<Integer>(__HEDDLE_FORMAT::decode(__x)); }
#define __HEDDLE_BOTH_WAYS(Integer) \
  __HEDDLE_FROM(Integer) __HEDDLE_FROM(unsigned Integer) __HEDDLE_TO(Integer) __HEDDLE_TO(unsigned Integer)
  __HEDDLE_FROM(float)
  __HEDDLE_FROM(double)
  __HEDDLE_BOTH_WAYS(short)
  __HEDDLE_BOTH_WAYS(int)
  __HEDDLE_BOTH_WAYS(long)
  __HEDDLE_BOTH_WAYS(long long)
  __HEDDLE_TO(char)
  __HEDDLE_TO(signed char)
  __HEDDLE_TO(unsigned char)

  unsigned short __x;
};

struct __align__(4) __HEDDLE_PAIR {
  __HEDDLE_PAIR() = default;
  __HEDDLE_ANYWHERE constexpr __HEDDLE_PAIR(const __HEDDLE_T& low, const __HEDDLE_T& high) : x(low), y(high) {}
  __HEDDLE_ANYWHERE constexpr __HEDDLE_PAIR(const __HEDDLE_PAIR_RAW& raw)
      : x(__HEDDLE_RAW{raw.x}), y(__HEDDLE_RAW{raw.y}) {}
  __HEDDLE_ANYWHERE operator __HEDDLE_PAIR_RAW() const { return __HEDDLE_PAIR_RAW{x.__x, y.__x}; }

  __HEDDLE_T x, y;
};

// Bits and conversions.

__HEDDLE_FUNCTION __HEDDLE_T __HEDDLE_NAME(__ushort_as_, )(unsigned short bits) { return __HEDDLE_RAW{bits}; }
__HEDDLE_FUNCTION __HEDDLE_T __HEDDLE_NAME(__short_as_, )(short bits) {
  return __HEDDLE_RAW{static_cast<unsigned short>(bits)};
}
__HEDDLE_FUNCTION unsigned short __HEDDLE_NAME(__, _as_ushort)(__HEDDLE_T a) { return a.__x; }
__HEDDLE_FUNCTION short __HEDDLE_NAME(__, _as_short)(__HEDDLE_T a) { return static_cast<short>(a.__x); }
__HEDDLE_FUNCTION float __HEDDLE_NAME(__, 2float)(__HEDDLE_T a) { return a; }
__HEDDLE_FUNCTION __HEDDLE_T __HEDDLE_NAME(__float2, )(float a) { return a; }
__HEDDLE_FUNCTION __HEDDLE_T __HEDDLE_NAME(__double2, )(double a) { return a; }

#define __HEDDLE_FROM_ROUNDED(name, Number, suffix, up)                                                \
  __HEDDLE_FUNCTION __HEDDLE_T __HEDDLE_NAME(__##name##2, suffix)(Number a) {                          \
    const __HEDDLE_T nearest = a;                                                                      \
    return __HEDDLE_RAW{__heddle::round_towards(up, __heddle::round_to_odd(a), nearest.__x, nearest)}; \
  }
#define __HEDDLE_FROM_IN_ALL_MODES(name, Number)                                       \
  __HEDDLE_FUNCTION __HEDDLE_T __HEDDLE_NAME(__##name##2, _rn)(Number a) { return a; } \
  __HEDDLE_FROM_ROUNDED(name, Number, _ru, true)                                       \
  __HEDDLE_FROM_ROUNDED(name, Number, _rd, false)                                      \
  __HEDDLE_FROM_ROUNDED(name, Number, _rz, nearest.__x >> 15)
#define __HEDDLE_TO_ROUNDED(name, Integer, to_whole) \
  __HEDDLE_FUNCTION Integer __HEDDLE_NAME(__, name)(__HEDDLE_T a) { return __heddle::to_integer<Integer>(to_whole(a)); }
#define __HEDDLE_INTEGER(name, Integer)                        \
  __HEDDLE_FROM_IN_ALL_MODES(name, Integer)                    \
  __HEDDLE_TO_ROUNDED(2##name##_rn, Integer, __builtin_rintf)  \
  __HEDDLE_TO_ROUNDED(2##name##_rz, Integer, __builtin_truncf) \
  __HEDDLE_TO_ROUNDED(2##name##_ru, Integer, __builtin_ceilf)  \
  __HEDDLE_TO_ROUNDED(2##name##_rd, Integer, __builtin_floorf)

__HEDDLE_FROM_IN_ALL_MODES(float, float)
__HEDDLE_TO_ROUNDED(2char_rz, signed char, __builtin_truncf)
__HEDDLE_TO_ROUNDED(2uchar_rz, unsigned char, __builtin_truncf)
__HEDDLE_INTEGER(short, short)
__HEDDLE_INTEGER(ushort, unsigned short)
__HEDDLE_INTEGER(int, int)
__HEDDLE_INTEGER(uint, unsigned)
__HEDDLE_INTEGER(ll, long long)
__HEDDLE_INTEGER(ull, unsigned long long)

// Making pairs and taking them apart.

__HEDDLE_FUNCTION __HEDDLE_PAIR __HEDDLE_NAME(make_, 2)(__HEDDLE_T low, __HEDDLE_T high) { return {low, high}; }
__HEDDLE_FUNCTION __HEDDLE_PAIR __HEDDLE_NAME(__halves2, 2)(__HEDDLE_T low, __HEDDLE_T high) { return {low, high}; }
__HEDDLE_FUNCTION __HEDDLE_PAIR __HEDDLE_NAME(__floats2, 2_rn)(float low, float high) { return {low, high}; }
__HEDDLE_FUNCTION __HEDDLE_PAIR __HEDDLE_NAME(__float2, 2_rn)(float both) { return {both, both}; }
__HEDDLE_FUNCTION __HEDDLE_PAIR __HEDDLE_NAME(__float22, 2_rn)(float2 a) { return {a.x, a.y}; }
__HEDDLE_FUNCTION __HEDDLE_PAIR __HEDDLE_JOIN(__HEDDLE_NAME(__, 2), __HEDDLE_NAME(, 2))(__HEDDLE_T both) {
  return {both, both};
}
__HEDDLE_FUNCTION __HEDDLE_PAIR __HEDDLE_NAME(__low2, 2)(__HEDDLE_PAIR a) { return {a.x, a.x}; }
__HEDDLE_FUNCTION __HEDDLE_PAIR __HEDDLE_NAME(__high2, 2)(__HEDDLE_PAIR a) { return {a.y, a.y}; }
__HEDDLE_FUNCTION __HEDDLE_PAIR __HEDDLE_NAME(__lows2, 2)(__HEDDLE_PAIR a, __HEDDLE_PAIR b) { return {a.x, b.x}; }
__HEDDLE_FUNCTION __HEDDLE_PAIR __HEDDLE_NAME(__highs2, 2)(__HEDDLE_PAIR a, __HEDDLE_PAIR b) { return {a.y, b.y}; }
__HEDDLE_FUNCTION __HEDDLE_PAIR __lowhigh2highlow(__HEDDLE_PAIR a) { return {a.y, a.x}; }
__HEDDLE_FUNCTION __HEDDLE_T __HEDDLE_NAME(__low2, )(__HEDDLE_PAIR a) { return a.x; }
__HEDDLE_FUNCTION __HEDDLE_T __HEDDLE_NAME(__high2, )(__HEDDLE_PAIR a) { return a.y; }
__HEDDLE_FUNCTION float __low2float(__HEDDLE_PAIR a) { return a.x; }
__HEDDLE_FUNCTION float __high2float(__HEDDLE_PAIR a) { return a.y; }
__HEDDLE_FUNCTION float2 __HEDDLE_NAME(__, 22float2)(__HEDDLE_PAIR a) { return make_float2(a.x, a.y); }

// Arithmetic. Each macro defines `name` by a formula, and `pair_name` as `name` on both halves.

#define __HEDDLE_UNARY(name, pair_name, formula)                      \
  __HEDDLE_FUNCTION __HEDDLE_T name(__HEDDLE_T a) { return formula; } \
  __HEDDLE_FUNCTION __HEDDLE_PAIR pair_name(__HEDDLE_PAIR a) { return {name(a.x), name(a.y)}; }
#define __HEDDLE_BINARY(name, pair_name, formula)                                   \
  __HEDDLE_FUNCTION __HEDDLE_T name(__HEDDLE_T a, __HEDDLE_T b) { return formula; } \
  __HEDDLE_FUNCTION __HEDDLE_PAIR pair_name(__HEDDLE_PAIR a, __HEDDLE_PAIR b) {     \
    return {name(a.x, b.x), name(a.y, b.y)};                                        \
  }
#define __HEDDLE_TERNARY(name, pair_name, formula)                                                \
  __HEDDLE_FUNCTION __HEDDLE_T name(__HEDDLE_T a, __HEDDLE_T b, __HEDDLE_T c) { return formula; } \
  __HEDDLE_FUNCTION __HEDDLE_PAIR pair_name(__HEDDLE_PAIR a, __HEDDLE_PAIR b, __HEDDLE_PAIR c) {  \
    return {name(a.x, b.x, c.x), name(a.y, b.y, c.y)};                                            \
  }
#define __HEDDLE_SATURATED(value) (float(value) > 0 ? (float(value) < 1 ? float(value) : 1.0f) : 0.0f)

// A float has more than twice the digits of either type, so rounding twice does no harm here.
#define __HEDDLE_OPERATOR(name, pair_name, symbol)                                                            \
  __HEDDLE_BINARY(name, pair_name, float(a) symbol float(b))                                                  \
  __HEDDLE_BINARY(operator symbol, operator symbol, name(a, b))                                               \
  __HEDDLE_FUNCTION __HEDDLE_T& operator symbol## = (__HEDDLE_T & a, __HEDDLE_T b) { return a = a symbol b; } \
  __HEDDLE_FUNCTION __HEDDLE_PAIR& operator symbol## = (__HEDDLE_PAIR & a, __HEDDLE_PAIR b) { return a = a symbol b; }
// A GPU may fuse the operators, and must not fuse those that end in `_rn`.
#ifdef __CUDA_ARCH__
#define __HEDDLE_UNFUSED(plain, unfused) unfused(a, b)
#else
#define __HEDDLE_UNFUSED(plain, unfused) plain(a, b)
#endif
#define __HEDDLE_ARITHMETIC(name, symbol)                                                       \
  __HEDDLE_OPERATOR(__h##name, __h##name##2, symbol)                                            \
  __HEDDLE_BINARY(__h##name##_rn, __h##name##2_rn, __HEDDLE_UNFUSED(__h##name, __f##name##_rn)) \
  __HEDDLE_BINARY(__h##name##_sat, __h##name##2_sat, __HEDDLE_SATURATED(__h##name(a, b)))

__HEDDLE_ARITHMETIC(add, +)
__HEDDLE_ARITHMETIC(sub, -)
__HEDDLE_ARITHMETIC(mul, *)
__HEDDLE_OPERATOR(__hdiv, __h2div, /)
__HEDDLE_UNARY(__hneg, __hneg2, -float(a))
__HEDDLE_UNARY(__habs, __habs2, __builtin_fabsf(a))
__HEDDLE_UNARY(operator-, operator-, __hneg(a))
__HEDDLE_UNARY(operator+, operator+, a)
__HEDDLE_BINARY(__hmax, __hmax2, a.__x == b.__x || float(a) != float(b) ? __builtin_fmaxf(a, b) : 0.0f)
__HEDDLE_BINARY(__hmin, __hmin2, -__hmax(-a, -b))
__HEDDLE_BINARY(__hmax_nan, __hmax2_nan, __builtin_isunordered(float(a), float(b)) ? a + b : __hmax(a, b))
__HEDDLE_BINARY(__hmin_nan, __hmin2_nan, -__hmax_nan(-a, -b))
__HEDDLE_TERNARY(__hfma, __hfma2, __heddle::fma_to_odd(a, b, c))
__HEDDLE_TERNARY(__hfma_sat, __hfma2_sat, __HEDDLE_SATURATED(__hfma(a, b, c)))
__HEDDLE_TERNARY(__hfma_relu, __hfma2_relu, __hmax_nan(__hfma(a, b, c), __HEDDLE_T(0.0f)))

/// `a * b + c`, where each pair is a complex number.
__HEDDLE_FUNCTION __HEDDLE_PAIR __hcmadd(__HEDDLE_PAIR a, __HEDDLE_PAIR b, __HEDDLE_PAIR c) {
  return {__hfma(__hneg(a.y), b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))};
}

#define __HEDDLE_STEP(symbol, T, ...)                                        \
  __HEDDLE_FUNCTION T& operator symbol(T& a) { return a += T{__VA_ARGS__}; } \
  __HEDDLE_FUNCTION T operator symbol(T& a, int) {                           \
    const T before = a;                                                      \
    symbol a;                                                                \
    return before;                                                           \
  }
__HEDDLE_STEP(++, __HEDDLE_T, 1.0f)
__HEDDLE_STEP(--, __HEDDLE_T, -1.0f)
__HEDDLE_STEP(++, __HEDDLE_PAIR, 1.0f, 1.0f)
__HEDDLE_STEP(--, __HEDDLE_PAIR, -1.0f, -1.0f)

// Comparisons. Those whose names end in `u` also hold if either side is a NaN.

#define __HEDDLE_COMPARISON(name, formula)                                         \
  __HEDDLE_FUNCTION bool __h##name(__HEDDLE_T a, __HEDDLE_T b) { return formula; } \
  __HEDDLE_FUNCTION bool __hb##name##2(__HEDDLE_PAIR a, __HEDDLE_PAIR b) {         \
    return __h##name(a.x, b.x) && __h##name(a.y, b.y);                             \
  }                                                                                \
  __HEDDLE_FUNCTION __HEDDLE_PAIR __h##name##2(__HEDDLE_PAIR a, __HEDDLE_PAIR b) { \
    return {float(__h##name(a.x, b.x)), float(__h##name(a.y, b.y))};               \
  }                                                                                \
  __HEDDLE_FUNCTION unsigned __h##name##2_mask(__HEDDLE_PAIR a, __HEDDLE_PAIR b) { \
    return __h##name(a.x, b.x) * 0xffffu | __h##name(a.y, b.y) * 0xffff0000u;      \
  }
#define __HEDDLE_RELATION(name, symbol, as_operator)                                                    \
  __HEDDLE_COMPARISON(name, !__builtin_isunordered(float(a), float(b)) && float(a) symbol float(b))     \
  __HEDDLE_COMPARISON(name##u, __builtin_isunordered(float(a), float(b)) || float(a) symbol float(b))   \
  __HEDDLE_FUNCTION bool operator symbol(__HEDDLE_T a, __HEDDLE_T b) { return __h##as_operator(a, b); } \
  __HEDDLE_FUNCTION bool operator symbol(__HEDDLE_PAIR a, __HEDDLE_PAIR b) { return __hb##as_operator##2(a, b); }

__HEDDLE_RELATION(eq, ==, eq)
__HEDDLE_RELATION(ne, !=, neu)
__HEDDLE_RELATION(lt, <, lt)
__HEDDLE_RELATION(le, <=, le)
__HEDDLE_RELATION(gt, >, gt)
__HEDDLE_RELATION(ge, >=, ge)

__HEDDLE_FUNCTION bool __hisnan(__HEDDLE_T a) { return a != a; }
__HEDDLE_FUNCTION __HEDDLE_PAIR __hisnan2(__HEDDLE_PAIR a) { return __hneu2(a, a); }
__HEDDLE_FUNCTION int __hisinf(__HEDDLE_T a) { return __builtin_isinf_sign(float(a)); }

#ifdef __CUDA__

#define __HEDDLE_MATH(name, function)                                             \
  __HEDDLE_DEVICE __HEDDLE_T h##name(__HEDDLE_T a) { return function(float(a)); } \
  __HEDDLE_DEVICE __HEDDLE_PAIR h2##name(__HEDDLE_PAIR a) { return {h##name(a.x), h##name(a.y)}; }

__HEDDLE_MATH(ceil, ceilf)
__HEDDLE_MATH(cos, cosf)
__HEDDLE_MATH(exp, expf)
__HEDDLE_MATH(exp10, exp10f)
__HEDDLE_MATH(exp2, exp2f)
__HEDDLE_MATH(floor, floorf)
__HEDDLE_MATH(log, logf)
__HEDDLE_MATH(log10, log10f)
__HEDDLE_MATH(log2, log2f)
__HEDDLE_MATH(rcp, __frcp_rn)
__HEDDLE_MATH(rint, rintf)
__HEDDLE_MATH(rsqrt, rsqrtf)
__HEDDLE_MATH(sin, sinf)
__HEDDLE_MATH(sqrt, sqrtf)
__HEDDLE_MATH(tanh, tanhf)
__HEDDLE_MATH(tanh_approx, tanhf)
__HEDDLE_MATH(trunc, truncf)

#define __HEDDLE_SHUFFLE(name, Lane, T, Bits)                                                                  \
  __HEDDLE_DEVICE T name(unsigned mask, T value, Lane lane, int width = 32) {                                  \
    return __heddle::bit_cast<T>(static_cast<Bits>(name(mask, __heddle::bit_cast<Bits>(value), lane, width))); \
  }
#define __HEDDLE_BETWEEN_THREADS(T, Bits)                                                                \
  __HEDDLE_SHUFFLE(__shfl_sync, int, T, Bits)                                                            \
  __HEDDLE_SHUFFLE(__shfl_xor_sync, int, T, Bits)                                                        \
  __HEDDLE_SHUFFLE(__shfl_up_sync, unsigned, T, Bits)                                                    \
  __HEDDLE_SHUFFLE(__shfl_down_sync, unsigned, T, Bits)                                                  \
  __HEDDLE_DEVICE T atomicAdd(T* address, T value) {                                                     \
    Bits* const word = reinterpret_cast<Bits*>(address);                                                 \
    Bits seen = __atomic_load_n(word, __ATOMIC_RELAXED), assumed;                                        \
    do {                                                                                                 \
      assumed = seen;                                                                                    \
      seen = atomicCAS(word, assumed, __heddle::bit_cast<Bits>(__heddle::bit_cast<T>(assumed) + value)); \
    } while (seen != assumed);                                                                           \
    return __heddle::bit_cast<T>(seen);                                                                  \
  }

__HEDDLE_BETWEEN_THREADS(__HEDDLE_T, unsigned short)
__HEDDLE_BETWEEN_THREADS(__HEDDLE_PAIR, unsigned)

#endif

#undef __HEDDLE_JOIN_EXPANDED
#undef __HEDDLE_JOIN
#undef __HEDDLE_RAW
#undef __HEDDLE_PAIR_RAW
#undef __HEDDLE_FUNCTION
#undef __HEDDLE_FROM
#undef __HEDDLE_TO
#undef __HEDDLE_BOTH_WAYS
#undef __HEDDLE_FROM_ROUNDED
#undef __HEDDLE_FROM_IN_ALL_MODES
#undef __HEDDLE_TO_ROUNDED
#undef __HEDDLE_INTEGER
#undef __HEDDLE_UNARY
#undef __HEDDLE_BINARY
#undef __HEDDLE_TERNARY
#undef __HEDDLE_SATURATED
#undef __HEDDLE_OPERATOR
#undef __HEDDLE_UNFUSED
#undef __HEDDLE_ARITHMETIC
#undef __HEDDLE_STEP
#undef __HEDDLE_COMPARISON
#undef __HEDDLE_RELATION
#undef __HEDDLE_MATH
#undef __HEDDLE_SHUFFLE
#undef __HEDDLE_BETWEEN_THREADS
#undef __HEDDLE_T
#undef __HEDDLE_PAIR
#undef __HEDDLE_NAME
#undef __HEDDLE_FORMAT
// NOLINTEND(readability-redundant-typename,bugprone-macro-parentheses)
