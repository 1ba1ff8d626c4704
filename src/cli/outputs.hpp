#pragma once

#include "cli/commands.hpp"

namespace lanewise::cli {

/// Throws unless each file that the command is to write can be written, and is neither another of them nor the kernel's
/// own. A misspelt path should not cost a long run.
void check_outputs(const Options& options);

}  // namespace lanewise::cli
