// The graph of the uniformity analysis. An edge from A to B says that A is uniform only if B is.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/MapVector.h>

#include "compiler/wgsl/model/tree.hpp"

namespace lanewise::compiler::wgsl {

using Node = std::uint32_t;

/// One function's graph, with the node for each variable's contents at the point that the walk has reached. Changes to
/// those go in a log, so that a branch costs as much as it changes, however many variables there are.
class FlowGraph {
 public:
  /// A place where paths meet.
  struct Join {
    std::size_t start = 0;
    /// How much of the log the paths so far have brought.
    std::size_t seen = 0;
    bool reached = false;
    llvm::MapVector<const Decl*, Node> merged;
  };

  Node node(std::initializer_list<Node> needs = {});
  /// A node that is not uniform, because of the named thing.
  Node varying(Offset at, llvm::StringRef name);
  void edge(Node from, Node to) { nodes_[from].needs.push_back(to); }

  bool has_contents(const Decl* variable) const { return contents_.contains(variable); }
  Node contents(const Decl* variable) const { return contents_.lookup(variable); }
  void declare(const Decl* variable, Node value) { contents_[variable] = value; }
  void assign(const Decl* variable, Node value);

  std::size_t mark() const { return log_.size(); }
  /// Gives the variables the contents that they had at the mark.
  void rewind(std::size_t mark);

  Join join() const { return {mark(), mark()}; }
  void arrive(Join& join);
  /// Goes on from where the paths met.
  void leave(const Join& join);

  struct Reach {
    llvm::BitVector nodes;
    /// The first varying node's cause.
    std::optional<std::pair<Offset, llvm::StringRef>> varying;
  };

  /// Adds all that `start` needs, and calls `visit` for each node that is new.
  void reach(Node start, Reach& reach, llvm::function_ref<void(Node)> visit) const;

 private:
  struct Entry {
    llvm::SmallVector<Node, 2> needs;
    std::optional<std::pair<Offset, llvm::StringRef>> cause;
  };

  std::vector<Entry> nodes_;
  llvm::DenseMap<const Decl*, Node> contents_;
  /// Each changed variable, with what it held before.
  std::vector<std::pair<const Decl*, Node>> log_;
};

}  // namespace lanewise::compiler::wgsl
