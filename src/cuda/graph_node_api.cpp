// Adding, reading and changing each type of node. All come down to cudaGraphNodeParams.
#include "cuda/context.hpp"
#include "cuda/copies.hpp"

using namespace heddle;
using namespace heddle::cuda;

namespace {

using Parameters = cudaGraphNodeParams;

Parameters kernel_node(const cudaKernelNodeParams* launch) {
  return {.type = cudaGraphNodeTypeKernel, .reserved0 = {}, .kernel = pointee(launch), .reserved2 = 0};
}

Parameters copy_node(const cudaMemcpy3DParms* copy) { return node_for(pointee(copy)); }

Parameters linear_copy_node(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return node_for(linear_copy(to, from, bytes, kind));
}

Parameters to_symbol_node(const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return linear_copy_node(in_symbol(symbol, bytes, offset, kind, cudaMemcpyHostToDevice), from, bytes, kind);
}

Parameters from_symbol_node(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return linear_copy_node(to, in_symbol(symbol, bytes, offset, kind, cudaMemcpyDeviceToHost), bytes, kind);
}

Parameters fill_node(const cudaMemsetParams* fill) {
  Parameters node = node_of_type(cudaGraphNodeTypeMemset);
  node.memset = pointee(fill);
  return node;
}

Parameters host_node(const cudaHostNodeParams* call) {
  Parameters node = node_of_type(cudaGraphNodeTypeHost);
  node.host = pointee(call);
  return node;
}

Parameters child_node(cudaGraph_t child) {
  Parameters node = node_of_type(cudaGraphNodeTypeGraph);
  node.graph = {child, cudaGraphChildGraphOwnershipClone};
  return node;
}

Parameters free_node(void* pointer) {
  Parameters node = node_of_type(cudaGraphNodeTypeMemFree);
  node.free = {pointer};
  return node;
}

Parameters any_node(const Parameters* parameters) { return pointee(parameters); }

void add(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, const cudaGraphEdgeData* edges,
         size_t count, Parameters& parameters) {
  cudaGraphNode_t& out = pointee(node);
  out = add_node(graph, {elements(after, count), edges}, parameters, current_device());
}

CUgraphNode_st& node_at(const LockedContext& context, cudaGraphNode_t handle, cudaGraphNodeType type) {
  CUgraphNode_st& node = context->graphs.node(handle);
  require(node.task.type() == type, cudaErrorInvalidValue, "the node is of type {}, and not {}",
          static_cast<int>(node.task.type()), static_cast<int>(type));
  return node;
}

Parameters parameters_of(cudaGraphNode_t node, cudaGraphNodeType type) {
  return node_at(LockedContext(), node, type).task.parameters;
}

void set(cudaGraphNode_t node, const Parameters& parameters) {
  const std::optional<Stream> recorder = node_at(LockedContext(), node, parameters.type).task.recorder;
  Task task = make_task(parameters, recorder ? recorder->device() : current_device());
  const LockedContext context;
  context->graphs.replace_task(context->graphs.node(node), std::move(task));
}

}  // namespace

// `parameters` is an expression of the function's last arguments.
#define ADD(name, parameters, ...)                                                                       \
  cudaError_t name(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count, \
                   __VA_ARGS__) {                                                                        \
    return api(__func__, [&] {                                                                           \
      Parameters described = parameters;                                                                 \
      add(node, graph, after, nullptr, count, described);                                                \
    });                                                                                                  \
  }
#define SET_IN_EXECUTABLE(name, parameters, ...)                                                   \
  cudaError_t cudaGraphExec##name(cudaGraphExec_t executable, cudaGraphNode_t node, __VA_ARGS__) { \
    return api(__func__, [&] { set_in_executable(executable, node, parameters); });                \
  }
#define SET(name, parameters, ...)                                 \
  cudaError_t cudaGraph##name(cudaGraphNode_t node, __VA_ARGS__) { \
    return api(__func__, [&] { set(node, parameters); });          \
  }                                                                \
  SET_IN_EXECUTABLE(name, parameters, __VA_ARGS__)
#define ADD_AND_SET(add_name, set_name, ...) ADD(add_name, __VA_ARGS__) SET(set_name, __VA_ARGS__)
#define GET(name, Result, type, field)                                                                \
  cudaError_t name(cudaGraphNode_t node, std::add_pointer_t<Result> out) {                            \
    return api(__func__, [&] { pointee(out) = parameters_of(node, cudaGraphNodeType##type).field; }); \
  }

ADD_AND_SET(cudaGraphAddKernelNode, KernelNodeSetParams, kernel_node(launch), const cudaKernelNodeParams* launch)
ADD_AND_SET(cudaGraphAddMemcpyNode, MemcpyNodeSetParams, copy_node(copy), const cudaMemcpy3DParms* copy)
ADD_AND_SET(cudaGraphAddMemcpyNode1D, MemcpyNodeSetParams1D, linear_copy_node(to, from, bytes, kind), void* to,
            const void* from, size_t bytes, cudaMemcpyKind kind)
ADD_AND_SET(cudaGraphAddMemcpyNodeToSymbol, MemcpyNodeSetParamsToSymbol,
            to_symbol_node(symbol, from, bytes, offset, kind), const void* symbol, const void* from, size_t bytes,
            size_t offset, cudaMemcpyKind kind)
ADD_AND_SET(cudaGraphAddMemcpyNodeFromSymbol, MemcpyNodeSetParamsFromSymbol,
            from_symbol_node(to, symbol, bytes, offset, kind), void* to, const void* symbol, size_t bytes,
            size_t offset, cudaMemcpyKind kind)
ADD_AND_SET(cudaGraphAddMemsetNode, MemsetNodeSetParams, fill_node(fill), const cudaMemsetParams* fill)
ADD_AND_SET(cudaGraphAddHostNode, HostNodeSetParams, host_node(call), const cudaHostNodeParams* call)
ADD_AND_SET(cudaGraphAddEventRecordNode, EventRecordNodeSetEvent, event_node(cudaGraphNodeTypeEventRecord, event),
            cudaEvent_t event)
ADD_AND_SET(cudaGraphAddEventWaitNode, EventWaitNodeSetEvent, event_node(cudaGraphNodeTypeWaitEvent, event),
            cudaEvent_t event)
ADD(cudaGraphAddChildGraphNode, child_node(child), cudaGraph_t child)
SET_IN_EXECUTABLE(ChildGraphNodeSetParams, child_node(child), cudaGraph_t child)
ADD(cudaGraphAddMemFreeNode, free_node(pointer), void* pointer)
SET(NodeSetParams, any_node(parameters), cudaGraphNodeParams* parameters)

GET(cudaGraphKernelNodeGetParams, cudaKernelNodeParams, Kernel, kernel)
GET(cudaGraphMemcpyNodeGetParams, cudaMemcpy3DParms, Memcpy, memcpy.copyParams)
GET(cudaGraphMemsetNodeGetParams, cudaMemsetParams, Memset, memset)
GET(cudaGraphHostNodeGetParams, cudaHostNodeParams, Host, host)
GET(cudaGraphEventRecordNodeGetEvent, cudaEvent_t, EventRecord, eventRecord.event)
GET(cudaGraphEventWaitNodeGetEvent, cudaEvent_t, WaitEvent, eventWait.event)
GET(cudaGraphMemAllocNodeGetParams, cudaMemAllocNodeParams, MemAlloc, alloc)

cudaError_t cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                             const cudaGraphEdgeData* edges, size_t count, cudaGraphNodeParams* parameters) {
  return api(__func__, [&] { add(node, graph, after, edges, count, pointee(parameters)); });
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                  size_t count) {
  return api(__func__, [&] {
    Parameters parameters = node_of_type(cudaGraphNodeTypeEmpty);
    add(node, graph, after, nullptr, count, parameters);
  });
}

cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                                     size_t count, cudaMemAllocNodeParams* allocation) {
  return api(__func__, [&] {
    Parameters parameters = node_of_type(cudaGraphNodeTypeMemAlloc);
    parameters.alloc = pointee(allocation);
    add(node, graph, after, nullptr, count, parameters);
    allocation->dptr = parameters.alloc.dptr;
  });
}

cudaError_t cudaGraphMemFreeNodeGetParams(cudaGraphNode_t node, void* address_of_pointer) {
  return api(__func__, [&] {
    pointee(static_cast<void**>(address_of_pointer)) = parameters_of(node, cudaGraphNodeTypeMemFree).free.dptr;
  });
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t* child) {
  return api(__func__, [&] {
    const LockedContext context;
    const Task& task = node_at(context, node, cudaGraphNodeTypeGraph).task;
    require(!task.bodies.empty(), cudaErrorNotSupported, "the node is a captured call whose parts are not nodes");
    pointee(child) = task.bodies.front().get();
  });
}

cudaError_t cudaGraphKernelNodeGetAttribute(cudaGraphNode_t node, cudaKernelNodeAttrID id,
                                            cudaKernelNodeAttrValue* value) {
  return api(__func__,
             [&] { pointee(value) = node_at(LockedContext(), node, cudaGraphNodeTypeKernel).attributes.get(id); });
}

cudaError_t cudaGraphKernelNodeSetAttribute(cudaGraphNode_t node, cudaKernelNodeAttrID id,
                                            const cudaKernelNodeAttrValue* value) {
  return api(__func__,
             [&] { node_at(LockedContext(), node, cudaGraphNodeTypeKernel).attributes.set(id, pointee(value)); });
}

cudaError_t cudaGraphKernelNodeCopyAttributes(cudaGraphNode_t to, cudaGraphNode_t from) {
  return api(__func__, [&] {
    const LockedContext context;
    node_at(context, to, cudaGraphNodeTypeKernel).attributes =
        node_at(context, from, cudaGraphNodeTypeKernel).attributes;
  });
}
