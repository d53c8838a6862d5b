// CUDA's memory pools. Each keeps its own accounts and settings, and all draw on the one cache of their device.
#pragma once

#include <atomic>
#include <map>

#include "cuda/handles.hpp"
#include "heddle/device.hpp"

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

struct Pools {
  /// A kind of memory in one place.
  using Key = std::tuple<cudaMemLocationType, int, cudaMemAllocationType>;

  Handles<CUmemPoolHandle_st> handles{"memory pool", cudaErrorInvalidValue};
  std::map<Key, cudaMemPool_t> defaults, chosen;

  cudaMemPool_t default_for(cudaMemLocation location, cudaMemAllocationType type);
  cudaMemPool_t current_for(cudaMemLocation location, cudaMemAllocationType type);
  void remove_all_of(Device device);
};

/// Lets each device in `accesses` use the memory of `owner`.
void grant_access(Device owner, std::span<const cudaMemAccessDesc> accesses);

}  // namespace heddle::cuda
