// From the parameters of a graph's node to what it does.
#include <cstring>

#include "cuda/context.hpp"
#include "cuda/copies.hpp"
#include "cuda/kernels.hpp"
#include "cuda/pools.hpp"
#include "runtime/module_state.hpp"

namespace heddle::cuda {
namespace {

/// The node keeps the arguments, since a program may ask for them after its own copies have gone.
void keep_arguments(Task& task, const abi::Kernel& signature) {
  struct Arguments {
    std::vector<std::max_align_t> bytes;
    std::vector<void*> addresses;
  };
  const auto kept = std::make_shared<Arguments>();
  kept->bytes.resize(signature.argument_bytes / sizeof(std::max_align_t) + 1);
  void**& given = task.parameters.kernel.kernelParams;
  for (const auto [offset, size] : signature.parameters) {
    void* const address = reinterpret_cast<std::byte*>(kept->bytes.data()) + offset;
    kept->addresses.push_back(std::memcpy(address, given[kept->addresses.size()], size));
  }
  given = kept->addresses.data();
  task.storage = kept;
}

void record_launch(Task& task) {
  const cudaKernelNodeParams& launch = task.parameters.kernel;
  require(!launch.extra, cudaErrorNotSupported, "arguments must be given in kernelParams, and not in extra");
  const Kernel kernel = kernel_at(launch.func);
  task.recorder->launch_untyped(kernel, {launch.gridDim, launch.blockDim, launch.sharedMemBytes}, launch.kernelParams)
      .value();
  keep_arguments(task, *kernel.state().signature);
}

std::shared_ptr<CUgraph_st> child_graph(const cudaChildGraphNodeParams& child) {
  require_enumerator(child.ownership, cudaGraphChildGraphOwnershipMove);
  const LockedContext context;
  const std::shared_ptr<CUgraph_st>& graph = context->graphs.graph(child.graph);
  require(!graph->has_state(), cudaErrorNotSupported,
          "a graph with memory or conditional nodes cannot be copied into another; move it");
  return graph->copy();
}

Task moved_child(cudaGraph_t parent, const cudaGraphNodeParams& parameters) {
  const LockedContext context;
  const std::shared_ptr<CUgraph_st>& child = context->graphs.graph(parameters.graph.graph);
  const CUgraph_st* outermost = context->graphs.graph(parent).get();
  while (outermost->parent) outermost = outermost->parent;
  require(!child->parent && !child->is_being_captured && child.get() != outermost, cudaErrorInvalidValue,
          "only a graph that stands alone can be moved, and not into itself");
  return {.parameters = parameters, .bodies = {child}};
}

Task allocation(cudaGraph_t graph, std::span<const cudaGraphNode_t> after, cudaGraphNodeParams& parameters) {
  cudaMemAllocNodeParams& asked = parameters.alloc;
  require(asked.poolProps.allocType == cudaMemAllocationTypePinned &&
              asked.poolProps.location.type == cudaMemLocationTypeDevice &&
              asked.poolProps.handleTypes == cudaMemHandleTypeNone && asked.bytesize != 0,
          cudaErrorInvalidValue, "a node allocates at least a byte of pinned device memory, which is not shared");
  const int device = asked.poolProps.location.id;
  const std::span<const cudaMemAccessDesc> accesses = elements(asked.accessDescs, asked.accessDescCount);
  grant_access(device_at(device), accesses);

  std::shared_ptr<GraphMemory> memory;
  {
    const LockedContext context;
    memory = context->graphs.reusable_memory(*context->graphs.graph(graph), after, asked.bytesize, device);
  }
  if (!memory) {
    LaunchResult<Buffer<std::byte>> buffer = device_at(device).allocate<std::byte>(asked.bytesize);
    if (!buffer) {
      // A launch may have been the last to hold the memory of a graph that is gone.
      LockedContext()->graphs.collect_memory();
      buffer = device_at(device).allocate<std::byte>(asked.bytesize);
    }
    memory = LockedContext()->graphs.add_memory(std::move(buffer).value(), device);
  }
  asked.dptr = memory->buffer.data();
  const auto kept = std::make_shared<const std::vector<cudaMemAccessDesc>>(accesses.begin(), accesses.end());
  Task task{.parameters = parameters, .storage = kept, .memory = memory};
  task.parameters.alloc.accessDescs = kept->data();
  return task;
}

Task release(cudaGraph_t handle, const cudaGraphNodeParams& parameters) {
  const LockedContext context;
  const CUgraph_st& graph = *context->graphs.graph(handle);
  const std::shared_ptr<GraphMemory> memory = context->graphs.memory_at(parameters.free.dptr);
  require(memory != nullptr, cudaErrorInvalidValue, "a graph frees only what a graph allocates, and not {}",
          parameters.free.dptr);
  const auto last = graph.last_memory_nodes.find(memory.get());
  require(last == graph.last_memory_nodes.end() || graph.nodes[last->second]->task.type() != cudaGraphNodeTypeMemFree,
          cudaErrorInvalidValue, "the graph already frees {}", parameters.free.dptr);
  return {.parameters = parameters, .memory = memory};
}

Task conditional(cudaGraph_t handle, cudaGraphNodeParams& parameters) {
  auto& [address, type, size, bodies_out] = parameters.conditional;
  require_enumerator(type, cudaGraphCondTypeSwitch);
  require(size >= 1 && (type == cudaGraphCondTypeSwitch || size <= (type == cudaGraphCondTypeIf ? 2U : 1U)),
          cudaErrorInvalidValue, "a conditional node of type {} cannot have {} bodies", static_cast<int>(type), size);
  const LockedContext context;
  const CUgraph_st* const graph = context->graphs.graph(handle).get();
  std::shared_ptr<Condition> condition;
  for (const CUgraph_st* around = graph; around; around = around->parent)
    for (const auto& candidate : around->conditions)
      if (reinterpret_cast<std::uintptr_t>(candidate->number.data()) == address) condition = candidate;
  require(condition && !condition->has_node, cudaErrorInvalidValue,
          "the conditional handle is not of this graph, or another node has it");

  const auto handles = std::make_shared<std::vector<cudaGraph_t>>();
  std::vector<std::shared_ptr<CUgraph_st>> bodies;
  while (bodies.size() < size)
    handles->push_back(bodies.emplace_back(std::make_shared<CUgraph_st>(graph->device)).get());
  bodies_out = handles->data();
  return {.parameters = parameters, .storage = handles, .bodies = std::move(bodies), .condition = condition};
}

}  // namespace

Task make_task(const cudaGraphNodeParams& parameters, Device device) {
  Task task{parameters};
  if (static_cast<unsigned>(task.type()) <= cudaGraphNodeTypeHost) task.recorder = Stream::recorder(device);
  switch (task.type()) {
    case cudaGraphNodeTypeKernel:
      record_launch(task);
      return task;
    case cudaGraphNodeTypeMemcpy:
      record_copy(*task.recorder, parameters.memcpy.copyParams);
      return task;
    case cudaGraphNodeTypeMemset:
      record_fill(*task.recorder, parameters.memset);
      return task;
    case cudaGraphNodeTypeHost:
      queue_host_function(*task.recorder, parameters.host);
      return task;
    case cudaGraphNodeTypeGraph:
      task.bodies = {child_graph(parameters.graph)};
      return task;
    case cudaGraphNodeTypeEmpty:
      return task;
    case cudaGraphNodeTypeWaitEvent:
      task.event = LockedContext()->events.at(parameters.eventWait.event);
      return task;
    case cudaGraphNodeTypeEventRecord:
      task.event = LockedContext()->events.at(parameters.eventRecord.event);
      return task;
    case cudaGraphNodeTypeExtSemaphoreSignal:
    case cudaGraphNodeTypeExtSemaphoreWait:
      throw Refusal(cudaErrorNotSupported, "there are no external semaphores");
    default:
      throw Refusal(cudaErrorInvalidValue, formatted("a node of type {} cannot be set", static_cast<int>(task.type())));
  }
}

cudaGraphNode_t add_node(cudaGraph_t graph, const Predecessors& after, cudaGraphNodeParams& parameters, Device device) {
  const cudaGraphNodeType type = parameters.type;
  const bool moves = type == cudaGraphNodeTypeGraph && parameters.graph.ownership == cudaGraphChildGraphOwnershipMove;
  Task task = type == cudaGraphNodeTypeMemAlloc      ? allocation(graph, after.nodes, parameters)
              : type == cudaGraphNodeTypeMemFree     ? release(graph, parameters)
              : type == cudaGraphNodeTypeConditional ? conditional(graph, parameters)
              : moves                                ? moved_child(graph, parameters)
                                                     : make_task(parameters, device);
  const LockedContext context;
  CUgraphNode_st& node = context->graphs.add_node(*context->graphs.graph(graph), after, std::move(task));
  if (node.task.condition) node.task.condition->has_node = true;
  return &node;
}

cudaGraphNode_t capture_node(cudaStream_t stream, cudaGraphNodeParams& parameters) {
  const Streams::CapturePoint point = LockedContext()->streams.capture_point(stream, current_device());
  cudaGraphNode_t node = add_node(point.graph, point.frontier.predecessors(), parameters, point.device);
  LockedContext()->streams.advance_capture(stream, current_device(), node);
  return node;
}

}  // namespace heddle::cuda
