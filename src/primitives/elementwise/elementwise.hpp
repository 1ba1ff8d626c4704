#pragma once

#include "primitives/common/item_count.hpp"

namespace lanewise::primitives {

// Steps of other algorithms: `out[i] = i`, and `out[i] = in[i]`.
void write_indices(Call& call, const AnyBuffer& out, const ItemCount& count);
void convert(Call& call, const AnyBuffer& in, const AnyBuffer& out, const ItemCount& count);

}  // namespace lanewise::primitives
