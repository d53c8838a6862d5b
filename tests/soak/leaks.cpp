#include "leaks.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <heddle/device.hpp>

#include "core/os/files.hpp"
#include "jobs.hpp"
#include "refusals.hpp"

namespace heddle::soak {
namespace {

struct Resource {
  const char* name;
  /// How far it may rise from the second quarter of a run to the last, as caches reach new peaks.
  std::int64_t in_long_run, in_short_run;
};
constexpr Resource kWatched[] = {{"heap KiB", 256, 2048},
                                 {"mapped MiB", 256, 1024},
                                 {"mappings", 100, 400},
                                 {"descriptors", 0, 2},
                                 {"threads", 0, 8}};
/// By the second quarter of this many episodes, the caches have settled.
constexpr std::size_t kLongRun = 4000;

std::int64_t entries_in(const char* folder) { return std::distance(std::filesystem::directory_iterator(folder), {}); }

}  // namespace

void LeakWatch::sample() {
  // This gives the pools the few blocks that cudaFreeAsync keeps at hand.
  std::size_t free = 0, total = 0;
  call(cudaMemGetInfo(&free, &total));
  for (const Device device : Device::all().value()) {
    device.synchronize().value();
    device.trim_pool();
    for (const MemoryKind kind : {MemoryKind::Device, MemoryKind::Pinned, MemoryKind::Managed}) {
      const std::uint64_t bytes = device.pool_statistics(kind).in_use;
      expect(bytes == 0, std::to_string(bytes) + " bytes of a pool are still in use");
    }
  }
  const auto own_bytes = static_cast<std::int64_t>(samples_.capacity() * sizeof(Sample));
  samples_.push_back({(heap_bytes() - own_bytes) >> 10, mapped_bytes() >> 20,
                      std::ranges::count(os::read_file("/proc/self/maps"), '\n'), entries_in("/proc/self/fd"),
                      entries_in("/proc/self/task")});
}

void LeakWatch::judge() const {
  constexpr std::size_t kQuarters = 4;
  for (std::size_t resource = 0; resource < kResources && samples_.size() >= kQuarters; ++resource) {
    std::array<std::int64_t, kQuarters> least;
    least.fill(INT64_MAX);
    for (std::size_t i = 0; i < samples_.size(); ++i) {
      std::int64_t& of_quarter = least[i * kQuarters / samples_.size()];
      of_quarter = std::min(of_quarter, samples_[i][resource]);
    }
    const auto& [name, in_long_run, in_short_run] = kWatched[resource];
    std::printf("%-12s", name);
    for (const std::int64_t amount : least) std::printf("%8" PRId64, amount);
    std::printf("\n");
    expect(least.back() - least[1] <= (samples_.size() >= kLongRun ? in_long_run : in_short_run),
           std::string("there is a leak of ") + name);
  }
}

}  // namespace heddle::soak
