#pragma once

#include "lanewise/analysis.hpp"

namespace lanewise::analysis {

/// At most three sentences.
std::vector<std::string> verdict_on(const Profile& profile);

}  // namespace lanewise::analysis
