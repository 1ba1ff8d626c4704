#include "lanewise/aggregate.hpp"

#include "core/diagnostics.hpp"
#include "primitives/aggregate/arrow.hpp"
#include "primitives/aggregate/query.hpp"

namespace lanewise {
namespace primitives {
namespace {

/// A stream's arrays are gathered until there is work for every thread.
constexpr std::size_t kStreamRows = 1 << 20;
constexpr std::size_t kStreamArrays = 1024;

bool wants(const AggregateOptions& options, Aggregate any) {
  return (static_cast<unsigned>(options.wanted) & static_cast<unsigned>(any)) != 0;
}

template <typename By>
const By* filtered_by(const AggregateOptions& options) {
  return options.filter ? std::get_if<By>(&options.filter->by) : nullptr;
}

/// Cuts both columns wherever a piece of either ends.
std::vector<Rows> side_by_side(const ColumnState& items, const ColumnState* keys) {
  std::vector<Rows> all;
  std::size_t key_piece = 0;
  std::size_t key_row = 0;
  for (const Piece& piece : items.pieces) {
    for (std::size_t row = 0; row < piece.size(); row += all.back().size()) {
      if (!keys) {
        all.push_back({piece});
        continue;
      }
      const Piece part = keys->pieces[key_piece].slice(key_row, piece.size() - row);
      all.push_back({piece.slice(row, part.size()), part});
      key_row += part.size();
      if (key_row == keys->pieces[key_piece].size()) ++key_piece, key_row = 0;
    }
  }
  return all;
}

Device device_for(const ColumnState& items, const ColumnState* keys, const AggregateOptions& options) {
  std::optional<Device> device = options.on;
  for (const ColumnState* column : {&items, keys}) {
    if (!column || !column->device) continue;
    if (device && device != column->device) {
      fail(ErrorKind::WrongDevice, "aggregate: the work is for {}, but a column is on {}; move it with `to`",
           device->id(), column->device->id());
    }
    device = column->device;
  }
  return device ? *device : Device::open(DeviceKind::Cpu);
}

const ColumnState* keys_for(const Column& column, const AggregateOptions& options) {
  if (!options.field.empty() || filtered_by<std::string>(options)) {
    fail(ErrorKind::Argument, "aggregate: a Column has no fields; pass the Arrow data itself, or filter by a Column");
  }
  const Column* keys = filtered_by<Column>(options);
  if (keys && keys->size() != column.size()) {
    fail(ErrorKind::Argument, "aggregate: the column has {} rows, but the filter's has {}", column.size(),
         keys->size());
  }
  return keys ? &keys->state() : nullptr;
}

Totals total(const ColumnState& items, const ColumnState* keys, const AggregateOptions& options) {
  Query query{{wants(options, Aggregate::Sum | Aggregate::Mean), wants(options, Aggregate::Min | Aggregate::Max)}};
  if (const auto& filter = options.filter) {
    query.kept = interval_of(filter->comparison, filter->value, (keys ? *keys : items).type);
  }
  const Device device = device_for(items, keys, options);
  return (device.info().kind == DeviceKind::Cpu ? total_on_cpu : total_on_gpu)(device, side_by_side(items, keys),
                                                                               query);
}

Aggregates results_of(const Totals& totals, Scalar type, const AggregateOptions& options) {
  Aggregates results{.count = totals.count};
  if (totals.count == 0) return results;
  cpu::visit_type(type, [&]<typename T>(T) {
    if (wants(options, Aggregate::Sum)) results.sum = totals.sum<WideOf<T>>();
    if (wants(options, Aggregate::Min)) results.min = totals.min<T>();
    if (wants(options, Aggregate::Max)) results.max = totals.max<T>();
  });
  const Exact sum = is_float(type) ? totals.float_sum : static_cast<Exact>(totals.integer_sum);
  if (wants(options, Aggregate::Mean)) results.mean = static_cast<double>(sum / totals.count);
  return results;
}

/// Totals the arrays of one schema as they come.
class ArrowTotals {
 public:
  ArrowTotals(const ArrowSchema& schema, const AggregateOptions& options)
      : options_(options), item_field_(schema, options.field), items_(item_field_.empty_column()) {
    if (filtered_by<Column>(options)) {
      fail(ErrorKind::Argument, "aggregate: filter Arrow data by one of its fields, or make a Column of it first");
    }
    if (const auto* name = filtered_by<std::string>(options)) keys_ = key_field_.emplace(schema, *name).empty_column();
  }

  void add(const ArrowArray& array, std::shared_ptr<const void> owner = nullptr) {
    item_field_.append_to(items_, array);
    if (key_field_) key_field_->append_to(keys_, array);
    items_.owners.push_back(std::move(owner));
    if (items_.size >= kStreamRows || items_.owners.size() >= kStreamArrays) flush();
  }

  Aggregates finish() {
    flush();
    return results_of(totals_, items_.type, options_);
  }

 private:
  void flush() {
    totals_.add(total(items_, key_field_ ? &keys_ : nullptr, options_));
    keys_ = {.type = keys_.type};
    items_ = {.type = items_.type};
  }

  const AggregateOptions& options_;
  ArrowField item_field_;
  std::optional<ArrowField> key_field_;
  ColumnState items_;
  ColumnState keys_;
  Totals totals_;
};

}  // namespace
}  // namespace primitives

Aggregates aggregate(const Column& column, const AggregateOptions& options) {
  using namespace primitives;
  return results_of(total(column.state(), keys_for(column, options), options), column.type(), options);
}

Aggregates aggregate(const ArrowSchema& schema, const ArrowArray& array, const AggregateOptions& options) {
  primitives::ArrowTotals totals(schema, options);
  totals.add(array);
  return totals.finish();
}

Aggregates aggregate(ArrowArrayStream& stream, const AggregateOptions& options) {
  primitives::ArrowReader reader(stream);
  primitives::ArrowTotals totals(reader.schema(), options);
  while (const auto array = reader.next()) totals.add(*array, array);
  return totals.finish();
}

void aggregate(Batch& batch, const Column& column, const AggregateOptions& options,
               std::function<void(const Aggregates&)> receive) {
  if (options.on && options.on != batch.device()) {
    fail(ErrorKind::WrongDevice, "aggregate: the batch is for {}, not {}", batch.device().id(), options.on->id());
  }
  AggregateOptions placed = options;
  placed.on = batch.device();
  primitives::device_for(column.state(), primitives::keys_for(column, options), placed);
  batch.host([column, placed, receive = std::move(receive)] { receive(aggregate(column, placed)); }).label("aggregate");
}

}  // namespace lanewise
