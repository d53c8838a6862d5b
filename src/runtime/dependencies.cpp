#include "runtime/dependencies.hpp"

#include <algorithm>

namespace heddle::runtime {

Dependencies::Node Dependencies::add_node() {
  links_.emplace_back();
  return links_.size() - 1;
}

void Dependencies::isolate(Node node) {
  for (const Node from : before(node)) std::erase(links_[from].after, node);
  for (const Node to : after(node)) std::erase(links_[to].before, node);
  links_[node] = {};
}

bool Dependencies::has_edge(Node from, Node to) const {
  if (after(from).size() < before(to).size()) return std::ranges::count(after(from), to) != 0;
  return std::ranges::count(before(to), from) != 0;
}

void Dependencies::add_edge(Node from, Node to) {
  links_[from].after.push_back(to);
  links_[to].before.push_back(from);
}

void Dependencies::remove_edge(Node from, Node to) {
  std::erase(links_[from].after, to);
  std::erase(links_[to].before, from);
}

std::vector<bool> Dependencies::ended_with(std::span<const Node> last) const {
  std::vector<bool> ended(links_.size());
  for (std::vector<Node> pending(last.begin(), last.end()); !pending.empty();) {
    const Node node = pending.back();
    pending.pop_back();
    if (ended[node]) continue;
    ended[node] = true;
    pending.insert(pending.end(), before(node).begin(), before(node).end());
  }
  return ended;
}

std::optional<std::vector<Dependencies::Node>> Dependencies::order() const {
  std::priority_queue<Node, std::vector<Node>, std::greater<>> ready;
  std::vector<std::size_t> awaited(links_.size());
  for (Node node = 0; node < links_.size(); ++node) {
    awaited[node] = before(node).size();
    if (awaited[node] == 0) ready.push(node);
  }
  std::vector<Node> ordered;
  while (!ready.empty()) {
    ordered.push_back(ready.top());
    ready.pop();
    for (const Node next : after(ordered.back()))
      if (--awaited[next] == 0) ready.push(next);
  }
  if (ordered.size() != links_.size()) return std::nullopt;
  return ordered;
}

RecentAncestors::RecentAncestors(const Dependencies& dependencies, std::span<const Node> last)
    : dependencies_(dependencies) {
  add(last);
}

void RecentAncestors::add(std::span<const Node> nodes) {
  for (const Node node : nodes)
    if (found_.insert(node).second) unexplored_.push(node);
}

bool RecentAncestors::contains(Node node) {
  while (!found_.contains(node) && !unexplored_.empty() && unexplored_.top() > node) {
    const Node next = unexplored_.top();
    unexplored_.pop();
    add(dependencies_.before(next));
  }
  return found_.contains(node);
}

}  // namespace heddle::runtime
