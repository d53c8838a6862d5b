// A thousand launches of one thread, each waited for: the milliseconds printed are microseconds per launch.
#include "../kernels/harness.hpp"

#ifndef OPENCL
__global__ void mark(int* flag) { *flag = 1; }
#endif

int main() {
  bench::Buffer<int> flag(1);
  const double ms = bench::measure([&] {
    for (int turn = 0; turn < 1000; ++turn) {
      LAUNCH(mark, 1, 1, flag.get());
      bench::synchronize();
    }
  });
  return bench::report("launch_and_wait", ms, flag.read().front() == 1);
}
