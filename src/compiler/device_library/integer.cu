// The integer intrinsics.
#include "support.hpp"

using namespace heddle::device;

namespace {

template <class Integer>
HEDDLE_INLINE unsigned distance(Integer a, Integer b) {
  return static_cast<unsigned>(a < b ? b : a) - static_cast<unsigned>(a < b ? a : b);
}

HEDDLE_INLINE unsigned sign_extend_24(int x) { return static_cast<int>(static_cast<unsigned>(x) << 8) >> 8; }

}  // namespace

/// Each of the four low nibbles of `selector` picks one of eight bytes, or with its top bit that byte's sign.
extern "C" __device__ unsigned __heddle_nvvm_prmt(unsigned low, unsigned high, unsigned selector) {
  unsigned result = 0;
#pragma unroll
  for (unsigned i = 0; i < 4; ++i, selector >>= 4) {
    const auto byte = static_cast<signed char>((selector & 4 ? high : low) >> 8 * (selector & 3));
    result |= ((selector & 8 ? byte >> 7 : byte) & 0xffu) << 8 * i;
  }
  return result;
}

/// The place of the `offset`th set bit, counting from `base` up or, if negative, down. All ones if there is none.
extern "C" __device__ unsigned __heddle_nvvm_fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return base < 32 && (mask >> base & 1) ? base : ~0u;
  const int step = offset < 0 ? -1 : 1;
  for (unsigned place = base; place < 32; place += step) {
    if ((mask >> place & 1) && (offset -= step) == 0) return place;
  }
  return ~0u;
}

__device__ int __nv_byte_perm(int low, int high, int selector) {
  return __heddle_nvvm_prmt(low, high, selector & 0x7777);
}

__device__ int __nv_abs(int x) { return __builtin_elementwise_abs(x); }
__device__ Int64 __nv_llabs(Int64 x) { return __builtin_elementwise_abs(x); }
__device__ unsigned __nv_umin(unsigned a, unsigned b) { return a < b ? a : b; }
__device__ unsigned __nv_umax(unsigned a, unsigned b) { return a < b ? b : a; }
__device__ Int64 __nv_llmin(Int64 a, Int64 b) { return a < b ? a : b; }
__device__ Int64 __nv_llmax(Int64 a, Int64 b) { return a < b ? b : a; }
__device__ Uint64 __nv_ullmin(Uint64 a, Uint64 b) { return a < b ? a : b; }
__device__ Uint64 __nv_ullmax(Uint64 a, Uint64 b) { return a < b ? b : a; }

__device__ int __nv_brev(int x) { return __builtin_bitreverse32(x); }
__device__ Int64 __nv_brevll(Int64 x) { return __builtin_bitreverse64(x); }
__device__ int __nv_clz(int x) { return __builtin_clzg(static_cast<unsigned>(x), 32); }
__device__ int __nv_clzll(Int64 x) { return __builtin_clzg(static_cast<Uint64>(x), 64); }
__device__ int __nv_ffs(int x) { return __builtin_ffs(x); }
__device__ int __nv_ffsll(Int64 x) { return __builtin_ffsll(x); }
__device__ int __nv_popc(unsigned x) { return __builtin_popcount(x); }
__device__ int __nv_popcll(Uint64 x) { return __builtin_popcountll(x); }

__device__ int __nv_hadd(int a, int b) { return (a & b) + ((a ^ b) >> 1); }
__device__ int __nv_rhadd(int a, int b) { return (a | b) - ((a ^ b) >> 1); }
__device__ int __nv_uhadd(unsigned a, unsigned b) { return (a & b) + ((a ^ b) >> 1); }
__device__ unsigned __nv_urhadd(unsigned a, unsigned b) { return (a | b) - ((a ^ b) >> 1); }
__device__ int __nv_sad(int a, int b, int sum) { return distance(a, b) + sum; }
__device__ unsigned __nv_usad(unsigned a, unsigned b, unsigned sum) { return distance(a, b) + sum; }

__device__ int __nv_mul24(int a, int b) { return sign_extend_24(a) * sign_extend_24(b); }
__device__ unsigned __nv_umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
__device__ int __nv_mulhi(int a, int b) { return static_cast<int>(Int64{a} * b >> 32); }
__device__ unsigned __nv_umulhi(unsigned a, unsigned b) { return static_cast<unsigned>(Uint64{a} * b >> 32); }
__device__ Int64 __nv_mul64hi(Int64 a, Int64 b) { return static_cast<Int64>(static_cast<__int128>(a) * b >> 64); }
__device__ Uint64 __nv_umul64hi(Uint64 a, Uint64 b) {
  return static_cast<Uint64>(static_cast<unsigned __int128>(a) * b >> 64);
}
