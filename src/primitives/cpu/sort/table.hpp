#pragma once

#include <cstring>

#include "primitives/cpu/host.hpp"

namespace lanewise::primitives::cpu {

/// Keys, and the values that move with them, if there are any.
struct Table {
  Items keys;
  Items values;

  std::size_t size() const { return keys.size; }
  Table slice(std::size_t first, std::size_t count) const {
    return {keys.slice(first, count), values.data ? values.slice(first, count) : values};
  }
};

/// Calls `move(from, to)` with the words of the keys, then with those of the values. A column that both
/// tables share is passed over.
template <typename Move>
void for_each_column(const Table& from, const Table& to, const Move& move) {
  for (const auto column : {&Table::keys, &Table::values}) {
    if ((from.*column).data == (to.*column).data) continue;
    visit_word(size_of((to.*column).type), [&]<typename Word>(Word) {
      move((from.*column).template as<Word>(), (to.*column).template as<Word>());
    });
  }
}

/// Starts to fetch a few rows from `first` on, which may lie past the end. The passes over a table are busy for long
/// spells, in which the processor would not fetch by itself.
inline void prefetch_rows(const Items& items, std::size_t first, std::size_t rows) {
  const std::size_t size = size_of(items.type);
  for (std::size_t byte = 0; byte < rows * size; byte += 64) {
    __builtin_prefetch(items.as<std::byte>() + first * size + byte, 0, 2);
  }
}

inline void copy_table(const Table& from, const Table& to) {
  for_each_column(from, to, [&](const auto* in, auto* out) { std::memcpy(out, in, from.size() * sizeof(*in)); });
}

}  // namespace lanewise::primitives::cpu
