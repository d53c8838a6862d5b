// How kernels that were built with --check and the CPU back end's checker work together.
//
// A kernel makes quick tests of its own, and calls Services::check for each thread that fails one. The checker then
// decides whether that is a mistake. The device library includes this file too, so it uses no standard header.
#pragma once

namespace heddle::abi {

/// Each includes those before it.
enum class Checks : unsigned { None, Memory, All };

/// An object that was built with these checks defines this symbol, which starts the checker.
#define HEDDLE_MEMORY_CHECKS_SYMBOL "heddle_wants_memory_checks"
#define HEDDLE_ALL_CHECKS_SYMBOL "heddle_wants_all_checks"

/// The meaning of Services::check's numbers depends on the test.
enum class Test : unsigned {
  Access,         ///< The object's start (0 unless allocated), the offset in it, its size, and the bytes accessed.
  Initialised,    ///< The same.
  Heap,           ///< Always fails, to tell the line of the `malloc` or `free` that comes next.
  Race,           ///< The other access's Tag.
  SameBarrier,    ///< The Tag of a thread at another barrier.
  BarrierLeft,    ///< The rank of a thread that went past without it.
  WarpLeft,       ///< The rank of a named thread that went past without it.
  WarpNamesSelf,  ///< The mask.
  WarpSource,     ///< The rank of the thread whose value was asked for.
};

/// A place where a kernel makes a test. Those of one image are an array.
struct Site {
  const char* file;
  unsigned line;
  unsigned index;
  Test test;
  unsigned writes;
  unsigned alignment;
};

// Allocations lie in an arena at a fixed address, each in pages of its own.

inline constexpr unsigned long kArenaStart = 24UL << 40, kArenaBytes = 1UL << 39, kArenaPageBits = 12;
/// This far above each byte of the arena is one that is not zero once it has been written.
inline constexpr unsigned long kWrittenDistance = kArenaBytes;
/// An Extent for each page of the arena, and one of zeros after them.
inline constexpr unsigned long kExtentsStart = kArenaStart + 2 * kArenaBytes;
/// What new device memory is filled with. Only a load that gives this asks whether the memory was written.
inline constexpr unsigned char kFreshByte = 0xcd;

/// A freed allocation keeps its start, and has no size.
struct Extent {
  unsigned long start, size;
};

/// Who made an access to shared memory, and when.
struct Tag {
  static constexpr unsigned kSiteBits = 15, kRankShift = 16, kRankBits = 10, kWarpSyncShift = 26, kWarpSyncBits = 8,
                            kEpochShift = 34;
  static constexpr unsigned long kAtomic = 1UL << kSiteBits;
};

/// The most barriers and warp functions of one kernel that threads are seen to skip.
inline constexpr unsigned kMostSkippable = 64;

/// What the threads of a block keep for their tests. It lies kLedgerOffset after the start of shared memory.
struct Ledger {
  unsigned dynamic_shared_bytes;
  /// Added to a thread's count of barriers. It moves on at each fence, and past all that a block used when it ends, so
  /// tags never need clearing.
  unsigned epoch;

  /// The back end clears this before each block.
  struct PerBlock {
    unsigned barriers, has_lanes;
    unsigned long arrivals[2];
    unsigned warp_syncs[32];
    /// For each barrier, the inverted count and rank of the thread that skipped it soonest.
    unsigned long skipped[kMostSkippable];
  } block;
  /// For each warp function and warp. The back end clears these after a block that set `has_lanes`.
  struct Lanes {
    unsigned missed, left;
  } lanes[kMostSkippable][32];
};

inline constexpr unsigned long kLedgerOffset = 1UL << 18, kMostSharedBytes = 1UL << 18;
/// The tags of the last write and of a read, for each unit of shared memory.
inline constexpr unsigned long kWritersOffset = 2 * kLedgerOffset,
                               kReadersOffset = kWritersOffset + 8 * kMostSharedBytes + 1024;
inline constexpr unsigned long kCheckedSharedBytes = kReadersOffset + 8 * kMostSharedBytes;

}  // namespace heddle::abi
