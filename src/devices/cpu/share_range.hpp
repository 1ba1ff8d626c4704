#pragma once

#include "core/backend.hpp"
#include "devices/common/work_queue.hpp"

namespace lanewise::backend::cpu {

/// Runs `body` over `[0, count)` on the queue's threads, waits, and throws the first exception that it threw.
void share_range(WorkQueue& queue, std::size_t count, const RangeBody& body);

}  // namespace lanewise::backend::cpu
