// Turns a batch's commands into steps for the queue, with barriers only where they are needed.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "lanewise/batch.hpp"
#include "runtime/queue/hazards.hpp"
#include "runtime/queue/job.hpp"

namespace lanewise::detail {

/// A launch as the user gave it, kept so that it can be bound again with other values.
struct LaunchRequest {
  Kernel kernel;
  Grid grid;
  /// By name, as far as the parameters have names.
  std::vector<Argument> arguments;
};

struct BatchCommand {
  CommandInfo info;
  std::vector<std::shared_ptr<const Operation>> operations;
  /// For a host function, a wait or a signal.
  std::optional<Step> step;
  std::optional<LaunchRequest> launch;
  /// What a copy, a fill or a host function keeps alive.
  std::vector<AnyBuffer> buffers;
  /// What a host function touches, unless that is everything.
  std::vector<Use> host_uses;
  bool touches_everything = false;
};

struct Plan {
  struct Barrier {
    Conflict conflict;
    std::size_t command;
  };

  /// Takes over those recordings of `previous` that still fit.
  Plan(const std::vector<BatchCommand>& commands, const std::shared_ptr<Block>& fault_record, const Plan* previous);

  Footprint footprint() const { return {uses, everything}; }

  std::vector<Step> steps;
  std::vector<Barrier> barriers;
  /// One for each allocation, whatever the number of commands, so that a replay checks little.
  std::vector<Use> uses;
  bool everything = false;
  bool loads_pointers = false;
};

BarrierInfo describe(const Plan::Barrier& barrier, const std::vector<BatchCommand>& commands);

}  // namespace lanewise::detail
