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
