#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "lanewise/error.hpp"
#include "lanewise/source.hpp"

namespace lanewise::analysis {

/// Without their ends, and without a byte order mark.
std::vector<std::string> split_lines(std::string_view text);

/// Quotes lines of a source and of the files that it includes.
class SourceLines {
 public:
  explicit SourceLines(const Source& source) { files_[source.name] = split_lines(source.text); }

  /// Without its indentation, and cut short if it is very long. Empty if the file is gone.
  std::string at(const SourceLocation& location);

 private:
  std::map<std::string, std::vector<std::string>> files_;
};

}  // namespace lanewise::analysis
