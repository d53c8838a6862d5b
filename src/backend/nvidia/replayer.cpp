#include "backend/nvidia/replayer.hpp"

#include <algorithm>
#include <limits>

namespace heddle::nvidia {
namespace {

constexpr std::size_t kTrialsEachWay = 3, kMostSequences = 64;

}  // namespace

std::size_t batch_length(std::span<const std::uint64_t> kernels) {
  for (std::size_t period = 1; 2 * period <= kernels.size(); ++period) {
    const std::size_t length = detail::round_up(Replayer::kShortestBatch, period);
    const std::size_t evidence = std::max(length, 2 * period);
    if (evidence <= kernels.size() &&
        std::ranges::equal(kernels.subspan(period, evidence - period), kernels.first(evidence - period))) {
      return length;
    }
  }
  return 1;
}

bool SavedLaunch::update(const backend::Launch& launch) {
  if (launch.grid == launch_.grid && launch.block == launch_.block && launch.shared_bytes == launch_.shared_bytes &&
      std::ranges::equal(launch.arguments, arguments_)) {
    return false;
  }
  launch_ = launch;
  arguments_.assign(launch.arguments.begin(), launch.arguments.end());
  return true;
}

Replayer::Sequence& Replayer::sequence_of(std::span<const backend::Launch> launches) {
  std::vector<std::uint64_t> kernels;
  kernels.reserve(launches.size());
  for (const backend::Launch& launch : launches) kernels.push_back(function_of(launch).identity);
  if (const auto known = std::ranges::find(sequences_, kernels, &Sequence::kernels); known != sequences_.end()) {
    sequences_.splice(sequences_.begin(), sequences_, known);
  } else {
    if (sequences_.size() == kMostSequences) sequences_.pop_back();
    sequences_.push_front({std::move(kernels)});
    // A graph's nodes are not launched cooperatively.
    sequences_.front().decided =
        std::ranges::any_of(launches, [](const auto& launch) { return function_of(launch).synchronises_grid; });
  }
  return sequences_.front();
}

LaunchResult<Replayer::Graph> Replayer::build(std::span<const backend::Launch> launches) const {
  Context& context = stream_.context();
  auto description = decltype(Graph::description)::create(context, &Driver::cuGraphCreate, 0);
  if (!description) return description.error();
  std::vector<Node> nodes;
  for (const backend::Launch& launch : launches) {
    cu::GraphNode node = nullptr;
    HEDDLE_TRY(context.call(&Driver::cuGraphAddKernelNode, &node, description->get(),
                            nodes.empty() ? nullptr : &nodes.back().handle, nodes.empty() ? 0 : 1,
                            DriverLaunch(launch).node()));
    nodes.push_back({node, SavedLaunch(launch)});
  }
  auto executable =
      decltype(Graph::executable)::create(context, &Driver::cuGraphInstantiateWithFlags, description->get(), 0);
  if (!executable) return executable.error();
  return Graph{std::move(*description), std::move(*executable), std::move(nodes)};
}

LaunchResult<Replayer::Trial> Replayer::start_trial(Sequence& sequence,
                                                    std::span<const backend::Launch> launches) const {
  if (sequence.trials.size() == kTrialsEachWay) {
    LaunchResult<Graph> graph = build(launches);
    if (!graph) return graph.error();
    sequence.graph.emplace(std::move(*graph));
  }
  Context& context = stream_.context();
  LaunchResult<OwnedEvent> start = create_event(context, true), end = create_event(context, true);
  if (!start) return start.error();
  if (!end) return end.error();
  HEDDLE_TRY(context.call(&Driver::cuEventRecord, start->get(), stream_.get()));
  return Trial{std::move(*start), std::move(*end)};
}

void Replayer::drop_graph(Sequence& sequence) {
  sequence.graph.reset();
  sequence.trials.clear();
  sequence.decided = true;
}

/// Does nothing until the last trial has ended.
void Replayer::decide(Sequence& sequence) const {
  std::array<float, 2> best;
  best.fill(std::numeric_limits<float>::max());
  for (std::size_t i = sequence.trials.size(); i-- > 0;) {
    const auto& [start, end] = sequence.trials[i];
    float milliseconds = 0;
    const cu::Status status =
        stream_.context().status(&Driver::cuEventElapsedTime, &milliseconds, start.get(), end.get());
    if (status == cu::Status::NotReady) return;
    if (status != cu::Status::Success) return drop_graph(sequence);
    best[i / kTrialsEachWay] = std::min(best[i / kTrialsEachWay], milliseconds);
  }
  const auto [singly, as_graph] = best;
  if (as_graph >= singly) return drop_graph(sequence);
  sequence.trials.clear();
  sequence.decided = true;
}

LaunchResult<> Replayer::replay(Graph& graph, std::span<const backend::Launch> launches) const {
  Context& context = stream_.context();
  for (std::size_t i = 0; i < launches.size(); ++i) {
    if (!graph.nodes[i].current.update(launches[i])) continue;
    HEDDLE_TRY(context.call(&Driver::cuGraphExecKernelNodeSetParams, graph.executable.get(), graph.nodes[i].handle,
                            DriverLaunch(launches[i]).node()));
  }
  return context.call(&Driver::cuGraphLaunch, graph.executable.get(), stream_.get());
}

LaunchResult<> Replayer::run(Sequence& sequence, std::span<const backend::Launch> launches) const {
  if (sequence.graph) {
    if (replay(*sequence.graph, launches)) return {};
    drop_graph(sequence);
  }
  for (const backend::Launch& launch : launches) HEDDLE_TRY(DriverLaunch(launch).submit(stream_));
  return {};
}

LaunchResult<> Replayer::submit_recorded(std::span<const backend::Launch> launches) {
  Sequence& sequence = sequence_of(launches);
  if (std::exchange(sequence.visited, true) && !sequence.decided) {
    drop_graph(sequence);
    if (LaunchResult<Graph> graph = build(launches)) sequence.graph.emplace(std::move(*graph));
  }
  return run(sequence, launches);
}

// A failure in timing or in a graph costs only the graph.
LaunchResult<> Replayer::submit(std::span<const backend::Launch> launches) {
  Sequence& sequence = sequence_of(launches);
  if (sequence.trials.size() == 2 * kTrialsEachWay) decide(sequence);
  if (sequence.decided || sequence.trials.size() == 2 * kTrialsEachWay) return run(sequence, launches);

  LaunchResult<Trial> trial = start_trial(sequence, launches);
  if (!trial) drop_graph(sequence);
  HEDDLE_TRY(run(sequence, launches));
  if (sequence.decided) return {};
  if (stream_.context().call(&Driver::cuEventRecord, trial->end.get(), stream_.get())) {
    sequence.trials.push_back(std::move(*trial));
  } else {
    drop_graph(sequence);
  }
  return {};
}

}  // namespace heddle::nvidia
