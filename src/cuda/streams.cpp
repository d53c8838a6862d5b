#include "cuda/streams.hpp"

#include "cuda/default_stream.hpp"
#include "runtime/server.hpp"

namespace heddle::cuda {
namespace {

/// It spares a program with only the default stream a call to the server for each launch. The context's lock guards it.
bool has_made_blocking_stream = false;

bool is_legacy(cudaStream_t handle) { return PerThreadDefault::resolve(handle) == cudaStreamLegacy; }

/// A CUDA program may count on a launch being with the driver when its call returns, as when it next calls a library.
Stream new_stream(Device device, int priority, bool is_blocking) {
  return runtime::server_of(device)
      .create_stream({.priority = priority, .may_batch = false, .is_blocking = is_blocking})
      .value();
}

[[noreturn]] void invalidate(Capture& capture, cudaError_t code, const char* message) {
  capture.invalidated = true;
  throw Refusal(code, message);
}

void require_valid(const Capture& capture) {
  require(!capture.invalidated, cudaErrorStreamCaptureInvalidated, "an earlier call invalidated the capture");
}

void refuse_if_captured(const CUstream_st& stream) {
  if (stream.capture)
    invalidate(*stream.capture, cudaErrorStreamCaptureUnsupported, "a stream that is being captured does not allow it");
}

bool is_blocking(unsigned flags) { return (flags & cudaStreamNonBlocking) == 0; }

}  // namespace

void Frontier::add(const Predecessors& more) {
  for (std::size_t i = 0; i < more.nodes.size(); ++i) {
    if (std::ranges::count(nodes, more.nodes[i]) != 0) continue;
    nodes.push_back(more.nodes[i]);
    data.push_back(more.data ? more.data[i] : cudaGraphEdgeData{});
  }
}

cudaStream_t Streams::create(Device device, unsigned flags, int priority) {
  has_made_blocking_stream |= is_blocking(flags);
  return handles_.add({new_stream(device, priority, is_blocking(flags)), flags, priority});
}

void Streams::destroy(cudaStream_t handle) {
  CUstream_st& stream = *handles_.at(handle);
  if (stream.capture && stream.capture->origin == handle) abandon(std::shared_ptr(stream.capture));
  if (stream.capture) std::exchange(stream.capture, nullptr)->members.erase(handle);
  handles_.remove(handle);
}

CUstream_st& Streams::find(cudaStream_t handle, Device current) {
  if (is_legacy(handle)) {
    std::optional<CUstream_st>& legacy = of(current).legacy;
    if (!legacy) {
      legacy = CUstream_st{new_stream(current, 0, false)};
      legacy->stream.set_name("default stream");
    }
    return *legacy;
  }
  if (PerThreadDefault::resolve(handle) == cudaStreamPerThread) {
    cudaStream_t& own = of(current).per_thread[std::this_thread::get_id()];
    if (!own) own = create(current, cudaStreamDefault, 0);
    return *own;
  }
  return *handles_.at(handle);
}

void Streams::remove_all_of(Device device) {
  for (const auto& capture : std::vector(captures_))
    if (std::ranges::any_of(capture->members,
                            [&](const auto& member) { return member.first->stream.device() == device; }) ||
        capture->graph->device == device)
      abandon(capture);
  handles_.remove_if([&](const CUstream_st& stream) { return stream.stream.device() == device; });
  devices_.erase(device.index());
}

Streams::Target Streams::target(cudaStream_t handle, Device current) {
  if (std::optional<Stream> queue = unless_captured(handle, current)) return {std::move(*queue), false};
  const Stream recorder = Stream::recorder(find(handle, current).stream.device());
  capture_task(handle, current, {.parameters = node_of_type(cudaGraphNodeTypeGraph), .recorder = recorder});
  return {recorder, true};
}

std::optional<Stream> Streams::unless_captured(cudaStream_t handle, Device current) {
  CUstream_st& own = find(handle, current);
  if (own.capture) {
    require_valid(*own.capture);
    return std::nullopt;
  }
  DeviceStreams& streams = of(own.stream.device());
  if (is_legacy(handle)) {
    if (has_made_blocking_stream) follow_blocking(own.stream);
  } else if (is_blocking(own.flags) && streams.legacy && !streams.legacy->stream.idle()) {
    own.stream.wait_for(streams.legacy->stream).value();
  }
  return own.stream;
}

void Streams::follow_blocking(const Stream& legacy) {
  for (const auto& capture : captures_) {
    for (const auto& [member, frontier] : capture->members)
      if (is_blocking(member->flags) && member->stream.device() == legacy.device())
        invalidate(*capture, cudaErrorStreamCaptureImplicit,
                   "the default stream would wait for a stream that is being captured");
  }
  runtime::StreamState& state = *runtime::StreamState::of(legacy);
  state.server.order_after_blocking(state).value();
}

Stream Streams::uncaptured(cudaStream_t handle, Device current) {
  refuse_if_captured(find(handle, current));
  return target(handle, current).stream;
}

Streams::Covered Streams::covered_by(cudaStream_t handle, Device current) {
  const CUstream_st& own = find(handle, current);
  refuse_if_captured(own);
  if (!is_legacy(handle)) return {own.stream, {}};
  return {own.stream, runtime::server_of(current).blocking_work()};
}

void Streams::begin_capture(cudaStream_t handle, Device current, cudaStreamCaptureMode mode,
                            std::shared_ptr<CUgraph_st> graph, const Predecessors& after) {
  require_enumerator(mode, cudaStreamCaptureModeRelaxed);
  require(!is_legacy(handle), cudaErrorStreamCaptureUnsupported, "the default stream cannot be captured; create one");
  CUstream_st& stream = find(handle, current);
  require(!stream.capture && !(graph && graph->is_being_captured), cudaErrorIllegalState,
          "the stream or the graph is already being captured");
  const bool makes_graph = !graph;
  if (makes_graph) graph = graphs_.graph(graphs_.adopt(std::make_shared<CUgraph_st>(stream.stream.device())));
  graphs_.indices_in(*graph, after.nodes);
  graph->is_being_captured = true;
  stream.capture = std::make_shared<Capture>(Capture{std::move(graph), makes_graph, &stream, mode, ++captures_begun_});
  stream.capture->members[&stream].add(after);
  captures_.push_back(stream.capture);
}

void Streams::end_capture(cudaStream_t handle, Device current, cudaGraph_t* graph) {
  if (graph) *graph = nullptr;
  CUstream_st& stream = find(handle, current);
  const std::shared_ptr<Capture> capture = stream.capture;
  require(capture != nullptr, cudaErrorIllegalState, "the stream is not being captured");
  if (capture->origin != &stream)
    invalidate(*capture, cudaErrorStreamCaptureUnmatched, "the capture began on another stream");
  require(graph || !capture->made_graph, cudaErrorInvalidValue, "there is nowhere to put the graph");
  try {
    require(capture->mode == cudaStreamCaptureModeRelaxed || capture->thread == std::this_thread::get_id(),
            cudaErrorStreamCaptureWrongThread, "the capture began on another thread");
    require_valid(*capture);
    require_joined(*capture, capture->members[&stream]);
  } catch (...) {
    abandon(capture);
    throw;
  }
  close(capture);
  if (graph) *graph = capture->graph.get();
}

void Streams::require_joined(const Capture& capture, const Frontier& last) const {
  const CUgraph_st& graph = *capture.graph;
  const std::vector<bool> ended = graph.dependencies.ended_with(graphs_.indices_in(graph, last.nodes));
  for (const auto& [member, frontier] : capture.members) {
    require(std::ranges::all_of(frontier.nodes, [&](cudaGraphNode_t node) { return ended[node->index]; }),
            cudaErrorStreamCaptureUnjoined, "stream {} has captured work that the first stream does not wait for",
            static_cast<const void*>(member));
  }
}

Streams::CapturePoint Streams::capture_point(cudaStream_t handle, Device current) {
  CUstream_st& stream = find(handle, current);
  require(stream.capture != nullptr, cudaErrorIllegalState, "another thread has ended the capture");
  return {stream.capture->graph.get(), stream.capture->members[&stream], stream.stream.device()};
}

void Streams::advance_capture(cudaStream_t handle, Device current, cudaGraphNode_t node) {
  CUstream_st& stream = find(handle, current);
  if (stream.capture) stream.capture->members[&stream] = {{node}, {cudaGraphEdgeData{}}};
}

void Streams::capture_task(cudaStream_t handle, Device current, Task task) {
  const CapturePoint point = capture_point(handle, current);
  advance_capture(handle, current, &graphs_.add_node(*point.graph, point.frontier.predecessors(), std::move(task)));
}

void Streams::abandon(const std::shared_ptr<Capture>& capture) {
  close(capture);
  if (capture->made_graph) graphs_.forget(*capture->graph);
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): it clears the pointers that a reference might be to.
void Streams::close(std::shared_ptr<Capture> capture) {
  for (const auto& [member, frontier] : capture->members) member->capture = nullptr;
  capture->graph->is_being_captured = false;
  std::erase(captures_, capture);
}

bool Streams::record_in_capture(CUevent_st& event, CUstream_st& stream) {
  if (!stream.capture) return false;
  require_valid(*stream.capture);
  event.event.reset();
  event.capture = stream.capture;
  event.frontier = stream.capture->members[&stream];
  return true;
}

bool Streams::wait_in_capture(CUstream_st& stream, const CUevent_st& event) {
  const std::shared_ptr<Capture> capture = event.capture.lock();
  if (!capture) {
    if (stream.capture && event.event)
      invalidate(*stream.capture, cudaErrorStreamCaptureIsolation, "the event was recorded outside the capture");
    return stream.capture != nullptr;
  }
  if (stream.capture && stream.capture != capture)
    invalidate(*stream.capture, cudaErrorStreamCaptureMerge, "the event belongs to another capture");
  const Device device = stream.stream.device();
  if (const auto& legacy = of(device).legacy; legacy && &*legacy == &stream)
    invalidate(*capture, cudaErrorStreamCaptureImplicit, "the default stream cannot join a capture");
  stream.capture = capture;
  capture->members[&stream].add(event.frontier.predecessors());
  return true;
}

void Streams::forbid_during_capture() {
  for (const auto& capture : captures_) {
    const bool own = capture->thread == std::this_thread::get_id();
    const bool is_strict =
        capture->mode != cudaStreamCaptureModeRelaxed && thread_capture_mode != cudaStreamCaptureModeRelaxed;
    if (is_strict &&
        (own || (capture->mode == cudaStreamCaptureModeGlobal && thread_capture_mode == cudaStreamCaptureModeGlobal)))
      invalidate(*capture, cudaErrorStreamCaptureUnsupported, "it is not allowed while a stream is being captured");
  }
}

}  // namespace heddle::cuda
