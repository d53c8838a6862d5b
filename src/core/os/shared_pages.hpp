#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>

#include "heddle/result.hpp"

namespace heddle::os {

/// Plain bytes by which another process of the same user finds some shared memory, while this process keeps it.
using ShareToken = std::array<std::byte, 64>;

/// Memory that is mapped for as long as `owner` lives.
struct SharedRange {
  std::span<std::byte> memory;
  std::shared_ptr<const void> owner;
};

/// Pages that other processes can map. They are in a file with no path, so nothing is left behind after a crash.
class SharedPages {
 public:
  /// New pages, which are zeroed.
  static LaunchResult<std::shared_ptr<const SharedPages>> create(std::size_t bytes);
  /// Takes the place of the caller's whole `pages`, with the same contents. Nothing may write to them meanwhile, and it
  /// is still the caller that unmaps them.
  static LaunchResult<std::shared_ptr<const SharedPages>> in_place_of(std::span<std::byte> pages);
  static LaunchResult<SharedRange> open(const ShareToken& token);

  SharedPages(const SharedPages&) = delete;
  SharedPages& operator=(const SharedPages&) = delete;
  ~SharedPages();

  std::span<std::byte> memory() const { return memory_; }
  /// `part` is within memory().
  ShareToken token(std::span<const std::byte> part) const;

 private:
  explicit SharedPages(int descriptor) : descriptor_(descriptor) {}
  LaunchResult<> map(std::size_t bytes, std::byte* address);

  int descriptor_;
  std::span<std::byte> memory_;
  bool unmaps_ = false;
};

}  // namespace heddle::os
