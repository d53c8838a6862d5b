// Stream capture.
#include "cuda/context.hpp"

using namespace heddle;
using namespace heddle::cuda;

namespace {

cudaStreamCaptureStatus status_of(const CUstream_st& stream) {
  if (!stream.capture) return cudaStreamCaptureStatusNone;
  return stream.capture->invalidated ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
}

}  // namespace

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return api(__func__, [&] { LockedContext()->streams.begin_capture(stream, current_device(), mode, nullptr, {}); });
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph, const cudaGraphNode_t* after,
                                          const cudaGraphEdgeData* edges, size_t count, cudaStreamCaptureMode mode) {
  return api(__func__, [&] {
    const LockedContext context;
    context->streams.begin_capture(stream, current_device(), mode, context->graphs.graph(graph),
                                   {elements(after, count), edges});
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return api(__func__, [&] { LockedContext()->streams.end_capture(stream, current_device(), graph); });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return api(__func__, [&] { pointee(status) = status_of(LockedContext()->streams.find(stream, current_device())); });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id,
                                     cudaGraph_t* graph, const cudaGraphNode_t** after, const cudaGraphEdgeData** edges,
                                     size_t* count) {
  return api(__func__, [&] {
    const LockedContext context;
    CUstream_st& own = context->streams.find(stream, current_device());
    pointee(status) = status_of(own);
    if (*status != cudaStreamCaptureStatusActive) return;
    const Frontier& frontier = own.capture->members[&own];
    if (id) *id = own.capture->id;
    if (graph) *graph = own.capture->graph.get();
    if (after) *after = frontier.nodes.data();
    if (edges) *edges = frontier.data.data();
    if (count) *count = frontier.nodes.size();
  });
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* after,
                                                const cudaGraphEdgeData* edges, size_t count, unsigned flags) {
  return api(__func__, [&] {
    require_flags(flags, cudaStreamSetCaptureDependencies);
    const LockedContext context;
    CUstream_st& own = context->streams.find(stream, current_device());
    require(own.capture != nullptr, cudaErrorIllegalState, "the stream is not being captured");
    context->graphs.indices_in(*own.capture->graph, elements(after, count));
    Frontier& frontier = own.capture->members[&own];
    // The list may be the very one that cudaStreamGetCaptureInfo gave.
    Frontier next = flags == cudaStreamSetCaptureDependencies ? Frontier() : frontier;
    next.add({{after, count}, edges});
    frontier = std::move(next);
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return api(__func__, [&] {
    require_enumerator(pointee(mode), cudaStreamCaptureModeRelaxed);
    std::swap(*mode, Streams::thread_capture_mode);
  });
}
