#pragma once

#include "lanewise/analysis.hpp"
#include "runtime/queue/operation.hpp"

namespace lanewise::analysis {

Resources resources_of(const Device& device, const detail::Operation& launch);

}  // namespace lanewise::analysis
