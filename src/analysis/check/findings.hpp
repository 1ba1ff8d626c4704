#pragma once

#include <vector>

#include "analysis/check/checker.hpp"

namespace lanewise::analysis {

/// Puts sightings into words, once for each place.
CheckReport describe(const Replay& replay, std::vector<Sighting> sightings);

bool is_same_place(const Finding& a, const Finding& b);

}  // namespace lanewise::analysis
