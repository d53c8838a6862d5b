// Host side common to all cases. Buffers and launches go to the CUDA runtime or, with -DOPENCL, to the first OpenCL
// device, whose kernels are read at run time from the .cl file next to the .cu file that was compiled.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace bench {

[[noreturn]] inline void fail(const char* what, const char* why) {
  std::fprintf(stderr, "%s: %s\n", what, why);
  std::exit(2);
}

}  // namespace bench

#define CHECK(call) bench::check((call), #call)

#ifdef OPENCL
#include "harness_opencl.hpp"
#else
#include "harness_cuda.hpp"
#endif

namespace bench {

// An array in device memory; get() is what LAUNCH takes for a pointer parameter.
template <class T>
class Buffer {
 public:
  explicit Buffer(const std::vector<T>& host) : size_(host.size()), memory_(allocate(bytes())) { write(host); }
  explicit Buffer(size_t size) : Buffer(std::vector<T>(size)) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { release(memory_); }

  void write(const std::vector<T>& host) { upload(memory_, host.data(), bytes()); }
  void clear() { write(std::vector<T>(size_)); }
  std::vector<T> read() const {
    std::vector<T> host(size_);
    download(host.data(), memory_, bytes());
    return host;
  }
  Pointer<T> get() const { return static_cast<Pointer<T>>(memory_); }

 private:
  size_t bytes() const { return size_ * sizeof(T); }

  size_t size_;
  Pointer<void> memory_;
};

constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }

// One fixed-seed stream (a 64-bit LCG's high half), so that every system sees the same inputs.
inline uint32_t random_bits() {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return uint32_t(state >> 32);
}

// Uniform in [low, high).
inline int random_int(int low, int high) { return low + int(uint64_t(random_bits()) * uint32_t(high - low) >> 32); }
inline float random_real(float low, float high) { return low + (high - low) * 0x1p-24f * float(random_bits() >> 8); }

template <class T = int>
std::vector<T> random_ints(size_t size, int low, int high) {
  std::vector<T> values(size);
  for (T& value : values) value = T(random_int(low, high));
  return values;
}

template <class T = float>
std::vector<T> random_reals(size_t size, float low, float high) {
  std::vector<T> values(size);
  for (T& value : values) value = random_real(low, high);
  return values;
}

// The shortest launch-to-completion time of `launch`, in milliseconds. `reset` runs untimed before each repeat.
// With BENCH_ONCE in the environment there is a single run, which is enough to check the result.
template <class Launch, class Reset>
double measure(Launch launch, Reset reset) {
  using Clock = std::chrono::steady_clock;
  constexpr int kWarmups = 2, kMinRepeats = 5;
  constexpr std::chrono::milliseconds kMinDuration(400);

  auto run = [&] {
    reset();
    synchronize();
    const auto start = Clock::now();
    launch();
    synchronize();
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  };
  if (std::getenv("BENCH_ONCE") != nullptr) return run();
  for (int i = 0; i < kWarmups; ++i) run();
  double best = INFINITY;
  const auto end = Clock::now() + kMinDuration;
  for (int i = 0; i < kMinRepeats || Clock::now() < end; ++i) best = std::min(best, run());
  return best;
}

template <class Launch>
double measure(Launch launch) {
  return measure(launch, [] {});
}

// An element is right if |got - want| <= absolute + relative * |want|; `outliers` elements may be wrong.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
  size_t outliers = 0;
};

template <class Got, class Want>
bool matches(const std::vector<Got>& got, const std::vector<Want>& want, Tolerance tolerance = {}) {
  if (got.size() != want.size()) {
    std::fprintf(stderr, "got %zu elements, want %zu\n", got.size(), want.size());
    return false;
  }
  size_t wrong = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    const double g = got[i], w = want[i];
    if (std::abs(g - w) <= tolerance.absolute + tolerance.relative * std::abs(w)) continue;
    if (++wrong <= tolerance.outliers) continue;
    std::fprintf(stderr, "element %zu: got %.17g, want %.17g\n", i, g, w);
    return false;
  }
  return true;
}

// Prints the result line and returns the exit status: 1 for a wrong result (API errors exit with 2).
inline int report(const char* name, double milliseconds, bool correct) {
  std::printf("%s %.4f\n", name, milliseconds);
  return correct ? 0 : 1;
}

}  // namespace bench
