#include "operands.hpp"

namespace lanewise::python {
namespace {

using namespace nb::literals;

void bind_operands(nb::module_& module) {
  nb::class_<Place>(module, "Place")
      .def("__init__", [](Place* self, const Device& device, std::optional<Batch> batch, Items count) {
        new (self) Place{device, batch ? On(*batch) : On(device), count};
      });

  nb::class_<Expression>(module, "Expression")
      .def("__init__", [](Expression* self, const std::string& text, const nb::dict& constants) {
        Expression expression(text);
        for (const auto [name, value] : constants)
          expression.constants.emplace_back(nb::cast<std::string>(name), number_from(value));
        new (self) Expression(std::move(expression));
      });

  nb::class_<Operator> op(module, "Operator");
  nb::enum_<Operator::Kind>(op, "Kind")
      .value("sum", Operator::Sum)
      .value("min", Operator::Min)
      .value("max", Operator::Max);
  op.def(nb::init<Operator::Kind>()).def(nb::init<Expression, std::optional<Number>>());
}

void bind_elementwise(nb::module_& module) {
  module.def("map", [](const Place& at, Items in, Items out, const Expression& expression) {
    at.run([&] { map(in, out, expression, at.options()); });
  });
  module.def("zip", [](const Place& at, Items a, Items b, Items out, const Expression& expression) {
    at.run([&] { zip(a, b, out, expression, at.options()); });
  });
  module.def("iota", [](const Place& at, Items out, Number first, Number step) {
    at.run([&] { iota(out, first, step, at.options()); });
  });
  module.def("gather", [](const Place& at, Items values, Items indices, Items out) {
    at.run([&] { gather(values, indices, out, at.options()); });
  });
  module.def("scatter", [](const Place& at, Items values, Items indices, Items out) {
    at.run([&] { scatter(values, indices, out, at.options()); });
  });
}

void bind_folds(nb::module_& module) {
  module.def("reduce", [](const Place& at, Items in, Items out, const Operator& op, const Expression& transform) {
    at.run([&] { reduce(in, out, op, {transform, at.count, at.on}); });
  });
  module.def("find_extreme", [](const Place& at, Items in, Items index, bool greatest, const Expression& transform) {
    const ReduceOptions options{transform, at.count, at.on};
    at.run([&] { greatest ? argmax(in, index, options) : argmin(in, index, options); });
  });
  module.def("scan", [](const Place& at, Items in, Items out, bool exclusive, const Operator& op,
                        std::optional<Number> initial, Items heads) {
    const ScanOptions options{op, initial, heads, at.count, at.on};
    at.run([&] { exclusive ? exclusive_scan(in, out, options) : inclusive_scan(in, out, options); });
  });
  module.def("histogram", [](const Place& at, Items in, Items counts, std::optional<std::pair<Number, Number>> range) {
    at.run([&] { histogram(in, counts, {range, at.count, at.on}); });
  });
}

void bind_rearranging(nb::module_& module) {
  using Bits = std::pair<unsigned, std::optional<unsigned>>;
  module.def("sort", [](const Place& at, Items keys, Items values, bool descending, Bits bits) {
    const SortOptions options{descending, bits.first, bits.second, at.count, at.on};
    at.run([&] { values.is_given() ? sort_pairs(keys, values, options) : sort(keys, options); });
  });
  module.def("argsort", [](const Place& at, Items keys, Items indices, bool descending, Bits bits) {
    at.run([&] { argsort(keys, indices, {descending, bits.first, bits.second, at.count, at.on}); });
  });
  module.def("select", [](const Place& at, Items in, Items mask, Items out, Items kept) {
    at.run([&] { select(in, mask, out, kept, at.options()); });
  });
  module.def("select_if", [](const Place& at, Items in, const Expression& predicate, Items out, Items kept) {
    at.run([&] { select_if(in, predicate, out, kept, at.options()); });
  });
  module.def("run_length_encode", [](const Place& at, Items in, Items values, Items lengths, Items runs) {
    at.run([&] { run_length_encode(in, values, lengths, runs, at.options()); });
  });
}

}  // namespace

Output items_from(nb::handle object) {
  if (object.is_none()) return {};
  if (const AnyBuffer* buffer = nullptr; nb::try_cast(object, buffer, false)) return *buffer;
  static const nb::handle dtype = PyUnicode_InternFromString("dtype");
  static const nb::handle element_of =
      nb::object(nb::module_::import_("lanewise._dtypes").attr("element_of")).release();
  const auto element = nb::cast<Element>(element_of(nb::getattr(object, dtype)));
  const std::span<std::byte> bytes = HostBytes(object, false).span();
  return {element, bytes.data(), bytes.size() / element.size};
}

void bind_primitives(nb::module_& module) {
  bind_operands(module);
  bind_elementwise(module);
  bind_folds(module);
  bind_rearranging(module);
}

}  // namespace lanewise::python
