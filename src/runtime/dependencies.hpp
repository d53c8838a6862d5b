#pragma once

#include <cstddef>
#include <optional>
#include <span>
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

}  // namespace heddle::runtime
