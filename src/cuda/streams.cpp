#include "cuda/streams.hpp"

namespace heddle::cuda {
namespace {

bool is_legacy(cudaStream_t handle) { return handle == nullptr || handle == cudaStreamLegacy; }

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

void drop_finished(std::vector<std::shared_ptr<CUstream_st>>& streams) {
  std::erase_if(streams, [](const auto& stream) { return stream->destroyed && stream->stream.idle(); });
}

}  // namespace

cudaStream_t Streams::create(Device device, unsigned flags, int priority) {
  CUstream_st* handle = handles_.add({device.create_stream(priority).value(), flags, priority});
  if (!(flags & cudaStreamNonBlocking)) of(device).blocking.push_back(handles_.at(handle));
  return handle;
}

void Streams::destroy(cudaStream_t handle) {
  CUstream_st& stream = *handles_.at(handle);
  if (stream.capture && stream.capture->origin == handle) close(stream.capture);
  if (stream.capture) std::exchange(stream.capture, nullptr)->members.erase(handle);
  stream.destroyed = true;
  DeviceStreams& streams = of(stream.stream.device());
  handles_.remove(handle);
  drop_finished(streams.blocking);
}

CUstream_st& Streams::find(cudaStream_t handle, Device current) {
  if (is_legacy(handle)) {
    std::optional<CUstream_st>& legacy = of(current).legacy;
    if (!legacy) legacy = CUstream_st{current.create_stream().value()};
    return *legacy;
  }
  if (handle == cudaStreamPerThread) {
    cudaStream_t& own = of(current).per_thread[std::this_thread::get_id()];
    if (!own) own = create(current, cudaStreamDefault, 0);
    return *own;
  }
  return *handles_.at(handle);
}

void Streams::remove_all_of(Device device) {
  for (const auto& capture : std::vector(captures_))
    if (capture->recorder.device() == device) close(capture);
  handles_.remove_if([&](const CUstream_st& stream) { return stream.stream.device() == device; });
  devices_.erase(device.index());
}

Streams::Target Streams::target(cudaStream_t handle, Device current) {
  CUstream_st& own = find(handle, current);
  if (own.capture) {
    require_valid(*own.capture);
    ++own.capture->members[&own][&own];
    return {own.capture->recorder, true};
  }
  DeviceStreams& streams = of(own.stream.device());
  const auto follow = [&](const CUstream_st& other) {
    if (!other.stream.idle()) own.stream.wait_for(other.stream).value();
  };
  if (is_legacy(handle)) {
    for (const auto& other : streams.blocking) {
      if (other->capture) {
        invalidate(*other->capture, cudaErrorStreamCaptureImplicit,
                   "the default stream would wait for a stream that is being captured");
      }
      follow(*other);
    }
  } else if (!(own.flags & cudaStreamNonBlocking) && streams.legacy) {
    follow(*streams.legacy);
  }
  return {own.stream, false};
}

Stream Streams::uncaptured(cudaStream_t handle, Device current) {
  refuse_if_captured(find(handle, current));
  return target(handle, current).stream;
}

std::vector<Stream> Streams::covered_by(cudaStream_t handle, Device current) {
  const CUstream_st& own = find(handle, current);
  refuse_if_captured(own);
  std::vector<Stream> covered{own.stream};
  if (is_legacy(handle))
    for (const auto& other : of(current).blocking) covered.push_back(other->stream);
  return covered;
}

void Streams::begin_capture(cudaStream_t handle, Device current, cudaStreamCaptureMode mode) {
  require(!is_legacy(handle), cudaErrorStreamCaptureUnsupported, "the default stream cannot be captured; create one");
  CUstream_st& stream = find(handle, current);
  require(!stream.capture, cudaErrorIllegalState, "the stream is already being captured");
  stream.capture = std::make_shared<Capture>(Capture{Stream::recorder(stream.stream.device()), &stream, mode});
  stream.capture->members[&stream];
  captures_.push_back(stream.capture);
}

Graph Streams::end_capture(cudaStream_t handle, Device current) {
  CUstream_st& stream = find(handle, current);
  const std::shared_ptr<Capture> capture = stream.capture;
  require(capture != nullptr, cudaErrorIllegalState, "the stream is not being captured");
  if (capture->origin != &stream)
    invalidate(*capture, cudaErrorStreamCaptureUnmatched, "the capture began on another stream");
  close(capture);
  require(capture->mode == cudaStreamCaptureModeRelaxed || capture->thread == std::this_thread::get_id(),
          cudaErrorStreamCaptureWrongThread, "the capture began on another thread");
  require_valid(*capture);
  for (auto& [member, knowledge] : capture->members) {
    require(capture->members[&stream][member] >= knowledge[member], cudaErrorStreamCaptureUnjoined,
            "stream {} has captured work that the first stream does not wait for", static_cast<const void*>(member));
  }
  return capture->recorder.recorded().value();
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): it clears the pointers that a reference might be to.
void Streams::close(std::shared_ptr<Capture> capture) {
  for (const auto& [member, knowledge] : capture->members) member->capture = nullptr;
  std::erase(captures_, capture);
}

bool Streams::record_in_capture(CUevent_st& event, CUstream_st& stream) {
  if (!stream.capture) return false;
  require_valid(*stream.capture);
  event.event.reset();
  event.capture = stream.capture;
  event.knowledge = stream.capture->members[&stream];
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
  if (device != capture->recorder.device())
    invalidate(*capture, cudaErrorStreamCaptureUnsupported, "a capture cannot span devices");
  if (const auto& legacy = of(device).legacy; legacy && &*legacy == &stream)
    invalidate(*capture, cudaErrorStreamCaptureImplicit, "the default stream cannot join a capture");
  stream.capture = capture;
  Capture::Knowledge& knowledge = capture->members[&stream];
  for (const auto& [member, steps] : event.knowledge) knowledge[member] = std::max(knowledge[member], steps);
  return true;
}

void Streams::forbid_during_capture() {
  for (const auto& capture : captures_) {
    const bool own = capture->thread == std::this_thread::get_id();
    if (capture->mode == cudaStreamCaptureModeGlobal || (own && capture->mode == cudaStreamCaptureModeThreadLocal))
      invalidate(*capture, cudaErrorStreamCaptureUnsupported, "it is not allowed while a stream is being captured");
  }
}

}  // namespace heddle::cuda
