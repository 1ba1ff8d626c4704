#include "cli/python_literal.hpp"

#include <algorithm>

#include "cli/errors.hpp"

namespace lanewise::cli {
namespace {

constexpr int kMaxDepth = 128;

[[noreturn]] void damaged() { reject("its header is damaged"); }

/// Skips to the next token, and gives its first character.
char peek(std::string_view& text) {
  const std::size_t start = text.find_first_not_of(" \t\r\n,:");
  if (start == std::string_view::npos) damaged();
  text.remove_prefix(start);
  return text.front();
}

PythonLiteral parse(std::string_view& text, int depth) {
  PythonLiteral literal;
  const char first = peek(text);
  std::size_t end = 1;
  if (const std::size_t bracket = std::string_view("([{").find(first); bracket != std::string_view::npos) {
    if (depth == kMaxDepth) damaged();
    literal.is_sequence = true;
    text.remove_prefix(1);
    while (peek(text) != ")]}"[bracket]) literal.items.push_back(parse(text, depth + 1));
  } else if (first == '\'' || first == '"') {
    while (end < text.size() && text[end] != first) end += text[end] == '\\' ? 2 : 1;
    if (end >= text.size()) damaged();
    literal.text = text.substr(1, end++ - 1);
  } else {
    end = std::min(text.find_first_of(" ,:)]}"), text.size());
    if (end == 0) damaged();
    literal.text = text.substr(0, end);
  }
  text.remove_prefix(end);
  return literal;
}

}  // namespace

const PythonLiteral& PythonLiteral::at(std::size_t index) const {
  if (index >= items.size()) damaged();
  return items[index];
}

const PythonLiteral& PythonLiteral::at(std::string_view key) const {
  std::size_t index = 0;
  while (at(index).text != key) index += 2;
  return at(index + 1);
}

PythonLiteral parse_python_literal(std::string_view text) { return parse(text, 0); }

}  // namespace lanewise::cli
