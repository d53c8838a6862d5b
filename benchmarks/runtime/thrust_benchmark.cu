// Thrust's algorithms on the device, each beside the standard library's on one core. docs/overheads.md has the figures.
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "with_cuda.hpp"

namespace heddle::bench {
namespace {

using Host = std::vector<unsigned>;
using Device = thrust::device_vector<unsigned>;

struct IsOdd {
  __host__ __device__ bool operator()(unsigned value) const { return value % 2 != 0; }
};
struct Scramble {
  __host__ __device__ unsigned operator()(unsigned value) const { return value * 2654435761U; }
};
/// Thrust cannot tell that a radix sort would do, and merges.
struct Before {
  __host__ __device__ bool operator()(unsigned first, unsigned second) const { return first < second; }
};

/// `algorithm` is given random numbers, as many as the benchmark's argument, and room for as many.
template <class Vector, class Algorithm>
void time_on(State& state, Algorithm algorithm) {
  Host numbers(state.range());
  std::generate(numbers.begin(), numbers.end(), std::mt19937());
  const Vector in = numbers;
  Vector out = in;
  repeat(state, state.range(), [&] {
    algorithm(in, out);
    benchmark::ClobberMemory();
  });
}

// `call` is an algorithm of both libraries, with arguments from `in` and `out`.
#define COMPARE(name, prepare, call)                                                      \
  void thrust_##name(State& state) {                                                      \
    time_on<Device>(state, [](const Device& in, Device& out) { prepare, thrust::call; }); \
  }                                                                                       \
  void standard_##name(State& state) {                                                    \
    time_on<Host>(state, [](const Host& in, Host& out) { prepare, std::call; });          \
  }                                                                                       \
  MEASURE(thrust_##name)->Arg(100)->Arg(10000)->Arg(4 << 20);                             \
  MEASURE(standard_##name)->Arg(100)->Arg(10000)->Arg(4 << 20)

COMPARE(transform, void(), transform(in.begin(), in.end(), out.begin(), Scramble()));
COMPARE(scan, void(), inclusive_scan(in.begin(), in.end(), out.begin()));
COMPARE(copy_if, void(), copy_if(in.begin(), in.end(), out.begin(), IsOdd()));
COMPARE(radix_sort, out = in, sort(out.begin(), out.end()));
COMPARE(merge_sort, out = in, stable_sort(out.begin(), out.end(), Before()));

void thrust_reduce(State& state) {
  time_on<Device>(state, [](const Device& in, Device&) { thrust::reduce(in.begin(), in.end()); });
}
void standard_reduce(State& state) {
  time_on<Host>(state, [](const Host& in, Host& out) { out.front() = std::reduce(in.begin(), in.end()); });
}
MEASURE(thrust_reduce)->Arg(100)->Arg(10000)->Arg(4 << 20);
MEASURE(standard_reduce)->Arg(100)->Arg(10000)->Arg(4 << 20);

}  // namespace
}  // namespace heddle::bench
