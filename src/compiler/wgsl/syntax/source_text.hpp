#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lanewise/error.hpp"

namespace lanewise::compiler::wgsl {

/// A place in the text, in bytes.
using Offset = std::uint32_t;

/// The text being compiled, and the way to report an error in it. It keeps a view of `text`.
class SourceText {
 public:
  SourceText(std::string name, std::string_view text);

  const std::string& name() const { return name_; }
  std::string_view text() const { return text_; }

  /// The line and the column, from 1.
  std::pair<std::uint32_t, std::uint32_t> position(Offset at) const;
  std::uint32_t line(Offset at) const { return position(at).first; }

  [[noreturn]] void raise(ErrorKind kind, Offset at, fmt::string_view format, fmt::format_args args) const;

  template <typename... Args>
  [[noreturn]] void fail(Offset at, fmt::format_string<Args...> format, Args&&... args) const {
    raise(ErrorKind::Compile, at, format, fmt::make_format_args(args...));
  }

 private:
  std::string name_;
  std::string_view text_;
  std::vector<Offset> line_starts_;
};

}  // namespace lanewise::compiler::wgsl
