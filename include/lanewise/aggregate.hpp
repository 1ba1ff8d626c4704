// SUM, MIN, MAX, COUNT and MEAN by Arrow's rules. docs/aggregates.md is their manual.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "lanewise/arrow_abi.hpp"
#include "lanewise/operands.hpp"

namespace lanewise {

namespace primitives {
struct ColumnState;
}

/// Integers of 8 to 64 bits, f32 or f64, some of which may be null. It never changes, and copies share it.
class LANEWISE_API Column {
 public:
  /// Bit `first_bit + i` of `validity`, lowest bit first, is 0 where row `i` is null. Host memory is not copied, and
  /// must outlive the column.
  explicit Column(const Input& values, const Input& validity = {}, std::size_t first_bit = 0);
  /// A view of an Arrow array, which must outlive the column. `field` names a column of a record batch or struct.
  Column(const ArrowSchema& schema, const ArrowArray& array, std::string_view field = {});
  /// Reads the stream to its end and keeps its arrays. The caller still releases the stream.
  explicit Column(ArrowArrayStream& stream, std::string_view field = {});

  /// A copy on the device. A column that is too large for it stays where it is, and is streamed by each aggregate.
  Column to(const Device& device) const;

  Scalar type() const;
  std::size_t size() const;
  /// Where aggregates run unless they are told otherwise. Absent for host data.
  std::optional<Device> device() const;
  /// The items, part after part. Those of null rows may be anything.
  std::vector<Input> values() const;

  /// For the library's own use.
  explicit Column(std::shared_ptr<const primitives::ColumnState> state) : state_(std::move(state)) {}
  const primitives::ColumnState& state() const { return *state_; }

 private:
  std::shared_ptr<const primitives::ColumnState> state_;
};

enum class Comparison : std::uint32_t { Less, LessEqual, Equal, NotEqual, GreaterEqual, Greater };

/// Keeps the rows for which `item COMPARISON value` holds. It compares exactly, whatever the two types, and drops
/// nulls.
struct Filter {
  Comparison comparison = Comparison::Equal;
  Number value;
  /// Whose items are compared: the aggregated column's, another field's of the same Arrow data, or another column's.
  std::variant<std::monostate, std::string, Column> by;
};

/// Combine them with `|`. The count always comes.
enum class Aggregate : std::uint32_t { Count = 0, Sum = 1, Min = 2, Max = 4, Mean = 8, All = 15 };

constexpr Aggregate operator|(Aggregate a, Aggregate b) {
  return static_cast<Aggregate>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}

struct AggregateOptions {
  Aggregate wanted = Aggregate::All;
  /// The column of a record batch or struct. Not needed where there is only one.
  std::string field;
  std::optional<Filter> filter;
  /// By default, where the column is. Host data stays on the CPU, which reads it faster than a bus carries it.
  std::optional<Device> on;
};

/// Null rows are left out. A result is absent if it was not wanted, or if no row is left.
struct Aggregates {
  std::uint64_t count = 0;
  /// A 64-bit integer of the items' signedness, which wraps, or a double.
  std::optional<Number> sum;
  /// NaN only if every item is.
  std::optional<Number> min;
  std::optional<Number> max;
  std::optional<double> mean;
};

LANEWISE_API Aggregates aggregate(const Column& column, const AggregateOptions& options = {});
LANEWISE_API Aggregates aggregate(const ArrowSchema& schema, const ArrowArray& array,
                                  const AggregateOptions& options = {});
/// Reads the stream to its end, and holds about a million rows of it at a time. The caller still releases the stream.
LANEWISE_API Aggregates aggregate(ArrowArrayStream& stream, const AggregateOptions& options = {});
/// Records the work. Each submission calls `receive`, as a host function of the batch.
LANEWISE_API void aggregate(Batch& batch, const Column& column, const AggregateOptions& options,
                            std::function<void(const Aggregates&)> receive);

}  // namespace lanewise
