#pragma once

#include <fmt/core.h>

#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "lanewise/error.hpp"

namespace lanewise {

template <typename... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(kind, fmt::format(format, std::forward<Args>(args)...));
}

/// For what only a bug in Lanewise can cause.
[[noreturn]] void internal_error(std::string_view what);

/// "FILE:LINE:COLUMN", as far as they are known.
std::string to_string(const SourceLocation& location);

/// "FILE:LINE:COLUMN: SEVERITY: MESSAGE", then that line of `text` with a caret. Columns count bytes.
std::string render_diagnostic(const SourceLocation& location, std::string_view text, std::string_view severity,
                              std::string_view message);

/// The entry point that `wanted` selects among `kernels`: itself, or if it is empty the only kernel or "main". Throws
/// `EntryPoint` with the choices otherwise.
std::string choose_entry_point(std::string_view file, std::string_view wanted, std::span<const std::string> kernels);

}  // namespace lanewise
