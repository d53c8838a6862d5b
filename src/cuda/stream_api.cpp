// Streams, events and host functions.
#include "cuda/context.hpp"

using namespace heddle;
using namespace heddle::cuda;

namespace {

void create_stream(cudaStream_t* stream, unsigned flags, int priority) {
  cudaStream_t& out = pointee(stream);
  require_flags(flags, cudaStreamNonBlocking);
  int least = 0, greatest = 0;
  cudaDeviceGetStreamPriorityRange(&least, &greatest);
  out = LockedContext()->streams.create(current_device(), flags, std::clamp(priority, greatest, least));
}

void create_event(cudaEvent_t* event, unsigned flags) {
  cudaEvent_t& out = pointee(event);
  require_flags(flags, cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess);
  require(!(flags & cudaEventInterprocess), cudaErrorNotSupported, "events cannot be shared between processes");
  current_device().check().value();
  out = LockedContext()->events.add({current_device(), flags});
}

/// Empty if it has never been recorded.
std::optional<Event> recorded(cudaEvent_t handle) {
  const LockedContext context;
  const CUevent_st& event = *context->events.at(handle);
  require(event.capture.expired(), cudaErrorCapturedEvent, "the event was recorded in a capture that has not ended");
  return event.event;
}

}  // namespace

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

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return api(__func__, [&] {
    const std::vector<Stream> covered = LockedContext()->streams.covered_by(stream, current_device());
    if (!std::ranges::all_of(covered, &Stream::idle)) return cudaErrorNotReady;
    covered.front().device().check().value();
    return cudaSuccess;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return api(__func__, [&] {
    const std::vector<Stream> covered = LockedContext()->streams.covered_by(stream, current_device());
    for (const Stream& queue : covered) queue.synchronize().value();
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return api(__func__, [&] {
    require_flags(flags, 0);
    const LockedContext context;
    const CUevent_st& awaited = *context->events.at(event);
    CUstream_st& waiting = context->streams.find(stream, current_device());
    if (!context->streams.wait_in_capture(waiting, awaited) && awaited.event)
      waiting.stream.wait_for(*awaited.event).value();
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* user_data) {
  return api(__func__, [&] {
    require(function != nullptr, cudaErrorInvalidValue, "the function is null");
    const auto unless_faulted = [=](const Result<>& outcome) {
      if (outcome) function(user_data);
    };
    target(stream).stream.call(unless_faulted).value();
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
  return api(__func__, [&] {
    std::optional<LockedContext> context(std::in_place);
    const std::shared_ptr<CUevent_st> own = (*context)->events.at(event);
    CUstream_st& recording = (*context)->streams.find(stream, current_device());
    require(own->device == recording.stream.device(), cudaErrorInvalidResourceHandle,
            "the event and the stream are of different devices");
    if ((*context)->streams.record_in_capture(*own, recording)) return;
    const Stream queue = (*context)->streams.uncaptured(stream, current_device());

    context.reset();
    own->device.check().value();
    Event marked = queue.mark(!(own->flags & cudaEventDisableTiming)).value();
    context.emplace();
    own->event = std::move(marked);
    own->capture.reset();
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return api(__func__, [&] {
    const std::optional<Event> marked = recorded(event);
    if (marked && !marked->done()) return cudaErrorNotReady;
    if (marked) marked->wait().value();
    return cudaSuccess;
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return api(__func__, [&] {
    if (const std::optional<Event> marked = recorded(event)) marked->wait().value();
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return api(__func__, [&] {
    float& out = pointee(milliseconds);
    const std::optional<Event> first = recorded(start), last = recorded(end);
    require(first && last, cudaErrorInvalidResourceHandle, "one of the events has not been recorded");
    if (!first->done() || !last->done()) return cudaErrorNotReady;
    out = std::chrono::duration<float, std::milli>(last->since(*first).value()).count();
    return cudaSuccess;
  });
}
