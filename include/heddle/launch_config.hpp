// The shape of a launch, and the arithmetic that checks it. All of it is constexpr, and needs no device.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <optional>

#include "heddle/error.hpp"

namespace heddle {

/// A size in up to three dimensions. It is 64 bits wide, so that a size too large is refused and not cut short.
struct Extent {
  std::uint64_t x = 1, y = 1, z = 1;

  constexpr Extent() = default;
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  constexpr Extent(X x, Y y = 1, Z z = 1) : x(x), y(y), z(z) {}
  /// From a Dim3, or CUDA's dim3.
  template <class Dim>
    requires requires(Dim dim) { dim.z; }
  constexpr Extent(const Dim& dim) : x(dim.x), y(dim.y), z(dim.z) {}

  constexpr std::uint64_t operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  /// x * y * z, or the largest number if that overflows.
  constexpr std::uint64_t volume() const {
    std::uint64_t area = 0, all = 0;
    if (z == 0) return 0;
    return __builtin_mul_overflow(x, y, &area) || __builtin_mul_overflow(area, z, &all) ? UINT64_MAX : all;
  }
  friend constexpr bool operator==(const Extent&, const Extent&) = default;
};

struct LaunchConfig {
  Extent grid, block;
  std::uint64_t shared_bytes = 0;  ///< Dynamic shared memory.

  /// The smallest grid with a thread for each element. No elements give one block, so the launch is still valid.
  static constexpr LaunchConfig covering(Extent elements, Extent block = 256, std::uint64_t shared_bytes = 0) {
    const auto blocks = [&](int axis) -> std::uint64_t {
      return elements[axis] == 0 || block[axis] == 0 ? 1 : (elements[axis] - 1) / block[axis] + 1;
    };
    return {{blocks(0), blocks(1), blocks(2)}, block, shared_bytes};
  }
  friend constexpr bool operator==(const LaunchConfig&, const LaunchConfig&) = default;
};

/// What a device allows. The defaults are those of compute capability 8.0, which the CPU device has.
struct Limits {
  std::uint64_t warp_size = 32;
  std::uint64_t max_threads_per_block = 1024;
  Extent max_block{1024, 1024, 64};
  Extent max_grid{2147483647, 65535, 65535};
  std::uint64_t shared_bytes_per_block = 48 << 10;
  std::uint64_t shared_bytes_per_block_opt_in = 163 << 10;
  std::uint64_t reserved_shared_bytes_per_block = 1 << 10;
  std::uint64_t shared_bytes_per_multiprocessor = 164 << 10;
  std::uint64_t constant_bytes = 64 << 10;
  std::uint64_t registers_per_multiprocessor = 64 << 10;
  std::uint64_t max_threads_per_multiprocessor = 2048;
  std::uint64_t max_blocks_per_multiprocessor = 32;
};

/// What one kernel needs on one device.
struct KernelAttributes {
  std::uint64_t max_threads_per_block = UINT64_MAX;  ///< From `__launch_bounds__`.
  std::uint64_t registers = 32;
  std::uint64_t static_shared_bytes = 0;
  std::uint64_t private_bytes = 0;
  /// The dynamic shared memory that the kernel has opted in to.
  std::optional<std::uint64_t> shared_opt_in;
};

namespace detail {

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) { return (value + unit - 1) / unit * unit; }

/// A multiprocessor's registers are in four equal parts, and a warp takes them from one part, 256 at a time.
constexpr std::uint64_t warps_that_registers_allow(const Limits& limits, const KernelAttributes& kernel) {
  const std::uint64_t per_warp = round_up(std::max<std::uint64_t>(kernel.registers, 1) * limits.warp_size, 256);
  return limits.registers_per_multiprocessor / 4 / per_warp * 4;
}

}  // namespace detail

constexpr std::uint64_t max_threads_per_block(const Limits& limits, const KernelAttributes& kernel) {
  return std::min({limits.max_threads_per_block, kernel.max_threads_per_block,
                   detail::warps_that_registers_allow(limits, kernel) * limits.warp_size});
}

constexpr std::uint64_t max_dynamic_shared_bytes(const Limits& limits, const KernelAttributes& kernel) {
  return kernel.shared_opt_in.value_or(limits.shared_bytes_per_block -
                                       std::min(kernel.static_shared_bytes, limits.shared_bytes_per_block));
}

/// The first thing that is wrong with a launch, if anything is.
[[nodiscard]] constexpr std::optional<ValidationError> validate(const LaunchConfig& config, const Limits& limits,
                                                                const KernelAttributes& kernel = {}) {
  using E = ValidationError;
  const auto& [grid, block, shared_bytes] = config;
  for (int axis = 0; axis < 3; ++axis)
    if (block[axis] == 0) return E::InvalidDimension{kBlockAxes[axis], 0, limits.max_block[axis]};
  for (int axis = 0; axis < 3; ++axis)
    if (grid[axis] == 0) return E::InvalidDimension{kGridAxes[axis], 0, limits.max_grid[axis]};
  if (const std::uint64_t max = max_threads_per_block(limits, kernel); block.volume() > max)
    return E::BlockSizeExceedsLimit{block.volume(), max};
  for (int axis = 0; axis < 3; ++axis)
    if (block[axis] > limits.max_block[axis])
      return E::InvalidDimension{kBlockAxes[axis], block[axis], limits.max_block[axis]};
  for (int axis = 0; axis < 3; ++axis)
    if (grid[axis] > limits.max_grid[axis])
      return E::GridSizeExceedsLimit{grid[axis], limits.max_grid[axis], kGridAxes[axis]};
  if (const std::uint64_t max = max_dynamic_shared_bytes(limits, kernel); shared_bytes > max)
    return E::SharedMemoryExceedsLimit{shared_bytes, max};
  return std::nullopt;
}

/// How many blocks of a kernel one multiprocessor holds at once. It is 0 for a block that could not be launched.
constexpr std::uint64_t blocks_per_multiprocessor(const Limits& limits, const KernelAttributes& kernel,
                                                  std::uint64_t threads, std::uint64_t shared_bytes = 0) {
  if (threads == 0 || threads > max_threads_per_block(limits, kernel)) return 0;
  if (shared_bytes > max_dynamic_shared_bytes(limits, kernel)) return 0;
  const std::uint64_t warps = (threads + limits.warp_size - 1) / limits.warp_size;
  const std::uint64_t shared =
      detail::round_up(kernel.static_shared_bytes + shared_bytes + limits.reserved_shared_bytes_per_block, 128);
  return std::min({limits.max_blocks_per_multiprocessor,
                   limits.max_threads_per_multiprocessor / limits.warp_size / warps,
                   detail::warps_that_registers_allow(limits, kernel) / warps,
                   shared == 0 ? UINT64_MAX : limits.shared_bytes_per_multiprocessor / shared});
}

/// The largest block size among those that keep the most threads resident, or 0 if none can run.
/// `shared_bytes(threads)` gives a block's dynamic shared memory.
template <std::invocable<std::uint64_t> SharedBytes>
constexpr std::uint64_t best_block_size(const Limits& limits, const KernelAttributes& kernel,
                                        SharedBytes shared_bytes) {
  const std::uint64_t largest = max_threads_per_block(limits, kernel);
  std::uint64_t best = 0, most_resident = 0;
  for (std::uint64_t size = detail::round_up(largest, limits.warp_size); size > 0; size -= limits.warp_size) {
    const std::uint64_t threads = std::min(size, largest);
    const std::uint64_t resident = threads * blocks_per_multiprocessor(limits, kernel, threads, shared_bytes(threads));
    if (resident > most_resident) {
      best = threads;
      most_resident = resident;
    }
  }
  return best;
}

constexpr std::uint64_t best_block_size(const Limits& limits, const KernelAttributes& kernel,
                                        std::uint64_t shared_bytes = 0) {
  return best_block_size(limits, kernel, [=](std::uint64_t) { return shared_bytes; });
}

}  // namespace heddle
