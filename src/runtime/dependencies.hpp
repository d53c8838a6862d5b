#pragma once

#include <cstddef>
#include <optional>
#include <queue>
#include <span>
#include <unordered_set>
#include <vector>

namespace heddle::runtime {

/// Which pieces of work must wait for which. They are numbered from 0, as they are added.
class Dependencies {
 public:
  using Node = std::size_t;

  Node add_node();
  /// Removes every edge to or from `node`.
  void isolate(Node node);
  bool has_edge(Node from, Node to) const;
  /// There must be no such edge yet.
  void add_edge(Node from, Node to);
  void remove_edge(Node from, Node to);

  /// Its direct neighbours, in the order in which the edges were added.
  const std::vector<Node>& before(Node node) const { return links_[node].before; }
  const std::vector<Node>& after(Node node) const { return links_[node].after; }

  /// For each node, whether it has ended by the time that all of `last` have.
  std::vector<bool> ended_with(std::span<const Node> last) const;
  /// An order to run them in, with earlier numbers first where the edges allow. None if they form a cycle.
  std::optional<std::vector<Node>> order() const;

 private:
  struct Links {
    std::vector<Node> before, after;
  };
  std::vector<Links> links_;
};

/// Dependencies::ended_with for a few recent nodes of many: it goes back only as far as it is asked. So it may miss a
/// node that only nodes with lower numbers wait for.
class RecentAncestors {
 public:
  using Node = Dependencies::Node;

  RecentAncestors(const Dependencies& dependencies, std::span<const Node> last);
  bool contains(Node node);

 private:
  void add(std::span<const Node> nodes);

  const Dependencies& dependencies_;
  std::unordered_set<Node> found_;
  std::priority_queue<Node> unexplored_;
};

}  // namespace heddle::runtime
