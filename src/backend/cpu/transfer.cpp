#include "backend/cpu/transfer.hpp"

#include <cstring>

#include "backend/cpu/check/checker.hpp"

namespace heddle::cpu {
namespace {

constexpr std::uint64_t kPieceBytes = 256 << 10;

/// Calls `run(locate, bytes)` for each contiguous run in `pieces`. `locate(array)` gives the run's address in an array.
template <class Run>
void for_each_run(const Extent& extent, WorkCounter::Chunk pieces, Run run) {
  const std::uint64_t start = pieces.first * kPieceBytes;
  std::uint64_t left = std::min(pieces.count * kPieceBytes, extent.volume() - start);
  for (std::uint64_t row = start / extent.x, x = start % extent.x; left != 0; ++row, x = 0) {
    const std::uint64_t bytes = std::min(left, extent.x - x), y = row % extent.y, z = row / extent.y;
    run([&](const backend::Pitched& array) { return array.data + z * array.slice + y * array.row + x; }, bytes);
    left -= bytes;
  }
}

}  // namespace

std::uint64_t count_pieces(const Extent& extent) { return (extent.volume() + kPieceBytes - 1) / kPieceBytes; }

void run_pieces(const backend::Copy& copy, WorkCounter::Chunk pieces) {
  for_each_run(copy.extent, pieces, [&](auto locate, std::size_t bytes) {
    std::memmove(locate(copy.to), locate(copy.from), bytes);
    if (checker()) checker()->arena().note_written(locate(copy.to), locate(copy.from), bytes);
  });
}

void run_pieces(const backend::Fill& fill, WorkCounter::Chunk pieces) {
  for_each_run(fill.extent, pieces, [&](auto locate, std::size_t bytes) {
    std::memset(locate(fill.to), fill.value, bytes);
    if (checker()) checker()->arena().note_written(locate(fill.to), nullptr, bytes);
  });
}

}  // namespace heddle::cpu
