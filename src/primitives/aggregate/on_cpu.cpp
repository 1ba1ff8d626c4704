#include "primitives/aggregate/query.hpp"

namespace lanewise::primitives {
namespace {

using cpu::kBlockRows;
constexpr std::size_t kUnitRows = 16 * kBlockRows;

struct Unit {
  const Rows* rows;
  std::size_t first;
  Totals totals;
};

cpu::Items items_of(const Piece& piece) {
  return {*piece.values.element().scalar, const_cast<std::byte*>(host_bytes(piece.values)), piece.size()};
}

void total_unit(Unit& unit, const Query& query) {
  const Rows& rows = *unit.rows;
  const cpu::Items items = items_of(rows.items);
  if (!query.kept && !rows.items.validity.is_given()) {
    unit.totals = cpu::total_rows(items.slice(unit.first, kUnitRows), query.wanted);
    return;
  }
  const cpu::Items keys = rows.keys ? items_of(*rows.keys) : items;
  for (std::size_t first = unit.first; first < std::min(items.size, unit.first + kUnitRows); first += kBlockRows) {
    const cpu::Items block = items.slice(first, kBlockRows);
    cpu::BlockMask mask;
    if (query.kept) {
      cpu::mark_interval(keys.slice(first, kBlockRows), *query.kept, mask);
    } else {
      set_rows(block.size, mask);
    }
    clear_nulls(rows.items, first, block.size, mask);
    if (rows.keys) clear_nulls(*rows.keys, first, block.size, mask);
    unit.totals.add(cpu::total_block(block, mask, query.wanted));
  }
}

void add_buffers(const Piece& piece, std::vector<AnyBuffer>& buffers) {
  for (const Input* part : {&piece.values, &piece.validity}) {
    if (part->buffer()) buffers.push_back(*part->buffer());
  }
}

}  // namespace

Totals total_on_cpu(const Device& device, std::span<const Rows> all, const Query& query) {
  std::vector<Unit> units;
  std::vector<AnyBuffer> buffers;
  for (const Rows& rows : all) {
    for (std::size_t first = 0; first < rows.size(); first += kUnitRows) units.push_back({&rows, first});
    add_buffers(rows.items, buffers);
    if (rows.keys) add_buffers(*rows.keys, buffers);
  }
  device.on_host(buffers,
                 [&] { cpu::for_each_unit(units.size(), [&](std::size_t unit) { total_unit(units[unit], query); }); });
  Totals totals;
  for (const Unit& unit : units) totals.add(unit.totals);
  return totals;
}

}  // namespace lanewise::primitives
