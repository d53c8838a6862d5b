// Submits repeating runs of launches as graphs, which cost the driver and the GPU less than single launches.
#pragma once

#include <list>

#include "backend/nvidia/gpu_module.hpp"

namespace heddle::nvidia {

/// How many launches to submit together, from the identities of the kernels that are waiting: a whole number of their
/// period if they repeat, and otherwise 1.
std::size_t batch_length(std::span<const std::uint64_t> kernels);

/// A launch that owns its arguments.
class SavedLaunch {
 public:
  explicit SavedLaunch(const backend::Launch& launch)
      : launch_(launch), arguments_(launch.arguments.begin(), launch.arguments.end()) {}

  backend::Launch get() const {
    return {launch_.function, launch_.grid, launch_.block, launch_.shared_bytes, arguments_};
  }
  /// Takes the shape and arguments of another launch of the same kernel. False if they were the same.
  bool update(const backend::Launch& launch);

 private:
  backend::Launch launch_;
  std::vector<std::byte> arguments_;
};

/// For one stream, and one thread at a time.
class Replayer {
 public:
  /// The fewest launches that are worth a graph, and the most that batch_length needs to see.
  static constexpr std::size_t kShortestBatch = 32, kLookAhead = 256;

  explicit Replayer(const OwnedStream& stream) : stream_(stream) {}

  /// Runs `launches` in order. A sequence of kernels is timed on its first few visits, singly and then as a graph, and
  /// keeps the faster way. Shapes and arguments may differ between visits.
  LaunchResult<> submit(std::span<const backend::Launch> launches);
  /// The same for launches that the program itself made a graph of, which are not timed. A sequence gets a graph on its
  /// second visit.
  LaunchResult<> submit_recorded(std::span<const backend::Launch> launches);

 private:
  struct Node {
    cu::GraphNode handle;
    SavedLaunch current;
  };
  struct Graph {
    Owned<cu::Graph, &Driver::cuGraphDestroy> description;
    Owned<cu::GraphExec, &Driver::cuGraphExecDestroy> executable;
    std::vector<Node> nodes;
  };
  struct Trial {
    OwnedEvent start, end;
  };
  struct Sequence {
    std::vector<std::uint64_t> kernels;
    std::optional<Graph> graph = std::nullopt;
    std::vector<Trial> trials = {};
    bool decided = false, visited = false;
  };

  Sequence& sequence_of(std::span<const backend::Launch> launches);
  LaunchResult<Graph> build(std::span<const backend::Launch> launches) const;
  LaunchResult<Trial> start_trial(Sequence& sequence, std::span<const backend::Launch> launches) const;
  void decide(Sequence& sequence) const;
  LaunchResult<> replay(Graph& graph, std::span<const backend::Launch> launches) const;
  LaunchResult<> run(Sequence& sequence, std::span<const backend::Launch> launches) const;
  static void drop_graph(Sequence& sequence);

  const OwnedStream& stream_;
  std::list<Sequence> sequences_;  ///< The most recently used first.
};

}  // namespace heddle::nvidia
