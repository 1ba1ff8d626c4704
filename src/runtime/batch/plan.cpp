#include "runtime/batch/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>

namespace lanewise::detail {
namespace {

/// Enough independent work to fill any device many times over.
constexpr std::size_t kWindowRanges = 1024;

/// Widens the entry for the use's allocation to cover it.
void merge(std::vector<Use>& uses, std::unordered_map<const Allocation*, std::size_t>& places, const Use& use) {
  const auto [place, added] = places.try_emplace(use.allocation, uses.size());
  if (added) return uses.push_back(use);
  Use& merged = uses[place->second];
  const std::uint64_t end = std::max(merged.address + merged.size, use.address + use.size);
  merged.address = std::min(merged.address, use.address);
  merged.size = end - merged.address;
  merged.read = merged.read || use.read;
  merged.written = merged.written || use.written;
}

std::shared_ptr<Replay> replay_for(const Segment& segment, const Plan* previous, std::size_t step) {
  const auto* before =
      previous != nullptr && step < previous->steps.size() ? std::get_if<DeviceStep>(&previous->steps[step]) : nullptr;
  return before != nullptr && segment.differs_only_in_arguments(**before) ? (*before)->replay
                                                                          : std::make_shared<Replay>();
}

}  // namespace

Plan::Plan(const std::vector<BatchCommand>& commands, const std::shared_ptr<Block>& fault_record,
           const Plan* previous) {
  HazardWindow window(kWindowRanges);
  std::unordered_map<const Allocation*, std::size_t> places;
  Segment segment;
  const auto end_segment = [&] {
    window.clear();
    if (segment.commands.empty()) return;
    segment.fault_record = fault_record;
    segment.replay = replay_for(segment, previous, steps.size());
    steps.emplace_back(std::make_shared<const Segment>(std::exchange(segment, {})));
  };

  for (std::size_t index = 0; index < commands.size(); ++index) {
    const BatchCommand& command = commands[index];
    if (command.info.kind == CommandKind::Barrier) window.close(Hazard::Requested, index);
    if (command.step) {
      end_segment();
      steps.push_back(*command.step);
    }
    for (const std::shared_ptr<const Operation>& operation : command.operations) {
      const std::optional<Conflict> conflict = window.add(operation->footprint(), index);
      // The operations of one command wait for each other too, but that is not the user's concern.
      if (conflict && conflict->command != index) barriers.push_back({*conflict, index});
      segment.append(operation, conflict || segment.commands.empty());
      for (const Use& use : operation->uses) merge(uses, places, use);
      loads_pointers = loads_pointers || operation->footprint().everything;
    }
    for (const Use& use : command.host_uses) merge(uses, places, use);
    everything = everything || loads_pointers || command.touches_everything;
  }
  end_segment();
}

BarrierInfo describe(const Plan::Barrier& barrier, const std::vector<BatchCommand>& commands) {
  /// By `Hazard`. The arguments are the later command, the earlier one and the range.
  constexpr auto kReasons = std::to_array<std::string_view>({
      "{0} reads {2}, which {1} writes",
      "{0} writes {2}, which {1} reads",
      "{0} writes {2}, which {1} writes too",
      "{0} or {1} follows pointers, and so may touch any buffer",
      "{0} comes after {1}",
      "{0} and the commands up to {1} use more ranges than are tracked at once",
  });
  const auto& [hazard, earlier, use] = barrier.conflict;
  const auto name = [&](std::size_t index) { return fmt::format("#{} '{}'", index, commands[index].info.label); };
  const std::string range = use == nullptr ? "" : fmt::format("{} ({})", use->name, use->allocation->name());
  return {earlier, barrier.command, hazard,
          fmt::format(fmt::runtime(kReasons[static_cast<std::size_t>(hazard)]), name(barrier.command), name(earlier),
                      range)};
}

}  // namespace lanewise::detail
