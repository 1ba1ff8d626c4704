#include "bindings.hpp"
#include "loan.hpp"

namespace lanewise::python {
namespace {

nb::bytes pack(const nb::iterable& numbers, Scalar type) {
  std::string bytes;
  for (const nb::handle item : numbers) {
    const Number number = number_from(item);
    bytes.resize(bytes.size() + size_of(type));
    if (!number.store(type, &bytes[bytes.size() - size_of(type)])) {
      throw Error(ErrorKind::ArgumentType, to_string(number) + " does not fit in " + std::string(to_string(type)));
    }
  }
  return nb::bytes(bytes.data(), bytes.size());
}

void bind_elements(nb::module_& module) {
  nb::enum_<Scalar> scalars(module, "Scalar");
  for (int index = 0; index <= static_cast<int>(Scalar::Pointer); ++index) {
    scalars.value(std::string(to_string(static_cast<Scalar>(index))).c_str(), static_cast<Scalar>(index));
  }
  nb::class_<Element>(module, "Element")
      .def("__init__",
           [](Element* self, std::uint32_t size, std::optional<Scalar> scalar) { new (self) Element{size, scalar}; })
      .def_ro("size", &Element::size)
      .def_ro("scalar", &Element::scalar);
  module.def("pack", pack, "The bytes of numbers, each of which must fit the type.");
}

}  // namespace

void bind_buffers(nb::module_& module) {
  bind_elements(module);
  nb::class_<AnyBuffer>(module, "Memory")
      .def_prop_ro("device", &AnyBuffer::device)
      .def_prop_ro("nbytes", &AnyBuffer::size_bytes)
      .def_prop_ro("address", &AnyBuffer::address, Unlocked(), "What a kernel's pointer to the first item holds.")
      .def_prop_ro("is_read_only", &AnyBuffer::is_read_only)
      .def_prop_ro("is_freed", &AnyBuffer::is_freed, Unlocked())
      .def_prop_rw("label", &AnyBuffer::label, &AnyBuffer::set_label, Unlocked())
      .def("clear", [](const AnyBuffer& buffer) { run_blocking(buffer.device(), [&] { buffer.clear(); }); })
      .def("free", free_unless_lent, Unlocked(), "Gives up the whole allocation now; any later use is an error.");

  module.def("wrap",
             [](const Device& device, Element element, std::uintptr_t address, std::size_t count, nb::handle owner) {
               std::shared_ptr<void> kept = share(owner);
               const nb::gil_scoped_release unlocked;
               return device.wrap(element, reinterpret_cast<void*>(address), count, std::move(kept));
             });
  module.def("view", &AnyBuffer::view, Unlocked());
  module.def("reinterpret", [](const AnyBuffer& buffer, Element element) { return buffer.as(element); }, Unlocked());
  module.def("read_only", &AnyBuffer::read_only, Unlocked());
  module.def("read", [](const AnyBuffer& buffer, nb::handle array) {
    const HostBytes bytes(array, true);
    run_blocking(buffer.device(), [&] { buffer.read_bytes(bytes.span()); });
  });
  module.def("hand_to_stream", &AnyBuffer::hand_to_stream, Unlocked());
  module.def("settle", [](const AnyBuffer& buffer) {
    run_blocking(buffer.device(), [&] { buffer.device().on_host({buffer}, [] {}); });
  });
}

}  // namespace lanewise::python
