#pragma once

#include "primitives/common/item_count.hpp"
#include "primitives/cpu/algorithms.hpp"

namespace lanewise::primitives {

/// The GPUs' stable sort, in place. Levels cut the items into buckets that fit a workgroup's shared memory, by ranges
/// or by splitters drawn from a sample, and one more pass sorts each bucket. So the number of passes follows the number
/// of items, and not the keys' width or distribution: three, up to 2^29.
void sample_sort(Call& call, const AnyBuffer& keys, const std::optional<AnyBuffer>& values, const ItemCount& count,
                 cpu::Order order);

/// Like that sort, it takes scratch memory for one copy of `keys` and one of `indices`.
void sample_argsort(Call& call, const AnyBuffer& keys, const AnyBuffer& indices, const ItemCount& count,
                    cpu::Order order);

}  // namespace lanewise::primitives
