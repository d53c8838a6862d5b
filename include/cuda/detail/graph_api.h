/* The Runtime API's functions for graphs. A part of cuda_runtime_api.h. */

/* Capture */
HEDDLE_CUDA_STREAM_API(cudaStreamBeginCapture, cudaStream_t stream, cudaStreamCaptureMode mode);
HEDDLE_CUDA_STREAM_API(cudaStreamBeginCaptureToGraph, cudaStream_t stream, cudaGraph_t graph,
                       const cudaGraphNode_t* after, const cudaGraphEdgeData* edges, size_t count,
                       cudaStreamCaptureMode mode);
HEDDLE_CUDA_STREAM_API(cudaStreamEndCapture, cudaStream_t stream, cudaGraph_t* graph);
HEDDLE_CUDA_STREAM_API(cudaStreamIsCapturing, cudaStream_t stream, cudaStreamCaptureStatus* status);
HEDDLE_CUDA_STREAM_API(cudaStreamGetCaptureInfo, cudaStream_t stream, cudaStreamCaptureStatus* status,
                       unsigned long long* id HEDDLE_DEFAULT(nullptr), cudaGraph_t* graph HEDDLE_DEFAULT(nullptr),
                       const cudaGraphNode_t** after HEDDLE_DEFAULT(nullptr),
                       const cudaGraphEdgeData** edges HEDDLE_DEFAULT(nullptr), size_t* count HEDDLE_DEFAULT(nullptr));
HEDDLE_CUDA_STREAM_API(cudaStreamUpdateCaptureDependencies, cudaStream_t stream, cudaGraphNode_t* after,
                       const cudaGraphEdgeData* edges, size_t count, unsigned flags HEDDLE_DEFAULT(0));
HEDDLE_CUDA_API(cudaThreadExchangeStreamCaptureMode, cudaStreamCaptureMode* mode);

/* Structure. Where a function lists things, `count` gives the room and gets how many there are. */
HEDDLE_CUDA_API(cudaGraphCreate, cudaGraph_t* graph, unsigned flags);
HEDDLE_CUDA_API(cudaGraphDestroy, cudaGraph_t graph);
HEDDLE_CUDA_API(cudaGraphClone, cudaGraph_t* clone, cudaGraph_t graph);
HEDDLE_CUDA_API(cudaGraphNodeFindInClone, cudaGraphNode_t* node, cudaGraphNode_t original, cudaGraph_t clone);
HEDDLE_CUDA_API(cudaGraphGetNodes, cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count);
HEDDLE_CUDA_API(cudaGraphGetRootNodes, cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count);
HEDDLE_CUDA_API(cudaGraphGetEdges, cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                cudaGraphEdgeData* edges, size_t* count);
HEDDLE_CUDA_API(cudaGraphNodeGetDependencies, cudaGraphNode_t node, cudaGraphNode_t* nodes, cudaGraphEdgeData* edges,
                size_t* count);
HEDDLE_CUDA_API(cudaGraphNodeGetDependentNodes, cudaGraphNode_t node, cudaGraphNode_t* nodes, cudaGraphEdgeData* edges,
                size_t* count);
HEDDLE_CUDA_API(cudaGraphAddDependencies, cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                const cudaGraphEdgeData* edges, size_t count);
HEDDLE_CUDA_API(cudaGraphRemoveDependencies, cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                const cudaGraphEdgeData* edges, size_t count);
HEDDLE_CUDA_API(cudaGraphDestroyNode, cudaGraphNode_t node);
HEDDLE_CUDA_API(cudaGraphNodeGetType, cudaGraphNode_t node, cudaGraphNodeType* type);
HEDDLE_CUDA_API(cudaGraphDebugDotPrint, cudaGraph_t graph, const char* path, unsigned flags);

/* Nodes. Each is added after `count` others, and is set in its graph or in an executable graph made from that. */
#define __HEDDLE_ADD(name, ...)                                                                               \
  HEDDLE_CUDA_API(name, cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after, size_t count, \
                  __VA_ARGS__)
#define __HEDDLE_SET(name, ...)                                        \
  HEDDLE_CUDA_API(cudaGraph##name, cudaGraphNode_t node, __VA_ARGS__); \
  HEDDLE_CUDA_API(cudaGraphExec##name, cudaGraphExec_t executable, cudaGraphNode_t node, __VA_ARGS__)

HEDDLE_CUDA_API(cudaGraphAddNode, cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                const cudaGraphEdgeData* edges, size_t count, cudaGraphNodeParams* parameters);
__HEDDLE_SET(NodeSetParams, cudaGraphNodeParams* parameters);

HEDDLE_CUDA_API(cudaGraphAddEmptyNode, cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* after,
                size_t count);

__HEDDLE_ADD(cudaGraphAddKernelNode, const cudaKernelNodeParams* launch);
__HEDDLE_SET(KernelNodeSetParams, const cudaKernelNodeParams* launch);
HEDDLE_CUDA_API(cudaGraphKernelNodeGetParams, cudaGraphNode_t node, cudaKernelNodeParams* launch);
HEDDLE_CUDA_API(cudaGraphKernelNodeGetAttribute, cudaGraphNode_t node, cudaKernelNodeAttrID id,
                cudaKernelNodeAttrValue* value);
HEDDLE_CUDA_API(cudaGraphKernelNodeSetAttribute, cudaGraphNode_t node, cudaKernelNodeAttrID id,
                const cudaKernelNodeAttrValue* value);
HEDDLE_CUDA_API(cudaGraphKernelNodeCopyAttributes, cudaGraphNode_t to, cudaGraphNode_t from);

__HEDDLE_ADD(cudaGraphAddMemcpyNode, const cudaMemcpy3DParms* copy);
__HEDDLE_SET(MemcpyNodeSetParams, const cudaMemcpy3DParms* copy);
__HEDDLE_ADD(cudaGraphAddMemcpyNode1D, void* to, const void* from, size_t bytes, cudaMemcpyKind kind);
__HEDDLE_SET(MemcpyNodeSetParams1D, void* to, const void* from, size_t bytes, cudaMemcpyKind kind);
__HEDDLE_ADD(cudaGraphAddMemcpyNodeToSymbol, const void* symbol, const void* from, size_t bytes, size_t offset,
             cudaMemcpyKind kind);
__HEDDLE_SET(MemcpyNodeSetParamsToSymbol, const void* symbol, const void* from, size_t bytes, size_t offset,
             cudaMemcpyKind kind);
__HEDDLE_ADD(cudaGraphAddMemcpyNodeFromSymbol, void* to, const void* symbol, size_t bytes, size_t offset,
             cudaMemcpyKind kind);
__HEDDLE_SET(MemcpyNodeSetParamsFromSymbol, void* to, const void* symbol, size_t bytes, size_t offset,
             cudaMemcpyKind kind);
HEDDLE_CUDA_API(cudaGraphMemcpyNodeGetParams, cudaGraphNode_t node, cudaMemcpy3DParms* copy);

__HEDDLE_ADD(cudaGraphAddMemsetNode, const cudaMemsetParams* fill);
__HEDDLE_SET(MemsetNodeSetParams, const cudaMemsetParams* fill);
HEDDLE_CUDA_API(cudaGraphMemsetNodeGetParams, cudaGraphNode_t node, cudaMemsetParams* fill);

__HEDDLE_ADD(cudaGraphAddHostNode, const cudaHostNodeParams* call);
__HEDDLE_SET(HostNodeSetParams, const cudaHostNodeParams* call);
HEDDLE_CUDA_API(cudaGraphHostNodeGetParams, cudaGraphNode_t node, cudaHostNodeParams* call);

__HEDDLE_ADD(cudaGraphAddChildGraphNode, cudaGraph_t child);
HEDDLE_CUDA_API(cudaGraphExecChildGraphNodeSetParams, cudaGraphExec_t executable, cudaGraphNode_t node,
                cudaGraph_t child);
HEDDLE_CUDA_API(cudaGraphChildGraphNodeGetGraph, cudaGraphNode_t node, cudaGraph_t* child);

__HEDDLE_ADD(cudaGraphAddEventRecordNode, cudaEvent_t event);
__HEDDLE_SET(EventRecordNodeSetEvent, cudaEvent_t event);
HEDDLE_CUDA_API(cudaGraphEventRecordNodeGetEvent, cudaGraphNode_t node, cudaEvent_t* event);
__HEDDLE_ADD(cudaGraphAddEventWaitNode, cudaEvent_t event);
__HEDDLE_SET(EventWaitNodeSetEvent, cudaEvent_t event);
HEDDLE_CUDA_API(cudaGraphEventWaitNodeGetEvent, cudaGraphNode_t node, cudaEvent_t* event);

__HEDDLE_ADD(cudaGraphAddMemAllocNode, cudaMemAllocNodeParams* allocation);
HEDDLE_CUDA_API(cudaGraphMemAllocNodeGetParams, cudaGraphNode_t node, cudaMemAllocNodeParams* allocation);
__HEDDLE_ADD(cudaGraphAddMemFreeNode, void* pointer);
HEDDLE_CUDA_API(cudaGraphMemFreeNodeGetParams, cudaGraphNode_t node, void* address_of_pointer);
HEDDLE_CUDA_API(cudaDeviceGraphMemTrim, int device);
HEDDLE_CUDA_API(cudaDeviceGetGraphMemAttribute, int device, cudaGraphMemAttributeType attribute, void* value);
HEDDLE_CUDA_API(cudaDeviceSetGraphMemAttribute, int device, cudaGraphMemAttributeType attribute, void* value);

HEDDLE_CUDA_API(cudaGraphConditionalHandleCreate, cudaGraphConditionalHandle* handle, cudaGraph_t graph,
                unsigned value_at_launch HEDDLE_DEFAULT(0), unsigned flags HEDDLE_DEFAULT(0));

#undef __HEDDLE_ADD
#undef __HEDDLE_SET

/* Executable graphs */
HEDDLE_CUDA_API(cudaGraphInstantiate, cudaGraphExec_t* executable, cudaGraph_t graph,
                unsigned long long flags HEDDLE_DEFAULT(0));
HEDDLE_CUDA_API(cudaGraphInstantiateWithFlags, cudaGraphExec_t* executable, cudaGraph_t graph,
                unsigned long long flags HEDDLE_DEFAULT(0));
HEDDLE_CUDA_STREAM_API(cudaGraphInstantiateWithParams, cudaGraphExec_t* executable, cudaGraph_t graph,
                       cudaGraphInstantiateParams* parameters);
HEDDLE_CUDA_API(cudaGraphExecGetFlags, cudaGraphExec_t executable, unsigned long long* flags);
HEDDLE_CUDA_API(cudaGraphExecUpdate, cudaGraphExec_t executable, cudaGraph_t graph,
                cudaGraphExecUpdateResultInfo* result);
HEDDLE_CUDA_API(cudaGraphNodeSetEnabled, cudaGraphExec_t executable, cudaGraphNode_t node, unsigned enabled);
HEDDLE_CUDA_API(cudaGraphNodeGetEnabled, cudaGraphExec_t executable, cudaGraphNode_t node, unsigned* enabled);
HEDDLE_CUDA_STREAM_API(cudaGraphUpload, cudaGraphExec_t executable, cudaStream_t stream);
HEDDLE_CUDA_STREAM_API(cudaGraphLaunch, cudaGraphExec_t executable, cudaStream_t stream);
HEDDLE_CUDA_API(cudaGraphExecDestroy, cudaGraphExec_t executable);

/* Counted references to the program's own objects, which graphs can keep alive */
HEDDLE_CUDA_API(cudaUserObjectCreate, cudaUserObject_t* object, void* pointer, cudaHostFn_t destroy, unsigned count,
                unsigned flags);
HEDDLE_CUDA_API(cudaUserObjectRetain, cudaUserObject_t object, unsigned count HEDDLE_DEFAULT(1));
HEDDLE_CUDA_API(cudaUserObjectRelease, cudaUserObject_t object, unsigned count HEDDLE_DEFAULT(1));
HEDDLE_CUDA_API(cudaGraphRetainUserObject, cudaGraph_t graph, cudaUserObject_t object, unsigned count HEDDLE_DEFAULT(1),
                unsigned flags HEDDLE_DEFAULT(0));
HEDDLE_CUDA_API(cudaGraphReleaseUserObject, cudaGraph_t graph, cudaUserObject_t object,
                unsigned count HEDDLE_DEFAULT(1));
