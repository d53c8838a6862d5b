// What the generated kernels call, and the host code that runs them. `PROGRAM [KERNEL]` prints a line for each launch.
#pragma once

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

constexpr u32 kAllLanes = 0xffffffff;
constexpr size_t kMostThreads = 6 * 1024, kSlots = 4, kOutputs = 3, kCounters = 16;

struct Record {
  u8 tag;
  u32 count;
  i16 pair[2];
  i64 total;
};

struct Guarded {
  u32 lock;
  volatile u32 total;
};

struct Counters {
  Guarded guarded[kCounters];
  u32 words[5][kCounters], swapped[kCounters];
  f32 reals[kCounters];
  u64 wide[kCounters], changes;
};

struct Outputs {
  void* data[kOutputs];
};

#define FUZZ_KERNEL(name)                                                                                          \
  __global__ void name(const u32* __restrict__ words, const f32* reals, u64* results, Outputs outputs, u32* swept, \
                       Counters* counters, i32 three, u32 almost_2_31, u32 almost_2_32)

#define FUZZ_CASE(name)                                \
  static void launch_##name();                         \
  static const Case case_##name(#name, launch_##name); \
  static void launch_##name()

#define FUZZ_LAUNCH(name, grid, block, shown)                                                                       \
  name<<<grid, block, 1024 * sizeof(u64)>>>(                                                                        \
      input->words + Input::kMiddle, input->reals + Input::kMiddle, output->results,                                \
      Outputs{output->arrays[0], output->arrays[1], output->arrays[2]}, output->swept, &output->counters, shown(3), \
      shown(0x7ffffff0u), shown(0xfffffff0u));                                                                      \
  report(#name " " #grid " " #block)

/// Which NaN an operation gives is unspecified.
template <class T>
__device__ T canonical(T value) {
  return value == value ? value : T{7};
}

template <class T>
__device__ u64 bits_of(T value) {
  if constexpr (__is_same(T, f32)) return __float_as_uint(canonical(value));
  if constexpr (__is_same(T, f64)) return __double_as_longlong(canonical(value));
  return static_cast<u64>(value);
}

template <class A, class B>
__device__ u64 mix(A a, B b) {
  const u64 sum = (bits_of(a) * 31 + bits_of(b)) * 0x9e3779b1;
  return sum ^ sum >> 32;
}

template <class Vector>
__device__ u32 fold(Vector vector) {
  u32 sum = vector.x * 3 + vector.y;
  if constexpr (requires { vector.z; }) sum = sum * 3 + vector.z;
  if constexpr (requires { vector.w; }) sum = sum * 3 + vector.w;
  return sum;
}

template <class T>
__device__ T quotient(T a, T b) {
  return b == 0 || b == T(-1) ? a : a / b;
}
template <class T>
__device__ T modulus(T a, T b) {
  return b == 0 || b == T(-1) ? a : a % b;
}

__device__ inline u32 add(u32 a, u32 b) { return a + b; }
__device__ inline u32 either(u32 a, u32 b) { return a | b; }
__device__ inline u32 differ(u32 a, u32 b) { return a ^ b; }

__device__ __noinline__ inline u32 collatz_steps(u32 n) {
  u32 steps = 0;
  for (; n > 1 && steps < 9; ++steps) n = n & 1 ? 3 * n + 1 : n / 2;
  return steps + n;
}

__device__ inline void add_by_swapping(u32* counter, u32 value) {
  u32 seen = 0, assumed;
  do {
    assumed = seen;
    seen = atomicCAS(counter, assumed, assumed + value);
  } while (seen != assumed);
}

__device__ inline void add_and_unlock(Guarded* counter, u32 value) {
  __threadfence();
  counter->total = counter->total + value;
  __threadfence();
  atomicExch(&counter->lock, 0);
}
/// The lane that wins the lock leaves the loop before the others can.
__device__ inline void add_after_locking(Guarded* counter, u32 value) {
  while (atomicCAS(&counter->lock, 0, 1) != 0) {
  }
  add_and_unlock(counter, value);
}
/// The form that was written for warps in lock-step.
__device__ inline void add_while_locking(Guarded* counter, u32 value) {
  for (bool done = false; !done;) {
    done = atomicExch(&counter->lock, 1) == 0;
    if (done) add_and_unlock(counter, value);
  }
}

__device__ inline u32 same_side(u32 mask, bool side) {
  const u32 ayes = __ballot_sync(mask, side);
  return side ? ayes : mask & ~ayes;
}

/// A shuffle that gives 0 in place of the unspecified value of a lane that takes no part.
#define FUZZ_SHUFFLE(name, source, in_range)                                         \
  template <class T>                                                                 \
  __device__ T present_##name(u32 mask, i32 lane, T value, i32 operand, i32 width) { \
    const u32 present = __ballot_sync(mask, true);                                   \
    const T shuffled = __##name##_sync(mask, value, operand, width);                 \
    return !(in_range) || (present >> (source) & 1) ? shuffled : 0;                  \
  }
FUZZ_SHUFFLE(shfl, lane / width * width + operand % width, true)
FUZZ_SHUFFLE(shfl_up, lane - operand, lane % width >= operand)
FUZZ_SHUFFLE(shfl_down, lane + operand, lane % width + operand < width)
FUZZ_SHUFFLE(shfl_xor, lane ^ operand, (lane ^ operand) / width <= lane / width)

/// Kernels get pointers to the middle, and may go 2^16 records either way.
struct Input {
  static constexpr size_t kMiddle = (sizeof(Record) / 4 << 16) + 64;
  u32 words[2 * kMiddle];
  f32 reals[2 * kMiddle];
};

struct Output {
  u64 results[kMostThreads + 64];
  u64 arrays[kOutputs][kMostThreads * kSlots];
  u32 swept[8 * kMostThreads];
  Counters counters;
};

static Input* input;
static Output* output;

struct Case {
  static inline const Case* last = nullptr;
  const char* name;
  void (*launch)();
  const Case* previous = last;

  Case(const char* kernel, void (*launcher)()) : name(kernel), launch(launcher) { last = this; }
};

/// Hides a number or a shape from the compiler.
template <class T>
T opaque(T value) {
  const volatile T hidden = value;
  return hidden;
}
inline dim3 opaque(dim3 shape) { return {opaque(shape.x), opaque(shape.y), opaque(shape.z)}; }

template <class T>
void print_hash(const char* label, const T& object) {
  u64 hash = 0, word;
  for (size_t offset = 0; offset < sizeof(T); offset += sizeof(word)) {
    memcpy(&word, reinterpret_cast<const char*>(&object) + offset, sizeof(word));
    hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15 + word;
  }
  printf(" %s=%016llx", label, hash);
}

/// Prints what a launch did, and clears it away. Exits if it failed.
inline void report(const char* launch) {
  static Output seen;
  cudaError_t status = cudaGetLastError();
  if (status == cudaSuccess) status = cudaMemcpy(&seen, output, sizeof(seen), cudaMemcpyDeviceToHost);
  printf("%s: %s", launch, cudaGetErrorName(status));
  print_hash("results", seen.results);
  print_hash("arrays", seen.arrays);
  print_hash("swept", seen.swept);
  print_hash("counters", seen.counters);
  puts("");
  if (status != cudaSuccess) exit(1);
  cudaMemset(output, 0, sizeof(Output));
}

int main(int argc, char** argv) {
  static Input numbers;
  u64 state = 1;
  for (size_t i = 0; i < 2 * Input::kMiddle; ++i) {
    state = state * 6364136223846793005 + 1442695040888963407;
    numbers.words[i] = state >> 32;
    numbers.reals[i] = static_cast<i32>(state >> 32) * 0x1p-23f;
  }
  cudaMalloc(&input, sizeof(Input));
  cudaMalloc(&output, sizeof(Output));
  cudaMemcpy(input, &numbers, sizeof(Input), cudaMemcpyHostToDevice);
  cudaMemset(output, 0, sizeof(Output));
  for (const Case* each = Case::last; each != nullptr; each = each->previous) {
    if (argc < 2 || strcmp(argv[1], each->name) == 0) each->launch();
  }
}
