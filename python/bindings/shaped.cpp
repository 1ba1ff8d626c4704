// The base of `lanewise.Buffer`, and the calls that make and move whole buffers.
#include "native.hpp"
#include "view.hpp"

namespace lanewise::python {
namespace {

using namespace nb::literals;

struct Shaped : AnyBuffer {
  Dtype dtype;
  std::vector<std::int64_t> shape;
};

PyTypeObject* shaped_type = nullptr;

Shaped* shaped_in(nb::handle object) {
  const bool is_shaped = PyObject_TypeCheck(object.ptr(), shaped_type) && nb::inst_ready(object);
  return is_shaped ? nb::inst_ptr<Shaped>(object) : nullptr;
}

View view_of(nb::object object, const Shaped& shaped) {
  return {std::move(object), shaped.dtype, shaped.shape, Output(shaped)};
}

std::vector<std::int64_t> extents_of(Given shape) {
  const auto extent = [&](nb::handle item) -> std::int64_t {
    if (!PyIndex_Check(item.ptr())) shape.refuse("an integer or a sequence of them");
    const Py_ssize_t value = PyNumber_AsSsize_t(item.ptr(), nullptr);
    if (value == -1 && PyErr_Occurred()) throw nb::python_error();
    return value;
  };
  if (!PySequence_Check(shape.object.ptr()) ||
      (is_array(shape.object) && nb::cast<int>(shape.object.attr("ndim")) == 0)) {
    return {extent(shape.object)};
  }
  std::vector<std::int64_t> extents;
  for (const nb::handle item : shape.object) extents.push_back(extent(item));
  return extents;
}

std::int64_t length(const Shaped& buffer) {
  if (buffer.shape.empty()) throw nb::type_error("a buffer of no dimensions has no length");
  return buffer.shape.front();
}

nb::object to_array(const Shaped& buffer) {
  const View array = new_array(buffer.shape, buffer.dtype);
  run_blocking(buffer.device(), [&] { buffer.read_bytes(array.bytes()); });
  return array.object;
}

nb::object copy(const Shaped& buffer) {
  AnyBuffer copy;
  run_blocking(buffer.device(), [&] {
    copy = buffer.device().scratch(buffer.element(), buffer.size());
    copy.copy_from(buffer);
  });
  return buffer_view(std::move(copy), buffer.shape, buffer.dtype).object;
}

/// An array of the buffer's dtype. The package converts numbers, and says what is wrong with anything else.
View exactly(nb::handle values, const Dtype& dtype) {
  static PackageMember convert("lanewise._dtypes", "exactly");
  std::optional<View> array = plain_array(values);
  return array && array->dtype.object.is(dtype.object) ? *array : plain_array(convert(values, dtype.object)).value();
}

void write(const Shaped& buffer, nb::handle values) {
  if (const AnyBuffer* from = buffer_in(values)) return run_blocking(buffer.device(), [&] { buffer.copy_from(*from); });
  const View array = exactly(values, buffer.dtype);
  run_blocking(buffer.device(), [&] { buffer.write_bytes(array.bytes()); });
}

void fill(const Shaped& buffer, nb::handle value) {
  const Element item = buffer.element();
  std::array<std::byte, 8> bits{};
  const bool is_stored = is_number(value) && item.scalar && item == Element::of(*item.scalar) &&
                         number_from(value).store(*item.scalar, bits.data());
  const View array = is_stored ? View() : exactly(value, buffer.dtype);
  run_blocking(buffer.device(),
               [&] { buffer.fill_bytes(is_stored ? std::span(bits).first(item.size) : array.bytes()); });
}

template <Contents kContents>
nb::object allocate(Given shape, Given dtype, Given device) {
  return new_buffer(device_from(device), shape, dtype, kContents).object;
}

nb::object upload(Given data, Given dtype, Given where) {
  static PackageMember to_upload("lanewise._interchange", "to_upload");
  const Device device = device_from(where);
  std::optional<View> view = dtype.is_none() ? ready_view(data.object) : std::nullopt;
  if (!view) view = ready_view(to_upload(data.object, dtype.object)).value();
  if (const Shaped* buffer = shaped_in(view->object)) {
    if (buffer->device() == device) return copy(*buffer);
    view = plain_array(to_array(*buffer));
  }
  AnyBuffer memory = blocking_result(device, [&] { return device.upload(view->dtype.element, view->bytes()); });
  return buffer_view(std::move(memory), view->shape, view->dtype).object;
}

}  // namespace

const AnyBuffer* buffer_in(nb::handle object) { return shaped_in(object); }

std::optional<View> ready_view(nb::handle object) {
  if (is_array(object)) return plain_array(object);
  const Shaped* const shaped = shaped_in(object);
  return shaped ? std::optional(view_of(nb::borrow(object), *shaped)) : std::nullopt;
}

View buffer_view(AnyBuffer memory, Shape shape, const Dtype& dtype) {
  static PackageMember type("lanewise._buffer", "Buffer");
  nb::object object = nb::inst_alloc(type.get());
  const auto* const shaped =
      new (nb::inst_ptr<Shaped>(object)) Shaped{std::move(memory), dtype, {shape.begin(), shape.end()}};
  nb::inst_mark_ready(object);
  return view_of(std::move(object), *shaped);
}

View new_buffer(const Device& device, Shape shape, const Dtype& dtype, Contents contents) {
  const std::size_t count = count_items(shape, dtype.element);
  const auto make = [&] {
    return contents == Contents::Zeros ? device.zeros(dtype.element, count) : device.scratch(dtype.element, count);
  };
  return buffer_view(blocking_result(device, make), shape, dtype);
}

View new_buffer(const Device& device, Given shape, Given dtype, Contents contents) {
  std::vector<std::int64_t> extents = extents_of(shape);
  Dtype item = Dtype::from(dtype.object);
  if (!item.element.scalar) {
    for (const nb::handle extent : item.object.attr("shape")) extents.push_back(nb::cast<std::int64_t>(extent));
    item = Dtype::from(item.object.attr("base"));
  }
  return new_buffer(device, extents, item, contents);
}

void bind_shaped(nb::module_& module) {
  nb::class_<Shaped, AnyBuffer> type(module, "Shaped");
  shaped_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  type.def("__init__",
           [](Shaped* self, const AnyBuffer& memory, nb::handle dtype, std::vector<std::int64_t> shape) {
             new (self) Shaped{memory, Dtype::from(dtype), std::move(shape)};
           })
      .def_prop_ro(
          "dtype", [](const Shaped& buffer) { return buffer.dtype.object; },
          nb::sig("def dtype(self, /) -> numpy.dtype[typing.Any]"))
      .def_prop_ro(
          "shape", [](const Shaped& buffer) { return nb::tuple(nb::cast(buffer.shape)); },
          nb::sig("def shape(self, /) -> tuple[int, ...]"))
      .def_prop_ro("size", [](const Shaped& buffer) { return buffer.size(); })
      .def_prop_ro("ndim", [](const Shaped& buffer) { return buffer.shape.size(); })
      .def("__len__", length)
      .def("numpy", to_array, nb::sig("def numpy(self) -> numpy.typing.NDArray[typing.Any]"), "A copy on the host.")
      .def("copy", copy, nb::sig("def copy(self) -> typing.Self"))
      .def("write", write, "values"_a.none(),
           "Takes an array or a buffer of the same dtype and size, or Python numbers that fit.")
      .def("fill", fill, "value"_a.none());
  implement("zeros", allocate<Contents::Zeros>);
  implement("empty", allocate<Contents::Any>);
  implement("upload", upload);
}

}  // namespace lanewise::python
