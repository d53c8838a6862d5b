// CUDA's streams and events: the default streams' implicit order, and capture.
#pragma once

#include <atomic>
#include <map>
#include <thread>

#include "cuda/handles.hpp"
#include "heddle/stream.hpp"

namespace heddle::cuda {

/// A capture in progress. All its streams write to one recorder, in the order of the calls, which is an order that
/// satisfies every dependency between them.
struct Capture {
  /// For each member, how many of its steps are known to have come before.
  using Knowledge = std::map<const CUstream_st*, std::uint64_t>;

  Stream recorder;
  const CUstream_st* origin;
  cudaStreamCaptureMode mode;
  std::thread::id thread = std::this_thread::get_id();
  std::map<CUstream_st*, Knowledge> members = {};
  bool invalidated = false;
};

}  // namespace heddle::cuda

struct CUstream_st {
  heddle::Stream stream;
  unsigned flags = cudaStreamDefault;
  int priority = 0;
  bool destroyed = false;
  std::shared_ptr<heddle::cuda::Capture> capture = nullptr;
  unsigned long long id = ++created;

  static inline std::atomic<unsigned long long> created = 0;
};

struct CUevent_st {
  heddle::Device device;
  unsigned flags;
  /// Where it was last recorded: in a stream, or in a capture.
  std::optional<heddle::Event> event = std::nullopt;
  std::weak_ptr<heddle::cuda::Capture> capture = {};
  heddle::cuda::Capture::Knowledge knowledge = {};
};

namespace heddle::cuda {

/// Nothing here waits for the device. `current` is the device whose default streams the special handles mean.
class Streams {
 public:
  cudaStream_t create(Device device, unsigned flags, int priority);
  void destroy(cudaStream_t handle);
  CUstream_st& find(cudaStream_t handle, Device current);
  void remove_all_of(Device device);

  struct Target {
    Stream stream;
    bool captured;
  };
  /// Where work for `handle` goes. The implicit waits have been queued.
  Target target(cudaStream_t handle, Device current);
  /// The same, for a call that a capture does not allow.
  Stream uncaptured(cudaStream_t handle, Device current);
  /// The streams whose work `handle` stands for: the legacy stream's includes that of all blocking streams.
  std::vector<Stream> covered_by(cudaStream_t handle, Device current);

  void begin_capture(cudaStream_t handle, Device current, cudaStreamCaptureMode mode);
  Graph end_capture(cudaStream_t handle, Device current);
  /// Each returns false, having done nothing, if no capture is involved.
  bool record_in_capture(CUevent_st& event, CUstream_st& stream);
  bool wait_in_capture(CUstream_st& stream, const CUevent_st& event);
  /// Refuses a call, such as cudaMalloc, that a capture would not replay.
  void forbid_during_capture();

 private:
  struct DeviceStreams {
    std::optional<CUstream_st> legacy;
    std::map<std::thread::id, cudaStream_t> per_thread;
    /// A destroyed stream stays until its work has ended.
    std::vector<std::shared_ptr<CUstream_st>> blocking;
  };

  DeviceStreams& of(Device device) { return devices_[device.index()]; }
  void close(std::shared_ptr<Capture> capture);

  Handles<CUstream_st> handles_{"stream", cudaErrorInvalidResourceHandle};
  std::map<int, DeviceStreams> devices_;
  std::vector<std::shared_ptr<Capture>> captures_;
};

}  // namespace heddle::cuda
