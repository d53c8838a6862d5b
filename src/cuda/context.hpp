// The state of the C interface.
#pragma once

#include <mutex>
#include <set>

#include "cuda/allocations.hpp"
#include "cuda/images.hpp"
#include "cuda/pools.hpp"
#include "cuda/streams.hpp"

namespace heddle::cuda {

/// What a program can set and read back, but that changes nothing on the devices that there are.
struct Preferences {
  unsigned flags = cudaDeviceMapHost;
  cudaFuncCache cache = cudaFuncCachePreferNone;
  std::set<int> peers;
  std::map<const void*, int> carveouts;
  std::size_t pending_launches = 2048, fetch_granularity = 64;
};

struct Context {
  Allocations allocations;
  Graphs graphs{allocations};
  Streams streams{graphs};
  Pools pools;
  Images images;
  Handles<CUevent_st> events{"event", cudaErrorInvalidResourceHandle};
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
/// Makes it this thread's, unless the program sets one.
void prefer_device(Device device);

inline Streams::Target target(cudaStream_t stream) { return LockedContext()->streams.target(stream, current_device()); }
inline std::optional<Stream> unless_captured(cudaStream_t stream) {
  return LockedContext()->streams.unless_captured(stream, current_device());
}

/// The allocation or variable that `pointer` is within. On a GPU, another library may have made it.
std::optional<Range> range_containing(const void* pointer);

/// Frees an allocation of one of `origins`, once all work on its device has ended.
void free_when_idle(void* pointer, std::initializer_list<Range::Origin> origins);

// What streams and graphs both do. These queue work, so the caller must not hold the lock.

void record_event(CUevent_st& event, const Stream& stream);
void wait_for_event(CUevent_st& event, const Stream& stream);
void queue_host_function(const Stream& stream, const cudaHostNodeParams& call);
cudaGraphNodeParams event_node(cudaGraphNodeType type, cudaEvent_t event);

/// The device's copy of a variable, from its address in host code.
std::span<std::byte> symbol_memory(const void* symbol);

}  // namespace heddle::cuda
