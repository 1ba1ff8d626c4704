#include <algorithm>
#include <bit>
#include <vector>

#include "primitives/cpu/algorithms.hpp"
#include "primitives/cpu/masks.hpp"

namespace lanewise::primitives::cpu {
namespace {

/// Units have one size and are added in order, so a sum does not depend on the threads.
constexpr std::size_t kUnitRows = 16 * kBlockRows;

std::vector<Totals> total_units(Items in, Operator::Kind op) {
  std::vector<Totals> units(divide_up(in.size, kUnitRows));
  const Wanted wanted{.sum = op == Operator::Sum, .extremes = op != Operator::Sum};
  for_each_unit(units.size(),
                [&](std::size_t unit) { units[unit] = total_rows(in.slice(unit * kUnitRows, kUnitRows), wanted); });
  return units;
}

}  // namespace

void reduce(Items in, Operator::Kind op, void* result) {
  Totals totals;
  for (const Totals& unit : total_units(in, op)) totals.add(unit);
  visit_wide_type(in.type, [&]<typename T>(T) {
    *static_cast<T*>(result) = op == Operator::Sum   ? totals.sum<T>()
                               : op == Operator::Min ? totals.min<T>()
                                                     : totals.max<T>();
  });
}

std::uint64_t find_extreme(Items in, Operator::Kind op) {
  const std::vector<Totals> units = total_units(in, op);
  // A unit of nothing but NaN comes after one that holds an infinity.
  const auto best = std::ranges::min_element(units, {}, [&](const Totals& unit) {
    return std::pair(unit.least > unit.greatest, op == Operator::Min ? unit.least : -unit.greatest);
  });
  if (best->least > best->greatest) return 0;

  const Interval only{.least = op == Operator::Min ? best->least : best->greatest,
                      .greatest = op == Operator::Min ? best->least : best->greatest};
  for (std::size_t first = (best - units.begin()) * kUnitRows; first < in.size; first += kBlockRows) {
    BlockMask mask = {};
    mark_interval(in.slice(first, kBlockRows), only, mask);
    const auto* word = std::ranges::find_if(mask, [](std::uint64_t bits) { return bits != 0; });
    if (word != std::end(mask)) return first + 64 * (word - mask) + std::countr_zero(*word);
  }
  return 0;
}

}  // namespace lanewise::primitives::cpu
