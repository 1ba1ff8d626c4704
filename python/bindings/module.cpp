#include "bindings.hpp"

namespace lanewise::python {
namespace {

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // A quoted source line need not be UTF-8.
    const auto text = [](std::string_view bytes) {
      return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace"));
    };
    const SourceLocation at = error.location().value_or(SourceLocation{});
    const nb::object raised =
        nb::module_::import_("lanewise._errors")
            .attr("error_for")(error.kind(), text(error.what()), text(at.file), at.line, at.column);
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

void bind_errors(nb::module_& module) {
  using enum ErrorKind;
  nb::enum_<ErrorKind>(module, "ErrorKind")
      .value("compile", Compile)
      .value("entry_point", EntryPoint)
      .value("argument_count", ArgumentCount)
      .value("argument_type", ArgumentType)
      .value("argument", Argument)
      .value("wrong_device", WrongDevice)
      .value("grid", Grid)
      .value("no_device", NoDevice)
      .value("unsupported", Unsupported)
      .value("freed", Freed)
      .value("out_of_memory", OutOfMemory)
      .value("fault", Fault)
      .value("cancelled", Cancelled)
      .value("device_lost", DeviceLost)
      .value("file", File)
      .value("internal", Internal);
  nb::register_exception_translator(translate);
}

}  // namespace

bool is_number(nb::handle object) { return PyFloat_Check(object.ptr()) || PyLong_Check(object.ptr()); }

Number number_from(nb::handle object) {
  if (PyFloat_Check(object.ptr())) return PyFloat_AsDouble(object.ptr());
  if (std::int64_t value = 0; nb::try_cast(object, value, false)) return value;
  if (std::uint64_t value = 0; nb::try_cast(object, value, false)) return value;
  if (PyBool_Check(object.ptr())) return object.ptr() == Py_True ? 1 : 0;
  // NumPy's scalars, and subclasses of int such as enumerations.
  const nb::object plain = PyLong_Check(object.ptr())    ? nb::steal(PyNumber_Long(object.ptr()))
                           : nb::hasattr(object, "item") ? object.attr("item")()
                                                         : nb::none();
  if (is_number(plain) && !plain.is(object)) return number_from(plain);
  throw Error(ErrorKind::ArgumentType, std::string(nb::repr(object).c_str()) + " is not a number of at most 64 bits");
}

}  // namespace lanewise::python

NB_MODULE(_core, module) {
  using namespace lanewise::python;
  // Devices, and what they hold, last as long as the process.
  nb::set_leak_warnings(false);
  module.attr("version") = LANEWISE_VERSION;
  for (const auto bind :
       {bind_errors, bind_objects, bind_interrupts, bind_devices, bind_buffers, bind_dlpack, bind_arrow_export,
        bind_kernels, bind_launches, bind_primitives, bind_short_cuts, bind_aggregates, bind_numeric, bind_analysis}) {
    bind(module);
  }
}
