#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lanewise/grid.hpp"
#include "lanewise/source.hpp"

namespace lanewise::cli {

/// `NAME=VALUE`.
struct Assignment {
  std::string name;
  std::string value;
};

/// What the command line said. Each command reads its own part.
struct Options {
  std::string file;
  CompileOptions compile;
  std::vector<Assignment> values;
  bool json = false;

  std::string device;
  Grid grid;
  bool has_grid = false;
  std::vector<Assignment> saves;
  std::optional<unsigned> repeat;
  std::string html;

  std::vector<std::string> targets;
  std::string output;
};

void devices_command(const Options& options);
void run_command(const Options& options);
void check_command(const Options& options);
void profile_command(const Options& options);
void compile_command(const Options& options);

}  // namespace lanewise::cli
