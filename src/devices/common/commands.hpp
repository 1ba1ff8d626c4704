#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/backend.hpp"

namespace lanewise::backend {

/// Lets `std::visit` take one lambda for each kind of command.
template <typename... Cases>
struct Visitor : Cases... {
  using Cases::operator()...;
};
template <typename... Cases>
Visitor(Cases...) -> Visitor<Cases...>;

/// A fill's pattern, repeated to 8 bytes.
constexpr std::uint64_t widened_pattern(const Fill& fill) {
  const std::uint64_t mask = UINT64_MAX >> (64 - 8 * fill.width);
  return (fill.pattern & mask) * (UINT64_MAX / mask);
}

constexpr std::uint64_t address_of(const Range& range) { return range.memory->address + range.offset; }

inline std::byte* host_bytes(const Range& range) {
  return range.memory->host ? range.memory->host + range.offset : nullptr;
}

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t step) { return (value + step - 1) / step * step; }

/// Whether a grid that came from a buffer runs anything.
constexpr bool is_runnable(const Dim3& grid) {
  return grid.x <= kMaxGrid.x && grid.y <= kMaxGrid.y && grid.z <= kMaxGrid.z && grid.volume() != 0;
}

/// The largest copy or fill that is over in about the time of a launch.
inline constexpr std::uint64_t kBriefBytes = 64 << 10;

/// Whether the commands are one small copy or fill. A wait for the work before them loses nothing by covering them too.
bool is_brief(std::span<const Command> commands);

/// Whether the commands are so few and narrow that handing them over probably takes longer than running them.
bool is_small(std::span<const Command> commands);

/// Commands that own their argument bytes.
class KeptCommands : public Recording {
 public:
  explicit KeptCommands(std::span<const Command> commands);
  KeptCommands(const KeptCommands&) = delete;
  KeptCommands& operator=(const KeptCommands&) = delete;

  /// The first has a barrier.
  std::span<const Command> commands() const { return commands_; }
  void set_arguments(std::size_t index, std::span<const std::byte> arguments);

 private:
  std::vector<Command> commands_;
  std::vector<std::vector<std::byte>> arguments_;
};

}  // namespace lanewise::backend
