#include "backend/cpu/mapping.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

#include "heddle/launch_config.hpp"

namespace heddle::cpu {
namespace {

using detail::round_up;

constexpr std::size_t kGuardBytes = Mapping::kHugePage;

std::size_t reserved_bytes(std::size_t size) {
  return round_up(size, Mapping::kHugePage) + 2 * kGuardBytes + Mapping::kHugePage;
}

/// Addresses come round again only after a long time, so a dangling pointer tends to fault.
void* next_address_hint(std::size_t bytes, Mapping::Use use) {
  constexpr std::uintptr_t kFirst = 32ULL << 40, kApart = 16ULL << 40, kSpan = kApart / 2;
  static std::atomic<std::uintptr_t> used[3];
  const auto area = static_cast<std::size_t>(use);
  return reinterpret_cast<void*>(kFirst + area * kApart +
                                 used[area].fetch_add(bytes, std::memory_order_relaxed) % kSpan);
}

}  // namespace

Mapping::Mapping(std::size_t bytes, Pages pages, Use use) {
  if (bytes > SIZE_MAX / 2) return;
  const std::size_t size = round_up(bytes, sysconf(_SC_PAGESIZE)), reserved = reserved_bytes(size);
  void* reservation =
      mmap(next_address_hint(reserved, use), reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (reservation == MAP_FAILED) return;
  void* data =
      reinterpret_cast<void*>(round_up(reinterpret_cast<std::uintptr_t>(reservation) + kGuardBytes, kHugePage));
  if (mprotect(data, size, PROT_READ | PROT_WRITE) != 0) {
    munmap(reservation, reserved);
    return;
  }
  if (size >= kHugePage) madvise(data, size, pages == Pages::Huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  reservation_ = static_cast<std::byte*>(reservation);
  data_ = static_cast<std::byte*>(data);
  size_ = size;
}

Mapping& Mapping::operator=(Mapping&& other) noexcept {
  std::swap(reservation_, other.reservation_);
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  return *this;
}

Mapping::~Mapping() {
  if (reservation_) munmap(reservation_, reserved_bytes(size_));
}

}  // namespace heddle::cpu
