// The state of the C interface.
#pragma once

#include <mutex>
#include <set>

#include "cuda/allocations.hpp"
#include "cuda/images.hpp"
#include "cuda/streams.hpp"

struct CUgraphNode_st {};

struct CUgraph_st {
  heddle::Graph graph;
  std::vector<CUgraphNode_st> nodes;
};

struct CUgraphExec_st {
  heddle::Graph graph;
};

namespace heddle::cuda {

/// What a program can set and read back, but that changes nothing on the devices that there are.
struct Preferences {
  unsigned flags = cudaDeviceMapHost;
  cudaFuncCache cache = cudaFuncCachePreferNone;
  std::set<int> peers;
  std::map<const void*, int> carveouts;
};

struct Context {
  Streams streams;
  Allocations allocations;
  Images images;
  Handles<CUevent_st> events{"event", cudaErrorInvalidResourceHandle};
  Handles<CUgraph_st> graphs{"graph", cudaErrorInvalidValue};
  Handles<CUgraphExec_st> executables{"executable graph", cudaErrorInvalidValue};
  std::map<int, Preferences> preferences;
};

/// Holds the context's lock. Nothing may wait for a device meanwhile, and so no work may be queued.
class LockedContext {
 public:
  LockedContext();
  Context* operator->() const { return context_; }

 private:
  Context* context_;
  std::unique_lock<std::mutex> lock_;
};

const std::vector<Device>& devices();
Device device_at(int ordinal);
int ordinal_of(Device device);
/// This thread's.
Device current_device();
void set_current_device(Device device);

inline Streams::Target target(cudaStream_t stream) { return LockedContext()->streams.target(stream, current_device()); }

/// The device's copy of a variable, from its address in host code.
std::span<std::byte> symbol_memory(const void* symbol);

}  // namespace heddle::cuda
