#include "compiler/wgsl/check/flow_graph.hpp"

namespace lanewise::compiler::wgsl {

Node FlowGraph::node(std::initializer_list<Node> needs) {
  nodes_.push_back({needs});
  return nodes_.size() - 1;
}

Node FlowGraph::varying(Offset at, llvm::StringRef name) {
  nodes_.push_back({.cause = std::pair(at, name)});
  return nodes_.size() - 1;
}

void FlowGraph::assign(const Decl* variable, Node value) {
  Node& current = contents_[variable];
  if (current != value) log_.emplace_back(variable, std::exchange(current, value));
}

void FlowGraph::rewind(std::size_t mark) {
  llvm::MapVector<const Decl*, Node> oldest;
  for (const auto& change : llvm::drop_begin(log_, mark)) oldest.insert(change);
  for (const auto& [variable, value] : oldest) assign(variable, value);
}

void FlowGraph::arrive(Join& join) {
  for (const auto& [variable, before] : llvm::drop_begin(log_, join.seen)) {
    const auto [entry, is_new] = join.merged.try_emplace(variable);
    // The paths that came earlier had not changed it.
    if (is_new) entry->second = join.reached ? node({before}) : node();
    edge(entry->second, contents(variable));
  }
  join.seen = mark();
  join.reached = true;
}

void FlowGraph::leave(const Join& join) {
  rewind(join.seen);
  for (const auto& [variable, value] : join.merged) assign(variable, value);
}

void FlowGraph::reach(Node start, Reach& reach, llvm::function_ref<void(Node)> visit) const {
  reach.nodes.resize(nodes_.size());
  for (std::vector<Node> pending = {start}; !pending.empty();) {
    const Node next = pending.back();
    pending.pop_back();
    if (reach.nodes.test(next)) continue;
    reach.nodes.set(next);
    visit(next);
    if (!reach.varying) reach.varying = nodes_[next].cause;
    llvm::append_range(pending, nodes_[next].needs);
  }
}

}  // namespace lanewise::compiler::wgsl
