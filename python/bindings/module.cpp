#include "given.hpp"

namespace lanewise::python {
namespace {

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const SourceLocation at = error.location().value_or(SourceLocation{});
    const nb::object raised =
        nb::module_::import_("lanewise._errors")
            .attr("error_for")(error.kind(), readable(error.what()), file_name(at.file), at.line, at.column);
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

bool is_one_item(nb::handle object) {
  if (!nb::hasattr(object, "item")) return false;
  const nb::object shape = nb::getattr(object, "shape", nb::tuple());
  return std::all_of(shape.begin(), shape.end(), [](nb::handle extent) { return extent.equal(nb::int_(1)); });
}

}  // namespace

bool is_number(nb::handle object) { return PyFloat_Check(object.ptr()) || PyLong_Check(object.ptr()); }

Number number_from(nb::handle object) {
  if (PyFloat_Check(object.ptr())) return PyFloat_AsDouble(object.ptr());
  if (std::int64_t value = 0; nb::try_cast(object, value, false)) return value;
  if (std::uint64_t value = 0; nb::try_cast(object, value, false)) return value;
  if (PyBool_Check(object.ptr())) return object.ptr() == Py_True ? 1 : 0;
  // NumPy's scalars, and subclasses of int such as enumerations.
  const nb::object plain = PyLong_Check(object.ptr()) ? nb::steal(PyNumber_Long(object.ptr()))
                           : is_one_item(object)      ? object.attr("item")()
                                                      : nb::none();
  if (is_number(plain) && !plain.is(object)) return number_from(plain);
  throw Error(ErrorKind::ArgumentType, shown(object) + " is not a number of at most 64 bits");
}

}  // namespace lanewise::python

NB_MODULE(_core, module) {
  using namespace lanewise::python;
  // Devices, and what they hold, last as long as the process.
  nb::set_leak_warnings(false);
  module.attr("version") = LANEWISE_VERSION;
  for (const auto bind : {bind_errors, bind_objects, bind_interrupts, bind_native, bind_arrays, bind_devices,
                          bind_buffers, bind_shaped, bind_dlpack, bind_arrow_export, bind_kernels, bind_launches,
                          bind_batches, bind_primitives, bind_aggregates, bind_numeric, bind_analysis}) {
    bind(module);
  }
}
