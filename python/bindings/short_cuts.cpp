// The commonest calls, on data that is ready. A GPU ends them so soon that even one Python frame would show, so a
// `ShortCut` stands in front of the Python function, and takes the calls that have only buffers.
#include <Python.h>
#include <structmember.h>

#include "operands.hpp"

namespace lanewise::python {
namespace {

struct ShortCut {
  PyObject head;
  vectorcallfunc entry;
  /// For `functools.update_wrapper`.
  PyObject* attributes;
  PyObject *quick, *general;
  /// The interned name of the one keyword that `quick` takes after its input, or `None`.
  PyObject* keyword;
};

/// Narrower items are totalled in a wider type, which the Python function chooses.
bool suits(nb::handle object) {
  const AnyBuffer* buffer = nullptr;
  return nb::try_cast(object, buffer, false) && buffer != nullptr && buffer->element().size >= 4;
}

PyObject* call(PyObject* object, PyObject* const* arguments, std::size_t flagged_count, PyObject* names) {
  const auto& self = *reinterpret_cast<ShortCut*>(object);
  const Py_ssize_t named = names == nullptr ? 0 : PyTuple_Size(names);
  const bool names_match =
      self.keyword == Py_None ? named == 0 : named == 1 && PyTuple_GetItem(names, 0) == self.keyword;
  if (names_match && PyVectorcall_NARGS(flagged_count) == 1 && std::all_of(arguments, arguments + 1 + named, suits)) {
    return PyObject_Vectorcall(self.quick, arguments, 1 + named, nullptr);
  }
  return PyObject_Vectorcall(self.general, arguments, flagged_count, names);
}

nb::handle make_type() {
  static PyMemberDef members[] = {{"__vectorcalloffset__", T_PYSSIZET, offsetof(ShortCut, entry), READONLY},
                                  {"__dictoffset__", T_PYSSIZET, offsetof(ShortCut, attributes), READONLY},
                                  {}};
  static PyGetSetDef properties[] = {{"__dict__", PyObject_GenericGetDict}, {}};
  // Like a function, it pickles as its name, and `inspect` takes what has `__get__` for a routine.
  static PyMethodDef methods[] = {
      {"__reduce__", [](PyObject* self, PyObject*) { return PyObject_GetAttrString(self, "__qualname__"); },
       METH_NOARGS},
      {}};
  const descrgetfunc itself = [](PyObject* self, PyObject*, PyObject*) { return Py_NewRef(self); };
  PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                         {Py_tp_descr_get, reinterpret_cast<void*>(itself)},
                         {Py_tp_members, members},
                         {Py_tp_getset, properties},
                         {Py_tp_methods, methods},
                         {}};
  PyType_Spec spec{"lanewise._core.ShortCut", sizeof(ShortCut), 0,
                   Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  return PyType_FromSpec(&spec);
}

/// It lasts as long as the process.
nb::handle short_cut(nb::handle quick, nb::handle general, nb::handle keyword) {
  static const nb::handle type = make_type();
  PyObject* const object = PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0);
  if (object == nullptr) throw nb::python_error();
  *reinterpret_cast<ShortCut*>(object) = {
      *object, call, nullptr, quick.inc_ref().ptr(), general.inc_ref().ptr(), keyword.inc_ref().ptr()};
  return object;
}

Number plain_sum(Items in) {
  std::uint64_t bits[2] = {};  // Room for the widest item, a complex number.
  run_blocking(device_of(in), [&] { reduce(in, Output(in.element(), bits, 1), Operator::Sum); });
  return Number::load(*in.element().scalar, bits);
}

template <bool kExclusive>
nb::handle plain_scan(Items in, nb::handle target) {
  const Output out = items_from(target);
  run_blocking(device_of(in), [&] { kExclusive ? exclusive_scan(in, out) : inclusive_scan(in, out); });
  return target;
}

}  // namespace

void bind_short_cuts(nb::module_& module) {
  module.def("short_cut", short_cut, nb::arg("quick"), nb::arg("general"), nb::arg("keyword").none());
  module.def("plain_sum", plain_sum);
  module.def("plain_inclusive_scan", plain_scan<false>);
  module.def("plain_exclusive_scan", plain_scan<true>);
  module.def("plain_sort", [](Items keys) { run_blocking(device_of(keys), [&] { sort(keys); }); });
}

}  // namespace lanewise::python
