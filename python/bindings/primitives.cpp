// The functions that lanewise/_primitives.py declares.
#include "call.hpp"
#include "result_memory.hpp"

namespace lanewise::python {
namespace {

Expression expression_of(Given text, Given constants) {
  Expression expression(text.text());
  if (constants.is_none()) return expression;
  if (!nb::hasattr(constants.object, "items")) constants.refuse("a dict of names and numbers");
  for (const nb::handle item : constants.object.attr("items")()) {
    const nb::object key = item[0];
    const nb::object value = item[1];
    const std::string name = Given{key, "a constant's name"}.text();
    expression.constants.emplace_back(name, Given{value, name.c_str()}.number());
  }
  return expression;
}

/// The constants may be meant for the operator alone.
Expression transform_of(Given text, Given constants) {
  return text.text().empty() ? Expression() : expression_of(text, constants);
}

Operator operator_of(Given op, Given identity, Given constants) {
  const std::string text = op.text();
  if (text == "sum") return Operator::Sum;
  if (text == "min") return Operator::Min;
  if (text == "max") return Operator::Max;
  return {expression_of(op, constants), identity.optional_number()};
}

Dtype dtype_or(Given asked, const Dtype& otherwise) { return asked.is_none() ? otherwise : Dtype::from(asked.object); }

/// Unless a type is asked for, booleans and integers of under 32 bits widen to 64, as in NumPy.
Dtype total_type(Given asked, const Dtype& items) {
  using enum Scalar;
  const std::optional<Scalar> scalar = items.element.scalar;
  if (asked.is_none() && (scalar == Bool || scalar == I8 || scalar == I16)) return Dtype::integer();
  if (asked.is_none() && (scalar == U8 || scalar == U16)) return Dtype::integer(false);
  return dtype_or(asked, items);
}

View flat(View view, Given data) {
  if (view.shape.size() == 1) return view;
  throw Error(ErrorKind::Argument, "'" + std::string(data.name) + "' must have one dimension, not the shape " +
                                       shape_text(view.shape) + "; reshape it first");
}

/// Items pair off in order, so a flat side suits any shape. Two others that differ are a mistake, such as a transpose.
View paired(View view, Given data, Shape with) {
  const auto is_flat = [](Shape shape) { return std::ranges::count(shape, 1) + 1 >= std::ssize(shape); };
  if (is_flat(view.shape) || is_flat(with) || std::ranges::equal(view.shape, with)) return view;
  throw Error(ErrorKind::Argument, "'" + std::string(data.name) + "' has the shape " + shape_text(view.shape) +
                                       ", but goes with items of the shape " + shape_text(with));
}

View output_like(Call& call, Given out, Shape shape, const Dtype& dtype) {
  return paired(call.output(out, shape, dtype), out, shape);
}

// ---- Element-wise.

nb::object call_map(Call& call, Given x, Given text, Given constants, Given dtype, Given out) {
  const View a = call.input(x);
  const View result = output_like(call, out, a.shape, dtype_or(dtype, a.dtype));
  const Expression expression = expression_of(text, constants);
  call.run([&] { map(a.items, result.items, expression, call.options()); });
  return result.object;
}

nb::object call_zip(Call& call, Given x, Given y, Given text, Given constants, Given dtype, Given out) {
  const View a = call.input(x);
  const View b = paired(call.input(y), y, a.shape);
  const View result = output_like(call, out, a.shape, dtype_or(dtype, a.dtype));
  const Expression expression = expression_of(text, constants);
  call.run([&] { zip(a.items, b.items, result.items, expression, call.options()); });
  return result.object;
}

nb::object call_iota(Call& call, Given size, Given dtype, Given first, Given step) {
  const std::array numbers{first.number(), step.number()};
  if (!call.has_device()) call.prefer(device_from({}));
  const View result = new_buffer(call.device(), size, dtype);
  call.run([&] { iota(result.items, numbers[0], numbers[1], call.options()); });
  return result.object;
}

nb::object call_gather(Call& call, Given values, Given indices, Given out) {
  const View source = flat(call.input(values), values);
  const View places = call.input(indices);
  const View result = output_like(call, out, places.shape, source.dtype);
  call.run([&] { gather(source.items, places.items, result.items, call.options()); });
  return result.object;
}

nb::object call_scatter(Call& call, Given values, Given indices, Given out) {
  const View source = call.input(values);
  const View places = paired(call.input(indices), indices, source.shape);
  const View result = flat(call.output(out), out);
  call.run([&] { scatter(source.items, places.items, result.items, call.options()); });
  return result.object;
}

// ---- Reduce, scan and histogram.

nb::object call_reduce(Call& call, Given x, Given op, Given identity, Given transform, Given constants, Given dtype,
                       Given out) {
  const View a = call.input(x);
  const OneNumber total = call.number(total_type(dtype, a.dtype), out);
  const Operator combine = operator_of(op, identity, constants);
  const ReduceOptions options{transform_of(transform, constants), call.count(), call.on()};
  call.run([&] { reduce(a.items, total.items(), combine, options); });
  return total.result();
}

template <bool kGreatest>
nb::object find_extreme(Call& call, Given x, Given transform, Given constants) {
  const View a = call.input(x);
  const OneNumber index = call.number(Dtype::integer());
  const ReduceOptions options{transform_of(transform, constants), call.count(), call.on()};
  call.run([&] { kGreatest ? argmax(a.items, index.items(), options) : argmin(a.items, index.items(), options); });
  return index.result();
}

template <bool kExclusive>
nb::object scan(Call& call, Given x, Given op, Given initial, Given heads, Given identity, Given constants, Given dtype,
                Given out) {
  const View a = call.input(x);
  const View starts = paired(call.optional_input(heads), heads, a.shape);
  const View result = call.output(out, std::array{a.size()}, total_type(dtype, a.dtype));
  const ScanOptions options{operator_of(op, identity, constants), initial.optional_number(), starts.items, call.count(),
                            call.on()};
  call.run([&] {
    kExclusive ? exclusive_scan(a.items, result.items, options) : inclusive_scan(a.items, result.items, options);
  });
  return result.object;
}

nb::object call_histogram(Call& call, Given x, Given bins, Given range, Given dtype, Given out) {
  const View a = call.input(x);
  const View result = call.output(out, std::array{bins.size()}, Dtype::from(dtype.object));
  if (result.size() != bins.size()) out.refuse("as long as there are bins", ErrorKind::Argument);
  HistogramOptions options{.count = call.count(), .on = call.on()};
  if (!range.is_none()) {
    const auto [low, high] = range.pair();
    options.range = {Given{low, "range[0]"}.number(), Given{high, "range[1]"}.number()};
  }
  call.run([&] { histogram(a.items, result.items, options); });
  return result.object;
}

// ---- Sort.

SortOptions sort_options(const Call& call, Given descending, Given bits) {
  SortOptions options{.descending = descending.truth(), .count = call.count(), .on = call.on()};
  if (bits.is_none()) return options;
  const auto [begin, end] = bits.pair();
  options.begin_bit = Given{begin, "bits[0]"}.number().as<unsigned>();
  if (!end.is_none()) options.end_bit = Given{end, "bits[1]"}.number().as<unsigned>();
  return options;
}

/// The items of a sort, and the copy that is sorted instead of them.
struct Sorted {
  View original;
  View result;

  Sorted(Call& call, Given data, bool in_place) : original(in_place ? View() : flat(call.input(data), data)) {
    if (in_place) result = flat(call.output(data), data);
  }
  void make_room(Call& call) {
    if (original.items.is_given()) result = call.fresh(original.shape, original.dtype);
  }
  const Output& filled(Call& call) const {
    if (original.items.is_given()) call.copy(original, result);
    return result.items;
  }
};

nb::object call_sort(Call& call, Given keys, Given descending, Given bits, Given in_place) {
  Sorted sorted(call, keys, in_place.truth());
  sorted.make_room(call);
  const SortOptions options = sort_options(call, descending, bits);
  call.run([&] { sort(sorted.filled(call), options); });
  return sorted.result.object;
}

nb::object call_sort_pairs(Call& call, Given keys, Given values, Given descending, Given bits, Given in_place) {
  std::array pair{Sorted(call, keys, in_place.truth()), Sorted(call, values, in_place.truth())};
  for (Sorted& sorted : pair) sorted.make_room(call);
  const SortOptions options = sort_options(call, descending, bits);
  call.run([&] { sort_pairs(pair[0].filled(call), pair[1].filled(call), options); });
  return nb::make_tuple(pair[0].result.object, pair[1].result.object);
}

nb::object call_argsort(Call& call, Given keys, Given descending, Given bits, Given dtype, Given out) {
  const View a = flat(call.input(keys), keys);
  const View result = call.output(out, a.shape, Dtype::from(dtype.object));
  const SortOptions options = sort_options(call, descending, bits);
  call.run([&] { argsort(a.items, result.items, options); });
  return result.object;
}

// ---- Select.

OneNumber count_for(Call& call, Given kept) {
  if (kept.is_none() && call.is_recorded()) {
    throw Error(ErrorKind::ArgumentType,
                "in a batch the count stays on the device; pass a buffer of one integer as kept=");
  }
  return call.number(Dtype::integer(), kept);
}

nb::object cut(const View& result, const OneNumber& count, Given kept) {
  if (!kept.is_none()) return result.object;
  const auto size = count.value().as<std::int64_t>();
  if (const AnyBuffer* buffer = result.buffer()) {
    return buffer_view(buffer->view(0, size), std::array{size}, result.dtype).object;
  }
  result_memory::discard(result.bytes().subspan(size * result.dtype.element.size));
  return result.object[nb::slice(size)];
}

nb::object call_select(Call& call, Given x, Given by, Given constants, Given kept) {
  const bool is_masked = !PyUnicode_Check(by.object.ptr());
  const View a = call.input(x);
  const View mask = is_masked ? paired(call.input(by), by, a.shape) : View();
  const Expression predicate = is_masked ? Expression() : expression_of(by, constants);
  const OneNumber count = count_for(call, kept);
  const View result = call.fresh(std::array{a.size()}, a.dtype);
  call.run([&] {
    is_masked ? select(a.items, mask.items, result.items, count.items(), call.options())
              : select_if(a.items, predicate, result.items, count.items(), call.options());
  });
  return cut(result, count, kept);
}

nb::object call_run_length_encode(Call& call, Given x, Given kept) {
  const View a = call.input(x);
  const OneNumber count = count_for(call, kept);
  const View values = call.fresh(std::array{a.size()}, a.dtype);
  const View lengths = call.fresh(values.shape, Dtype::integer());
  call.run([&] { run_length_encode(a.items, values.items, lengths.items, count.items(), call.options()); });
  return nb::make_tuple(cut(values, count, kept), cut(lengths, count, kept));
}

}  // namespace

void bind_primitives(nb::module_& /*module*/) {
  implement("map", call_map);
  implement("zip", call_zip);
  implement("iota", call_iota);
  implement("gather", call_gather);
  implement("scatter", call_scatter);
  implement("reduce", call_reduce);
  implement("argmin", find_extreme<false>);
  implement("argmax", find_extreme<true>);
  implement("inclusive_scan", scan<false>);
  implement("exclusive_scan", scan<true>);
  implement("histogram", call_histogram);
  implement("sort", call_sort);
  implement("sort_pairs", call_sort_pairs);
  implement("argsort", call_argsort);
  implement("select", call_select);
  implement("run_length_encode", call_run_length_encode);
  implement(
      "total_type", +[](Given asked, Given items) { return total_type(asked, Dtype::from(items.object)).object; });
}

}  // namespace lanewise::python
