// The steps of a quicksort, in vectors and in place. They see keys as words, and order them by a *code*: a signed
// number that differs wherever the words do.
#pragma once

#include <cstddef>
#include <cstdint>

#include "primitives/cpu/host.hpp"

namespace lanewise::primitives::cpu {

/// A word's code is the word, with the bits `if_negative` flipped if its top bit is set, and then the bits `always`.
struct Coding {
  std::int64_t if_negative;
  std::int64_t always;
};

struct WordSteps {
  /// A code with keys both above it and not above it, near their median; none if all the keys are equal. `is_safe`
  /// halves the range of the codes instead, which no order of keys can defeat.
  std::optional<std::int64_t> (*choose_pivot)(Items keys, Coding coding, bool is_safe);
  /// Moves the keys that are not above the pivot to the front, and gives their number. Both need over 256 keys.
  std::size_t (*partition)(Items keys, Coding coding, std::int64_t pivot);
  /// Sorts on this thread. Its pivots are safe after `unsafe_levels` cuts.
  void (*sort)(Items keys, Coding coding, int unsafe_levels);
  /// Whether any float is NaN or a negative zero, and so equal to a key with other bits. The usual NaN may be let pass.
  bool (*has_twins)(Items floats, bool allows_nan);
};

/// Null where the CPU's vectors are too narrow for keys of this many bytes to gain.
const WordSteps* word_steps(std::size_t key_size);

}  // namespace lanewise::primitives::cpu
