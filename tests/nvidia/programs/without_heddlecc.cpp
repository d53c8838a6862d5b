// `without_heddlecc` compiles a kernel at run time and launches it, then compiles a mistake. Run it with
// HEDDLE_COMPILER naming no file.
#include <cstdio>
#include <heddle/compile.hpp>
#include <heddle/heddle.hpp>

using namespace heddle;

int main() try {
  const Compiled compiled = compile({.text = R"(
    #include "step.h"
    __device__ int table[4];
    struct Pair { char letter; double real; };
    extern "C" __global__ void append(int* log, int value) { log[step(log[0])] = value; }
    template <class T> __global__ void __launch_bounds__(THREADS) mixed(bool, Pair, T* out) { *out = table[1]; })",
                                     .headers = {{"step.h", "__device__ int step(int& count) { return ++count; }"}},
                                     .defines = {{"THREADS", "32 * 2"}},
                                     .instantiate = {"mixed<unsigned>"},
                                     .flags = {"-O3", "--fmad", "false", "-D", "UNUSED"}})
                                .value();
  const Device device = Device::best().value();
  const Stream stream = device.create_stream().value();
  const Buffer<int> log = stream.upload(std::vector{0, 0}).value();
  stream.launch(compiled.kernel("append").value(), {1, 1}, log, 7).value();
  const Kernel mixed = compiled.kernel("mixed<unsigned>").value();
  const auto mismatch = *stream.launch(mixed, {1, 1}, true, 1, log).error().find<ValidationError::ArgumentMismatch>();
  std::printf("%d, %d threads, %d bytes\n", stream.read(log).get().value()[1],
              static_cast<int>(device.attributes(mixed).value().max_threads_per_block),
              static_cast<int>(mismatch.expected));

  const LaunchError error = compile({.text = "\n__device__ int x = absent;", .name = "bad.cu"}).error();
  const Diagnostic first = error.find<CompilationError::Validation>()->diagnostics.at(0);
  std::printf("%s:%d\n", first.file.c_str(), static_cast<int>(first.line));
} catch (const std::exception& exception) {
  std::fprintf(stderr, "%s\n", exception.what());
  return 1;
}
