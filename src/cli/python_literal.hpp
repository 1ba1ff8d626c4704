#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lanewise::cli {

/// As much of Python's literals as a .npy header holds.
struct PythonLiteral {
  /// A string's contents with its escapes left in, or a word such as `True` or `12`.
  std::string text;
  /// A tuple's or list's items; a dictionary's keys and values in turn.
  std::vector<PythonLiteral> items;
  bool is_sequence = false;

  /// These throw for what is not there.
  const PythonLiteral& at(std::size_t index) const;
  const PythonLiteral& at(std::string_view key) const;
};

PythonLiteral parse_python_literal(std::string_view text);

}  // namespace lanewise::cli
