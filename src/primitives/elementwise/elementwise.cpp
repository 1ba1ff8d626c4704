#include "primitives/elementwise/elementwise.hpp"

#include <array>

#include "primitives/common/checks.hpp"
#include "primitives/common/functions.hpp"
#include "primitives/common/tiles.hpp"

namespace lanewise {
namespace primitives {
namespace {

/// By the number of inputs.
constexpr auto kParameters =
    std::to_array<std::string_view>({"const i64 i", "const A a, const i64 i", "const A a, const B b, const i64 i"});

void run_map(Call& call, const std::optional<AnyBuffer>& a, const std::optional<AnyBuffer>& b, const AnyBuffer& out,
             const Expression& expression, const ItemCount& count) {
  const Scalar out_type = *out.element().scalar;
  const Scalar a_type = *a.value_or(out).element().scalar;
  const Scalar b_type = *b.value_or(out).element().scalar;
  const std::size_t inputs = b ? 2 : a ? 1 : 0;
  const bool has_f64 = a_type == Scalar::F64 || b_type == Scalar::F64 || out_type == Scalar::F64;
  const bool has_f32 = a_type == Scalar::F32 || b_type == Scalar::F32 || out_type == Scalar::F32;

  TiledKernel map(call, "elementwise/map.cu", tuning_of(call.device()).map, count, {a, b, out});
  map.spec.type("A", a_type).type("B", b_type).type("Out", out_type);
  map.spec.define("INPUTS", inputs).define("OUT_IS_BOOL", out_type == Scalar::Bool);
  const Scalar floats = has_f32 && !has_f64 ? Scalar::F32 : Scalar::F64;
  const Bytes function = declare_function(
      call, map.spec, {"Function", "expression", kParameters[inputs], floats, a && keeps_integers(a_type, out_type)},
      expression);
  call.run(call.kernel(map.spec), map.grid(map.tiles()), untyped(a), untyped(b), untyped(out), count.most(),
           count.argument(), function);
}

void map_or_zip(Call& call, Named a, std::optional<Named> b, Named out, const Expression& expression,
                const Options& options) {
  require_type(call, out, Types::Numbers);
  for (const Named& in : {a, b.value_or(a)}) {
    require_type(call, in, Types::Numbers);
    require_same_size(call, a, in);
    is_in_place(call, in, out);
  }
  require_disjoint(call, {options.count, "count"}, out);
  const ItemCount count(call, a.operand.size(), options.count);
  const AnyBuffer results = call.output(out, count.most(), count.contents());
  run_map(call, call.input(a), b ? std::optional(call.input(*b)) : std::nullopt, results, expression, count);
  call.finish();
}

void gather_or_scatter(Move move, const Input& values, const Input& indices, const Output& out,
                       const Options& options) {
  const bool scatters = move == Move::Scatter;
  Call call(scatters ? "scatter" : "gather", options.on,
            {{values, "values"}, {indices, "indices"}, {out, "out"}, {options.count, "count"}});
  require_type(call, {indices, "indices"}, Types::WideIntegers);
  require_same_type(call, {values, "values"}, {out, "out"});
  if (scatters) require_same_size(call, {values, "values"}, {indices, "indices"});
  require_apart(call, {{values, "values"}, {indices, "indices"}, {options.count, "count"}}, {{out, "out"}});
  const ItemCount count(call, indices.size(), options.count);
  const AnyBuffer to = scatters ? call.output({out, "out"}, out.size(), Contents::Kept)
                                : call.output({out, "out"}, count.most(), count.contents());
  move_items(call, move, call.input({values, "values"}), call.input({indices, "indices"}), to, count);
  call.finish();
}

}  // namespace

void write_indices(Call& call, const AnyBuffer& out, const ItemCount& count) { run_map(call, {}, {}, out, "i", count); }

void convert(Call& call, const AnyBuffer& in, const AnyBuffer& out, const ItemCount& count) {
  run_map(call, in, {}, out, "a", count);
}

void move_items(Call& call, Move move, const AnyBuffer& from, const AnyBuffer& indices, const AnyBuffer& to,
                const ItemCount& count) {
  const bool scatters = move == Move::Scatter;
  const std::uint32_t item_bytes = from.element().size;
  const std::uint64_t alignments = item_bytes | from.address() | to.address() | 8;
  const auto unit_bytes = static_cast<std::uint32_t>(alignments & -alignments);
  const GroupShape shape{tuning_of(call.device()).map.threads, item_bytes <= 16 ? 4U : 1U, 1};
  KernelSpec spec = spec_for(call, "elementwise/move.cu", shape);
  spec.faults = Faults::Report;
  spec.type("Unit", word_of(unit_bytes))
      .define("UNITS", item_bytes / unit_bytes)
      .type("Index", *indices.element().scalar);
  count.define(spec.define("ROWS", shape.items).define("SCATTERS", scatters));
  call.run(call.kernel(spec), groups((count.most() + shape.capacity() - 1) / shape.capacity()).block(shape.threads),
           untyped(from), indices, untyped(to), count.most(), count.argument(), (scatters ? to : from).size());
}

}  // namespace primitives

using namespace primitives;

void map(const Input& in, const Output& out, const Expression& expression, const Options& options) {
  Call call("map", options.on, {{in, "in"}, {out, "out"}, {options.count, "count"}});
  map_or_zip(call, {in, "in"}, std::nullopt, {out, "out"}, expression, options);
}

void zip(const Input& a, const Input& b, const Output& out, const Expression& expression, const Options& options) {
  Call call("zip", options.on, {{a, "a"}, {b, "b"}, {out, "out"}, {options.count, "count"}});
  map_or_zip(call, {a, "a"}, Named{b, "b"}, {out, "out"}, expression, options);
}

void iota(const Output& out, Number first, Number step, const Options& options) {
  Call call("iota", options.on, {{out, "out"}, {options.count, "count"}});
  const Scalar type = require_type(call, {out, "out"}, Types::Numbers);
  // Integers wrap, so the step of an unsigned type may be negative.
  const auto checked = [&](std::string_view name, Number number, Scalar as) {
    const std::uint64_t bits = bits_of(call, name, number, as);
    return Number::load(as, &bits);
  };
  const Expression expression(
      "first + i * step",
      {{"first", checked("first", first, type)}, {"step", checked("step", step, is_float(type) ? type : Scalar::I64)}});
  require_disjoint(call, {options.count, "count"}, {out, "out"});
  const ItemCount count(call, out.size(), options.count);
  run_map(call, {}, {}, call.output({out, "out"}, out.size(), count.contents()), expression, count);
  call.finish();
}

void gather(const Input& values, const Input& indices, const Output& out, const Options& options) {
  gather_or_scatter(Move::Gather, values, indices, out, options);
}

void scatter(const Input& values, const Input& indices, const Output& out, const Options& options) {
  gather_or_scatter(Move::Scatter, values, indices, out, options);
}

}  // namespace lanewise
