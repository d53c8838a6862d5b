// How much of the machine this process may use.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace heddle::cpu {

struct HostMemory {
  std::uint64_t total, available;
};

/// Reads /proc and the cgroups (v1 and v2) of this process and their ancestors.
class HostResources {
 public:
  /// `root` stands for "/".
  explicit HostResources(std::string root = "");

  /// The CPU quota in whole cores, rounded up.
  std::optional<unsigned> cpu_quota() const;
  /// The cores of the affinity mask, or the quota if that is less. At least 1.
  unsigned cores() const;
  HostMemory memory() const;
  std::string processor_name() const;
  int clock_khz() const;

 private:
  std::vector<std::string> cgroup_folders(std::string_view controller) const;

  std::string root_;
};

}  // namespace heddle::cpu
