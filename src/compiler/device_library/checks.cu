// The tests for races and for meetings that threads miss, which compiler/check puts into kernels.
#include "../../core/check_abi.hpp"
#include "support.hpp"

using namespace heddle::abi;
using namespace heddle::device;

namespace {

using Word = unsigned long;

HEDDLE_INLINE Ledger& ledger() { return *reinterpret_cast<Ledger*>(__heddle_shared_base() + kLedgerOffset); }

HEDDLE_INLINE unsigned rank() {
  const unsigned row = __nvvm_read_ptx_sreg_tid_z() * __nvvm_read_ptx_sreg_ntid_y() + __nvvm_read_ptx_sreg_tid_y();
  return row * __nvvm_read_ptx_sreg_ntid_x() + __nvvm_read_ptx_sreg_tid_x();
}
HEDDLE_INLINE unsigned rank_of_lane(unsigned lane) { return rank() / kWarpSize * kWarpSize + lane; }

HEDDLE_INLINE void test(bool failed, const Site* site, Word detail, const char* name = nullptr) {
  __heddle_check(failed, site, name, detail, 0, 0, 0);
}

/// `label` is a site's index, with Tag::kAtomic if that applies.
HEDDLE_INLINE Word own_tag(unsigned barriers, unsigned label) {
  const Word warp_syncs = ledger().block.warp_syncs[rank() / kWarpSize] % (1U << Tag::kWarpSyncBits);
  return (Word{ledger().epoch + barriers} << Tag::kEpochShift | warp_syncs << Tag::kWarpSyncShift | label) +
         (rank() << Tag::kRankShift);
}

constexpr Word kRankMask = ((Word{1} << Tag::kRankBits) - 1) << Tag::kRankShift;
constexpr Word kWarpMask = kRankMask & ~(Word{kWarpSize - 1} << Tag::kRankShift);
constexpr Word kWarpSyncMask = ((Word{1} << Tag::kWarpSyncBits) - 1) << Tag::kWarpSyncShift;

HEDDLE_INLINE bool same_epoch(Word a, Word b) { return (a ^ b) >> Tag::kEpochShift == 0; }

/// Whether two tags are of one epoch and differ in `field`, by one comparison.
HEDDLE_INLINE bool differ_in_epoch(Word a, Word b, Word field) {
  constexpr Word kEpoch = Word{1} << Tag::kEpochShift;
  return ((a ^ b) & (-kEpoch | field)) - 1 < kEpoch - 1;
}

/// Few accesses pass this, so they alone pay for conflict().
HEDDLE_INLINE bool may_conflict(Word other, Word own) { return differ_in_epoch(other, own, kRankMask); }

HEDDLE_INLINE bool conflict(Word other, Word own) {
  const Word differences = other ^ own;
  const bool warp_has_met = (differences & kWarpMask) == 0 && (differences & kWarpSyncMask) != 0;
  return may_conflict(other, own) && !warp_has_met && (other & own & Tag::kAtomic) == 0;
}

/// `scale` is 8 over the size of the unit in which the kernel accesses shared memory.
HEDDLE_INLINE Word& tag_at(Word table, const char* address, unsigned scale) {
  const Word offset = static_cast<Word>(address - __heddle_shared_base()) % kMostSharedBytes;
  return *reinterpret_cast<Word*>(__heddle_shared_base() + table + offset * scale);
}

}  // namespace

extern "C" {

__device__ unsigned __heddle_check_dynamic_shared_bytes() { return ledger().dynamic_shared_bytes; }

__device__ void __heddle_check_read(const Site* site, const char* name, unsigned label, unsigned barriers,
                                    const char* address, unsigned scale) {
  const Word own = own_tag(barriers, label), writer = tag_at(kWritersOffset, address, scale);
  if (may_conflict(writer, own)) [[unlikely]]
    test(conflict(writer, own), site, writer, name);
  // A later write is most likely by the thread that read last, so another warp's read tells more.
  Word& reader = tag_at(kReadersOffset, address, scale);
  reader = differ_in_epoch(reader, own, kWarpMask) ? reader : own;
}

/// Threads may all write one value, as they do to raise a flag.
__device__ void __heddle_check_write(const Site* site, const char* name, unsigned label, unsigned barriers,
                                     const char* address, unsigned scale, bool changes) {
  const Word own = own_tag(barriers, label), reader = tag_at(kReadersOffset, address, scale);
  Word& writer = tag_at(kWritersOffset, address, scale);
  if (const bool after_write = may_conflict(writer, own), after_read = may_conflict(reader, own);
      after_write || after_read) [[unlikely]] {
    const bool overwrites = conflict(writer, own) && (changes || ((writer ^ own) & Tag::kAtomic) != 0);
    test(overwrites || conflict(reader, own), site, overwrites ? writer : reader, name);
  }
  writer = own;
}

/// After a store whose value is no longer there, because another lane stored at the same moment.
__device__ void __heddle_check_collision(const Site* site, const char* name, const char* address, unsigned scale,
                                         bool is_lost) {
  if (is_lost) [[unlikely]]
    test(true, site, *const_cast<volatile Word*>(&tag_at(kWritersOffset, address, scale)), name);
}

/// What came before a fence may be ordered with what comes after, by means that these tests cannot follow.
__device__ void __heddle_check_fence() { ++ledger().epoch; }

__device__ void __heddle_check_warp_sync() {
  if (++ledger().block.warp_syncs[rank() / kWarpSize] % (1U << Tag::kWarpSyncBits) == 0) __heddle_check_fence();
}

__device__ void __heddle_check_arrival(const Site* site, unsigned label, unsigned barriers) {
  const Word own = (Word{barriers + 1} << Tag::kEpochShift | label) + (rank() << Tag::kRankShift);
  Word& last = ledger().block.arrivals[barriers % 2];
  test(same_epoch(last, own) && (last ^ own) % Tag::kAtomic != 0, site, last);
  last = own;
  ledger().block.barriers = barriers + 1;
}

/// `number` is that of a barrier which this thread went past, on its way to its end.
__device__ void __heddle_check_barrier_skipped(unsigned number, unsigned barriers, bool has_skipped) {
  if (has_skipped)
    __atomic_fetch_max(&ledger().block.skipped[number], ~(Word{barriers} << Tag::kRankBits | rank()), __ATOMIC_RELAXED);
}

__device__ void __heddle_check_departure(const Site* site, unsigned number, unsigned barriers) {
  const Word soonest = ~ledger().block.skipped[number];
  test(soonest >> Tag::kRankBits < barriers, site, soonest % (1U << Tag::kRankBits));
}

// Whether the lanes that are missed or those that leave come first depends on the mode, so each looks for the other.

__device__ void __heddle_check_lanes_skipped(const Site* site, unsigned number, bool has_skipped) {
  if (!has_skipped) return;
  Ledger::Lanes& lanes = ledger().lanes[number][rank() / kWarpSize];
  const unsigned own = 1U << rank() % kWarpSize;
  ledger().block.has_lanes = 1;
  __atomic_fetch_or(&lanes.left, own, __ATOMIC_RELAXED);
  test((lanes.missed & own) != 0, site, rank());
}

/// Returns the named lanes that exist but are not here.
__device__ unsigned __heddle_check_lanes(const Site* site, unsigned mask) {
  const unsigned threads =
      __nvvm_read_ptx_sreg_ntid_x() * __nvvm_read_ptx_sreg_ntid_y() * __nvvm_read_ptx_sreg_ntid_z();
  const unsigned own = 1U << rank() % kWarpSize, in_warp = threads - rank_of_lane(0);
  test((mask & own) == 0, site, mask);
  return mask & ~__heddle_ballot(mask, true) & (in_warp < kWarpSize ? (1U << in_warp) - 1 : kAllLanes);
}

__device__ void __heddle_check_lanes_missed(const Site* site, unsigned number, unsigned absent) {
  if (absent == 0) return;
  Ledger::Lanes& lanes = ledger().lanes[number][rank() / kWarpSize];
  ledger().block.has_lanes = 1;
  __atomic_fetch_or(&lanes.missed, absent, __ATOMIC_RELAXED);
  test((lanes.left & absent) != 0, site, rank_of_lane(__builtin_ctzg(lanes.left & absent, 0)));
}

__device__ void __heddle_check_source(const Site* site, unsigned absent, unsigned source) {
  test((absent >> source % kWarpSize & 1) != 0, site, rank_of_lane(source));
}
}
