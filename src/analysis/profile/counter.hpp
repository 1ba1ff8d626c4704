#pragma once

#include "analysis/replay.hpp"
#include "lanewise/analysis.hpp"

namespace lanewise::analysis {

/// Runs workgroups until all are done or the time is up. It leaves the roofline and the efficiency open.
KernelCounts count_launch(const Replay& replay, Seconds limit);

}  // namespace lanewise::analysis
