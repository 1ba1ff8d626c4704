#pragma once

#include "primitives/common/item_count.hpp"

namespace lanewise::primitives {

/// `out[i] = i`, as a step of another algorithm.
void write_indices(Call& call, const AnyBuffer& out, const ItemCount& count);

}  // namespace lanewise::primitives
