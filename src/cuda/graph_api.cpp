// Making graphs, and their structure.
#include <fstream>

#include "cuda/context.hpp"
#include "cuda/kernels.hpp"

using namespace heddle;
using namespace heddle::cuda;

namespace {

using Edge = std::pair<std::size_t, std::size_t>;

/// Fills the `room` elements of `out`, if that is not null. Those beyond `items` are zeroed.
template <class T>
void list(const std::vector<T>& items, T* out, std::size_t room) {
  for (std::size_t i = 0; out && i < room; ++i) out[i] = i < items.size() ? items[i] : T();
}

void list_nodes(const std::vector<cudaGraphNode_t>& nodes, cudaGraphNode_t* out, std::size_t* count) {
  list(nodes, out, pointee(count));
  *count = out ? std::min(*count, nodes.size()) : nodes.size();
}

/// Lists either end of `edges`, or both.
void list_edges(const CUgraph_st& graph, const std::vector<Edge>& edges, cudaGraphNode_t* from, cudaGraphNode_t* to,
                cudaGraphEdgeData* data, std::size_t* count) {
  std::vector<cudaGraphNode_t> starts, ends;
  std::vector<cudaGraphEdgeData> details;
  for (const Edge& edge : edges) {
    starts.push_back(graph.nodes[edge.first].get());
    ends.push_back(graph.nodes[edge.second].get());
    const auto found = graph.edge_data.find(edge);
    const bool has_data = found != graph.edge_data.end();
    require(!has_data || data || !(from || to), cudaErrorLossyQuery, "an edge has data, and there is no room for it");
    details.push_back(has_data ? found->second : cudaGraphEdgeData{});
  }
  list(details, data, pointee(count));
  if (from && to) list(starts, from, *count);
  list_nodes(to ? ends : starts, to ? to : from, count);
}

std::vector<Edge> edges_of(const CUgraph_st& graph) {
  std::vector<Edge> edges;
  for (std::size_t to = 0; to < graph.nodes.size(); ++to)
    for (const std::size_t from : graph.dependencies.before(to)) edges.emplace_back(from, to);
  return edges;
}

/// Refuses them all unless each is given once, and `exist` says rightly whether it is in the graph.
std::vector<Edge> edges_between(const Graphs& graphs, const CUgraph_st& graph, const cudaGraphNode_t* from,
                                const cudaGraphNode_t* to, std::size_t count, bool exist) {
  std::vector<Edge> edges;
  std::set<Edge> seen;
  for (std::size_t i = 0; i < count; ++i) {
    const auto ends = graphs.indices_in(graph, std::array{elements(from, count)[i], elements(to, count)[i]});
    require(seen.emplace(ends[0], ends[1]).second && graph.dependencies.has_edge(ends[0], ends[1]) == exist,
            cudaErrorInvalidValue, "the graph {} dependency {} of those given", exist ? "lacks" : "already has", i);
    edges.emplace_back(ends[0], ends[1]);
  }
  return edges;
}

std::string label_of(const Task& task) {
  static constexpr const char* kNames[cudaGraphNodeTypeCount] = {
      "",       "copy", "fill", "host function", "graph", "empty", "wait",
      "record", "",     "",     "allocate",      "free",  "",      "branch"};
  if (task.type() != cudaGraphNodeTypeKernel) return kNames[task.type()];
  const auto& [function, grid, block, shared_bytes, arguments, extra] = task.parameters.kernel;
  std::string label;
  for (const char character : describe_launch(kernel_at(function), {grid, block, shared_bytes})) {
    if (character == '"' || character == '\\') label += '\\';
    label += character;
  }
  return label;
}

/// Nodes are named by their place, so that one graph always gives the same text.
std::string dot_statements(const CUgraph_st& graph, const std::string& prefix) {
  std::string text;
  for (cudaGraphNode_t node : graph.live_nodes()) {
    text += formatted("  {}{} [label=\"{}\"];\n", prefix, node->index, label_of(node->task));
    for (std::size_t i = 0; i < node->task.bodies.size(); ++i) {
      const std::string inner = formatted("{}{}_{}_", prefix, node->index, i);
      text += formatted("  subgraph cluster_{} {{\n  label=\"body {} of {}{}\";\n{}  }}\n", inner, i, prefix,
                        node->index, dot_statements(*node->task.bodies[i], inner));
    }
  }
  for (const auto& [from, to] : edges_of(graph)) text += formatted("  {0}{1} -> {0}{2};\n", prefix, from, to);
  return text;
}

std::shared_ptr<CUuserObject_st> user_object(const Graphs& graphs, cudaUserObject_t handle, unsigned count) {
  require(count != 0 && count <= INT_MAX, cudaErrorInvalidValue, "{} is not a count of references", count);
  return graphs.user_object(handle);
}

void release(UserObjects& holder, const std::shared_ptr<CUuserObject_st>& object, unsigned count) {
  const auto held = holder.find(object);
  require(held != holder.end() && held->second >= count, cudaErrorInvalidValue, "fewer than {} references are held",
          count);
  held->second -= count;
  if (held->second == 0) holder.erase(held);
}

template <class Use>
cudaError_t with_graphs(const char* function, Use use) {
  return api(function, [&] { use(LockedContext()->graphs); });
}

}  // namespace

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned flags) {
  return with_graphs(__func__, [&](Graphs& graphs) {
    cudaGraph_t& out = pointee(graph);
    require_flags(flags, 0);
    out = graphs.adopt(std::make_shared<CUgraph_st>(current_device()));
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return with_graphs(__func__, [&](Graphs& graphs) {
    require(!graphs.graph(graph)->parent, cudaErrorInvalidValue, "the graph belongs to a node of another");
    require(!graph->is_being_captured, cudaErrorIllegalState, "the graph is still being captured");
    graphs.forget(*graph);
    graphs.collect_memory();
  });
}

cudaError_t cudaGraphClone(cudaGraph_t* clone, cudaGraph_t graph) {
  return with_graphs(__func__, [&](Graphs& graphs) {
    cudaGraph_t& out = pointee(clone);
    require(!graphs.graph(graph)->has_state(), cudaErrorNotSupported,
            "a graph with memory or conditional nodes cannot be cloned");
    out = graphs.adopt(graph->copy());
  });
}

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t* node, cudaGraphNode_t original, cudaGraph_t clone) {
  return with_graphs(__func__, [&](const Graphs& graphs) {
    const auto& copies = graphs.graph(clone)->nodes;
    const std::size_t index = graphs.node(original).index;  // A copy keeps it.
    require(index < copies.size() && copies[index] && copies[index]->original == original, cudaErrorInvalidValue,
            "the graph has no copy of the node");
    pointee(node) = copies[index].get();
  });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return with_graphs(__func__,
                     [&](const Graphs& graphs) { list_nodes(graphs.graph(graph)->live_nodes(), nodes, count); });
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return with_graphs(__func__, [&](const Graphs& graphs) {
    std::vector<cudaGraphNode_t> roots = graphs.graph(graph)->live_nodes();
    std::erase_if(roots, [&](cudaGraphNode_t node) { return !graph->dependencies.before(node->index).empty(); });
    list_nodes(roots, nodes, count);
  });
}

cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to, cudaGraphEdgeData* edges,
                              size_t* count) {
  return with_graphs(__func__, [&](const Graphs& graphs) {
    require(!from == !to, cudaErrorInvalidValue, "there must be room for both ends of the edges, or for neither");
    const CUgraph_st& own = *graphs.graph(graph);
    list_edges(own, edges_of(own), from, to, edges, count);
  });
}

cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t* nodes, cudaGraphEdgeData* edges,
                                         size_t* count) {
  return with_graphs(__func__, [&](const Graphs& graphs) {
    const CUgraph_st& graph = *graphs.node(node).graph;
    std::vector<Edge> incoming;
    for (const std::size_t from : graph.dependencies.before(node->index)) incoming.emplace_back(from, node->index);
    list_edges(graph, incoming, nodes, nullptr, edges, count);
  });
}

cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t node, cudaGraphNode_t* nodes, cudaGraphEdgeData* edges,
                                           size_t* count) {
  return with_graphs(__func__, [&](const Graphs& graphs) {
    const CUgraph_st& graph = *graphs.node(node).graph;
    std::vector<Edge> outgoing;
    for (const std::size_t to : graph.dependencies.after(node->index)) outgoing.emplace_back(node->index, to);
    list_edges(graph, outgoing, nullptr, nodes, edges, count);
  });
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                                     const cudaGraphEdgeData* edges, size_t count) {
  return with_graphs(__func__, [&](const Graphs& graphs) {
    const std::vector<Edge> added = edges_between(graphs, *graphs.graph(graph), from, to, count, false);
    for (std::size_t i = 0; i < count; ++i)
      Graphs::add_edge(*graph, added[i].first, added[i].second, edges ? edges + i : nullptr);
  });
}

cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t* from, const cudaGraphNode_t* to,
                                        const cudaGraphEdgeData*, size_t count) {
  return with_graphs(__func__, [&](const Graphs& graphs) {
    require(graphs.graph(graph)->last_memory_nodes.empty(), cudaErrorNotSupported,
            "a graph with memory nodes cannot lose an edge");
    for (const Edge& edge : edges_between(graphs, *graph, from, to, count, true)) {
      graph->dependencies.remove_edge(edge.first, edge.second);
      graph->edge_data.erase(edge);
    }
  });
}

cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node) {
  return with_graphs(__func__, [&](Graphs& graphs) { graphs.remove_node(graphs.node(node)); });
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
  return with_graphs(__func__, [&](const Graphs& graphs) { pointee(type) = graphs.node(node).task.type(); });
}

// The flags ask for more detail than the one form gives.
cudaError_t cudaGraphDebugDotPrint(cudaGraph_t graph, const char* path, unsigned) {
  return api(__func__, [&] {
    const std::string statements = dot_statements(*LockedContext()->graphs.graph(graph), "node");
    std::ofstream file(&pointee(path));
    file << "digraph {\n" << statements << "}\n";
    file.close();
    require(file.good(), cudaErrorOperatingSystem, "cannot write to \"{}\"", path);
  });
}

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle* handle, cudaGraph_t graph,
                                             unsigned value_at_launch, unsigned flags) {
  return api(__func__, [&] {
    cudaGraphConditionalHandle& out = pointee(handle);
    require_flags(flags, cudaGraphCondAssignDefault);
    const std::shared_ptr<CUgraph_st> own = LockedContext()->graphs.graph(graph);
    const auto condition = std::make_shared<Condition>(Condition{
        own->device.allocate<unsigned>(1).value(), flags != 0 ? std::optional(value_at_launch) : std::nullopt});
    const LockedContext context;
    own->conditions.push_back(condition);
    out = reinterpret_cast<std::uintptr_t>(condition->number.data());
  });
}

cudaError_t cudaDeviceGraphMemTrim(int device) {
  return api(__func__, [&] {
    LockedContext()->graphs.collect_memory();
    device_at(device).trim_pool();
  });
}

// All that graphs have reserved is in use by one.
cudaError_t cudaDeviceGetGraphMemAttribute(int device, cudaGraphMemAttributeType attribute, void* value) {
  return with_graphs(__func__, [&](Graphs& graphs) {
    require_enumerator(attribute, cudaGraphMemAttrReservedMemHigh);
    graphs.collect_memory();
    const auto [now, most] = graphs.memory_use(ordinal_of(device_at(device)));
    const bool is_high = attribute == cudaGraphMemAttrUsedMemHigh || attribute == cudaGraphMemAttrReservedMemHigh;
    pointee(static_cast<std::uint64_t*>(value)) = is_high ? most : now;
  });
}

cudaError_t cudaDeviceSetGraphMemAttribute(int device, cudaGraphMemAttributeType attribute, void* value) {
  return with_graphs(__func__, [&](Graphs& graphs) {
    require((attribute == cudaGraphMemAttrUsedMemHigh || attribute == cudaGraphMemAttrReservedMemHigh) &&
                pointee(static_cast<std::uint64_t*>(value)) == 0,
            cudaErrorInvalidValue, "only a high-water mark can be set, and only to 0");
    Graphs::MemoryUse& use = graphs.memory_use(ordinal_of(device_at(device)));
    use.most = use.now;
  });
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, void* pointer, cudaHostFn_t destroy, unsigned count,
                                 unsigned flags) {
  return with_graphs(__func__, [&](Graphs& graphs) {
    cudaUserObject_t& out = pointee(object);
    require(destroy && count != 0 && count <= INT_MAX && flags == cudaUserObjectNoDestructorSync, cudaErrorInvalidValue,
            "a user object needs a destructor, a reference and cudaUserObjectNoDestructorSync");
    const auto made = std::make_shared<CUuserObject_st>(pointer, destroy, current_device().create_stream().value());
    graphs.add_user_object(made);
    graphs.own_references[made] = count;
    out = made.get();
  });
}

cudaError_t cudaUserObjectRetain(cudaUserObject_t object, unsigned count) {
  return with_graphs(__func__,
                     [&](Graphs& graphs) { graphs.own_references[user_object(graphs, object, count)] += count; });
}

cudaError_t cudaUserObjectRelease(cudaUserObject_t object, unsigned count) {
  return with_graphs(
      __func__, [&](Graphs& graphs) { release(graphs.own_references, user_object(graphs, object, count), count); });
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count, unsigned flags) {
  return with_graphs(__func__, [&](Graphs& graphs) {
    require_flags(flags, cudaGraphUserObjectMove);
    UserObjects& holder = graphs.graph(graph)->user_objects;
    const std::shared_ptr<CUuserObject_st> own = user_object(graphs, object, count);
    if (flags == cudaGraphUserObjectMove) release(graphs.own_references, own, count);
    holder[own] += count;
  });
}

cudaError_t cudaGraphReleaseUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count) {
  return with_graphs(__func__, [&](const Graphs& graphs) {
    release(graphs.graph(graph)->user_objects, user_object(graphs, object, count), count);
  });
}
