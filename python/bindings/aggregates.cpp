#include <nanobind/stl/variant.h>

#include <nanobind/stl/tuple.h>

#include "view.hpp"

namespace lanewise::python {
namespace {

/// The capsule keeps the struct, and releases it when it goes.
template <typename Struct>
Struct& opened(nb::handle capsule, const char* name) {
  void* const held = PyCapsule_GetPointer(capsule.ptr(), name);
  if (!held) throw nb::python_error();
  return *static_cast<Struct*>(held);
}

/// Calls `use(schema, array)` or `use(stream)` without the GIL. `capsules` are those of one array, or of a stream.
template <typename Use>
auto with_arrow(const nb::tuple& capsules, const Use& use) {
  const Device cpu = cpu_device();
  if (capsules.size() == 1) {
    auto& stream = opened<ArrowArrayStream>(capsules[0], "arrow_array_stream");
    return blocking_result(cpu, [&] { return use(stream); });
  }
  const auto& schema = opened<ArrowSchema>(capsules[0], "arrow_schema");
  const auto& array = opened<ArrowArray>(capsules[1], "arrow_array");
  return blocking_result(cpu, [&] { return use(schema, array); });
}

std::vector<std::string> names_in(const ArrowSchema& schema) {
  std::vector<std::string> names;
  if (std::string_view(schema.format) != "+s") return names;
  for (const ArrowSchema* child : std::span(schema.children, schema.n_children))
    names.emplace_back(child->name ? child->name : "");
  return names;
}

std::vector<std::string> arrow_fields(const nb::tuple& capsules) {
  if (capsules.size() != 1) return names_in(opened<ArrowSchema>(capsules[0], "arrow_schema"));
  auto& stream = opened<ArrowArrayStream>(capsules[0], "arrow_array_stream");
  ArrowSchema schema{};
  if (stream.get_schema(&stream, &schema) != 0) throw Error(ErrorKind::File, "the Arrow stream gives no schema");
  std::vector<std::string> names = names_in(schema);
  schema.release(&schema);
  return names;
}

/// The fields of `lanewise.Aggregates`.
auto as_tuple(const Aggregates& found) {
  const bool is_unsigned = found.sum && std::holds_alternative<std::uint64_t>(found.sum->value());
  return std::tuple(found.count, found.sum, found.min, found.max, found.mean, is_unsigned);
}

/// Absent for what the package must look at first.
std::optional<decltype(as_tuple({}))> aggregate_if_ready(nb::handle data, std::uint8_t wanted) {
  const std::optional<View> view = ready_view(data);
  if (!view || view->dtype.element.scalar == Scalar::Bool) return std::nullopt;
  const auto find = [&] { return aggregate(Column(view->items), {static_cast<Aggregate>(wanted)}); };
  return as_tuple(blocking_result(view->buffer() ? view->buffer()->device() : cpu_device(), find));
}

void bind_columns(nb::module_& module) {
  nb::class_<Column>(module, "Column")
      .def(
          "__init__",
          [](Column* self, const nb::tuple& capsules, const std::string& field) {
            new (self) Column(with_arrow(capsules, [&](auto&... data) { return Column(data..., field); }));
          },
          nb::keep_alive<1, 2>())
      .def(
          "__init__",
          [](Column* self, nb::handle values, nb::handle validity) {
            new (self) Column(ready_view(values).value().items, ready_view(validity).value_or(View()).items);
          },
          nb::arg("values"), nb::arg("validity").none(), nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>())
      .def("to", [](const Column& column,
                    const Device& device) { return blocking_result(device, [&] { return column.to(device); }); })
      .def_prop_ro("type", &Column::type)
      .def_prop_ro("size", &Column::size)
      .def_prop_ro("device", &Column::device)
      .def_prop_ro("borrows",
                   [](const Column& column) {
                     return std::ranges::any_of(column.values(), [](const Input& part) { return !part.buffer(); });
                   })
      .def("host_parts", [](const Column& column) {
        std::vector<std::pair<std::uintptr_t, std::size_t>> parts;
        for (const Input& part : column.values())
          parts.emplace_back(reinterpret_cast<std::uintptr_t>(part.host()), part.size());
        return parts;
      });
  module.def("arrow_fields", arrow_fields);
}

}  // namespace

void bind_aggregates(nb::module_& module) {
  bind_columns(module);
  using enum Comparison;
  nb::enum_<Comparison>(module, "Comparison")
      .value("less", Less)
      .value("less_equal", LessEqual)
      .value("equal", Equal)
      .value("not_equal", NotEqual)
      .value("greater_equal", GreaterEqual)
      .value("greater", Greater);
  nb::class_<Filter>(module, "Filter")
      .def(
          "__init__",
          [](Filter* self, Comparison comparison, nb::handle value, const decltype(Filter::by)& by) {
            new (self) Filter{comparison, number_from(value), by};
          },
          nb::arg("comparison"), nb::arg("value"), nb::arg("by").none());
  nb::class_<AggregateOptions>(module, "AggregateOptions")
      .def("__init__", [](AggregateOptions* self, std::uint8_t wanted, const std::string& field,
                          std::optional<Filter> filter, std::optional<Device> on) {
        new (self) AggregateOptions{static_cast<Aggregate>(wanted), field, std::move(filter), on};
      });

  module.def("aggregate_column", [](const Device& device, const Column& column, const AggregateOptions& options) {
    return as_tuple(blocking_result(device, [&] { return aggregate(column, options); }));
  });
  module.def("aggregate_if_ready", aggregate_if_ready, nb::arg("data").none(), nb::arg("wanted"));
  module.def("aggregate_arrow", [](const nb::tuple& capsules, const AggregateOptions& options) {
    return as_tuple(with_arrow(capsules, [&](auto&... data) { return aggregate(data..., options); }));
  });
}

}  // namespace lanewise::python
