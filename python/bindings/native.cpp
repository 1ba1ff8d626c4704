#include "native.hpp"

#include <Python.h>
#include <structmember.h>

#include <map>

namespace lanewise::python {
namespace {

constexpr std::size_t kMaxParameters = 16;

struct Function {
  std::string name;
  std::size_t declared = 0;
  Implementation implementation;
  std::size_t positional = 0;
  /// Interned.
  std::vector<nb::handle> keywords;
  /// Null for what must be given.
  std::array<Given, kMaxParameters> defaults;

  [[noreturn]] void refuse(const std::string& problem) const {
    std::string names;
    for (std::size_t index = 0; index < keywords.size(); ++index) {
      names += std::string(index == 0 ? "" : ", ") + (index == positional ? "*, " : "") + defaults[index].name;
    }
    throw Error(ErrorKind::ArgumentCount, name + "(" + names + ") " + problem);
  }

  std::size_t index_of(nb::handle keyword) const {
    auto found = std::ranges::find(keywords, keyword.ptr(), [](nb::handle known) { return known.ptr(); });
    if (found == keywords.end())
      found = std::ranges::find_if(keywords, [&](auto known) { return known.equal(keyword); });
    if (found == keywords.end()) refuse("has no keyword " + shown(keyword));
    return found - keywords.begin();
  }

  nb::object call(std::span<PyObject* const> by_position, PyObject* names) const {
    if (by_position.size() > positional) refuse("takes at most " + std::to_string(positional) + " by position");
    std::array<Given, kMaxParameters> given = defaults;
    for (std::size_t index = 0; index < by_position.size(); ++index) given[index].object = by_position[index];
    for (Py_ssize_t at = 0, count = names == nullptr ? 0 : PyTuple_Size(names); at < count; ++at) {
      const std::size_t index = index_of(PyTuple_GetItem(names, at));
      if (index < by_position.size()) refuse("was given '" + std::string(given[index].name) + "' twice");
      given[index].object = by_position.data()[by_position.size() + at];
    }
    for (const Given& argument : std::span(given).first(positional)) {
      if (!argument.object.is_valid()) refuse("needs '" + std::string(argument.name) + "'");
    }
    return implementation(given.data());
  }
};

/// They last as long as the process.
std::map<std::string, Function>& functions() {
  static auto* const kFunctions = new std::map<std::string, Function>;
  return *kFunctions;
}

struct Native {
  PyObject head;
  vectorcallfunc entry;
  /// For `functools.update_wrapper`.
  PyObject* attributes;
  const Function* function;
};

PyObject* call(PyObject* self, PyObject* const* arguments, std::size_t flagged_count, PyObject* names) {
  const std::span by_position(arguments, PyVectorcall_NARGS(flagged_count));
  return guarded([&] { return reinterpret_cast<Native*>(self)->function->call(by_position, names); });
}

nb::handle make_type() {
  static PyMemberDef members[] = {{"__vectorcalloffset__", T_PYSSIZET, offsetof(Native, entry), READONLY},
                                  {"__dictoffset__", T_PYSSIZET, offsetof(Native, attributes), READONLY},
                                  {}};
  static PyGetSetDef properties[] = {{"__dict__", PyObject_GenericGetDict}, {}};
  // Like a function, it pickles as its name, and `inspect` takes what has `__get__` for a routine.
  static PyMethodDef methods[] = {
      {"__reduce__", [](PyObject* self, PyObject*) { return PyObject_GetAttrString(self, "__qualname__"); },
       METH_NOARGS},
      {}};
  const descrgetfunc itself = [](PyObject* self, PyObject*, PyObject*) { return Py_NewRef(self); };
  const reprfunc text = [](PyObject* self) {
    return PyUnicode_FromFormat("<function lanewise.%s>", reinterpret_cast<Native*>(self)->function->name.c_str());
  };
  PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                         {Py_tp_descr_get, reinterpret_cast<void*>(itself)},
                         {Py_tp_repr, reinterpret_cast<void*>(text)},
                         {Py_tp_members, members},
                         {Py_tp_getset, properties},
                         {Py_tp_methods, methods},
                         {}};
  PyType_Spec spec{"lanewise._core.Native", sizeof(Native), 0,
                   Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  return PyType_FromSpec(&spec);
}

nb::handle native(const std::string& name, const std::vector<std::string>& parameters, const nb::dict& defaults,
                  std::size_t positional, std::size_t declared) {
  static const nb::handle type = make_type();
  Function& function = functions().at(name);
  if (declared != function.declared || parameters.size() > kMaxParameters) {
    throw Error(ErrorKind::Internal, "the declaration of " + name + " does not fit its implementation");
  }
  function.positional = positional;
  function.keywords.clear();
  for (const std::string& parameter : parameters) {
    const nb::handle keyword = PyUnicode_InternFromString(parameter.c_str());
    function.defaults[function.keywords.size()] = {Py_XNewRef(PyDict_GetItem(defaults.ptr(), keyword.ptr())),
                                                   PyUnicode_AsUTF8AndSize(keyword.ptr(), nullptr)};
    function.keywords.push_back(keyword);
  }
  PyObject* const object = PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0);
  if (object == nullptr) throw nb::python_error();
  *reinterpret_cast<Native*>(object) = {*object, call, nullptr, &function};
  return object;
}

nb::handle rethrow;

}  // namespace

void implement(const char* name, std::size_t parameters, Implementation implementation) {
  functions()[name] = {name, parameters, std::move(implementation)};
}

void raise_current() { PyObject_CallNoArgs(rethrow.ptr()); }

void bind_native(nb::module_& module) {
  rethrow = nb::cpp_function([] { throw; }).release();
  module.def("native", native);
}

}  // namespace lanewise::python
