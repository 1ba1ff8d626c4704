#include <nanobind/stl/map.h>
#include <nanobind/stl/tuple.h>

#include "launches.hpp"

namespace lanewise::python {
namespace {

using namespace nb::literals;

void bind_sources(nb::module_& module) {
  nb::enum_<Language>(module, "Language").value("wgsl", Language::Wgsl).value("cuda", Language::Cuda);
  nb::class_<Source>(module, "Source")
      .def(nb::init<Language, std::string, std::string>())
      .def_ro("language", &Source::language)
      .def_prop_ro("text", [](const Source& source) { return nb::bytes(source.text.data(), source.text.size()); })
      .def_prop_ro("name", [](const Source& source) { return file_name(source.name); })
      .def("__reduce__", [](nb::handle self) {
        const std::string& name = nb::cast<const Source&>(self).name;
        return nb::make_tuple(
            self.type(), nb::make_tuple(self.attr("language"), self.attr("text"), nb::bytes(name.data(), name.size())));
      });
  module.def("read_source", read_source, Unlocked());

  nb::enum_<Faults>(module, "Faults")
      .value("default", Faults::Default)
      .value("report", Faults::Report)
      .value("contain", Faults::Contain)
      .value("unchecked", Faults::Unchecked);
  nb::class_<CompileOptions>(module, "CompileOptions")
      .def(nb::init<>())
      .def_rw("entry", &CompileOptions::entry)
      .def_rw("defines", &CompileOptions::defines)
      .def_rw("include_dirs", &CompileOptions::include_dirs)
      .def_rw("overrides", &CompileOptions::overrides,
              nb::for_setter(nb::sig("def overrides(self, values: dict[str, float], /) -> None")))
      .def_rw("faults", &CompileOptions::faults)
      .def_rw("strict_float", &CompileOptions::strict_float)
      .def_rw("pedantic", &CompileOptions::pedantic);
}

void bind_interfaces(nb::module_& module) {
  nb::class_<Type> type(module, "Type");
  nb::enum_<Type::Kind>(type, "Kind")
      .value("scalar", Type::Kind::Scalar)
      .value("array", Type::Kind::Array)
      .value("struct", Type::Kind::Struct)
      .value("opaque", Type::Kind::Opaque);
  nb::class_<Member>(module, "Member")
      .def_ro("name", &Member::name)
      .def_ro("offset", &Member::offset)
      .def_ro("type", &Member::type);
  type.def_ro("kind", &Type::kind)
      .def_ro("name", &Type::name)
      .def_ro("size", &Type::size)
      .def_ro("scalar", &Type::scalar)
      .def_ro("count", &Type::count)
      .def_ro("stride", &Type::stride)
      .def_ro("members", &Type::members);

  static constexpr const char* kKinds[] = {"buffer", "uniform", "value", "variable"};
  nb::class_<Parameter>(module, "Parameter")
      .def_ro("name", &Parameter::name)
      .def_prop_ro("kind", [](const Parameter& parameter) { return kKinds[static_cast<int>(parameter.kind)]; })
      .def_ro("type", &Parameter::type)
      .def_ro("writable", &Parameter::writable)
      .def_ro("read", &Parameter::read)
      .def_ro("written", &Parameter::written)
      .def("__repr__",
           [](const Parameter& parameter) { return "<" + parameter.name + ": " + parameter.type.name + ">"; });

  nb::class_<KernelInterface>(module, "Interface")
      .def_ro("entry", &KernelInterface::entry)
      .def_ro("parameters", &KernelInterface::parameters, nb::rv_policy::copy)
      .def_ro("result", &KernelInterface::result)
      .def_ro("workgroup_bytes", &KernelInterface::workgroup_bytes)
      .def_prop_ro("workgroup_size",
                   [](const KernelInterface& interface) {
                     const auto& size = interface.workgroup_size;
                     return size ? std::optional(std::tuple(size->x, size->y, size->z)) : std::nullopt;
                   })
      .def("__str__", [](const KernelInterface& interface) { return to_string(interface); });
}

void bind_packages(nb::module_& module) {
  nb::class_<Package>(module, "Package")
      .def("__init__",
           [](Package* self, const nb::bytes& bytes, const std::string& name) {
             new (self) Package(Package::from_bytes({bytes.c_str(), bytes.size()}, name));
           })
      .def("to_bytes",
           [](const Package& package) {
             const std::string bytes = package.bytes();
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("write", &Package::write, Unlocked())
      .def("__reduce__", [](nb::handle self) {
        return nb::make_tuple(self.type(), nb::make_tuple(self.attr("to_bytes")(), "the package"));
      });
  module.def("read_package", &Package::read, Unlocked());
  module.def("compile_package", &Package::compile, Unlocked());
  module.def("entry_points", entry_points, Unlocked());
}

}  // namespace

void bind_kernels(nb::module_& module) {
  bind_sources(module);
  bind_interfaces(module);
  bind_packages(module);
  static const PyType_Slot kSlots[] = {{Py_tp_call, reinterpret_cast<void*>(launch_kernel)}, {}};
  nb::class_<Kernel>(module, "Kernel", nb::type_slots(kSlots))
      .def(nb::init<const Kernel&>())
      .def_prop_ro("device", &Kernel::device);
  module.def("interface_of", &Kernel::interface, nb::rv_policy::copy);
  module.def("variable_of", &Kernel::variable, Unlocked());
  module.def("sibling_of", &Kernel::sibling, Unlocked());
  module.def("compile", &Device::compile, Unlocked());
  module.def("load", &Device::load, Unlocked());
}

}  // namespace lanewise::python
