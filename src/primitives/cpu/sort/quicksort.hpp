#pragma once

#include "primitives/cpu/algorithms.hpp"

namespace lanewise::primitives::cpu {

/// Sorts keys without values in place, on all threads. It is not stable, so it declines, with nothing changed, where
/// equal keys could differ in their bits; and also where the CPU's vectors are too narrow.
bool try_quicksort(Items keys, Order order);

}  // namespace lanewise::primitives::cpu
