// Plain descriptions of a device and its memory.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "heddle/launch_config.hpp"

namespace heddle {

enum class DeviceKind { Cpu, Gpu };

struct DeviceProperties {
  DeviceKind kind = DeviceKind::Cpu;
  std::string name;
  std::string instruction_set;  ///< Such as "AVX2".
  int compute_major = 0, compute_minor = 0;
  /// On the CPU, the number of threads that run kernels.
  int multiprocessors = 0;
  int clock_khz = 0;
  std::uint64_t memory_bytes = 0, l2_cache_bytes = 0;
  Limits limits;
  bool shares_memory = false;  ///< With other processes.
  /// What else a GPU's driver says of the hardware: a `cudaDeviceAttr`, and its value.
  std::vector<std::pair<int, int>> cuda_attributes;
};

enum class MemoryKind {
  Device,
  /// Host memory that kernels and asynchronous copies can reach.
  Pinned,
  /// Memory that the host and kernels both use through the same pointer.
  Managed,
};

struct MemoryRange {
  std::byte* start;
  std::size_t bytes;
  MemoryKind kind;
};

/// How managed memory will be used. The numbers are those of `cudaMemoryAdvise`.
enum class MemoryAdvice {
  SetReadMostly = 1,
  UnsetReadMostly,
  SetPreferredLocation,
  UnsetPreferredLocation,
  SetAccessedBy,
  UnsetAccessedBy,
};

/// What a program may set aside for its kernels.
struct KernelResources {
  std::uint64_t stack_bytes = 1 << 10;  ///< For each thread's function calls. A device may give more.
  std::uint64_t printf_bytes = 1 << 20;
  std::uint64_t heap_bytes = 8 << 20;  ///< For `malloc` in kernels. Fixed once a kernel has used it.
};

/// In bytes. Sizes are those of the pool's blocks, which are rounded up.
struct PoolStatistics {
  std::uint64_t in_use = 0, peak_in_use = 0;
  std::uint64_t cached = 0;  ///< Held for reuse.
  std::uint64_t limit = UINT64_MAX;
  std::uint64_t allocations = 0;         ///< Requests served.
  std::uint64_t device_allocations = 0;  ///< Those for which the pool had to ask the device.
};

}  // namespace heddle
