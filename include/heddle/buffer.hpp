// Device memory: Buffer owns it, and View refers to it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#include "heddle/launch_config.hpp"
#include "heddle/result.hpp"

namespace heddle {

namespace runtime {
struct Block;
}

namespace detail {

/// Bytes of device memory, and the allocation that they belong to if that is known.
struct Region {
  std::byte* data = nullptr;
  std::size_t bytes = 0;
  runtime::Block* block = nullptr;
  std::uint64_t generation = 0;  ///< The block's, which changes when it is freed.
};

void release(runtime::Block* block) noexcept;

/// count * size, or the largest number if that overflows.
constexpr std::size_t bytes_of(std::size_t count, std::size_t size) { return Extent(count, size).volume(); }

}  // namespace detail

/// Part of a Buffer, which it does not keep alive: using it after the buffer is freed gives InvalidHandle.
///
/// Work that takes a view is ordered after earlier work on the same buffer, whatever its stream. Work that only reads,
/// through a `View<const T>` or a `const T*` parameter, may overlap.
template <class T>
class View {
  static_assert(std::is_trivially_copyable_v<T>, "device memory holds trivially copyable types");

 public:
  using value_type = std::remove_const_t<T>;

  View() = default;
  explicit View(detail::Region region) : region_(region) {}
  operator View<const T>() const
    requires(!std::is_const_v<T>)
  {
    return View<const T>(region_);
  }

  /// Memory that Heddle does not own. The caller keeps it alive, and orders the work that uses it.
  static View untracked(std::span<T> memory) {
    return View({reinterpret_cast<std::byte*>(const_cast<value_type*>(memory.data())), memory.size_bytes()});
  }

  /// The device's address. Work that is given it in place of the view is not ordered, and keeps nothing alive.
  T* data() const { return reinterpret_cast<T*>(region_.data); }
  std::size_t size() const { return region_.bytes / sizeof(T); }
  bool empty() const { return region_.bytes == 0; }

  LaunchResult<View> slice(std::size_t first, std::size_t count) const {
    if (first > size() || count > size() - first) {
      const std::size_t end = first + count < first ? SIZE_MAX : first + count;
      return IoError::OutOfBounds{detail::bytes_of(end, sizeof(T)), region_.bytes};
    }
    return View({region_.data + first * sizeof(T), count * sizeof(T), region_.block, region_.generation});
  }

  const detail::Region& region() const { return region_; }

 protected:
  detail::Region region_;
};

/// An array in device memory, with any contents at first. Dropping it never waits: the pool reuses its memory only
/// after the work that was given it has ended.
template <class T>
class Buffer : public View<T> {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept : View<T>(std::exchange(other.region_, {})) {}
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer taken(std::move(other));
    std::swap(this->region_, taken.region_);
    return *this;
  }
  ~Buffer() {
    if (this->region_.block) detail::release(this->region_.block);
  }

  View<T> view() { return *this; }
  View<const T> view() const { return *this; }

 private:
  explicit Buffer(detail::Region region) : View<T>(region) {}
  static LaunchResult<Buffer> adopt(LaunchResult<detail::Region> region) {
    if (!region) return std::move(region.error());
    return Buffer(*region);
  }
  friend class Device;
  friend class Stream;
};

/// The distances, in elements, between the rows and between the slices of an array. 0 means packed.
struct Strides {
  std::size_t row = 0, slice = 0;
};

}  // namespace heddle
