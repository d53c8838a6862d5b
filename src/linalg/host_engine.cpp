#include "linalg/host_engine.hpp"

#include <sys/mman.h>

#include <cstring>

namespace heddle::linalg {
namespace {

template <class T>
int threads_for(const Panels& panels) {
  if (panels.step == Panels::Step::Batch) return cpu::threads_for_calls(panels.rows, panels.flops_per_row);
  return cpu::threads_for(panels.rows * panels.flops_per_row, 1.0 * sizeof(T) * panels.rows * panels.elements_per_row);
}

/// One thread's share of the rows.
template <class T>
void run_lane(const Panels& panels, Range rows, FunctionRef<void(Engine<T>&, Range)> step) {
  // BLAS works through about this many rows at a time, and is slower on fewer. Narrow panels fill part of the L2 cache.
  constexpr Index kFewestRows = 256, kPanelBytes = 128 << 10;
  const Index row_bytes = panels.copied_per_row * static_cast<Index>(sizeof(T));
  const Index fitting = kPanelBytes / row_bytes;
  const Index height = panels.step == Panels::Step::Revisits ? std::max<Index>(fitting / kFewestRows, 1) * kFewestRows
                       : panels.step == Panels::Step::Batch  ? std::max<Index>(fitting, 1)
                                                             : rows.count;
  HostEngine<T> lane;
  for (Index first = rows.first; first < rows.end(); first += height) {
    step(lane, {first, std::min(height, rows.end() - first)});
    lane.finish();
  }
}

}  // namespace

void* HostWorkspace::allocate(std::size_t bytes) {
  constexpr std::size_t kCacheLine = 64, kPage = 4096, kWorthHugePages = 4 << 20;
  const std::size_t alignment = bytes < kWorthHugePages ? kCacheLine : kPage;
  if (used_ == blocks_.size()) blocks_.emplace_back();
  Block& block = blocks_[used_++];
  if (block.bytes < bytes + alignment)
    block = {std::make_unique_for_overwrite<std::byte[]>(bytes + alignment), bytes + alignment};
  void* start = block.memory.get();
  std::size_t space = block.bytes;
  std::align(alignment, bytes, start, space);
  if (alignment == kPage) madvise(start, bytes / kPage * kPage, MADV_HUGEPAGE);
  return start;
}

void HostWorkspace::upload(void* to, std::span<const std::byte> from) { std::memcpy(to, from.data(), from.size()); }
void HostWorkspace::clear(void* to, std::size_t bytes) { std::memset(to, 0, bytes); }
void HostWorkspace::download(std::span<std::byte> to, const void* from) { std::memcpy(to.data(), from, to.size()); }

template <class T>
void copy_on_host(const BatchView<T>& to, const BatchView<const T>& from) {
  if (to.count == 1) return cpu::CpuBlas<T>::copy(to.first, from.first);
  const int threads = cpu::threads_for(0, 2.0 * sizeof(T) * to.count * to.first.size());
  cpu::parallel_ranges(to.count, threads, [&](Range matrices) {
    for (Index i = matrices.first; i < matrices.end(); ++i) cpu::CpuBlas<T>::copy(to[i], from[i]);
  });
}

template <class T>
BatchView<const T> HostEngine<T>::read(const BatchView<const T>& host) {
  if (backend::suits_blas(host.first)) return host;
  const BatchView<T> packed = this->batch_like(workspace_, host);
  copy_on_host(packed, host);
  return packed;
}

template <class T>
BatchView<T> HostEngine<T>::stage(const BatchView<T>& host) {
  return backend::suits_blas(host.first) ? host : this->batch_like(workspace_, host);
}

// With one lane, each step is free to use all the threads itself.

template <class T>
void HostEngine<T>::for_panels(const Panels& panels, FunctionRef<void(Engine<T>&, Range)> step) {
  if (panels.step == Panels::Step::Spreads) return step(*this, {0, panels.rows});
  const int threads = threads_for<T>(panels);
  cpu::parallel_ranges(panels.rows, panels.rows < threads ? 1 : threads,
                       [&](Range rows) { run_lane(panels, rows, step); });
}

template <class T>
void HostEngine<T>::sum_panels(const Panels& panels, const MatrixView<T>& host,
                               FunctionRef<void(Engine<T>&, Range, const MatrixView<T>&)> step) {
  // Each lane has a sum of its own, which must be worth making and adding.
  constexpr Index kFewestRows = 128, kMostBytes = 256 << 20;
  const Index threads = threads_for<T>(panels);
  const bool is_tall = panels.rows >= threads * std::max(kFewestRows, host.rows / 4);
  const int lanes = is_tall && host.size() <= kMostBytes / threads / static_cast<Index>(sizeof(T)) ? threads : 1;
  std::vector<MatrixView<T>> sums;
  if (backend::is_column_major(host)) sums.push_back(host);
  while (std::ssize(sums) < lanes) sums.push_back(workspace_.matrix<T>(host.rows, host.cols));

  cpu::parallel_for(lanes, [&](int lane) {
    cpu::CpuBlas<T>::scale(0, sums[lane]);
    run_lane<T>(panels, cpu::share(panels.rows, lanes, lane),
                [&](Engine<T>& engine, Range rows) { step(engine, rows, sums[lane]); });
  });
  cpu::parallel_ranges(host.cols, cpu::threads_for(0, 1.0 * sizeof(T) * host.size() * (lanes - 1)), [&](Range cols) {
    for (Index j = cols.first; j < cols.end(); ++j)
      for (int lane = 1; lane < lanes; ++lane)
        for (Index i = 0; i < host.rows; ++i) sums[0](i, j) += sums[lane](i, j);
  });
  cpu::CpuBlas<T>::copy(host, sums[0]);
}

template void copy_on_host(const BatchView<float>&, const BatchView<const float>&);
template void copy_on_host(const BatchView<double>&, const BatchView<const double>&);
template class HostEngine<float>;
template class HostEngine<double>;

}  // namespace heddle::linalg
