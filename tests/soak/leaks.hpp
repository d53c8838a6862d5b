#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace heddle::soak {

/// Tells a leak from a cache that is filling: the least that the process holds goes on rising.
class LeakWatch {
 public:
  /// Call it between episodes. Throws if a pool still has memory in use.
  void sample();
  /// Prints the least of each resource in each quarter of the run. Throws if one has leaked.
  void judge() const;

 private:
  static constexpr std::size_t kResources = 5;
  using Sample = std::array<std::int64_t, kResources>;

  std::vector<Sample> samples_;
};

}  // namespace heddle::soak
