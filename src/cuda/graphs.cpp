#include "cuda/graphs.hpp"

#include <algorithm>
#include <bit>

#include "runtime/server.hpp"

using heddle::cuda::Task;

CUuserObject_st::~CUuserObject_st() {
  const auto call = [destroy = destroy, pointer = pointer](const heddle::Result<>&) { destroy(pointer); };
  if (!stream.call(call)) destroy(pointer);
}

std::vector<cudaGraphNode_t> CUgraph_st::live_nodes() const {
  std::vector<cudaGraphNode_t> live;
  for (const auto& node : nodes)
    if (node) live.push_back(node.get());
  return live;
}

std::vector<cudaGraphNode_t> CUgraph_st::nodes_at(std::span<const std::size_t> indices) const {
  std::vector<cudaGraphNode_t> found;
  for (const std::size_t index : indices) found.push_back(nodes[index].get());
  return found;
}

bool CUgraph_st::has_state() const {
  bool found = false;
  heddle::cuda::for_each_node(*this, [&](const auto& node) { found |= node->task.memory || node->task.condition; });
  return found;
}

std::shared_ptr<CUgraph_st> CUgraph_st::copy() const {
  auto graph = std::make_shared<CUgraph_st>(*this);
  graph->parent = nullptr;
  graph->is_in_conditional = graph->is_being_captured = false;
  graph->instance.reset();
  for (std::shared_ptr<CUgraphNode_st>& node : graph->nodes) {
    if (!node) continue;
    const CUgraphNode_st* original = node.get();
    node = std::make_shared<CUgraphNode_st>(*original);
    node->graph = graph.get();
    node->original = original;
    for (std::shared_ptr<CUgraph_st>& body : node->task.bodies) body = body->copy();
  }
  return graph;
}

namespace heddle::cuda {
namespace {

void require_fit_for_conditional(const Task& task) {
  const auto check = [](const Task& part) {
    require(!part.event && !part.memory && part.type() != cudaGraphNodeTypeHost, cudaErrorNotSupported,
            "the body of a conditional node cannot have host, event or memory nodes");
  };
  check(task);
  for (const auto& body : task.bodies) for_each_node(*body, [&](const auto& node) { check(node->task); });
}

void note_memory_node(CUgraph_st& graph, std::size_t index, const Task& task) {
  const auto [last, is_first] = graph.last_memory_nodes.try_emplace(task.memory.get(), index);
  if (is_first) return;
  const std::size_t bytes = task.memory->buffer.size();
  graph.freed_memory.erase({bytes, std::exchange(last->second, index)});
  if (task.type() == cudaGraphNodeTypeMemFree) graph.freed_memory.emplace(bytes, index);
}

}  // namespace

cudaGraph_t Graphs::adopt(const std::shared_ptr<CUgraph_st>& graph) {
  for (const auto& node : graph->nodes)
    if (node) adopt_bodies(*nodes_.share(node));
  return graphs_.share(graph);
}

void Graphs::adopt_bodies(const CUgraphNode_st& node) {
  for (const auto& body : node.task.bodies) {
    body->parent = node.graph;
    body->is_in_conditional = node.graph->is_in_conditional || node.task.condition;
    adopt(body);
  }
}

void Graphs::forget(const CUgraph_st& graph) {
  for (cudaGraphNode_t node : graph.live_nodes()) {
    forget_bodies(*node);
    nodes_.remove(node);
  }
  graphs_.remove(&graph);
}

void Graphs::forget_bodies(const CUgraphNode_st& node) {
  for (const auto& body : node.task.bodies) forget(*body);
}

std::vector<std::size_t> Graphs::indices_in(const CUgraph_st& graph, std::span<const cudaGraphNode_t> nodes) const {
  require(nodes.data() || nodes.empty(), cudaErrorInvalidValue, "the list of {} nodes is null", nodes.size());
  std::vector<std::size_t> indices;
  for (cudaGraphNode_t handle : nodes) {
    require(node(handle).graph == &graph, cudaErrorInvalidValue, "node {} is of another graph",
            static_cast<const void*>(handle));
    indices.push_back(handle->index);
  }
  std::vector<std::size_t> sorted = indices;
  std::ranges::sort(sorted);
  require(std::ranges::adjacent_find(sorted) == sorted.end(), cudaErrorInvalidValue, "a node is given twice");
  return indices;
}

CUgraphNode_st& Graphs::add_node(CUgraph_st& graph, const Predecessors& after, Task task) {
  const std::vector<std::size_t> before = indices_in(graph, after.nodes);
  if (graph.is_in_conditional) require_fit_for_conditional(task);
  const std::size_t index = graph.dependencies.add_node();
  for (std::size_t i = 0; i < before.size(); ++i)
    add_edge(graph, before[i], index, after.data ? after.data + i : nullptr);
  if (task.memory) note_memory_node(graph, index, task);
  graph.nodes.push_back(std::make_shared<CUgraphNode_st>(CUgraphNode_st{&graph, index, std::move(task)}));
  adopt_bodies(*nodes_.share(graph.nodes.back()));
  return *graph.nodes.back();
}

void Graphs::replace_task(CUgraphNode_st& node, Task task) {
  if (node.graph->is_in_conditional) require_fit_for_conditional(task);
  forget_bodies(node);
  node.task = std::move(task);
  adopt_bodies(node);
}

void Graphs::remove_node(CUgraphNode_st& node) {
  CUgraph_st& graph = *node.graph;
  const std::size_t index = node.index;
  require(!graph.is_being_captured, cudaErrorIllegalState, "the graph is still being captured");
  require(graph.last_memory_nodes.empty(), cudaErrorNotSupported, "a graph with memory nodes cannot lose a node");
  if (node.task.condition) node.task.condition->has_node = false;
  forget_bodies(node);
  for (const std::size_t from : graph.dependencies.before(index)) graph.edge_data.erase({from, index});
  for (const std::size_t to : graph.dependencies.after(index)) graph.edge_data.erase({index, to});
  graph.dependencies.isolate(index);
  nodes_.remove(&node);
  graph.nodes[index] = nullptr;
}

void Graphs::add_edge(CUgraph_st& graph, std::size_t from, std::size_t to, const cudaGraphEdgeData* data) {
  graph.dependencies.add_edge(from, to);
  if (data && std::bit_cast<std::uint64_t>(*data) != 0) graph.edge_data[{from, to}] = *data;
}

std::shared_ptr<GraphMemory> Graphs::add_memory(Buffer<std::byte> buffer, int device) {
  allocations_.add({buffer.data(), buffer.size(), Range::Origin::Graph, device});
  // The program cannot give it back: a free only lets a later launch have it.
  buffer.region().block->pool.server().let_stay(buffer.region());
  MemoryUse& use = memory_use_[device];
  use.now += buffer.size();
  use.most = std::max(use.most, use.now);
  std::shared_ptr<GraphMemory>& memory = memory_[buffer.data()];
  memory = std::make_shared<GraphMemory>(GraphMemory{std::move(buffer), device});
  return memory;
}

std::shared_ptr<GraphMemory> Graphs::reusable_memory(const CUgraph_st& graph, std::span<const cudaGraphNode_t> after,
                                                     std::size_t bytes, int device) const {
  runtime::RecentAncestors ended(graph.dependencies, indices_in(graph, after));
  for (auto freed = graph.freed_memory.lower_bound({bytes, 0}); freed != graph.freed_memory.end(); ++freed) {
    const std::shared_ptr<GraphMemory>& memory = graph.nodes[freed->second]->task.memory;
    if (memory->device == device && ended.contains(freed->second)) return memory;
  }
  return nullptr;
}

std::shared_ptr<GraphMemory> Graphs::memory_at(const void* pointer) const {
  const auto found = memory_.find(pointer);
  return found == memory_.end() ? nullptr : found->second;
}

bool Graphs::retire(const std::shared_ptr<GraphMemory>& memory) {
  if (memory.use_count() > 1 || memory->is_allocated) return false;
  allocations_.take(memory->buffer.data(), {Range::Origin::Graph});
  memory_use_[memory->device].now -= memory->buffer.size();
  return true;
}

void Graphs::collect_memory() {
  std::erase_if(memory_, [&](const auto& entry) { return retire(entry.second); });
}

void Graphs::free_memory(const void* pointer) {
  const auto found = memory_.find(pointer);
  require(found != memory_.end() && found->second->is_allocated, cudaErrorInvalidValue,
          "no launch of its graph has left {} allocated", pointer);
  found->second->is_allocated = false;
  if (retire(found->second)) memory_.erase(found);
}

void Graphs::add_user_object(const std::shared_ptr<CUuserObject_st>& object) {
  if (user_objects_.size() > 2 * user_objects_at_last_sweep_) {
    std::erase_if(user_objects_, [](const auto& entry) { return entry.second.expired(); });
    user_objects_at_last_sweep_ = user_objects_.size();
  }
  user_objects_[object.get()] = object;
}

std::shared_ptr<CUuserObject_st> Graphs::user_object(cudaUserObject_t handle) const {
  const auto found = user_objects_.find(handle);
  std::shared_ptr<CUuserObject_st> object = found == user_objects_.end() ? nullptr : found->second.lock();
  require(object != nullptr, cudaErrorInvalidValue, "{} is not a live user object", static_cast<const void*>(handle));
  return object;
}

void Graphs::remove_all_of(Device device, int ordinal) {
  executables.remove_if([&](const CUgraphExec_st& executable) { return executable.graph->device == device; });
  for (const auto& graph : graphs_.all())
    if (!graph->parent && graph->device == device) forget(*graph);
  std::erase_if(memory_, [&](const auto& entry) { return entry.second->device == ordinal; });
  memory_use_.erase(ordinal);
}

}  // namespace heddle::cuda
