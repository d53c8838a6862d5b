// A barrier across the whole grid.
#include <cooperative_groups.h>

#include "kernel_case.hpp"

using namespace heddle::test;

__global__ void add_rotations(long long* values) {
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  const int i = grid.thread_rank(), count = grid.size();
  values[i] = i;
  for (int round = 0; round < 5; ++round) {
    grid.sync();
    const long long next = values[(i + 70) % count];
    grid.sync();
    values[i] += next;
  }
}

HEDDLE_CASE(grid_sync) {
  auto* values = device_zeros<long long>(128);
  void* arguments[] = {&values};
  see(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(add_rotations), 2, 64, arguments));
  see_hash(values, 128);
}
