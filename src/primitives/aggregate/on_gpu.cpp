#include <bit>

#include "primitives/aggregate/query.hpp"
#include "primitives/common/checks.hpp"

namespace lanewise::primitives {
namespace {

constexpr std::uint32_t kThreads = 256;
constexpr std::uint32_t kPackBytes = 16;
constexpr std::uint32_t kGroupsPerUnit = 8;
/// Rows are numbered in 32 bits, and their integer sums need no more than 64.
constexpr std::size_t kMostLaunchRows = 1 << 30;

/// As in aggregate.cu.
struct Partial {
  std::uint64_t count;
  std::uint64_t sum;
  std::int64_t upper;
  std::uint64_t least;
  std::uint64_t greatest;
};

/// Host rows go over in parts of this size. One is sent while the one before it is read, and the two take at most about
/// an eighth of the memory. The size decides how floats round, so it must not follow what happens to be free.
std::size_t streamed_rows(const Device& device) {
  return std::clamp<std::size_t>(std::bit_floor(device.info().memory_bytes / 256), 1 << 10, 8 << 20);
}

Scalar type_of(const Piece& piece) { return *piece.values.element().scalar; }
Scalar wide_of(Scalar type) { return is_float(type) ? Scalar::F64 : is_signed(type) ? Scalar::I64 : Scalar::U64; }
bool is_on_host(const Piece& piece) { return !piece.values.buffer(); }

Number number_of(Exact value, Scalar type) {
  return cpu::visit_type(type, [&]<typename T>(T) { return Number(static_cast<T>(value)); });
}

std::pair<Number, Number> highest_and_lowest(Scalar type) {
  return cpu::visit_type(type, []<typename T>(T) -> std::pair<Number, Number> {
    using Limits = std::numeric_limits<T>;
    if constexpr (Limits::has_infinity) return {Limits::infinity(), -Limits::infinity()};
    return {Limits::max(), Limits::min()};
  });
}

Buffer<Partial> launch(const Device& device, const Rows& rows, const Query& query) {
  const Piece& items = rows.items;
  const Piece& keys = rows.keys ? *rows.keys : items;
  const Scalar type = type_of(items);
  const AnyBuffer& values = *items.values.buffer();
  KernelSpec spec{"aggregate/aggregate.cu"};
  spec.type("Item", type).type("Key", type_of(keys)).type("Wide", wide_of(type));
  spec.define("PACK", values.address() % kPackBytes == 0 ? kPackBytes / size_of(type) : 1);
  spec.define("SUM", query.wanted.sum)
      .define("EXTREMES", query.wanted.extremes)
      .define("FILTER", query.kept.has_value());
  spec.define("NULLS", items.validity.is_given()).define("KEYS", rows.keys.has_value());
  spec.define("KEY_NULLS", rows.keys && keys.validity.is_given());

  const auto validity_of = [&](const Piece& piece) {
    return piece.validity.is_given() ? *piece.validity.buffer() : values.as({});
  };
  const Interval kept = query.kept.value_or(Interval{});
  const auto [highest, lowest] = highest_and_lowest(type);
  const std::size_t groups = std::min<std::size_t>(cpu::divide_up(values.size_bytes(), 4 * kThreads * kPackBytes),
                                                   kGroupsPerUnit * std::max(device.info().compute_units, 1u));
  auto partials = device.scratch<Partial>(groups);
  device.run(kernel_for(device, spec), lanewise::groups(groups).block(kThreads), values, validity_of(items),
             items.first_bit, *keys.values.buffer(), validity_of(keys), keys.first_bit,
             number_of(kept.least, type_of(keys)), number_of(kept.greatest, type_of(keys)), std::uint32_t{kept.outside},
             highest, lowest, rows.size(), partials);
  return partials;
}

template <typename T>
Totals totals_of(const Partial& partial) {
  using Wide = WideOf<T>;
  Totals totals{.count = partial.count};
  totals.least = std::bit_cast<Wide>(partial.least);
  totals.greatest = std::bit_cast<Wide>(partial.greatest);
  if constexpr (std::is_floating_point_v<T>) {
    totals.float_sum = std::bit_cast<double>(partial.sum);
  } else if constexpr (sizeof(T) == 8) {
    totals.integer_sum = sum_from_halves<T>(partial.sum, partial.upper);
  } else {
    totals.integer_sum = std::bit_cast<Wide>(partial.sum);
  }
  return totals;
}

/// Launches as rows come, and reads each result one launch later.
class Pipeline {
 public:
  Pipeline(const Device& device, const Query& query, Scalar type) : device_(device), query_(query), type_(type) {}

  void add(const Rows& rows) {
    const auto here = [&](const Piece& piece) { return is_on_host(piece) ? upload({&piece, 1}, device_) : piece; };
    const Rows present{here(rows.items), rows.keys ? std::optional(here(*rows.keys)) : std::nullopt};
    collect();
    pending_ = launch(device_, present, query_);
  }

  Totals finish() {
    collect();
    return totals_;
  }

 private:
  void collect() {
    if (!pending_) return;
    cpu::visit_type(type_, [&]<typename T>(T) {
      for (const Partial& partial : pending_->download()) totals_.add(totals_of<T>(partial));
    });
  }

  Device device_;
  const Query& query_;
  Scalar type_;
  std::optional<Buffer<Partial>> pending_;
  Totals totals_;
};

}  // namespace

Totals total_on_gpu(const Device& device, std::span<const Rows> all, const Query& query) {
  if (all.empty()) return {};
  Pipeline pipeline(device, query, type_of(all.front().items));
  for (const Rows& rows : all) {
    const bool streamed = is_on_host(rows.items) || (rows.keys && is_on_host(*rows.keys));
    const std::size_t step = streamed ? streamed_rows(device) : kMostLaunchRows;
    for (std::size_t first = 0; first < rows.size(); first += step) pipeline.add(rows.slice(first, step));
  }
  return pipeline.finish();
}

}  // namespace lanewise::primitives
