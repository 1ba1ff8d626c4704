#pragma once

#include "primitives/common/item_count.hpp"

namespace lanewise::primitives {

// Steps of other algorithms: `out[i] = i`, `out[i] = in[i]`, and a gather or a scatter.
void write_indices(Call& call, const AnyBuffer& out, const ItemCount& count);
void convert(Call& call, const AnyBuffer& in, const AnyBuffer& out, const ItemCount& count);
enum class Move : bool { Gather, Scatter };
void move_items(Call& call, Move move, const AnyBuffer& from, const AnyBuffer& indices, const AnyBuffer& to,
                const ItemCount& count);

}  // namespace lanewise::primitives
