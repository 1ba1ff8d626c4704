#include "runtime/launch/match.hpp"

#include <algorithm>
#include <charconv>

#include "core/diagnostics.hpp"
#include "runtime/launch/values.hpp"
#include "runtime/text.hpp"

namespace lanewise::detail {
namespace {

std::optional<std::size_t> parameter_named(const KernelInterface& interface, std::string_view name) {
  const auto found = std::ranges::find(interface.parameters, root_of(name), &Parameter::name);
  return found == interface.parameters.end() ? std::nullopt : std::optional(found - interface.parameters.begin());
}

std::optional<std::size_t> override_named(const KernelInterface& interface, std::string_view name) {
  std::uint32_t id = 0;
  const auto [end, error] = std::from_chars(name.begin(), name.end(), id);
  const bool is_id = error == std::errc() && end == name.end();
  const auto found = std::ranges::find_if(
      interface.overrides, [&](const Override& override) { return is_id ? override.id == id : override.name == name; });
  return found == interface.overrides.end() ? std::nullopt : std::optional(found - interface.overrides.begin());
}

double override_value(const KernelInterface& interface, const Override& override, const Argument& argument) {
  const Subject subject{override.name, interface.entry};
  const auto* number = std::get_if<Number>(&argument.value());
  if (std::uint64_t room = 0; number == nullptr || !number->store(override.type, &room)) {
    fail(ErrorKind::ArgumentType, "{} is an override, and takes a number that fits in {}", subject.text(),
         to_string(override.type));
  }
  return number->as<double>();
}

bool has_position(const Parameter& parameter) { return parameter.kind != ParameterKind::Variable; }

[[noreturn]] void fail_count(const KernelInterface& interface, const std::string& problem) {
  std::vector<std::string> wanted;
  for (const Parameter& parameter : interface.parameters) {
    if (has_position(parameter)) wanted.push_back(parameter.name + ": " + parameter.type.name);
  }
  fail(ErrorKind::ArgumentCount, "argument count mismatch: kernel '{}' takes {} ({}), but {}", interface.entry,
       counted(wanted.size(), "argument"), join(wanted), problem);
}

[[noreturn]] void fail_name(const KernelInterface& interface, std::string_view name) {
  std::vector<std::string> names;
  names.reserve(interface.parameters.size() + interface.overrides.size());
  for (const Parameter& parameter : interface.parameters) names.push_back(parameter.name);
  for (const Override& override : interface.overrides) names.push_back(override.name);
  fail(ErrorKind::ArgumentCount, "kernel '{}' has no argument '{}'; it has: {}", interface.entry, name, join(names));
}

void match_name(Match& match, const KernelInterface& interface, const Argument& argument) {
  const std::string& name = argument.name();
  bool repeated = false;
  if (const std::optional<std::size_t> index = parameter_named(interface, name)) {
    Match::Given& given = match.parameters[*index];
    if (name.size() == interface.parameters[*index].name.size()) {
      repeated = std::exchange(given.whole, &argument) != nullptr;
    } else {
      given.members = true;
    }
  } else if (const std::optional<std::size_t> override = override_named(interface, name)) {
    match.overrides.resize(interface.overrides.size());
    const double value = override_value(interface, interface.overrides[*override], argument);
    repeated = std::exchange(match.overrides[*override], value).has_value();
  } else {
    fail_name(interface, name);
  }
  if (repeated) fail(ErrorKind::ArgumentCount, "{} was given twice", Subject{name, interface.entry}.text());
}

}  // namespace

Match::Match(const KernelInterface& interface, Arguments arguments, std::pmr::memory_resource* memory)
    : parameters(interface.parameters.size(), memory), overrides(memory) {
  for (const Argument& argument : arguments) {
    if (!argument.name().empty()) match_name(*this, interface, argument);
  }
  const auto next_unnamed = [&](Arguments::iterator from) {
    return std::find_if(from, arguments.end(), [](const Argument& argument) { return argument.name().empty(); });
  };
  auto next = next_unnamed(arguments.begin());
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    Given& given = parameters[index];
    if (given.whole != nullptr || given.members || !has_position(interface.parameters[index])) continue;
    if (next == arguments.end())
      fail_count(interface, fmt::format("'{}' has no value", interface.parameters[index].name));
    given.whole = &*next;
    next = next_unnamed(next + 1);
  }
  if (next != arguments.end()) fail_count(interface, fmt::format("was given {}", arguments.size()));
}

bool has_argument(const KernelInterface& interface, std::string_view name) {
  return parameter_named(interface, name) || override_named(interface, name);
}

}  // namespace lanewise::detail
