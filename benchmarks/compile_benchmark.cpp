// How long heddle::compile takes, from the cache and from source.
#include <benchmark/benchmark.h>

#include <cstdlib>

#include "core/os/files.hpp"
#include "heddle/compile.hpp"

namespace {

void compile(benchmark::State& state, bool cached) {
  const heddle::os::TemporaryDirectory cache;
  setenv("HEDDLE_CACHE_DIR", cache.path().c_str(), 1);
  heddle::Source source{.text = R"(
    template <class T>
    __global__ void decay(T* values, int size) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < size) values[i] *= exp(-values[i]);
    })",
                        .instantiate = {"decay<float>"}};
  heddle::compile(source).value();
  for ([[maybe_unused]] auto iteration : state) {
    if (!cached) source.text += ' ';
    if (heddle::compile(source).value().cached != cached) state.SkipWithError("the cache did not behave as expected");
  }
}

BENCHMARK_CAPTURE(compile, cached, true)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(compile, from_source, false)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
