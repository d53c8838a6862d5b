// Streams, events and host functions.
#include "cuda/context.hpp"
#include "runtime/server.hpp"

using namespace heddle;
using namespace heddle::cuda;

namespace {

int nearest_priority(int priority) {
  int least = 0, greatest = 0;
  cudaDeviceGetStreamPriorityRange(&least, &greatest);
  return std::clamp(priority, greatest, least);
}

void create_stream(cudaStream_t* stream, unsigned flags, int priority) {
  cudaStream_t& out = pointee(stream);
  require_flags(flags, cudaStreamNonBlocking);
  priority = nearest_priority(priority);
  out = LockedContext()->streams.create(current_device(), flags, priority);
}

void create_event(cudaEvent_t* event, unsigned flags) {
  cudaEvent_t& out = pointee(event);
  require_flags(flags, cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess);
  require(!(flags & cudaEventInterprocess) || (flags & cudaEventDisableTiming), cudaErrorInvalidValue,
          "an event that processes share needs cudaEventDisableTiming");
  current_device().check().value();
  CUevent_st made{current_device(), flags};
  if (flags & cudaEventInterprocess) made.shared = runtime::SharedEvent::create().value();
  out = LockedContext()->events.add(std::move(made));
}

/// An event's latest recording: by this process, by another, or by none.
struct Recording {
  std::optional<Event> own;
  std::optional<runtime::SharedEvent> foreign;
};

/// Needs the lock.
Recording latest_of(const CUevent_st& event) {
  if (event.shared && event.shared->latest() != event.own_recording) return {std::nullopt, event.shared};
  return {event.event, std::nullopt};
}

Recording recorded(cudaEvent_t handle) {
  const LockedContext context;
  const CUevent_st& event = *context->events.at(handle);
  require(event.capture.expired(), cudaErrorCapturedEvent, "the event was recorded in a capture that has not ended");
  return latest_of(event);
}

void record(cudaEvent_t event, cudaStream_t stream, bool is_external) {
  std::optional<LockedContext> context(std::in_place);
  const std::shared_ptr<CUevent_st> own = (*context)->events.at(event);
  CUstream_st& recording = (*context)->streams.find(stream, current_device());
  require(own->device == recording.stream.device(), cudaErrorInvalidResourceHandle,
          "the event and the stream are of different devices");
  require(!is_external || recording.capture, cudaErrorIllegalState, "cudaEventRecordExternal is only for a capture");
  if (!is_external && (*context)->streams.record_in_capture(*own, recording)) return;
  const std::optional<Stream> queue = (*context)->streams.unless_captured(stream, current_device());
  context.reset();
  if (queue) return record_event(*own, *queue);
  cudaGraphNodeParams node = event_node(cudaGraphNodeTypeEventRecord, event);
  capture_node(stream, node);
}

}  // namespace

void cuda::record_event(CUevent_st& event, const Stream& stream) {
  event.device.check().value();
  const std::uint64_t number = event.shared ? event.shared->record(stream).value() : 0;
  Event marked = stream.mark(!(event.flags & cudaEventDisableTiming)).value();
  const LockedContext context;
  event.event = std::move(marked);
  event.own_recording = number;
  event.capture.reset();
}

void cuda::wait_for_event(CUevent_st& event, const Stream& stream) {
  std::optional<LockedContext> context(std::in_place);
  const auto [own, foreign] = latest_of(event);
  context.reset();
  if (own) stream.wait_for(*own).value();
  if (foreign) foreign->hold(stream).value();
}

void cuda::queue_host_function(const Stream& stream, const cudaHostNodeParams& call) {
  require(call.fn != nullptr, cudaErrorInvalidValue, "the function is null");
  const auto unless_faulted = [call](const Result<>& outcome) {
    if (outcome) call.fn(call.userData);
  };
  stream.call(unless_faulted).value();
}

cudaGraphNodeParams cuda::event_node(cudaGraphNodeType type, cudaEvent_t event) {
  cudaGraphNodeParams node = node_of_type(type);
  if (type == cudaGraphNodeTypeEventRecord) {
    node.eventRecord = {event};
  } else {
    node.eventWait = {event};
  }
  return node;
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return api(__func__, [&] { create_stream(stream, cudaStreamDefault, 0); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return api(__func__, [&] { create_stream(stream, flags, 0); });
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return api(__func__, [&] { create_stream(stream, flags, priority); });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return api(__func__, [&] { LockedContext()->streams.destroy(stream); });
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return api(__func__, [&] { pointee(flags) = LockedContext()->streams.find(stream, current_device()).flags; });
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return api(__func__, [&] { pointee(priority) = LockedContext()->streams.find(stream, current_device()).priority; });
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* device) {
  return api(__func__, [&] {
    pointee(device) = ordinal_of(LockedContext()->streams.find(stream, current_device()).stream.device());
  });
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return api(__func__, [&] { pointee(id) = LockedContext()->streams.find(stream, current_device()).id; });
}

cudaError_t cudaStreamGetAttribute(cudaStream_t stream, cudaStreamAttrID id, cudaStreamAttrValue* value) {
  return api(__func__, [&] {
    const LockedContext context;
    const CUstream_st& own = context->streams.find(stream, current_device());
    pointee(value) = own.attributes.get(id);
    if (id == cudaStreamAttributePriority) value->priority = own.priority;
  });
}

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID id, const cudaStreamAttrValue* value) {
  return api(__func__, [&] {
    const int priority = id == cudaStreamAttributePriority ? nearest_priority(pointee(value).priority) : 0;
    const LockedContext context;
    CUstream_st& own = context->streams.find(stream, current_device());
    require(id != cudaStreamAttributePriority || priority == own.priority, cudaErrorNotSupported,
            "a stream keeps the priority that it was created with");
    own.attributes.set(id, pointee(value));
  });
}

cudaError_t cudaStreamCopyAttributes(cudaStream_t to, cudaStream_t from) {
  return api(__func__, [&] {
    const LockedContext context;
    context->streams.find(to, current_device()).attributes = context->streams.find(from, current_device()).attributes;
  });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return api(__func__, [&] {
    const auto [own, others] = LockedContext()->streams.covered_by(stream, current_device());
    if (!own.idle() || !std::ranges::all_of(others, &runtime::Use::is_seen_to_end)) return cudaErrorNotReady;
    own.device().check().value();
    return cudaSuccess;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return api(__func__, [&] {
    const auto [own, others] = LockedContext()->streams.covered_by(stream, current_device());
    own.synchronize().value();
    if (!others.empty()) runtime::server_of(own.device()).wait(others).value();
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return api(__func__, [&] {
    require_flags(flags, cudaEventWaitExternal);
    std::optional<LockedContext> context(std::in_place);
    const std::shared_ptr<CUevent_st> awaited = (*context)->events.at(event);
    CUstream_st& waiting = (*context)->streams.find(stream, current_device());
    const bool is_external = flags == cudaEventWaitExternal;
    require(!is_external || waiting.capture, cudaErrorIllegalState, "cudaEventWaitExternal is only for a capture");
    if (!is_external && (*context)->streams.wait_in_capture(waiting, *awaited)) return;
    const Stream queue = waiting.stream;
    context.reset();
    if (!is_external) return wait_for_event(*awaited, queue);
    cudaGraphNodeParams node = event_node(cudaGraphNodeTypeWaitEvent, event);
    capture_node(stream, node);
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* user_data) {
  return api(__func__, [&] {
    if (const std::optional<Stream> queue = unless_captured(stream))
      return queue_host_function(*queue, {function, user_data});
    cudaGraphNodeParams node = node_of_type(cudaGraphNodeTypeHost);
    node.host = {function, user_data};
    capture_node(stream, node);
  });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* user_data, unsigned flags) {
  return api(__func__, [&] {
    require(callback != nullptr, cudaErrorInvalidValue, "the callback is null");
    require_flags(flags, 0);
    const auto with_status = [=](const Result<>& outcome) {
      callback(stream, outcome ? cudaSuccess : status_of(outcome.error()), user_data);
    };
    const Stream queue = LockedContext()->streams.uncaptured(stream, current_device());
    queue.call(with_status).value();
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return api(__func__, [&] { create_event(event, cudaEventDefault); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return api(__func__, [&] { create_event(event, flags); });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return api(__func__, [&] { LockedContext()->events.remove(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return api(__func__, [&] { record(event, stream, false); });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return api(__func__, [&] {
    require_flags(flags, cudaEventRecordExternal);
    record(event, stream, flags == cudaEventRecordExternal);
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return api(__func__, [&] {
    const auto [own, foreign] = recorded(event);
    if ((own && !own->done()) || (foreign && !foreign->done())) return cudaErrorNotReady;
    if (own) own->wait().value();
    return cudaSuccess;
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return api(__func__, [&] {
    const auto [own, foreign] = recorded(event);
    if (own) own->wait().value();
    if (foreign) foreign->wait();
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return api(__func__, [&] {
    float& out = pointee(milliseconds);
    const std::optional<Event> first = recorded(start).own, last = recorded(end).own;
    require(first && last, cudaErrorInvalidResourceHandle, "one of the events has not been recorded");
    if (!first->done() || !last->done()) return cudaErrorNotReady;
    out = std::chrono::duration<float, std::milli>(last->since(*first).value()).count();
    return cudaSuccess;
  });
}
