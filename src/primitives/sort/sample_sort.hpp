#pragma once

#include "primitives/common/item_count.hpp"
#include "primitives/cpu/algorithms.hpp"

namespace lanewise::primitives {

/// The GPUs' stable sort, in place. Levels cut the items into buckets that fit a workgroup's shared memory, by ranges
/// or by splitters drawn from a sample, and one more pass sorts each bucket. So the number of passes follows the number
/// of items, and not the keys' width or distribution: three, up to 2^29. `room` is memory that may stand in for
/// scratch.
void sample_sort(Call& call, const AnyBuffer& keys, const std::optional<AnyBuffer>& values, const ItemCount& count,
                 cpu::Order order, const std::optional<AnyBuffer>& room = std::nullopt);

}  // namespace lanewise::primitives
