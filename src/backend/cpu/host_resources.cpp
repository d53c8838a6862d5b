#include "backend/cpu/host_resources.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <fstream>
#include <sstream>

namespace heddle::cpu {
namespace {

/// What follows `key` and any separators, on the first line of the file that starts with it; or "".
std::string text_in(const std::string& path, std::string_view key = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);)
    if (line.starts_with(key)) return line.substr(std::min(line.find_first_not_of(": \t", key.size()), line.size()));
  return "";
}

/// Empty for a missing file, and for "max" and -1, which mean no limit.
std::optional<std::uint64_t> number_in(const std::string& path, std::string_view key = "") {
  std::int64_t number = 0;
  if (std::istringstream(text_in(path, key)) >> number && number >= 0) return number;
  return std::nullopt;
}

/// `process` is a folder of /proc.
bool has_variable(const std::string& process, const std::string& name) {
  std::ifstream file(process + "/environ");
  for (std::string variable; std::getline(file, variable, '\0');)
    if (variable.starts_with(name + '=')) return true;
  return false;
}

/// For a mask such as "ff,0000ffff".
unsigned bits_in(const std::string& mask) {
  unsigned bits = 0;
  std::istringstream words(mask);
  for (std::uint32_t word = 0; words >> std::hex >> word; words.ignore()) bits += std::popcount(word);
  return bits;
}

struct MemoryFiles {
  const char *limit, *usage, *reclaimable_key;
};
constexpr MemoryFiles kMemoryFiles[] = {{"/memory.max", "/memory.current", "inactive_file "},
                                        {"/memory.limit_in_bytes", "/memory.usage_in_bytes", "total_inactive_file "}};

}  // namespace

unsigned share_of_cores(unsigned own, unsigned all, unsigned ranks) {
  all = std::max(all, own);
  const std::uint64_t sharers = (std::uint64_t{ranks} * own + all - 1) / all;
  return std::max<unsigned>(own / sharers, 1);
}

HostResources::HostResources(std::string root, std::optional<Rank> rank) : root_(std::move(root)), rank_(rank) {}

// A container may see its own cgroup at the top of the mount, under none of the path that /proc gives, so every
// ancestor is listed whether it exists or not.
std::vector<std::string> HostResources::cgroup_folders(std::string_view controller) const {
  std::vector<std::string> folders;
  std::ifstream file(root_ + "/proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
    std::string mount = root_ + "/sys/fs/cgroup";
    if (!controllers.empty()) {
      if (("," + controllers + ",").find("," + std::string(controller) + ",") == std::string::npos) continue;
      mount.append("/").append(controller);
    }
    for (; path.size() > 1 && path.starts_with('/'); path.resize(path.rfind('/'))) folders.push_back(mount + path);
    folders.push_back(mount);
  }
  return folders;
}

std::optional<unsigned> HostResources::cpu_quota() const {
  std::optional<unsigned> least;
  for (const std::string& folder : cgroup_folders("cpu")) {
    std::uint64_t quota = 0, period = 0;
    if (!(std::istringstream(text_in(folder + "/cpu.max")) >> quota >> period)) {
      quota = number_in(folder + "/cpu.cfs_quota_us").value_or(0);
      period = number_in(folder + "/cpu.cfs_period_us").value_or(0);
    }
    if (quota && period) least = std::min<std::uint64_t>(least.value_or(~0U), (quota + period - 1) / period);
  }
  return least;
}

// A rank may be a script that starts this program, so the launcher is the first ancestor that lacks the ranks' mark.
unsigned HostResources::cores_of_launcher(const Rank& rank) const {
  const unsigned online = sysconf(_SC_NPROCESSORS_ONLN);  // A mask in /proc may also have cores that are absent.
  for (std::string process = root_ + "/proc/self"; const auto parent = number_in(process + "/status", "PPid");) {
    process = root_ + "/proc/" + std::to_string(*parent);
    if (has_variable(process, rank.mark)) continue;
    if (const unsigned cores = bits_in(text_in(process + "/status", "Cpus_allowed:"))) return std::min(cores, online);
  }
  return online;
}

unsigned HostResources::cores() const {
  std::array<cpu_set_t, 8> mask{};  // One cpu_set_t is too small for the largest machines.
  const long allowed = sched_getaffinity(0, sizeof mask, mask.data()) == 0 ? CPU_COUNT_S(sizeof mask, mask.data())
                                                                           : sysconf(_SC_NPROCESSORS_ONLN);
  const unsigned own = std::max(allowed, 1L), quota = cpu_quota().value_or(~0U);
  if (!rank_) return std::min(own, quota);
  const unsigned ranks = rank_->local_count;
  return std::min(share_of_cores(own, cores_of_launcher(*rank_), ranks), std::max(quota / ranks, 1U));
}

HostMemory HostResources::memory() const {
  const std::string meminfo = root_ + "/proc/meminfo";
  const std::uint64_t physical_kib = sysconf(_SC_PHYS_PAGES) * (sysconf(_SC_PAGESIZE) >> 10);
  const std::uint64_t total_kib = number_in(meminfo, "MemTotal").value_or(physical_kib);
  HostMemory memory{total_kib << 10, number_in(meminfo, "MemAvailable").value_or(total_kib) << 10};
  for (const std::string& folder : cgroup_folders("memory")) {
    for (const MemoryFiles& files : kMemoryFiles) {
      const std::optional<std::uint64_t> limit = number_in(folder + files.limit);
      if (!limit || *limit >= total_kib << 10) continue;
      std::uint64_t used = number_in(folder + files.usage).value_or(0);
      used -= std::min(used, number_in(folder + "/memory.stat", files.reclaimable_key).value_or(0));
      memory.total = std::min(memory.total, *limit);
      memory.available = std::min(memory.available, *limit - std::min(*limit, used));
    }
  }
  return memory;
}

std::string HostResources::processor_name() const { return text_in(root_ + "/proc/cpuinfo", "model name"); }

std::uint64_t HostResources::cacheable_bytes() const {
  // A kernel has an input too. A large processor has several last-level caches, and sysfs gives the size of one.
  constexpr std::uint64_t kKibIfUnknown = 128 << 10, kArrays = 2, kKibPerCore = 1024;
  const std::uint64_t last_level =
      number_in(root_ + "/sys/devices/system/cpu/cpu0/cache/index3/size").value_or(kKibIfUnknown);
  return std::max(last_level / kArrays, cores() * kKibPerCore) << 10;
}

int HostResources::clock_khz() const {
  constexpr std::uint64_t kMhzIfUnknown = 1000;  // Programs divide by it.
  return static_cast<int>(number_in(root_ + "/proc/cpuinfo", "cpu MHz").value_or(kMhzIfUnknown) * 1000);
}

}  // namespace heddle::cpu
