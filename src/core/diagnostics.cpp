#include "core/diagnostics.hpp"

#include <algorithm>
#include <array>

namespace lanewise {
namespace {

std::string_view line_of(std::string_view text, std::uint32_t number) {
  for (; number > 1; --number) {
    const std::size_t end = text.find_first_of("\r\n");
    if (end == std::string_view::npos) return {};
    text.remove_prefix(end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
  }
  return text.substr(0, text.find_first_of("\r\n"));
}

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

/// Moves `at` back to the start of a UTF-8 character.
std::size_t character_start(std::string_view line, std::size_t at) {
  while (at > 0 && at < line.size() && continues_character(line[at])) --at;
  return at;
}

}  // namespace

Error::Error(ErrorKind kind, const std::string& message, std::optional<SourceLocation> location)
    : std::runtime_error(message), kind_(kind), location_(std::move(location)) {}

std::string_view to_string(ErrorKind kind) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"compile", "entry point", "argument count", "argument type", "argument", "wrong device", "grid", "no device",
       "unsupported", "freed", "out of memory", "fault", "cancelled", "device lost", "file", "internal"});
  static_assert(kNames.size() == static_cast<std::size_t>(ErrorKind::Internal) + 1);
  return kNames[static_cast<std::size_t>(kind)];
}

void internal_error(std::string_view what) {
  fail(ErrorKind::Internal, "internal error: {}. This is a bug in Lanewise; please report it with the kernel", what);
}

std::string to_string(const SourceLocation& location) {
  if (location.line == 0) return location.file;
  if (location.column == 0) return fmt::format("{}:{}", location.file, location.line);
  return fmt::format("{}:{}:{}", location.file, location.line, location.column);
}

std::string render_diagnostic(const SourceLocation& location, std::string_view text, std::string_view severity,
                              std::string_view message) {
  std::string out = fmt::format("{}: {}: {}", to_string(location), severity, message);
  const std::string_view line = location.line == 0 ? std::string_view() : line_of(text, location.line);
  if (line.empty()) return out;

  // Generated source can hold a whole program on one line, so show a window around the column.
  constexpr std::size_t kContext = 120;
  const std::size_t column = std::min<std::size_t>(std::max(location.column, 1U) - 1, line.size());
  const std::size_t first = character_start(line, column > kContext ? column - kContext : 0);
  const std::size_t end = character_start(line, std::min(line.size(), column + kContext));
  out += fmt::format("\n{:5} | {}", location.line, line.substr(first, end - first));
  if (location.column == 0) return out;

  out += "\n      | ";
  for (const char byte : line.substr(first, column - first)) {
    if (!continues_character(byte)) out += byte == '\t' ? '\t' : ' ';
  }
  return out + '^';
}

std::string choose_entry_point(std::string_view file, std::string_view wanted, std::span<const std::string> kernels) {
  if (wanted.empty() && kernels.size() == 1) return kernels.front();
  const auto found = std::ranges::find(kernels, wanted.empty() ? "main" : wanted);
  if (found != kernels.end()) return *found;

  if (kernels.empty()) fail(ErrorKind::EntryPoint, "{} has no kernel", file);
  std::string choices;
  for (const std::string& kernel : kernels) choices += (choices.empty() ? "" : ", ") + kernel;
  if (wanted.empty()) {
    fail(ErrorKind::EntryPoint, "{} has several kernels; choose an entry point among: {}", file, choices);
  }
  fail(ErrorKind::EntryPoint, "{} has no entry point '{}'; it has: {}", file, wanted, choices);
}

}  // namespace lanewise
