// CUDA's graphs: what their handles stand for, and the rules on changing them.
#pragma once

#include <map>
#include <set>

#include "cuda/allocations.hpp"
#include "cuda/attributes.hpp"
#include "cuda/handles.hpp"
#include "runtime/dependencies.hpp"
#include "runtime/plan.hpp"

namespace heddle::cuda {

/// What an allocation node hands out. Its address must not change, so it is held for as long as any graph names it.
struct GraphMemory {
  Buffer<std::byte> buffer;
  int device;
  bool is_allocated = false;  ///< By a launch, and not freed since.
};

/// What a conditional handle stands for. The handle is the number's address.
struct Condition {
  Buffer<unsigned> number;
  std::optional<unsigned> value_at_launch;
  bool has_node = false;
};

/// What a node does. Only those members are set that its type needs.
struct Task {
  cudaGraphNodeParams parameters;
  std::shared_ptr<const void> storage = nullptr;  ///< Owns what `parameters` point to.
  /// Holds a launch, copy, fill or host function. In a node of type Graph, it holds a library's captured work.
  std::optional<Stream> recorder = std::nullopt;
  std::vector<std::shared_ptr<CUgraph_st>> bodies = {};
  std::shared_ptr<CUevent_st> event = nullptr;
  std::shared_ptr<GraphMemory> memory = nullptr;
  std::shared_ptr<Condition> condition = nullptr;

  cudaGraphNodeType type() const { return parameters.type; }
};

}  // namespace heddle::cuda

struct CUgraphNode_st {
  CUgraph_st* graph;
  std::size_t index;
  heddle::cuda::Task task;
  heddle::cuda::Attributes attributes = {};
  const CUgraphNode_st* original = nullptr;  ///< What it is a copy of. That may be gone.
  bool enabled = true;
};

/// It calls the program's destructor from a host function, once neither the program nor any graph refers to it.
struct CUuserObject_st {
  CUuserObject_st(void* pointer, cudaHostFn_t destroy, heddle::Stream stream)
      : pointer(pointer), destroy(destroy), stream(std::move(stream)) {}
  CUuserObject_st(const CUuserObject_st&) = delete;
  CUuserObject_st& operator=(const CUuserObject_st&) = delete;
  ~CUuserObject_st();

  void* pointer;
  cudaHostFn_t destroy;
  heddle::Stream stream;
};

namespace heddle::cuda {
/// The references that one holder has.
using UserObjects = std::map<std::shared_ptr<CUuserObject_st>, std::uint64_t>;
}  // namespace heddle::cuda

struct CUgraph_st {
  explicit CUgraph_st(heddle::Device device) : device(device) {}

  /// Oldest first.
  std::vector<cudaGraphNode_t> live_nodes() const;
  std::vector<cudaGraphNode_t> nodes_at(std::span<const std::size_t> indices) const;
  /// Whether it, or a graph within it, has memory or conditional nodes. Then it cannot be copied or lose anything.
  bool has_state() const;
  /// With copies of the graphs within it. None of it has handles yet.
  std::shared_ptr<CUgraph_st> copy() const;

  heddle::Device device;
  std::vector<std::shared_ptr<CUgraphNode_st>> nodes;  ///< By index, and null once destroyed.
  heddle::runtime::Dependencies dependencies;
  /// Where it is not all zero. Every edge is run as a full dependency, which each kind allows.
  std::map<std::pair<std::size_t, std::size_t>, cudaGraphEdgeData> edge_data;
  /// The last node here that allocates or frees each.
  std::map<const heddle::cuda::GraphMemory*, std::size_t> last_memory_nodes;
  /// The size, and the index of the node that frees it, of memory that was allocated here and may be again.
  std::set<std::pair<std::size_t, std::size_t>> freed_memory;
  std::vector<std::shared_ptr<heddle::cuda::Condition>> conditions;
  heddle::cuda::UserObjects user_objects;

  const CUgraph_st* parent = nullptr;
  bool is_in_conditional = false;
  bool is_being_captured = false;
  std::weak_ptr<CUgraphExec_st> instance;
};

struct CUgraphExec_st {
  /// What a launch needs, worked out again after each change.
  struct Prepared;

  std::shared_ptr<CUgraph_st> graph;
  unsigned long long flags;
  std::unordered_map<const CUgraphNode_st*, CUgraphNode_st*> copies = {};  ///< By the node that the program has.
  std::shared_ptr<const Prepared> prepared = nullptr;
  std::optional<heddle::Stream> last_stream = std::nullopt;
};

namespace heddle::cuda {

/// Calls `visit` with each node of `graph` and of the graphs within it.
template <class Visit>
void for_each_node(const CUgraph_st& graph, const Visit& visit) {
  for (const auto& node : graph.nodes) {
    if (!node) continue;
    visit(node);
    for (const auto& body : node->task.bodies) for_each_node(*body, visit);
  }
}

/// Nodes to come after, with what the program says of each edge.
struct Predecessors {
  std::span<const cudaGraphNode_t> nodes;
  const cudaGraphEdgeData* data = nullptr;
};

/// Nothing here waits for the device.
class Graphs {
 public:
  explicit Graphs(Allocations& allocations) : allocations_(allocations) {}

  /// Gives handles to it and to all within it.
  cudaGraph_t adopt(const std::shared_ptr<CUgraph_st>& graph);
  void forget(const CUgraph_st& graph);
  const std::shared_ptr<CUgraph_st>& graph(cudaGraph_t handle) const { return graphs_.at(handle); }
  CUgraphNode_st& node(cudaGraphNode_t handle) const { return *nodes_.at(handle); }
  /// Refuses a node that is of another graph, or given twice.
  std::vector<std::size_t> indices_in(const CUgraph_st& graph, std::span<const cudaGraphNode_t> nodes) const;

  CUgraphNode_st& add_node(CUgraph_st& graph, const Predecessors& after, Task task);
  void replace_task(CUgraphNode_st& node, Task task);
  void remove_node(CUgraphNode_st& node);
  static void add_edge(CUgraph_st& graph, std::size_t from, std::size_t to, const cudaGraphEdgeData* data);

  std::shared_ptr<GraphMemory> add_memory(Buffer<std::byte> buffer, int device);
  /// Memory that `graph` has allocated, and freed by the time that `after` have ended. Null if none is large enough.
  std::shared_ptr<GraphMemory> reusable_memory(const CUgraph_st& graph, std::span<const cudaGraphNode_t> after,
                                               std::size_t bytes, int device) const;
  /// Null unless some starts there.
  std::shared_ptr<GraphMemory> memory_at(const void* pointer) const;
  /// Gives back what is freed, and in no graph.
  void collect_memory();
  /// Marks what a launch allocated as free.
  void free_memory(const void* pointer);
  struct MemoryUse {
    std::uint64_t now = 0, most = 0;
  };
  MemoryUse& memory_use(int device) { return memory_use_[device]; }

  void remove_all_of(Device device, int ordinal);

  Handles<CUgraphExec_st> executables{"executable graph", cudaErrorInvalidValue};
  void add_user_object(const std::shared_ptr<CUuserObject_st>& object);
  std::shared_ptr<CUuserObject_st> user_object(cudaUserObject_t handle) const;
  UserObjects own_references;  ///< The program's.

 private:
  void adopt_bodies(const CUgraphNode_st& node);
  void forget_bodies(const CUgraphNode_st& node);
  /// Takes it off the books if it is free and only `memory_` has it, which must then drop it.
  bool retire(const std::shared_ptr<GraphMemory>& memory);

  Allocations& allocations_;
  Handles<CUgraph_st> graphs_{"graph", cudaErrorInvalidValue};
  Handles<CUgraphNode_st> nodes_{"graph node", cudaErrorInvalidValue};
  std::map<const void*, std::shared_ptr<GraphMemory>> memory_;
  std::map<int, MemoryUse> memory_use_;
  std::map<cudaUserObject_t, std::weak_ptr<CUuserObject_st>> user_objects_;
  std::size_t user_objects_at_last_sweep_ = 0;
};

// The rest take the context's lock themselves.

inline cudaGraphNodeParams node_of_type(cudaGraphNodeType type) {
  cudaGraphNodeParams parameters{};
  parameters.type = type;
  return parameters;
}

/// Checks a node of any type but those that have state, and takes what it needs from the program's memory.
Task make_task(const cudaGraphNodeParams& parameters, Device device);
/// Adds a node of any type, and fills in the results that `parameters` has room for.
cudaGraphNode_t add_node(cudaGraph_t graph, const Predecessors& after, cudaGraphNodeParams& parameters, Device device);
/// Adds the node that comes next in the capture of `stream`.
cudaGraphNode_t capture_node(cudaStream_t stream, cudaGraphNodeParams& parameters);
/// Changes a node of `executable` alone. Its type stays.
void set_in_executable(cudaGraphExec_t executable, cudaGraphNode_t node, const cudaGraphNodeParams& parameters);

}  // namespace heddle::cuda
