// Work that has been checked and is ready for a backend.
#pragma once

#include <memory>
#include <memory_resource>
#include <span>
#include <string_view>
#include <vector>

#include "core/backend.hpp"
#include "runtime/launch/variant.hpp"
#include "runtime/memory/allocation.hpp"

namespace lanewise::detail {

/// A range of memory that work touches.
struct Use {
  /// Valid only until the work has been submitted; the addresses are valid after that too.
  const Allocation* allocation = nullptr;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  bool read = false;
  bool written = false;
  /// The parameter, or the range's part in a copy or fill.
  std::string_view name;
  /// Lasts until the work has ended.
  const backend::Memory* memory = allocation != nullptr ? allocation->range.memory : nullptr;

  bool overlaps(const Use& other) const {
    return size != 0 && other.size != 0 && address < other.address + other.size && other.address < address + size;
  }
  bool conflicts_with(const Use& other) const { return (written || other.written) && overlaps(other); }
  backend::Range range() const { return {memory, memory != nullptr ? address - memory->address : 0, size}; }
};

/// All that work touches.
struct Footprint {
  std::span<const Use> uses;
  bool everything = false;
};

/// One launch, copy or fill. A single launch builds it on the stack, through `memory`; a copy of it is on the heap.
struct Operation {
  explicit Operation(std::pmr::memory_resource* memory = std::pmr::new_delete_resource())
      : arguments(memory), uses(memory) {}

  Footprint footprint() const { return {uses, variant && variant->loads_pointers}; }
  bool prints() const { return variant && variant->prints; }
  /// It points into this operation.
  backend::Command command(bool barrier) const;
  void set_fault_record(std::uint64_t address);

  decltype(backend::Command::work) work;
  std::pmr::vector<std::byte> arguments;
  std::pmr::vector<Use> uses;
  /// Null for a copy or fill.
  std::shared_ptr<const Variant> variant;
  std::vector<std::shared_ptr<Allocation>> temporaries;
};

struct Replay;

/// Operations that go to the backend together. It never changes, so work that is held back keeps its values.
struct Segment {
  std::vector<std::shared_ptr<const Operation>> operations;
  /// One for each operation.
  std::vector<backend::Command> commands;
  /// Holds the `abi::FaultRecord` that its launches point to.
  std::shared_ptr<Block> fault_record;
  bool prints = false;
  /// Shared by segments that differ only in the bytes of their arguments. Null for what runs once.
  std::shared_ptr<Replay> replay;

  void append(std::shared_ptr<const Operation> operation, bool barrier);
  bool differs_only_in_arguments(const Segment& other) const;
};

/// Used under the queue's lock.
struct Replay {
  /// Submits the segment: plainly the first time, and from a recording after that.
  backend::Serial issue(backend::Backend& backend, const std::shared_ptr<const Segment>& segment);

  bool has_run = false;
  std::weak_ptr<const Segment> recorded_segment;
  /// What the recording holds now. Before it, so that their pipelines outlive it.
  std::vector<std::shared_ptr<const Operation>> recorded;
  std::unique_ptr<backend::Recording> recording;
};

/// A new, cleared fault record.
std::shared_ptr<Block> make_fault_record(Pool& host_pool, std::size_t count = 1);

}  // namespace lanewise::detail
