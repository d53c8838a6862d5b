// How much of the machine this process may use.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/rank.hpp"

namespace heddle::cpu {

struct HostMemory {
  std::uint64_t total, available;
};

/// The threads for one of `ranks` ranks whose affinity mask has `own` of the launcher's `all` cores. Launchers spread
/// ranks evenly over cores, sockets or whatever they bind to, so the size of a mask tells how many share it.
unsigned share_of_cores(unsigned own, unsigned all, unsigned ranks);

/// Reads /proc and the cgroups (v1 and v2) of this process and their ancestors.
class HostResources {
 public:
  /// `root` stands for "/".
  explicit HostResources(std::string root = "", std::optional<Rank> rank = this_rank());

  /// The CPU quota in whole cores, rounded up.
  std::optional<unsigned> cpu_quota() const;
  /// The cores of the affinity mask, or the quota if that is less. A rank gets its share of either. At least 1.
  unsigned cores() const;
  HostMemory memory() const;
  /// How much of one array the cores' caches can be expected to keep.
  std::uint64_t cacheable_bytes() const;
  std::string processor_name() const;
  int clock_khz() const;

 private:
  std::vector<std::string> cgroup_folders(std::string_view controller) const;
  /// The size of the affinity mask of the process that started the ranks of this host.
  unsigned cores_of_launcher(const Rank& rank) const;

  std::string root_;
  std::optional<Rank> rank_;
};

}  // namespace heddle::cpu
