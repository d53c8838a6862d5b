// PTX's instructions on small matrices that are spread over a warp.
//
// A tile has eight rows of four words. Each group of four lanes holds a row, and each lane in it a word.
#include "ptx.hpp"

using namespace heddle::device;

extern "C" {
__device__ float __heddle_half2float(unsigned short bits);
__device__ float __heddle_bfloat162float(unsigned short bits);
__device__ unsigned short __heddle_float2half_rn(float x);
HEDDLE_PTX(unsigned, dp4a_s32_s32)(int a, int b, unsigned sum);
HEDDLE_PTX(unsigned, dp4a_u32_u32)(unsigned a, unsigned b, unsigned sum);
}

namespace {

HEDDLE_INLINE unsigned own_row() { return __nvvm_read_ptx_sreg_laneid() / 4u; }
HEDDLE_INLINE unsigned own_word() { return __nvvm_read_ptx_sreg_laneid() % 4u; }

HEDDLE_INLINE unsigned from_lane(unsigned value, unsigned lane) { return __heddle_shuffle(kAllLanes, value, lane); }
HEDDLE_INLINE double from_lane(double value, unsigned lane) {
  return __nv_hiloint2double(from_lane(static_cast<unsigned>(__nv_double2hiint(value)), lane),
                             from_lane(static_cast<unsigned>(__nv_double2loint(value)), lane));
}

HEDDLE_INLINE unsigned transpose(unsigned tile) {
  const auto element = [&](unsigned row) {
    return from_lane(tile, 4 * row + own_row() / 2) >> own_row() % 2 * 16 & 0xffff;
  };
  const unsigned low = element(2 * own_word());
  return low | element(2 * own_word() + 1) << 16;
}

/// Lane `8 * i + r` has the address of row `r` of tile `i`.
template <unsigned count>
HEDDLE_INLINE void load_tiles(unsigned (&tiles)[count], const char* row, bool transposes) {
  const auto offset = static_cast<unsigned>(row - __heddle_shared_base());
#pragma unroll
  for (unsigned i = 0; i < count; ++i) {
    __builtin_memcpy(&tiles[i], __heddle_shared_base() + from_lane(offset, 8 * i + own_row()) + 4 * own_word(), 4);
    if (transposes) tiles[i] = transpose(tiles[i]);
  }
  __heddle_warp_barrier(kAllLanes);  // No lane may overwrite a row that another has yet to read.
}

/// d = a * transposed b + c. `a`'s tiles go down first, then across. A lane has two adjacent sums from each tile of
/// `d`. `accumulate` adds the dot product of two words to a sum.
template <class Sum, unsigned sums, class Word, unsigned depth, class Accumulate>
HEDDLE_INLINE void multiply(Sum (&d)[sums], const Word (&a)[sums / 2 * depth], const Word (&b)[depth],
                            const Sum (&c)[sums], Accumulate accumulate) {
  __builtin_memcpy(d, c, sizeof d);
#pragma unroll
  for (unsigned tile = 0; tile < depth; ++tile) {
#pragma unroll
    for (unsigned word = 0; word < 4; ++word) {
      const Word columns[] = {from_lane(b[tile], 8 * own_word() + word), from_lane(b[tile], 8 * own_word() + 4 + word)};
#pragma unroll
      for (unsigned i = 0; i < sums; i += 2) {
        const Word row = from_lane(a[sums / 2 * tile + i / 2], 4 * own_row() + word);
        d[i] = accumulate(row, columns[0], d[i]);
        d[i + 1] = accumulate(row, columns[1], d[i + 1]);
      }
    }
  }
}

// The products of these are exact in a float.
HEDDLE_INLINE float dot_f16(unsigned a, unsigned b, float sum) {
  return sum + __heddle_half2float(a) * __heddle_half2float(b) +
         __heddle_half2float(a >> 16) * __heddle_half2float(b >> 16);
}
HEDDLE_INLINE float dot_bf16(unsigned a, unsigned b, float sum) {
  return sum + __heddle_bfloat162float(a) * __heddle_bfloat162float(b) +
         __heddle_bfloat162float(a >> 16) * __heddle_bfloat162float(b >> 16);
}
HEDDLE_INLINE float dot_tf32(unsigned a, unsigned b, float sum) {
  return sum + bit_cast<float>(a & ~0x1fffu) * bit_cast<float>(b & ~0x1fffu);
}

template <unsigned depth>
HEDDLE_INLINE void multiply_halves(unsigned (&d)[2], const unsigned (&a)[2 * depth], const unsigned (&b)[depth],
                                   const unsigned (&c)[2]) {
  const float addends[] = {__heddle_half2float(c[0]), __heddle_half2float(c[0] >> 16), __heddle_half2float(c[1]),
                           __heddle_half2float(c[1] >> 16)};
  float sums[4];
  multiply(sums, a, b, addends, dot_f16);
  d[0] = __heddle_float2half_rn(sums[0]) | unsigned{__heddle_float2half_rn(sums[1])} << 16;
  d[1] = __heddle_float2half_rn(sums[2]) | unsigned{__heddle_float2half_rn(sums[3])} << 16;
}

}  // namespace

#define HEDDLE_LOAD(count)                                                                          \
  HEDDLE_PTX(void, ldmatrix_m8n8_x##count##_b16)(unsigned (&tiles)[count], const char* row) {       \
    load_tiles(tiles, row, false);                                                                  \
  }                                                                                                 \
  HEDDLE_PTX(void, ldmatrix_m8n8_x##count##_trans_b16)(unsigned (&tiles)[count], const char* row) { \
    load_tiles(tiles, row, true);                                                                   \
  }

HEDDLE_LOAD(1)
HEDDLE_LOAD(2)
HEDDLE_LOAD(4)

HEDDLE_PTX(unsigned, movmatrix_m8n8_trans_b16)(unsigned tile) { return transpose(tile); }

#define HEDDLE_MULTIPLY(shape, types, Sum, sums, Word, depth, accumulate)                          \
  HEDDLE_PTX(void, mma_##shape##_row_col_##types)(Sum(&d)[sums], const Word(&a)[sums / 2 * depth], \
                                                  const Word(&b)[depth], const Sum(&c)[sums]) {    \
    multiply(d, a, b, c, accumulate);                                                              \
  }

HEDDLE_MULTIPLY(m16n8k8, f32_f16_f16_f32, float, 4, unsigned, 1, dot_f16)
HEDDLE_MULTIPLY(m16n8k16, f32_f16_f16_f32, float, 4, unsigned, 2, dot_f16)
HEDDLE_MULTIPLY(m16n8k8, f32_bf16_bf16_f32, float, 4, unsigned, 1, dot_bf16)
HEDDLE_MULTIPLY(m16n8k16, f32_bf16_bf16_f32, float, 4, unsigned, 2, dot_bf16)
HEDDLE_MULTIPLY(m16n8k4, f32_tf32_tf32_f32, float, 4, unsigned, 1, dot_tf32)
HEDDLE_MULTIPLY(m16n8k8, f32_tf32_tf32_f32, float, 4, unsigned, 2, dot_tf32)
HEDDLE_MULTIPLY(m8n8k4, f64_f64_f64_f64, double, 2, double, 1, fma<double>)
HEDDLE_MULTIPLY(m8n8k16, s32_s8_s8_s32, unsigned, 2, unsigned, 1, __heddle_ptx_dp4a_s32_s32)
HEDDLE_MULTIPLY(m16n8k16, s32_s8_s8_s32, unsigned, 4, unsigned, 1, __heddle_ptx_dp4a_s32_s32)
HEDDLE_MULTIPLY(m16n8k32, s32_s8_s8_s32, unsigned, 4, unsigned, 2, __heddle_ptx_dp4a_s32_s32)
HEDDLE_MULTIPLY(m8n8k16, s32_u8_u8_s32, unsigned, 2, unsigned, 1, __heddle_ptx_dp4a_u32_u32)
HEDDLE_MULTIPLY(m16n8k16, s32_u8_u8_s32, unsigned, 4, unsigned, 1, __heddle_ptx_dp4a_u32_u32)
HEDDLE_MULTIPLY(m16n8k32, s32_u8_u8_s32, unsigned, 4, unsigned, 2, __heddle_ptx_dp4a_u32_u32)

#define HEDDLE_MULTIPLY_HALVES(shape, depth)                                                                    \
  HEDDLE_PTX(void, mma_##shape##_row_col_f16_f16_f16_f16)(unsigned (&d)[2], const unsigned (&a)[2 * depth],     \
                                                          const unsigned (&b)[depth], const unsigned (&c)[2]) { \
    multiply_halves(d, a, b, c);                                                                                \
  }

HEDDLE_MULTIPLY_HALVES(m16n8k8, 1)
HEDDLE_MULTIPLY_HALVES(m16n8k16, 2)
