#pragma once

#include <cstddef>
#include <utility>

namespace heddle::cpu {

/// Zeroed memory between two inaccessible guard areas. It is placed terabytes away from the host's heap and stacks
/// where the system allows, so that no 32-bit index takes a kernel from it to them.
class Mapping {
 public:
  static constexpr std::size_t kHugePage = 2 << 20;
  enum class Pages { Small, Huge };
  /// Mappings for different uses are as far from each other as from the host's.
  enum class Use { Execution, DeviceData, HostData };

  Mapping() = default;
  /// Empty if the system refuses. The memory starts at a multiple of kHugePage.
  Mapping(std::size_t bytes, Pages pages, Use use = Use::Execution);
  Mapping(Mapping&& other) noexcept { *this = std::move(other); }
  Mapping& operator=(Mapping&& other) noexcept;
  ~Mapping();

  explicit operator bool() const { return data_ != nullptr; }
  std::byte* data() const { return data_; }
  std::size_t size() const { return size_; }
  bool in_lower_guard(const void* address) const { return address >= reservation_ && address < data_; }

  /// Makes it at least `bytes` long, if need be by replacing it. False if the system refuses.
  bool reserve(std::size_t bytes, Pages pages = Pages::Small, Use use = Use::Execution) {
    if (bytes > size_) *this = Mapping(bytes, pages, use);
    return bytes <= size_;
  }

 private:
  std::byte *reservation_ = nullptr, *data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace heddle::cpu
