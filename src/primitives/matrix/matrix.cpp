// Transposes, and sums of rows and columns.
#include <algorithm>
#include <bit>

#include "lanewise/numeric.hpp"
#include "primitives/common/checks.hpp"
#include "primitives/matrix/cpu_transpose.hpp"
#include "primitives/tiles/cpu_pairs.hpp"
#include "primitives/tiles/tiles.hpp"

namespace lanewise {
namespace primitives {
namespace {

constexpr std::uint32_t kThreads = 256;
constexpr std::uint64_t kShortSide = 8;
/// A thread sums from this many numbers to that many. The upper limit bounds the rounding error.
constexpr std::uint64_t kFewestEach = 16;
constexpr std::uint64_t kMostEach = 256;
/// So many take less time than a second launch.
constexpr std::uint64_t kMostUnsliced = 64;
constexpr std::uint64_t kGroupsPerMultiprocessor = 8;

AnyBuffer check_matrix(Call& call, Named in, Named out, MatrixShape shape) {
  require_same_type(call, in, out);
  require_extent(call, "the number of rows", shape.rows);
  require_extent(call, "the number of columns", shape.columns);
  if (in.operand.size() != shape.rows * shape.columns) {
    call.refuse(ErrorKind::Argument, "'in' has {} items, which are not {} rows of {}", in.operand.size(), shape.rows,
                shape.columns);
  }
  require_disjoint(call, in, out);
  return call.input(in);
}

void transpose_items(const Input& in, const Input& out, MatrixShape shape, const On& on) {
  Call call("transpose", on, {{in, "in"}, {out, "out"}});
  const AnyBuffer from = check_matrix(call, {in, "in"}, {out, "out"}, shape);
  const Scalar word = require_words(call, {in, "in"});
  const AnyBuffer to = call.output({out, "out"}, from.size());
  if (to.empty()) return;
  const auto [shorter, longer] = std::minmax(shape.rows, shape.columns);
  if (call.on_cpu() && shorter >= cpu::kLeastTransposedSide) {
    call.on_host([=] { cpu::transpose({word, data_of(from), from.size()}, data_of(to), shape.rows, shape.columns); });
    return call.finish();
  }
  const std::uint32_t side = 256 / size_of(word);
  KernelSpec spec =
      kernel_of(call, "matrix/transpose.cu", word, shorter <= kShortSide ? "directly" : "through_squares");
  spec.define("THREADS", kThreads).define("SIDE", side);
  const Grid grid =
      shorter <= kShortSide ? threads(longer) : groups(pieces_in(shorter, side) * pieces_in(longer, side));
  call.run(call.kernel(spec), grid.block(kThreads), from.as({}), to.as({}), shape.rows, shape.columns);
  call.finish();
}

/// The sums of each slice's columns are its product with a row of ones.
template <typename T>
void sum_columns_on_cpu(const AnyBuffer& in, const AnyBuffer& sums, std::size_t columns) {
  static constexpr T kOne = 1;
  const std::size_t rows = in.size() / columns;
  cpu::sum_pairs<T>(sums.size() / columns, [&](std::size_t slice) {
    return cpu::Pairs<T>{.term = cpu::Term::Product,
                         .a = {&kOne, 1, 0, false},
                         .b = {data_of<T>(in) + slice * kMostEach * columns, columns, columns, false},
                         .depth = std::min(kMostEach, rows - slice * kMostEach),
                         .out = data_of<T>(sums) + slice * columns};
  });
}

void sum_wide_columns(Call& call, const AnyBuffer& in, const AnyBuffer& out) {
  const std::size_t columns = out.size();
  const std::size_t slices = pieces_in(in.size() / columns, kMostEach);
  const AnyBuffer sums = slices <= 1 ? out : call.scratch(out.element(), slices * columns);
  const auto sum = out.element().scalar == Scalar::F32 ? sum_columns_on_cpu<float> : sum_columns_on_cpu<double>;
  call.on_host([=] { sum(in, sums, columns); });
  if (slices > 1) sum_wide_columns(call, sums, out);
}

/// Long lines are cut into slices, whose sums are the columns of a smaller matrix.
void sum_lines(Call& call, const AnyBuffer& in, const AnyBuffer& out, std::uint64_t depth, bool contiguous) {
  const std::uint64_t lines = out.size();
  if (call.on_cpu() && !contiguous && lines >= cpu::kLeastRun) return sum_wide_columns(call, in, out);
  const std::uint64_t lines_across = call.on_cpu() ? kThreads : 32;
  const std::uint64_t sharers = contiguous ? std::bit_ceil(std::clamp<std::uint64_t>(depth / kFewestEach, 1, kThreads))
                                           : kThreads / std::bit_ceil(std::min(lines, lines_across));
  const std::uint64_t line_groups = pieces_in(lines, kThreads / sharers);
  const std::uint64_t slices_to_fill =
      pieces_in(kGroupsPerMultiprocessor * multiprocessors_of(call.device().info()), line_groups);
  const std::uint64_t least = depth <= sharers * kMostUnsliced ? kMostUnsliced : kFewestEach;
  const std::uint64_t each = std::clamp(pieces_in(depth, sharers * slices_to_fill), least, kMostEach);
  const std::uint64_t slice_depth = std::max(sharers * std::bit_ceil(each), pieces_in(depth, kMaxGrid.y));
  const std::uint64_t slices = std::max<std::uint64_t>(pieces_in(depth, slice_depth), 1);

  KernelSpec spec = kernel_of(call, "matrix/sums.cu", *out.element().scalar);
  spec.define("THREADS", kThreads).define("SHARERS", sharers).define("CONTIGUOUS", contiguous);
  const AnyBuffer sums = slices == 1 ? out : call.scratch(out.element(), slices * lines);
  call.run(call.kernel(spec), groups(line_groups, slices).block(kThreads), in, sums, lines, depth, slice_depth);
  if (slices > 1) sum_lines(call, sums, out, slices, false);
}

void sum_matrix(const Input& in, const Input& out, MatrixShape shape, bool by_rows, const On& on) {
  Call call(by_rows ? "row_sums" : "column_sums", on, {{in, "in"}, {out, "out"}});
  require_type(call, {in, "in"}, Types::Floats);
  const AnyBuffer from = check_matrix(call, {in, "in"}, {out, "out"}, shape);
  const AnyBuffer to = call.output({out, "out"}, by_rows ? shape.rows : shape.columns);
  if (to.empty()) return;
  sum_lines(call, from, to, by_rows ? shape.columns : shape.rows, by_rows);
  call.finish();
}

}  // namespace
}  // namespace primitives

using primitives::flattened;

void transpose(const Input& in, const Output& out, MatrixShape shape, const On& on) {
  // An array is one item if the shape counts it so, as with complex numbers, and otherwise a row of them.
  if (in.size() == shape.rows * shape.columns) return primitives::transpose_items(in, out, shape, on);
  primitives::transpose_items(flattened(in), flattened(out), shape, on);
}

void row_sums(const Input& in, const Output& out, MatrixShape shape, const On& on) {
  primitives::sum_matrix(flattened(in), flattened(out), shape, /*by_rows=*/true, on);
}

void column_sums(const Input& in, const Output& out, MatrixShape shape, const On& on) {
  primitives::sum_matrix(flattened(in), flattened(out), shape, /*by_rows=*/false, on);
}

}  // namespace lanewise
