// cuRAND's XORWOW, Philox and Sobol generators. They give the same sequences as NVIDIA's.
#pragma once

#include "../vector_functions.h"

#ifdef __CUDA__
#define __HEDDLE_RANDOM inline __attribute__((host, device))
#else
#define __HEDDLE_RANDOM inline
#endif

namespace __heddle {

enum class Spare : unsigned char { None, Normal, LogNormal };

/// The Box-Muller transform makes two numbers at a time. A state keeps the second for the next call of the same kind.
struct SpareNormals {
  double as_double;
  float as_float;
  Spare double_kind, float_kind;
};

/// The state of Marsaglia's xorshift generator, or a polynomial over GF(2) with its lowest term first.
struct Bits160 {
  unsigned word[5];
};

__HEDDLE_RANDOM Bits160 xorshift(Bits160 s) {
  const unsigned t = s.word[0] ^ s.word[0] >> 2;
  return {{s.word[1], s.word[2], s.word[3], s.word[4], s.word[4] ^ s.word[4] << 4 ^ t ^ t << 1}};
}

__HEDDLE_RANDOM Bits160 add(Bits160 a, Bits160 b) {
  for (int i = 0; i < 5; ++i) a.word[i] ^= b.word[i];
  return a;
}

/// Multiplies by x, modulo the characteristic polynomial of `xorshift`.
__HEDDLE_RANDOM Bits160 times_x(Bits160 a) {
  const bool overflows = a.word[4] >> 31;
  for (int i = 4; i > 0; --i) a.word[i] = a.word[i] << 1 | a.word[i - 1] >> 31;
  a.word[0] <<= 1;
  return overflows ? add(a, {{0x00060001, 0x08610030, 0x00062121, 0x0f3c0035, 0x00000f0e}}) : a;
}

/// `polynomial(step)` applied to `start`, for a linear `step`.
template <Bits160 (*step)(Bits160)>
__HEDDLE_RANDOM Bits160 evaluate(Bits160 polynomial, Bits160 start) {
  Bits160 sum = {};
  for (unsigned terms : polynomial.word) {
    for (int i = 0; i < 32; ++i, terms >>= 1, start = step(start)) {
      if (terms & 1) sum = add(sum, start);
    }
  }
  return sum;
}

/// Takes `count` strides, where one stride of n steps is given as x^n.
__HEDDLE_RANDOM Bits160 jump(Bits160 state, Bits160 stride, unsigned long long count) {
  for (; count != 0; count /= 2, stride = evaluate<times_x>(stride, stride)) {
    if (count & 1) state = evaluate<xorshift>(stride, state);
  }
  return state;
}

constexpr unsigned kWeylStep = 362437;

/// Ten rounds of Salmon, Moraes, Dror and Shaw's Philox4x32.
__HEDDLE_RANDOM uint4 philox(unsigned long long low, unsigned long long high, unsigned long long seed) {
  uint4 c = make_uint4(low, low >> 32, high, high >> 32);
  uint2 key = make_uint2(seed, seed >> 32);
  for (int round = 0; round < 10; ++round, key.x += 0x9e3779b9, key.y += 0xbb67ae85) {
    const unsigned long long first = 0xd2511f53ull * c.x, second = 0xcd9e8d57ull * c.z;
    c = make_uint4(second >> 32 ^ c.y ^ key.x, second, first >> 32 ^ c.w ^ key.y, first);
  }
  return c;
}

}  // namespace __heddle

typedef struct curandStateXORWOW {
  unsigned weyl;
  __heddle::Bits160 bits;
  __heddle::SpareNormals spare;
} curandStateXORWOW_t, curandState, curandState_t;

__HEDDLE_RANDOM unsigned curand(curandStateXORWOW* state) {
  state->bits = __heddle::xorshift(state->bits);
  state->weyl += __heddle::kWeylStep;
  return state->bits.word[4] + state->weyl;
}

__HEDDLE_RANDOM void skipahead(unsigned long long count, curandStateXORWOW* state) {
  state->bits = __heddle::jump(state->bits, {{2}}, count);
  state->weyl += __heddle::kWeylStep * static_cast<unsigned>(count);
}

/// Sequences start 2^67 numbers apart.
__HEDDLE_RANDOM void skipahead_sequence(unsigned long long count, curandStateXORWOW* state) {
  state->bits = __heddle::jump(state->bits, {{0x26294934, 0x77bbc248, 0x1a87dad0, 0x930052d4, 0x947e6dd2}}, count);
}

__HEDDLE_RANDOM void curand_init(unsigned long long seed, unsigned long long sequence, unsigned long long offset,
                                 curandStateXORWOW* state) {
  const unsigned low = 1099087573u * (static_cast<unsigned>(seed) ^ 0xaad26b49);
  const unsigned high = 2591861531u * (static_cast<unsigned>(seed >> 32) ^ 0xf7dcefdd);
  *state = {
      6615241 + low + high, {{123456789 + low, 362436069 ^ low, 521288629 + high, 88675123 ^ high, 5783321 + low}}, {}};
  skipahead_sequence(sequence, state);
  skipahead(offset, state);
}

typedef struct curandStatePhilox4_32_10 {
  uint4 block;  ///< The four numbers at `counter`, of which `used` are spent.
  unsigned long long counter, sequence, seed;
  unsigned used;
  __heddle::SpareNormals spare;
} curandStatePhilox4_32_10_t;

__HEDDLE_RANDOM void skipahead(unsigned long long count, curandStatePhilox4_32_10* state) {
  const unsigned used = state->used + count % 4;
  const unsigned long long blocks = count / 4 + used / 4;
  state->used = used % 4;
  state->counter += blocks;
  state->sequence += state->counter < blocks;
  state->block = __heddle::philox(state->counter, state->sequence, state->seed);
}

/// Sequences start 2^66 numbers apart.
__HEDDLE_RANDOM void skipahead_sequence(unsigned long long count, curandStatePhilox4_32_10* state) {
  state->sequence += count;
  skipahead(0, state);
}

__HEDDLE_RANDOM unsigned curand(curandStatePhilox4_32_10* state) {
  const uint4 block = state->block;
  if (state->used == 3) {
    skipahead(1, state);
    return block.w;
  }
  const unsigned used = state->used++;
  return used == 0 ? block.x : used == 1 ? block.y : block.z;
}

__HEDDLE_RANDOM uint4 curand4(curandStatePhilox4_32_10* state) {
  const uint4 a = state->block;
  skipahead(4, state);
  const uint4 b = state->block;
  const unsigned used = state->used;
  return used == 0   ? a
         : used == 1 ? make_uint4(a.y, a.z, a.w, b.x)
         : used == 2 ? make_uint4(a.z, a.w, b.x, b.y)
                     : make_uint4(a.w, b.x, b.y, b.z);
}

__HEDDLE_RANDOM void curand_init(unsigned long long seed, unsigned long long sequence, unsigned long long offset,
                                 curandStatePhilox4_32_10* state) {
  *state = {{}, 0, sequence, seed, 0, {}};
  skipahead(offset, state);
}

namespace __heddle {

/// One dimension of Sobol's sequence, in the order of the Gray code.
template <class Word>
struct Sobol {
  static constexpr int kBits = 8 * sizeof(Word);
  Word index, point, directions[kBits];
};

}  // namespace __heddle

typedef __heddle::Sobol<unsigned> curandStateSobol32, curandStateSobol32_t;
typedef __heddle::Sobol<unsigned long long> curandStateSobol64, curandStateSobol64_t;

template <class Word>
__HEDDLE_RANDOM void skipahead(unsigned long long count, __heddle::Sobol<Word>* state) {
  state->index += count;
  state->point = 0;
  Word code = state->index ^ state->index >> 1;
  for (int bit = 0; code != 0; ++bit, code >>= 1) {
    if (code & 1) state->point ^= state->directions[bit];
  }
}

template <class Word>
__HEDDLE_RANDOM void curand_init(const Word* directions, unsigned long long offset, __heddle::Sobol<Word>* state) {
  for (int bit = 0; bit < state->kBits; ++bit) state->directions[bit] = directions[bit];
  state->index = 0;
  skipahead(offset, state);
}

template <class Word>
__HEDDLE_RANDOM Word curand(__heddle::Sobol<Word>* state) {
  const Word point = state->point;
  state->point ^= state->directions[__builtin_ctzll(++state->index | 1ull << (state->kBits - 1))];
  return point;
}
