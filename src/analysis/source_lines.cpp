#include "analysis/source_lines.hpp"

#include <algorithm>
#include <filesystem>

#include "lanewise/files.hpp"

namespace lanewise::analysis {

std::vector<std::string> split_lines(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(text.size(), end + (text.substr(end).starts_with("\r\n") ? 2 : 1)));
  }
  return lines;
}

std::string SourceLines::at(const SourceLocation& location) {
  constexpr std::size_t kLongest = 240;
  const auto [file, is_new] = files_.try_emplace(location.file);
  std::error_code error;
  if (is_new && std::filesystem::is_regular_file(location.file, error)) {
    file->second = split_lines(read_file(location.file));
  }
  if (location.line == 0 || location.line > file->second.size()) return {};
  std::string_view line = file->second[location.line - 1];
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  if (line.size() <= kLongest) return std::string(line);
  std::size_t end = kLongest;
  while (end > 0 && (line[end] & 0xC0) == 0x80) --end;
  return std::string(line.substr(0, end)) + "...";
}

}  // namespace lanewise::analysis
