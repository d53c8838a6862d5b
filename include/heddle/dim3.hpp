#pragma once

#include <cstdint>

namespace heddle {

/// The extent of a grid or block, or a position in one.
struct Dim3 {
  std::uint32_t x = 1, y = 1, z = 1;

  friend constexpr bool operator==(const Dim3&, const Dim3&) = default;
};

}  // namespace heddle
