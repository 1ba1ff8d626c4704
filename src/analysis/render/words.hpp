// What the text and the page both say.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "lanewise/analysis.hpp"

namespace lanewise::analysis {

std::string percent(double fraction);
/// Three digits and a decimal prefix, as in "1.25 GB/s".
std::string quantity(double amount, std::string_view unit);

/// The kernel and its device.
std::string headline(const Profile& profile);
/// Labels and their values.
std::vector<std::pair<std::string, std::string>> summary(const Profile& profile);
/// What may be slow on one line.
std::vector<std::string> remarks(const Profile& profile, const Counts& line);

}  // namespace lanewise::analysis
