// How the CPU back end and compiled kernels call each other.
#pragma once

#include <cstddef>
#include <cstdint>

#include "heddle/dim3.hpp"

namespace heddle::abi {

inline constexpr std::uint32_t kWarpSize = 32;

/// The alignment of a block's shared memory and scratch, and of a module's globals.
inline constexpr std::size_t kRegionAlignment = 1024;
/// Readable and writable bytes needed on both sides of shared memory and scratch: vector code may load, and store
/// back unchanged, the elements of idle lanes.
inline constexpr std::size_t kRegionPadding = 4096;
/// Stack that must remain below BlockContext::stack_limit, for spills and for calls to Services.
inline constexpr std::size_t kStackReserve = 32 * 1024;

/// On x86-64, Avx2 is the level x86-64-v3 and Avx512 is x86-64-v4.
enum class Isa : std::uint32_t { Baseline, Avx2, Avx512 };

/// A failure that compiled code detects by itself.
enum class Stop : std::uint32_t {
  Trap,
  StackOverflow,
  /// A warp function named lanes that were elsewhere, and that went on to call a warp function of their own.
  DivergentWarpFunction,
};

struct BlockContext;
struct Site;

/// What the lanes of a warp brought to a meeting.
struct WarpExchange {
  std::uint32_t present;  ///< The named lanes that exist and have not exited.
  std::uint32_t values[kWarpSize];
};

/// What a kernel may ask of the back end.
struct Services {
  /// These two never return.
  void (*stop)(BlockContext*, Stop);
  void (*fail_assertion)(BlockContext*, const char* condition, const char* file, std::uint32_t line,
                         const char* function);

  /// `arguments` are packed as for CUDA's vprintf: each promoted and naturally aligned.
  std::int32_t (*print)(BlockContext*, const char* format, const void* arguments);
  /// The device heap. `allocate` returns null when it is exhausted.
  void* (*allocate)(BlockContext*, std::uint64_t bytes);
  void (*release)(BlockContext*, void* memory);
  /// Nanoseconds since 1970.
  std::uint64_t (*now)(BlockContext*);

  /// Called on each turn of a loop that may be waiting for another thread, block, stream or the host.
  void (*poll)(BlockContext*);

  // The rest are for Mode::SuspendingThreads alone.

  /// Waits for every thread of the block that has not exited.
  void (*barrier)(BlockContext*);
  /// Waits until each lane in `mask` has exited or made a call with the same mask. The result stays valid until this
  /// thread next suspends.
  const WarpExchange* (*exchange)(BlockContext*, std::uint32_t mask, std::uint32_t value);
  /// Lets each other runnable thread of the warp reach its next suspension. Called before each volatile access, so
  /// that code written for lock-step warps works.
  void (*step)(BlockContext*);

  /// In any mode: waits until every block of the grid has called it. One thread of each block calls it, between two of
  /// the block's barriers. The variant must set `polls`.
  void (*grid_barrier)(BlockContext*);
  /// In any mode. `call` is a RuntimeCall, of nested_abi.hpp.
  std::uint64_t (*device_runtime)(BlockContext*, std::uint32_t call, std::uint64_t thread, std::uint64_t value);

  /// A thread has failed a test of core/check_abi.hpp. `variable` describes the object, unless that is allocated.
  void (*check)(BlockContext*, const Site* site, const char* variable, std::uint64_t, std::uint64_t, std::uint64_t,
                std::uint64_t);
};

/// The state of one running block. The back end fills it in, and may embed it in a larger object.
struct BlockContext {
  const Services* services;
  const std::byte* arguments;  ///< Packed as Kernel::parameters says. Needs no alignment.
  std::byte* globals;
  std::byte* shared;   ///< CpuKernel::fixed_shared_bytes, then the launch's dynamic shared memory.
  std::byte* scratch;  ///< Variant::scratch_bytes(block_dim), with any contents.
  /// Device functions stop with StackOverflow rather than take the running stack below this address.
  const std::byte* stack_limit;
  Dim3 grid_dim, block_dim, block_index;
  /// In Mode::SuspendingThreads the back end sets it whenever a thread starts or resumes. In the other modes the
  /// kernel sets it before it calls fail_assertion, check or a function that was not inlined; otherwise it is stale.
  Dim3 thread_index;
  /// How much of an array is worth keeping in the caches. Output beyond that may be written straight to memory.
  std::int64_t cached_bytes;
};

enum class Mode : std::uint32_t {
  /// Threads are SIMD lanes. `entry` runs `count` whole blocks, advancing block_index.x from its given value.
  Vector,
  /// Threads never wait for each other, and run in turn. `entry` is as for Vector.
  SerialThreads,
  /// `entry` runs the one thread at thread_index, on a stack of its own, and ignores `count`.
  SuspendingThreads,
};

/// One compiled form of a kernel.
struct Variant {
  void (*entry)(BlockContext*, std::uint32_t count);
  Mode mode;
  /// A gang is the tile of gang_x by gang_y threads that runs as one vector.
  std::uint32_t gang_x, gang_y;
  /// The blocks it can run: these divide block.x and block.y, and block.x is at most max_x.
  std::uint32_t x_multiple, y_multiple, max_x;
  std::uint64_t scratch_bytes_per_block, scratch_bytes_per_gang;
  /// The stack that `entry` needs above stack_limit, without the functions that it calls.
  std::uint64_t stack_bytes;
  /// The kernel calls functions that were not inlined, which may recurse: give it a deep stack.
  std::uint32_t calls_functions;
  /// The kernel may wait for another block: start blocks one at a time, in increasing order.
  std::uint32_t polls;
  /// It runs only blocks whose y and z are 1.
  std::uint32_t needs_one_row = 0;
  /// Unless it is zeros, the one block that it runs.
  Dim3 only_block = {0, 0, 0};
  /// Unless it is null, it runs only launches for whose packed arguments this is not zero.
  std::uint32_t (*accepts)(const std::byte* arguments) = nullptr;

  bool fits(Dim3 block, const std::byte* arguments) const {
    const bool has_shape = only_block.x != 0 ? block == only_block
                                             : block.x % x_multiple == 0 && block.y % y_multiple == 0 &&
                                                   block.x <= max_x && (!needs_one_row || block.y * block.z == 1);
    return has_shape && (!accepts || accepts(arguments));
  }
  constexpr std::uint64_t scratch_bytes(Dim3 block) const {
    const std::uint64_t across = (block.x + gang_x - 1) / gang_x, down = (block.y + gang_y - 1) / gang_y;
    return scratch_bytes_per_block + scratch_bytes_per_gang * across * down * block.z;
  }
};

}  // namespace heddle::abi
