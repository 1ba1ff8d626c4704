#include "primitives/tiles/tiles.hpp"

#include <algorithm>

#include "lanewise/numeric.hpp"
#include "primitives/common/tuning.hpp"

namespace lanewise::primitives {

std::uint64_t Tile::count_in(std::uint64_t all_rows, std::uint64_t all_columns) const {
  return pieces_in(all_rows, rows) * pieces_in(all_columns, columns);
}

KernelSpec kernel_of(const Call& call, std::string_view file, Scalar type, std::string_view entry) {
  KernelSpec spec{.file = file, .entry = std::string(entry), .faults = tuning_of(call.device()).faults};
  spec.prelude.reserve(512);
  spec.type("T", type);
  return spec;
}

KernelSpec tile_kernel(const Call& call, std::string_view file, Scalar type, const Tile& tile, Storage a, Storage b) {
  KernelSpec spec = kernel_of(call, file, type);
  spec.define("RESIDENT", tile.resident);
  spec.define("TILE_ROWS", tile.rows).define("TILE_COLUMNS", tile.columns).define("TILE_DEPTH", tile.depth);
  spec.define("EACH_ROWS", tile.each_rows).define("EACH_COLUMNS", tile.each_columns);
  spec.define("A_CONTIGUOUS", a.contiguous).define("A_WIDE", a.wide);
  spec.define("B_CONTIGUOUS", b.contiguous).define("B_WIDE", b.wide);
  return spec;
}

bool allows_wide_access(const AnyBuffer& buffer, std::initializer_list<std::uint64_t> counts) {
  return buffer.address() % 16 == 0 &&
         std::ranges::all_of(counts, [&](std::uint64_t count) { return count * buffer.element().size % 16 == 0; });
}

std::uint32_t multiprocessors_of(const DeviceInfo& info) {
  return info.compute_units != 0 ? info.compute_units : info.is_gpu ? 132 : 8;
}

Input flattened(const Input& items) {
  if (!items.is_given() || !items.element().scalar) return items;
  const Element number = Element::of(*items.element().scalar);
  if (number == items.element()) return items;
  if (const AnyBuffer* buffer = items.buffer()) return buffer->as(number);
  return {number, items.host(), items.size() * (items.element().size / number.size)};
}

void require_extent(const Call& call, std::string_view name, std::uint64_t extent) {
  if (extent <= kMaxExtent) return;
  call.refuse(ErrorKind::Argument, "{} is {}, and the limit is {}; work in parts", name, extent, kMaxExtent);
}

std::uint32_t count_points(const Call& call, Named points, std::size_t dimensions) {
  if (dimensions == 0) call.refuse(ErrorKind::Argument, "'dimensions' must be at least 1");
  require_extent(call, "'dimensions'", dimensions);
  if (points.operand.size() % dimensions != 0) {
    call.refuse(ErrorKind::Argument, "'{}' has {} numbers, which are not whole points of {} dimensions", points.name,
                points.operand.size(), dimensions);
  }
  require_extent(call, "the number of points", points.operand.size() / dimensions);
  return points.operand.size() / dimensions;
}

Number real_of(Scalar type, double value) { return type == Scalar::F32 ? Number(static_cast<float>(value)) : value; }

}  // namespace lanewise::primitives

std::size_t lanewise::detail::count_results(std::size_t a, std::size_t b, std::size_t c) {
  std::size_t count = 0;
  if (__builtin_mul_overflow(a, b, &count) || __builtin_mul_overflow(count, c, &count) || count >> 48 != 0) {
    fail(ErrorKind::OutOfMemory, "no memory holds {} by {} by {} results", a, b, c);
  }
  return count;
}
