#include "devices/common/commands.hpp"

#include <algorithm>

namespace lanewise::backend {
namespace {

constexpr std::size_t kSmallCount = 8;
constexpr std::uint64_t kSmallLaunchThreads = 1 << 16;

bool is_small_launch(const Command& command) {
  const auto* launch = std::get_if<Launch>(&command.work);
  return launch && !launch->grid_from && launch->grid.volume() <= kSmallLaunchThreads / launch->block.volume();
}

}  // namespace

bool is_brief(std::span<const Command> commands) {
  return commands.size() == 1 && std::visit(Visitor{[](const Launch&) { return false; },
                                                    [](const auto& other) { return other.to.size <= kBriefBytes; }},
                                            commands.front().work);
}

bool is_small(std::span<const Command> commands) {
  return commands.size() <= kSmallCount && std::ranges::all_of(commands, [](const Command& command) {
           return is_small_launch(command) || is_brief({&command, 1});
         });
}

KeptCommands::KeptCommands(std::span<const Command> commands)
    : commands_(commands.begin(), commands.end()), arguments_(commands.size()) {
  for (std::size_t index = 0; index < commands.size(); ++index) {
    if (const auto* launch = std::get_if<Launch>(&commands[index].work)) set_arguments(index, launch->arguments);
  }
  if (!commands_.empty()) commands_.front().barrier = true;
}

void KeptCommands::set_arguments(std::size_t index, std::span<const std::byte> arguments) {
  arguments_[index].assign(arguments.begin(), arguments.end());
  std::get<Launch>(commands_[index].work).arguments = arguments_[index];
}

}  // namespace lanewise::backend
