#include "compiler/wgsl/syntax/source_text.hpp"

#include <algorithm>

#include "compiler/wgsl/limits.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::wgsl {

SourceText::SourceText(std::string name, std::string_view text) : name_(std::move(name)), text_(text), line_starts_{0} {
  if (text.size() > kMaxSourceBytes) {
    lanewise::fail(ErrorKind::Compile, "{} has {} bytes; the limit for WGSL is {} MiB", name_, text.size(),
                   kMaxSourceBytes >> 20);
  }
  for (Offset at = 0; at < text.size(); ++at) {
    if (text[at] == '\n' || (text[at] == '\r' && !text.substr(at).starts_with("\r\n"))) line_starts_.push_back(at + 1);
  }
}

std::pair<std::uint32_t, std::uint32_t> SourceText::position(Offset at) const {
  const auto next = std::ranges::upper_bound(line_starts_, at);
  return {next - line_starts_.begin(), at - next[-1] + 1};
}

void SourceText::raise(ErrorKind kind, Offset at, fmt::string_view format, fmt::format_args args) const {
  const auto [line, column] = position(at);
  const SourceLocation location{name_, line, column};
  throw Error(kind, render_diagnostic(location, text_, "error", fmt::vformat(format, args)), location);
}

}  // namespace lanewise::compiler::wgsl
