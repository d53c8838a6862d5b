// Conversions, intrinsics and math functions.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "kernel_case.hpp"

using namespace heddle::test;

HEDDLE_KERNEL_CASE(float_to_int_saturates, 1, 1, 10) {
  const float big = 3e10f + zero, nan = __int_as_float(0x7fc00000 + zero);
  put(out, static_cast<int>(big), static_cast<int>(-big), static_cast<int>(nan), static_cast<unsigned>(big),
      static_cast<unsigned>(zero - 1.5f), static_cast<long long>(big * big), __float2int_rn(2.5f + zero),
      __float2int_rd(zero - 2.5f), __float2int_ru(2.1f + zero), __double2int_rz(zero - 2.9));
}

HEDDLE_KERNEL_CASE(integer_intrinsics, 1, 1, 17) {
  const unsigned x = 0x80f01234 + zero;
  put(out, __popc(x), __clz(zero), __clzll(1ll + zero), __ffs(zero), __ffs(x), __brev(x),
      __byte_perm(x, 0xaabbccdd, 0x7140), __mul24(0x1800001 + zero, 3), __umulhi(x, x), __mulhi(x, 77),
      __umul64hi(~0ull - zero, 12345), __sad(zero - 5, 9, 1), __funnelshift_l(x, 0xff, 36),
      __funnelshift_rc(x, 0xff, 36), __hadd(INT_MAX - zero, 3), __dp4a(static_cast<int>(x), 0x01ff0203, 10), min(x, 5));
}

HEDDLE_KERNEL_CASE(division_by_zero_does_not_trap, 1, 1, 1) {
  [[maybe_unused]] volatile int quotient = 7 / zero, rest = 7 % zero, overflowed = (INT_MIN + zero) / (zero - 1);
  put(out, 1);
}

HEDDLE_KERNEL_CASE(float_rounding_modes, 1, 1, 11) {
  const float one = 1.0f + zero, tiny = 1e-9f, nan = __int_as_float(0x7fc00000 + zero);
  const auto bits = [](float value) { return __float_as_int(value); };
  put(out, bits(__fadd_ru(one, tiny)), bits(__fadd_rd(one, -tiny)), bits(__fdiv_rz(one, 3)),
      bits(__fmul_rn(one + 0.1f, 0.3f)), bits(fminf(nan, one)), bits(__saturatef(nan)), bits(sqrtf(one + 1)),
      bits(one * 1e-38f * 0.01f), roundf(one * 2.5f), rintf(one * 2.5f), bits(fmodf(one * -7.5f, 2)));
}

HEDDLE_KERNEL_CASE(math_to_five_digits, 1, 1, 16) {
  const float x = 0.7f + zero;
  const float singles[] = {sinf(x * 1000), cosf(x),       expf(x),   logf(x),   powf(x, 2.5f), tanhf(x), erff(x),
                           rsqrtf(x),      atan2f(x, -2), __expf(x), __logf(x), normcdff(x),   sinpif(x)};
  for (const float value : singles) *out++ = llrintf(value * 1e4f);
  const double wide = x;
  put(out, llrint(exp(wide) * 1e11), llrint(lgamma(wide) * 1e11), llrint(cbrt(wide) * 1e11));
}

HEDDLE_KERNEL_CASE(half_and_bfloat, 1, 1, 8) {
  const __half tenth = __float2half(0.1f + zero);
  const __half2 pair = __hfma2(__floats2half2_rn(1.5f + zero, -2), __float2half2_rn(3), __half2half2(tenth));
  const __half halves[] = {tenth,
                           __float2half(70000.0f + zero),
                           __float2half(1e-7f + zero),
                           tenth * tenth + tenth,
                           __low2half(pair),
                           __high2half(pair)};
  for (const __half value : halves) *out++ = __half_as_ushort(value);
  put(out, __bfloat16_as_ushort(__float2bfloat16(1.00390625f + zero)),
      __bfloat16_as_ushort(__float2bfloat16(1.01171875f + zero)));
}

HEDDLE_KERNEL_CASE(vector_type_layout, 1, 1, 10) {
  put(out, sizeof(float3), alignof(float3), alignof(float2), alignof(float4), alignof(uchar4), sizeof(char3),
      alignof(double2), alignof(short4), alignof(__half2), sizeof(dim3));
}
