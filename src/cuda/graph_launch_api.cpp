// Executable graphs. Each is a private copy of a graph, from which a runtime::Plan is made.
#include <algorithm>

#include "cuda/context.hpp"

using namespace heddle;
using namespace heddle::cuda;
using runtime::Plan;

struct CUgraphExec_st::Prepared {
  /// Whether the launch's first node for some memory allocates it, and whether its last one does.
  struct MemoryEffect {
    bool allocates, leaves_allocated;
  };

  Device device;
  Plan plan = {};
  std::map<std::shared_ptr<GraphMemory>, MemoryEffect> memory = {};
  std::vector<std::shared_ptr<Condition>> conditions = {};
  UserObjects user_objects = {};
};

namespace {

using Prepared = CUgraphExec_st::Prepared;

/// A graph that cannot be instantiated.
struct Unfit : Refusal {
  Unfit(cudaGraphInstantiateResult result, const char* message)
      : Refusal(cudaErrorInvalidValue, message), result(result) {}
  cudaGraphInstantiateResult result;
};

void plan_graph(const CUgraph_st& graph, Plan::Builder& builder, Prepared& prepared);

void plan_conditional(const Task& task, Plan::Builder& builder, Prepared& prepared) {
  constexpr Plan::Control kControls[] = {Plan::Control::If, Plan::Control::While, Plan::Control::Switch};
  std::vector<Plan> bodies;
  for (const auto& body : task.bodies) {
    Plan::Builder inner(prepared.device);
    plan_graph(*body, inner, prepared);
    bodies.push_back(inner.finish().value());
  }
  builder.add(kControls[task.parameters.conditional.type], {task.condition, &task.condition->number}, std::move(bodies))
      .value();
}

void plan_task(const Task& task, Plan::Builder& builder, Prepared& prepared) {
  if (task.recorder) {
    builder.add(*task.recorder).value();
  } else if (task.event) {
    const auto action = task.type() == cudaGraphNodeTypeEventRecord ? record_event : wait_for_event;
    builder.add([action, event = task.event](const Stream& stream) { action(*event, stream); }).value();
  } else if (task.memory) {
    const bool allocates = task.type() == cudaGraphNodeTypeMemAlloc;
    prepared.memory.insert({task.memory, {allocates, allocates}}).first->second.leaves_allocated = allocates;
  } else if (task.condition) {
    plan_conditional(task, builder, prepared);
  } else if (!task.bodies.empty()) {
    plan_graph(*task.bodies.front(), builder, prepared);
  }
}

void plan_graph(const CUgraph_st& graph, Plan::Builder& builder, Prepared& prepared) {
  const std::optional<std::vector<std::size_t>> order = graph.dependencies.order();
  if (!order) throw Unfit(cudaGraphInstantiateInvalidStructure, "the graph's dependencies form a cycle");
  for (const auto& condition : graph.conditions) {
    if (!condition->has_node)
      throw Unfit(cudaGraphInstantiateConditionalHandleUnused,
                  "no node of the graph has one of its conditional handles");
    prepared.conditions.push_back(condition);
  }
  prepared.user_objects.insert(graph.user_objects.begin(), graph.user_objects.end());
  for (const CUgraphNode_st* node : graph.nodes_at(*order))
    if (node && node->enabled) plan_task(node->task, builder, prepared);
}

std::shared_ptr<const Prepared> prepare(const CUgraph_st& graph, Device device) {
  Prepared prepared{device};
  Plan::Builder builder(device);
  plan_graph(graph, builder, prepared);
  prepared.plan = builder.finish().value();
  return std::make_shared<const Prepared>(std::move(prepared));
}

void instantiate(cudaGraphExec_t* executable, cudaGraph_t handle, unsigned long long flags) {
  pointee(executable) = nullptr;
  require_flags(flags, cudaGraphInstantiateFlagAutoFreeOnLaunch | cudaGraphInstantiateFlagUpload |
                           cudaGraphInstantiateFlagDeviceLaunch | cudaGraphInstantiateFlagUseNodePriority);
  require(!(flags & cudaGraphInstantiateFlagDeviceLaunch), cudaErrorNotSupported, "kernels cannot launch graphs");
  const LockedContext context;
  CUgraph_st& graph = *context->graphs.graph(handle);
  require(graph.instance.expired() || !graph.has_state(), cudaErrorNotSupported,
          "a graph with memory or conditional nodes has one executable graph at a time; destroy the other");
  const auto made = std::make_shared<CUgraphExec_st>(CUgraphExec_st{graph.copy(), flags});
  made->prepared = prepare(*made->graph, graph.device);
  for_each_node(*made->graph, [&](const auto& node) { made->copies[node->original] = node.get(); });
  graph.instance = made;
  *executable = context->graphs.executables.share(made);
}

/// How `next` differs from `present` in more than parameters. Nodes pair off in the order in which they were added, and
/// so do the dependencies of each.
cudaGraphExecUpdateResultInfo compare(const CUgraph_st& present, const CUgraph_st& next) {
  const std::vector<cudaGraphNode_t> old_nodes = present.live_nodes(), new_nodes = next.live_nodes();
  if (old_nodes.size() != new_nodes.size()) return {cudaGraphExecUpdateErrorTopologyChanged, nullptr, nullptr};
  std::vector<std::size_t> partner(next.nodes.size());
  for (std::size_t i = 0; i < new_nodes.size(); ++i) partner[new_nodes[i]->index] = old_nodes[i]->index;

  for (cudaGraphNode_t node : new_nodes) {
    const Task& old_task = present.nodes[partner[node->index]]->task;
    const auto &old_before = present.dependencies.before(partner[node->index]),
               &before = next.dependencies.before(node->index);
    if (old_before.size() != before.size()) return {cudaGraphExecUpdateErrorTopologyChanged, node, nullptr};
    for (std::size_t i = 0; i < before.size(); ++i)
      if (partner[before[i]] != old_before[i])
        return {cudaGraphExecUpdateErrorTopologyChanged, node, next.nodes[before[i]].get()};
    if (old_task.type() != node->task.type()) return {cudaGraphExecUpdateErrorNodeTypeChanged, node, nullptr};
    if (old_task.bodies.size() != node->task.bodies.size())
      return {cudaGraphExecUpdateErrorTopologyChanged, node, nullptr};
    for (std::size_t i = 0; i < old_task.bodies.size(); ++i)
      if (const auto inner = compare(*old_task.bodies[i], *node->task.bodies[i]);
          inner.result != cudaGraphExecUpdateSuccess)
        return inner;
  }
  return {cudaGraphExecUpdateSuccess, nullptr, nullptr};
}

void take_tasks(CUgraph_st& present, const CUgraph_st& next);

/// The graphs within `present` stay, with their nodes, and take the tasks of those within `next`.
void take_task(Task& present, const Task& next) {
  std::vector<std::shared_ptr<CUgraph_st>> bodies = std::move(present.bodies);
  for (std::size_t i = 0; i < bodies.size(); ++i) take_tasks(*bodies[i], *next.bodies[i]);
  present = next;
  present.bodies = std::move(bodies);
}

/// For graphs that `compare` finds alike. The program goes on naming nodes by the graph that it instantiated, and those
/// that it disabled stay so.
void take_tasks(CUgraph_st& present, const CUgraph_st& next) {
  const std::vector<cudaGraphNode_t> old_nodes = present.live_nodes(), new_nodes = next.live_nodes();
  for (std::size_t i = 0; i < old_nodes.size(); ++i) take_task(old_nodes[i]->task, new_nodes[i]->task);
  present.device = next.device;
  present.conditions = next.conditions;
  present.user_objects = next.user_objects;
}

CUgraphNode_st& copy_in(const LockedContext& context, cudaGraphExec_t executable, cudaGraphNode_t node) {
  const auto& copies = context->graphs.executables.at(executable)->copies;
  const auto found = copies.find(node);
  require(found != copies.end(), cudaErrorInvalidValue, "the node was not in the graph when that was instantiated");
  return *found->second;
}

bool& enabled_in(const LockedContext& context, cudaGraphExec_t executable, cudaGraphNode_t node) {
  CUgraphNode_st& copy = copy_in(context, executable, node);
  require(copy.task.type() <= cudaGraphNodeTypeMemset, cudaErrorInvalidValue,
          "only kernel, memcpy and memset nodes can be disabled");
  return copy.enabled;
}

const std::shared_ptr<const Prepared>& prepared_for(CUgraphExec_st& executable, Device device) {
  if (!executable.prepared || executable.prepared->device != device)
    executable.prepared = prepare(*executable.graph, device);
  return executable.prepared;
}

void apply_memory_effects(const Prepared& prepared, bool frees_first) {
  for (const auto& [memory, effect] : prepared.memory) {
    const void* const start = memory->buffer.data();
    require(effect.allocates || memory->is_allocated, cudaErrorInvalidValue,
            "the graph frees {}, which is not allocated", start);
    require(!effect.allocates || !memory->is_allocated || frees_first, cudaErrorInvalidValue,
            "{} is still allocated by an earlier launch; free it, or use cudaGraphInstantiateFlagAutoFreeOnLaunch",
            start);
  }
  for (const auto& [memory, effect] : prepared.memory) memory->is_allocated = effect.leaves_allocated;
}

void launch(cudaGraphExec_t handle, const Stream& stream) {
  std::shared_ptr<const Prepared> prepared;
  std::optional<Stream> previous;
  {
    const LockedContext context;
    CUgraphExec_st& executable = *context->graphs.executables.at(handle);
    prepared = prepared_for(executable, stream.device());
    apply_memory_effects(*prepared, (executable.flags & cudaGraphInstantiateFlagAutoFreeOnLaunch) != 0);
    previous = std::exchange(executable.last_stream, stream);
  }
  if (previous && *previous != stream) stream.wait_for(*previous).value();
  for (const auto& condition : prepared->conditions) {
    if (condition->value_at_launch)
      stream.write(View<unsigned>::untracked({condition->number.data(), 1}), {&*condition->value_at_launch, 1}).value();
  }
  prepared->plan.queue_on(stream).value();

  // The program may destroy the graph at once, so what the work uses is kept until that has ended.
  bool pool_knows = true;
  for (const auto& [memory, effect] : prepared->memory) pool_knows &= stream.touch(memory->buffer).has_value();
  if (!pool_knows || !prepared->conditions.empty() || !prepared->user_objects.empty())
    stream.call([prepared](const Result<>&) {}).value();
}

void capture_launch(cudaGraphExec_t executable, cudaStream_t stream) {
  const LockedContext context;
  const CUgraph_st& graph = *context->graphs.executables.at(executable)->graph;
  require(!graph.has_state(), cudaErrorStreamCaptureUnsupported,
          "the launch of a graph with memory or conditional nodes cannot be captured");
  context->streams.capture_task(stream, current_device(),
                                {.parameters = node_of_type(cudaGraphNodeTypeGraph), .bodies = {graph.copy()}});
}

void upload(cudaGraphExec_t executable, cudaStream_t stream) {
  const LockedContext context;
  const Device device = context->streams.uncaptured(stream, current_device()).device();
  prepared_for(*context->graphs.executables.at(executable), device);
}

}  // namespace

void cuda::set_in_executable(cudaGraphExec_t executable, cudaGraphNode_t node, const cudaGraphNodeParams& parameters) {
  const std::optional<Stream> recorder = copy_in(LockedContext(), executable, node).task.recorder;
  Task task = make_task(parameters, recorder ? recorder->device() : current_device());
  const LockedContext context;
  Task& present = copy_in(context, executable, node).task;
  require(present.type() == task.type() && present.bodies.size() == task.bodies.size(), cudaErrorInvalidValue,
          "the node is of type {}, and cannot become one of type {}", static_cast<int>(present.type()),
          static_cast<int>(task.type()));
  require(task.bodies.empty() || compare(*present.bodies[0], *task.bodies[0]).result == cudaGraphExecUpdateSuccess,
          cudaErrorInvalidValue, "the new child graph has another shape");
  take_task(present, task);
  executable->prepared = nullptr;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags) {
  return api(__func__, [&] { instantiate(executable, graph, flags); });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags) {
  return api(__func__, [&] { instantiate(executable, graph, flags); });
}

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t* executable, cudaGraph_t graph,
                                           cudaGraphInstantiateParams* parameters) {
  return api(__func__, [&] {
    auto& [flags, upload_stream, node_at_fault, result] = pointee(parameters);
    node_at_fault = nullptr;
    result = cudaGraphInstantiateError;
    try {
      instantiate(executable, graph, flags);
    } catch (const Unfit& unfit) {
      result = unfit.result;
      throw;
    }
    if (flags & cudaGraphInstantiateFlagUpload) upload(*executable, upload_stream);
    result = cudaGraphInstantiateSuccess;
  });
}

cudaError_t cudaGraphExecGetFlags(cudaGraphExec_t executable, unsigned long long* flags) {
  return api(__func__, [&] {
    pointee(flags) = LockedContext()->graphs.executables.at(executable)->flags &
                     ~static_cast<unsigned long long>(cudaGraphInstantiateFlagUpload);
  });
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph, cudaGraphExecUpdateResultInfo* result) {
  return api(__func__, [&] {
    pointee(result) = {cudaGraphExecUpdateError, nullptr, nullptr};
    const LockedContext context;
    CUgraphExec_st& own = *context->graphs.executables.at(executable);
    *result = compare(*own.graph, *context->graphs.graph(graph));
    require(result->result == cudaGraphExecUpdateSuccess, cudaErrorGraphExecUpdateFailure,
            "the graphs differ in {}; instantiate the new one",
            result->result == cudaGraphExecUpdateErrorNodeTypeChanged ? "the type of a node" : "shape");
    take_tasks(*own.graph, *graph);
    own.prepared = nullptr;
    context->graphs.collect_memory();
  });
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t executable, cudaGraphNode_t node, unsigned enabled) {
  return api(__func__, [&] {
    const LockedContext context;
    enabled_in(context, executable, node) = enabled != 0;
    executable->prepared = nullptr;
  });
}

cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t executable, cudaGraphNode_t node, unsigned* enabled) {
  return api(__func__, [&] { pointee(enabled) = enabled_in(LockedContext(), executable, node); });
}

cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t stream) {
  return api(__func__, [&] { upload(executable, stream); });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return api(__func__, [&] {
    const std::optional<Stream> queue = unless_captured(stream);
    queue ? launch(executable, *queue) : capture_launch(executable, stream);
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return api(__func__, [&] {
    const LockedContext context;
    context->graphs.executables.remove(executable);
    context->graphs.collect_memory();
  });
}
