// Stream capture, and the graphs that it makes.
#include "cuda/context.hpp"

using namespace heddle;
using namespace heddle::cuda;

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return api(__func__, [&] {
    require_enumerator(mode, cudaStreamCaptureModeRelaxed);
    LockedContext()->streams.begin_capture(stream, current_device(), mode);
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return api(__func__, [&] {
    pointee(graph) = nullptr;
    const LockedContext context;
    const Graph captured = context->streams.end_capture(stream, current_device());
    *graph = context->graphs.add({captured, std::vector<CUgraphNode_st>(captured.size())});
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return api(__func__, [&] {
    const LockedContext context;
    const Capture* capture = context->streams.find(stream, current_device()).capture.get();
    pointee(status) = cudaStreamCaptureStatusNone;
    if (capture) *status = capture->invalidated ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
  });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return api(__func__, [&] {
    const LockedContext context;
    std::vector<CUgraphNode_st>& all = context->graphs.at(graph)->nodes;
    std::size_t& room = pointee(count);
    for (std::size_t i = 0; nodes && i < room; ++i) nodes[i] = i < all.size() ? &all[i] : nullptr;
    room = nodes ? std::min(room, all.size()) : all.size();
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return api(__func__, [&] { LockedContext()->graphs.remove(graph); });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags) {
  return api(__func__, [&] {
    cudaGraphExec_t& out = pointee(executable);
    require_flags(flags, 0);
    const LockedContext context;
    out = context->executables.add({context->graphs.at(graph)->graph});
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags) {
  return cudaGraphInstantiate(executable, graph, flags);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return api(__func__, [&] {
    const Graph graph = LockedContext()->executables.at(executable)->graph;
    target(stream).stream.replay(graph).value();
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return api(__func__, [&] { LockedContext()->executables.remove(executable); });
}
