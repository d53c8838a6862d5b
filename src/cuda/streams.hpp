// CUDA's streams and events: the default streams' implicit order, and capture.
#pragma once

#include <atomic>
#include <map>
#include <thread>

#include "cuda/graphs.hpp"
#include "runtime/shared_event.hpp"
#include "runtime/use.hpp"

namespace heddle::cuda {

/// The nodes that a captured stream's next one comes after.
struct Frontier {
  std::vector<cudaGraphNode_t> nodes;
  std::vector<cudaGraphEdgeData> data;

  Predecessors predecessors() const { return {nodes, data.data()}; }
  void add(const Predecessors& more);
};

/// A capture in progress.
struct Capture {
  std::shared_ptr<CUgraph_st> graph;
  bool made_graph;
  const CUstream_st* origin;
  cudaStreamCaptureMode mode;
  unsigned long long id;
  std::thread::id thread = std::this_thread::get_id();
  std::map<CUstream_st*, Frontier> members = {};
  bool invalidated = false;
};

}  // namespace heddle::cuda

struct CUstream_st {
  heddle::Stream stream;
  unsigned flags = cudaStreamDefault;
  int priority = 0;
  heddle::cuda::Attributes attributes = {};
  std::shared_ptr<heddle::cuda::Capture> capture = nullptr;
  unsigned long long id = ++created;

  static inline std::atomic<unsigned long long> created = 0;
};

struct CUevent_st {
  heddle::Device device;
  unsigned flags;
  /// Set if other processes may use it. Then `event` is the recording with the number `own_recording`.
  std::optional<heddle::runtime::SharedEvent> shared = std::nullopt;
  std::uint64_t own_recording = 0;
  /// Where it was last recorded: in a stream, or in a capture.
  std::optional<heddle::Event> event = std::nullopt;
  std::weak_ptr<heddle::cuda::Capture> capture = {};
  heddle::cuda::Frontier frontier = {};
};

namespace heddle::cuda {

/// Nothing here waits for the device. `current` is the device whose default streams the special handles mean.
class Streams {
 public:
  explicit Streams(Graphs& graphs) : graphs_(graphs) {}

  cudaStream_t create(Device device, unsigned flags, int priority);
  void destroy(cudaStream_t handle);
  CUstream_st& find(cudaStream_t handle, Device current);
  void remove_all_of(Device device);

  struct Target {
    Stream stream;
    bool captured;
  };
  /// Where work for `handle` goes. The implicit waits have been queued. In a capture, it is a new node's recorder.
  Target target(cudaStream_t handle, Device current);
  /// The same, but nothing in a capture, for a caller that adds a node of its own.
  std::optional<Stream> unless_captured(cudaStream_t handle, Device current);
  /// The same, for a call that a capture does not allow.
  Stream uncaptured(cudaStream_t handle, Device current);
  /// The work that a handle stands for. The legacy stream's takes in that of the blocking streams.
  struct Covered {
    Stream own;
    std::vector<runtime::Use> others;
  };
  Covered covered_by(cudaStream_t handle, Device current);

  /// Without a `graph` it makes one.
  void begin_capture(cudaStream_t handle, Device current, cudaStreamCaptureMode mode, std::shared_ptr<CUgraph_st> graph,
                     const Predecessors& after);
  void end_capture(cudaStream_t handle, Device current, cudaGraph_t* graph);
  struct CapturePoint {
    cudaGraph_t graph;
    Frontier frontier;
    Device device;
  };
  CapturePoint capture_point(cudaStream_t handle, Device current);
  /// Makes `node` all that the stream's next one comes after.
  void advance_capture(cudaStream_t handle, Device current, cudaGraphNode_t node);
  void capture_task(cudaStream_t handle, Device current, Task task);
  /// Each returns false, having done nothing, if no capture is involved.
  bool record_in_capture(CUevent_st& event, CUstream_st& stream);
  bool wait_in_capture(CUstream_st& stream, const CUevent_st& event);
  /// Refuses a call, such as cudaMalloc, that a capture would not replay.
  void forbid_during_capture();
  /// Which captures this thread's calls are checked against.
  static inline thread_local cudaStreamCaptureMode thread_capture_mode = cudaStreamCaptureModeGlobal;

 private:
  struct DeviceStreams {
    std::optional<CUstream_st> legacy;
    std::map<std::thread::id, cudaStream_t> per_thread;
  };

  DeviceStreams& of(Device device) { return devices_[device.index()]; }
  void follow_blocking(const Stream& legacy);
  void close(std::shared_ptr<Capture> capture);
  void abandon(const std::shared_ptr<Capture>& capture);
  void require_joined(const Capture& capture, const Frontier& last) const;

  Graphs& graphs_;
  unsigned long long captures_begun_ = 0;
  Handles<CUstream_st> handles_{"stream", cudaErrorInvalidResourceHandle};
  std::map<int, DeviceStreams> devices_;
  std::vector<std::shared_ptr<Capture>> captures_;
};

}  // namespace heddle::cuda
