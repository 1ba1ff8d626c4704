// Select and run lengths: mark rows with a bit each, count the marks of each unit, then let each unit write its own.
#include <bit>
#include <numeric>
#include <vector>

#include "primitives/cpu/algorithms.hpp"
#include "primitives/cpu/masks.hpp"

namespace lanewise::primitives::cpu {
namespace {

class Marks {
 public:
  /// `mark(first, mask)` fills in the mask of the block that starts at row `first`. The masks go to `words`, if given.
  template <typename Mark>
  Marks(std::size_t rows, const Mark& mark, std::uint64_t* words = nullptr)
      : rows_(rows),
        own_words_(words != nullptr ? nullptr : std::make_unique_for_overwrite<std::uint64_t[]>(divide_up(rows, 64))),
        words_(words != nullptr ? words : own_words_.get()),
        before_(divide_up(rows, kUnitRows) + 1) {
    for_each_block([&](std::size_t first, std::uint64_t* mask) {
      mark(first, mask);
      const std::size_t count = std::min(kBlockRows, rows - first);
      before_[first / kUnitRows + 1] += total_block({Scalar::U8, nullptr, count}, mask, {}).count;
    });
    std::partial_sum(before_.begin(), before_.end(), before_.begin());
  }

  std::size_t count() const { return before_.back(); }

  void keep(Items in, void* out) const {
    std::vector<std::size_t> next = before_;
    for_each_block([&](std::size_t first, const std::uint64_t* mask) {
      std::size_t& place = next[first / kUnitRows];
      place += keep_marked(in.slice(first, kBlockRows), mask, static_cast<std::byte*>(out) + place * size_of(in.type));
    });
  }

  /// The distance from each mark to the next, or to the end.
  template <typename Length>
  void measure(Length* lengths) const {
    const std::size_t words = divide_up(rows_, 64);
    for_each_unit(before_.size() - 1, [&](std::size_t unit) {
      Length* out = lengths + before_[unit];
      Length* const end = lengths + before_[unit + 1];
      std::optional<std::size_t> start;
      // The unit's last run may end in any later unit.
      for (std::size_t word = unit * kUnitRows / 64; out != end && word < words; ++word) {
        for (std::uint64_t bits = words_[word]; bits != 0 && out != end; bits &= bits - 1) {
          const std::size_t row = 64 * word + std::countr_zero(bits);
          if (start) *out++ = row - *start;
          start = row;
        }
      }
      if (out != end) *out = rows_ - *start;
    });
  }

 private:
  static constexpr std::size_t kUnitRows = 16 * kBlockRows;

  template <typename Body>
  void for_each_block(const Body& body) const {
    for_each_unit(before_.size() - 1, [&](std::size_t unit) {
      const std::size_t end = std::min(rows_, (unit + 1) * kUnitRows);
      for (std::size_t first = unit * kUnitRows; first < end; first += kBlockRows) body(first, &words_[first / 64]);
    });
  }

  std::size_t rows_;
  std::unique_ptr<std::uint64_t[]> own_words_;
  std::uint64_t* words_;
  /// The marks before each unit.
  std::vector<std::size_t> before_;
};

}  // namespace

std::uint64_t select(Items in, Items mask, void* out) {
  const Marks marks(in.size, [&](std::size_t first, std::uint64_t* bits) {
    mark_interval(mask.slice(first, std::min(kBlockRows, in.size - first)), {.outside = true}, bits);
  });
  marks.keep(in, out);
  return marks.count();
}

std::uint64_t select_marked(Items in, std::uint64_t* marks, void* out) {
  // A cancelled kernel may have left any bits there.
  if (in.size % 64 != 0) marks[in.size / 64] &= (std::uint64_t{1} << in.size % 64) - 1;
  const Marks counted(in.size, [](std::size_t /*first*/, std::uint64_t* /*bits*/) {}, marks);
  counted.keep(in, out);
  return counted.count();
}

std::uint64_t run_length_encode(Items in, void* values, Items lengths) {
  const Marks heads(in.size, [&](std::size_t first, std::uint64_t* bits) {
    if (first != 0) return mark_changes(in.slice(first, kBlockRows), bits);
    // Nothing comes before the first row, so the others are marked without it and moved up.
    BlockMask others = {};
    mark_changes(in.slice(1, kBlockRows - 1), others);
    for (std::size_t word = 0; word < divide_up(std::min(kBlockRows, in.size), 64); ++word) {
      bits[word] = others[word] << 1 | (word == 0 ? 1 : others[word - 1] >> 63);
    }
  });
  heads.keep(in, values);
  visit_word(size_of(lengths.type), [&]<typename Length>(Length) { heads.measure(lengths.as<Length>()); });
  return heads.count();
}

}  // namespace lanewise::primitives::cpu
