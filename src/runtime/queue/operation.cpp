#include "runtime/queue/operation.hpp"

#include <cstring>

namespace lanewise::detail {
namespace {

bool is_same_launch(const backend::Command& one, const backend::Command& other) {
  const auto* a = std::get_if<backend::Launch>(&one.work);
  const auto* b = std::get_if<backend::Launch>(&other.work);
  return a != nullptr && b != nullptr && a->pipeline == b->pipeline && a->grid == b->grid && a->block == b->block &&
         a->dynamic_shared_bytes == b->dynamic_shared_bytes && !a->grid_from == !b->grid_from &&
         (!a->grid_from ||
          (a->grid_from->memory == b->grid_from->memory && a->grid_from->offset == b->grid_from->offset));
}

}  // namespace

backend::Command Operation::command(bool barrier) const {
  backend::Command command{work, barrier};
  if (auto* launch = std::get_if<backend::Launch>(&command.work)) launch->arguments = arguments;
  return command;
}

void Operation::set_fault_record(std::uint64_t address) {
  if (variant) std::memcpy(&arguments[offsetof(abi::Header, fault_record)], &address, sizeof address);
}

void Segment::append(std::shared_ptr<const Operation> operation, bool barrier) {
  commands.push_back(operation->command(barrier));
  prints = prints || operation->prints();
  operations.push_back(std::move(operation));
}

bool Segment::differs_only_in_arguments(const Segment& other) const {
  if (commands.size() != other.commands.size()) return false;
  for (std::size_t index = 0; index < commands.size(); ++index) {
    const bool same =
        operations[index] == other.operations[index] || is_same_launch(commands[index], other.commands[index]);
    if (!same || commands[index].barrier != other.commands[index].barrier) return false;
  }
  return true;
}

backend::Serial Replay::issue(backend::Backend& backend, const std::shared_ptr<const Segment>& segment) {
  if (!std::exchange(has_run, true)) return backend.submit(segment->commands);
  if (!recording) {
    recorded = segment->operations;
    recording = backend.record(segment->commands);
  } else if (recorded_segment.lock() != segment) {
    recorded_segment.reset();
    for (std::size_t index = 0; index < recorded.size(); ++index) {
      const std::shared_ptr<const Operation>& operation = segment->operations[index];
      if (operation == recorded[index]) continue;
      if (operation->arguments != recorded[index]->arguments) backend.update(*recording, index, operation->arguments);
      recorded[index] = operation;
    }
  }
  recorded_segment = segment;
  return backend.replay(*recording);
}

std::shared_ptr<Block> make_fault_record(Pool& host_pool, std::size_t count) {
  std::shared_ptr<Block> block = host_pool.allocate(count * sizeof(abi::FaultRecord));
  if (!block->zeroed()) std::memset(block->host(), 0, count * sizeof(abi::FaultRecord));
  return block;
}

}  // namespace lanewise::detail
