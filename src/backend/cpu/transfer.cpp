#include "backend/cpu/transfer.hpp"

#include <emmintrin.h>
#include <unistd.h>

#include <cstring>

#include "backend/cpu/check/checker.hpp"
#include "core/made_once.hpp"

namespace heddle::cpu {
namespace {

using backend::Pitched;

constexpr std::size_t kCacheLine = 64;

/// A narrow row costs about as much as a cache line.
std::uint64_t piece_bytes(const Extent& extent) {
  constexpr std::uint64_t kLinesPerPiece = 4096;
  return kLinesPerPiece * std::min<std::uint64_t>(extent.x, kCacheLine);
}

/// Rows of one slice, or a part of one row. A fill has no source.
struct Rows {
  std::byte* to;
  const std::byte* from;
  std::size_t to_pitch, from_pitch, width, count;

  template <class Visit>
  void for_each(Visit visit) const {
    // The stores could change the fields, for all that the compiler knows.
    const Rows rows = *this;
    for (std::size_t i = 0; i < rows.count; ++i) visit(rows.to + i * rows.to_pitch, rows.from + i * rows.from_pitch);
  }
};

template <class Write>
void write_pieces(const Pitched& to, const Pitched& from, const Extent& extent, WorkCounter::Chunk pieces,
                  Write write) {
  const std::uint64_t start = pieces.first * piece_bytes(extent);
  std::uint64_t left = std::min(pieces.count * piece_bytes(extent), extent.volume() - start);
  for (std::uint64_t row = start / extent.x, x = start % extent.x; left != 0; x = 0) {
    const std::uint64_t width = std::min(left, extent.x - x), y = row % extent.y, z = row / extent.y;
    const auto first_of = [&](const Pitched& array) { return array.data + z * array.slice + y * array.row + x; };
    const Rows rows{first_of(to), from.data ? first_of(from) : nullptr,
                    to.row,       from.row,
                    width,        width == extent.x ? std::min(left / width, extent.y - y) : 1};
    write(rows);
    if (Checker* const watcher = checker())
      rows.for_each(
          [&](std::byte* written, const std::byte* read) { watcher->arena().note_written(written, read, width); });
    row += rows.count;
    left -= rows.count * width;
  }
}

/// Copies rows of up to 2 * kBytes. A call for each would cost several times as much as its two moves.
template <std::size_t kBytes = kCacheLine / 2>
void copy_narrow(const Rows& rows) {
  if constexpr (kBytes > 1)
    if (rows.width < kBytes) return copy_narrow<kBytes / 2>(rows);
  rows.for_each([last = rows.width - kBytes](std::byte* to, const std::byte* from) {
    std::array<std::byte, kBytes> head, tail;
    std::memcpy(head.data(), from, kBytes);
    std::memcpy(tail.data(), from + last, kBytes);
    std::memcpy(to, head.data(), kBytes);
    std::memcpy(to + last, tail.data(), kBytes);
  });
}

/// Whether to write past the cache, which saves reading each line first. The C library would, but it sees only pieces.
bool overflows_cache(const Extent& extent) {
  constexpr long kLeastCache = 16 << 20, kMostCache = 64 << 20;  // No core has the whole of a larger one.
  constexpr std::uint64_t kNarrowest = 16 * kCacheLine;
  const std::uint64_t cache =
      made_once([&] { return std::clamp(sysconf(_SC_LEVEL3_CACHE_SIZE), kLeastCache, kMostCache); });
  return extent.x >= kNarrowest && extent.volume() > cache;
}

/// `plain(offset, bytes)` writes the ends of a row, and `load(offset)` gives the vectors of the whole lines between.
template <class Plain, class Load>
void stream_row(std::byte* to, std::size_t width, Plain plain, Load load) {
  const std::size_t first = std::min(width, -reinterpret_cast<std::uintptr_t>(to) % kCacheLine);
  const std::size_t end = width - (width - first) % kCacheLine;
  plain(0, first);
  for (std::size_t line = first; line < end; line += kCacheLine)
    for (std::size_t part = 0; part < kCacheLine; part += sizeof(__m128i))
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + line + part), load(line + part));
  plain(end, width - end);
}

template <class... Arrays>
void join_rows(Extent& extent, Arrays&... arrays) {
  if (extent.y == 1) ((arrays.row = arrays.slice), ...);
  if (extent.y == 1 || ((arrays.slice == arrays.row * extent.y) && ...)) extent = {extent.x, extent.y * extent.z};
  if (!((arrays.row == extent.x) && ...)) return;
  extent = {extent.x * extent.y, extent.z};
  ((arrays.row = arrays.slice), ...);
}

}  // namespace

backend::Copy with_joined_rows(backend::Copy copy) {
  join_rows(copy.extent, copy.to, copy.from);
  return copy;
}

backend::Fill with_joined_rows(backend::Fill fill) {
  join_rows(fill.extent, fill.to);
  return fill;
}

std::uint64_t count_pieces(const Extent& extent) { return (extent.volume() - 1) / piece_bytes(extent) + 1; }

void run_pieces(const backend::Copy& copy, WorkCounter::Chunk pieces) {
  const bool streams = overflows_cache(copy.extent);
  write_pieces(copy.to, copy.from, copy.extent, pieces, [streams](const Rows& rows) {
    if (rows.width <= kCacheLine) return copy_narrow(rows);
    rows.for_each([&](std::byte* to, const std::byte* from) {
      const auto plain = [=](std::size_t offset, std::size_t bytes) {
        std::memmove(to + offset, from + offset, bytes);
      };
      const auto load = [=](std::size_t offset) {
        return _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + offset));
      };
      streams ? stream_row(to, rows.width, plain, load) : plain(0, rows.width);
    });
  });
  if (streams) _mm_sfence();
}

void run_pieces(const backend::Fill& fill, WorkCounter::Chunk pieces) {
  const bool streams = overflows_cache(fill.extent);
  std::array<std::uint8_t, kCacheLine> line;
  line.fill(fill.value);
  write_pieces(fill.to, {}, fill.extent, pieces, [&](Rows rows) {
    rows.from = reinterpret_cast<const std::byte*>(line.data());
    if (rows.width <= kCacheLine) return copy_narrow(rows);
    rows.for_each([&](std::byte* to, const std::byte*) {
      const auto plain = [&](std::size_t offset, std::size_t bytes) { std::memset(to + offset, fill.value, bytes); };
      const auto load = [vector = _mm_set1_epi8(static_cast<char>(fill.value))](std::size_t) { return vector; };
      streams ? stream_row(to, rows.width, plain, load) : plain(0, rows.width);
    });
  });
  if (streams) _mm_sfence();
}

}  // namespace heddle::cpu
