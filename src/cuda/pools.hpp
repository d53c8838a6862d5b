// CUDA's memory pools. Each keeps its own accounts and settings, and all draw on the one cache of their device.
#pragma once

#include <atomic>
#include <map>

#include "cuda/allocations.hpp"
#include "cuda/handles.hpp"
#include "heddle/stream.hpp"

struct CUmemPoolHandle_st {
  /// Allocations share it, since they may outlive the pool.
  struct Use {
    std::atomic<std::uint64_t> now = 0, most = 0;
  };

  cudaMemPoolProps properties;
  heddle::Device device;
  bool is_default = false, is_imported = false;
  std::shared_ptr<Use> use = std::make_shared<Use>();
  std::uint64_t most_reserved = 0;
  std::uint64_t release_threshold = 0;
  std::array<int, 3> reuse_policies{1, 1, 1};
  std::map<int, cudaMemAccessFlags> access = {};  ///< By device.
};

namespace heddle::cuda {

/// A default pool's allocation that a stream has freed, kept whole for that stream's next request of its size. That
/// saves a loop with temporary buffers two visits to the device's cache for each.
struct Spare {
  static constexpr std::size_t kMost = 8, kMostBytes = 16 << 20;

  Stream stream;
  Allocations::Entry entry;

  const Range& range() const { return entry.mapped().first; }
};

/// Gives the spares to their devices' caches. Call it, without the lock, before using or measuring those.
void release_spares();

struct Pools {
  /// A kind of memory in one place.
  using Key = std::tuple<cudaMemLocationType, int, cudaMemAllocationType>;

  Handles<CUmemPoolHandle_st> handles{"memory pool", cudaErrorInvalidValue};
  std::map<Key, cudaMemPool_t> defaults, chosen;
  std::vector<Spare> spares;

  cudaMemPool_t default_for(cudaMemLocation location, cudaMemAllocationType type);
  cudaMemPool_t current_for(cudaMemLocation location, cudaMemAllocationType type);
  void remove_all_of(Device device);
};

/// Lets each device in `accesses` use the memory of `owner`.
void grant_access(Device owner, std::span<const cudaMemAccessDesc> accesses);

}  // namespace heddle::cuda
