// What every operation does around its arithmetic: it checks its operands, and keeps its outputs off its inputs.
#pragma once

#include <new>

#include "core/format.hpp"
#include "linalg/dispatch.hpp"
#include "linalg/host_engine.hpp"

namespace heddle::linalg {

template <class Failure, class... A>
[[noreturn, gnu::noinline]] void refuse(fmt::string_view pattern, A... arguments) {
  throw Exception(Failure{vformatted(pattern, fmt::make_format_args(arguments...))});
}

/// A call makes a dozen of these checks, so each must cost no more than its condition.
template <class Failure, class... A>
[[gnu::always_inline]] inline void require(bool condition, fmt::format_string<A...> pattern, A... arguments) {
  if (!condition) refuse<Failure>(pattern, arguments...);
}

/// The boundary of the interface. Inside it a failure is an exception.
template <class Body>
auto as_result(const Body& body) -> Result<decltype(body())> {
  try {
    return body();
  } catch (const Exception& exception) {
    return exception.error();
  } catch (const std::bad_alloc&) {
    return LaunchError::OutOfMemory{"the host has too little memory for the operation's workspace; work in parts",
                                    Backtrace::capture()};
  }
}

/// Name the inputs, then the outputs, and then `run`. Each is given the shape that it must have.
template <class T>
class Call {
 public:
  Call(Operation operation, const Shape& shape) : cost_(operation, shape, sizeof(T)) {}

  void reads(const char* name, const MatrixView<const T>& matrix, Index rows, Index cols) {
    reads(name, BatchView<const T>{matrix}, rows, cols, 1);
    keeps(matrix.residency);
  }
  void reads(const char* name, const BatchView<const T>& batch, Index rows, Index cols, Index count) {
    check(name, batch, rows, cols, count);
    reads(extent_of(batch));
  }
  void reads(std::span<const std::byte> bytes) { used_[used_count_++] = {bytes.data(), bytes.size()}; }
  void keeps(Residency* residency) {
    if (residency && std::ranges::count(operands_.residents(), residency) == 0)
      operands_.residencies[operands_.resident_count++] = residency;
  }

  /// Where to put the output: a temporary, if it overlaps another operand. The operation can work in place of
  /// `replaces`, which is the input that was named last.
  BatchView<T> writes(const char* name, const BatchView<T>& batch, Index rows, Index cols, Index count,
                      const BatchView<const T>& replaces = {}) {
    check(name, batch, rows, cols, count);
    if (batch.empty()) return batch;
    require<LinalgError::InvalidOperand>(has_distinct_elements(batch), "the strides of {} make its elements overlap",
                                         name);
    const auto layout = [](const auto& b) { return std::tuple(b.first.row_stride, b.first.col_stride, b.stride); };
    const bool is_in_place = batch.first.data == replaces.first.data && layout(batch) == layout(replaces);
    const std::span<const std::byte> extent = extent_of(batch);
    const bool clashes = std::any_of(used_.begin(), used_.begin() + used_count_ - is_in_place,
                                     [&](Bytes other) { return overlap(extent, {other.data, other.size}); });
    if (!clashes) {
      if (is_in_place) operands_.in_place = extent;
      reads(extent);
      return batch;
    }
    T* const memory = temporaries_.allocate_array<T>(batch.first.size() * count);
    return deliveries_.emplace_back(batch, linalg::batch(backend::packed_like(batch.first, memory), count)).second;
  }
  MatrixView<T> writes(const char* name, const MatrixView<T>& matrix, Index rows, Index cols,
                       const MatrixView<const T>& replaces = {}) {
    return writes(name, BatchView<T>{matrix}, rows, cols, 1, BatchView<const T>{replaces}).first;
  }

  Decision run(Policy policy, FunctionRef<void(Engine<T>&)> job) {
    Decision decision = dispatch(cost_, operands_, policy, job);
    for (const auto& [output, temporary] : deliveries_) copy_on_host<T>(output, temporary);
    return decision;
  }

 private:
  /// Unlike a span, it costs nothing until it is set.
  struct Bytes {
    const std::byte* data;
    std::size_t size;
  };

  static void check(const char* name, const BatchView<const T>& batch, Index rows, Index cols, Index count) {
    const MatrixView<const T>& m = batch.first;
    require<LinalgError::InvalidOperand>(
        std::min({m.rows, m.cols, batch.count}) >= 0 && std::max({m.rows, m.cols, batch.count}) <= INT_MAX,
        "{} has {} of {} x {}, but each number must be from 0 to {}", name, batch.count, m.rows, m.cols, INT_MAX);
    require<LinalgError::ShapeMismatch>(m.rows == rows && m.cols == cols, "{} is {} x {}, but must be {} x {}", name,
                                        m.rows, m.cols, rows, cols);
    require<LinalgError::ShapeMismatch>(batch.count == count, "{} has {} matrices, but must have {}", name, batch.count,
                                        count);
    require<LinalgError::InvalidOperand>(m.data || batch.empty(), "{} is {} x {}, but its data is null", name, rows,
                                         cols);
  }

  /// True if each stride clears all that the shorter ones reach.
  static bool has_distinct_elements(const BatchView<T>& batch) {
    const std::pair<Index, Index> axes[] = {{std::abs(batch.first.row_stride), batch.first.rows - 1},
                                            {std::abs(batch.first.col_stride), batch.first.cols - 1},
                                            {std::abs(batch.stride), batch.count - 1}};
    return std::ranges::all_of(axes, [&](const auto& axis) {
      Index reach = 0;
      for (const auto& other : axes)
        reach += &other != &axis && other.first <= axis.first ? other.first * other.second : 0;
      return axis.second == 0 || axis.first > reach;
    });
  }

  const Cost cost_;
  Operands operands_;
  std::array<Bytes, 6> used_;
  std::size_t used_count_ = 0;
  HostWorkspace temporaries_;
  std::vector<std::pair<BatchView<T>, BatchView<T>>> deliveries_;
};

/// For an operation that cannot be streamed, or the part of one that cannot.
template <class T>
void require_room(Engine<T>& engine, Index elements) {
  require<GpuError::NoDeviceKernel>(
      engine.can_hold(elements), "the operation needs {} bytes on the GPU at once, which is over half of what is free",
      elements * sizeof(T));
}

}  // namespace heddle::linalg
