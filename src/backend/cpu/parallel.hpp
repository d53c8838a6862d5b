// The threads of linear algebra. Their work is host code of Heddle's own, which needs none of the scheduler's queues.
#pragma once

#include <algorithm>
#include <cstddef>

#include "core/function_ref.hpp"

namespace heddle::cpu {

/// HEDDLE_THREADS, or the cores that the process may use; but no more than OpenBLAS has buffers for.
int blas_threads();

/// How many threads it pays to give work of `flops` and `bytes`. It is 1 inside `parallel_for`.
int threads_for(double flops, double bytes = 0);

/// The same, for `count` calls of the library. Each takes a lock in it, which small ones would spend their time on.
inline int threads_for_calls(std::ptrdiff_t count, double flops_each) {
  constexpr double kLeastFlopsPerThread = 1e4;
  return static_cast<int>(std::clamp<double>(flops_each / kLeastFlopsPerThread, 1, threads_for(count * flops_each)));
}

/// Calls `body` with each number below `count`, and throws the first exception once all have ended. If the threads are
/// at work for another caller, this one does it alone.
void parallel_for(int count, FunctionRef<void(int)> body);

struct Range {
  std::ptrdiff_t first, count;
  std::ptrdiff_t end() const { return first + count; }
};

/// Part `index` of `size` items in `parts` nearly equal parts, each of which starts at a multiple of `unit`.
inline Range share(std::ptrdiff_t size, int parts, int index, std::ptrdiff_t unit = 1) {
  const std::ptrdiff_t units = (size + unit - 1) / unit;
  const auto start = [&](int part) { return part == parts ? size : units * part / parts * unit; };
  return {start(index), start(index + 1) - start(index)};
}

/// Calls `body` with ranges that are not empty and cover `size` items, on up to `threads` threads.
inline void parallel_ranges(std::ptrdiff_t size, int threads, FunctionRef<void(Range)> body, std::ptrdiff_t unit = 1) {
  if (threads == 1 && size != 0) return body({0, size});
  parallel_for(threads, [&](int index) {
    if (const Range range = share(size, threads, index, unit); range.count != 0) body(range);
  });
}

}  // namespace heddle::cpu
