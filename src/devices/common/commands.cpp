#include "devices/common/commands.hpp"

namespace lanewise::backend {

bool is_brief(std::span<const Command> commands) {
  return commands.size() == 1 && std::visit(Visitor{[](const Launch&) { return false; },
                                                    [](const auto& other) { return other.to.size <= kBriefBytes; }},
                                            commands.front().work);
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
