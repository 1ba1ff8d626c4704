#include "devices/cuda/graph.hpp"

#include <utility>
#include <vector>

namespace lanewise::backend::cuda {
namespace {

/// Up to this many nodes are waited for directly. More meet in one empty node, so that edges stay few.
constexpr std::size_t kMaxDirectEdges = 4;

class Graph final : public Replayable {
 public:
  Graph(Stream& stream, std::span<const Command> commands)
      : stream_(stream), commands_(commands), graph_(stream.context()), executable_(stream.context()) {
    const Context::Scope scope(stream.context());
    check(api().cuGraphCreate(graph_.out(), 0), "record a batch");
    std::vector<NodeHandle> after;
    std::vector<NodeHandle> group;
    for (const Command& command : commands) {
      if (command.barrier) after = join(std::exchange(group, {}));
      const Call call(stream.movers(), command);
      check(api().cuGraphAddKernelNode(&group.emplace_back(), graph_, after.data(), after.size(), &call.node()),
            "record a launch");
      nodes_.push_back(group.back());
    }
    check(api().cuGraphInstantiateWithFlags(executable_.out(), graph_, 0), "prepare a batch");
  }

  void changed(std::size_t index) override {
    const Context::Scope scope(stream_.context());
    const Call call(stream_.movers(), commands_[index]);
    check(api().cuGraphExecKernelNodeSetParams(executable_, nodes_[index], &call.node()), "change a batch's arguments");
  }

  Serial replay() override { return stream_.submit(executable_); }

 private:
  std::vector<NodeHandle> join(std::vector<NodeHandle> nodes) {
    if (nodes.size() <= kMaxDirectEdges) return nodes;
    NodeHandle joint = nullptr;
    check(api().cuGraphAddEmptyNode(&joint, graph_, nodes.data(), nodes.size()), "record a barrier");
    return {joint};
  }

  Stream& stream_;
  std::span<const Command> commands_;
  /// The executable's nodes are named by those of the graph, which therefore stays.
  Owned<GraphHandle, &Api::cuGraphDestroy> graph_;
  Owned<ExecutableHandle, &Api::cuGraphExecDestroy> executable_;
  std::vector<NodeHandle> nodes_;
};

}  // namespace

std::unique_ptr<Replayable> make_graph(Stream& stream, std::span<const Command> commands) {
  return std::make_unique<Graph>(stream, commands);
}

}  // namespace lanewise::backend::cuda
