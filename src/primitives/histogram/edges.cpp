#include "primitives/histogram/edges.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/diagnostics.hpp"
#include "primitives/common/functions.hpp"

namespace lanewise::primitives {
namespace {

/// The least value of the type that is not below `real`, were the type's range unbounded.
long double round_up(Scalar type, long double real) {
  if (!is_float(type)) return std::ceil(real);
  const auto up = [&](auto nearest) -> long double {
    return nearest < real ? std::nextafter(nearest, std::numeric_limits<decltype(nearest)>::infinity()) : nearest;
  };
  return type == Scalar::F32 ? up(static_cast<float>(real)) : up(static_cast<double>(real));
}

void store(Scalar type, long double value, void* to) {
  const Number number = is_float(type) ? Number(static_cast<double>(value))
                        : value < 0    ? Number(static_cast<std::int64_t>(value))
                                       : Number(static_cast<std::uint64_t>(value));
  if (!number.store(type, to)) internal_error("a histogram's edge does not fit its type");
}

}  // namespace

long double real_of(const Number& number) {
  return std::visit([](auto value) { return static_cast<long double>(value); }, number.value());
}

Edges even_edges(Scalar type, long double low, long double high, std::size_t bins) {
  const long double least = std::max(round_up(type, low), real_of(*identity_of(Operator::Max, type)));
  const long double most = std::min(-round_up(type, -high), real_of(*identity_of(Operator::Min, type)));
  Edges edges;
  if (least > most) return edges;
  store(type, most, &edges.highest);
  edges.scale = static_cast<double>(bins / (high - low));
  edges.offset = static_cast<double>((least - low) * edges.scale);

  const std::size_t size = size_of(type);
  edges.lowest.reserve(bins * size);
  for (std::size_t bin = 0; bin < bins; ++bin) {
    // A float's edge is rounded to the nearest f64 first, so that 0.1 starts the second of ten bins from 0 to 1.
    const long double exact = low + (high - low) * bin / bins;
    const long double edge = std::max(round_up(type, is_float(type) ? static_cast<double>(exact) : exact), least);
    if (edge > most) break;
    edges.lowest.resize((bin + 1) * size);
    store(type, edge, &edges.lowest[bin * size]);
  }
  return edges;
}

}  // namespace lanewise::primitives
