#include "given.hpp"

namespace lanewise::python {

std::string shown(nb::handle object) {
  return nb::cast<std::string>(nb::module_::import_("reprlib").attr("repr")(object));
}

nb::str fields_of(nb::handle object) {
  nb::list fields;
  for (const nb::handle name : object.type().attr("__dict__")) {
    if (nb::cast<std::string>(name).starts_with('_')) continue;
    fields.append(nb::str("{}={!r}").format(name, object.attr(name)));
  }
  return nb::str("{}({})").format(object.type().attr("__name__"), nb::str(", ").attr("join")(fields));
}

void Given::refuse(std::string_view wanted, ErrorKind kind) const {
  throw Error(kind, "'" + std::string(name) + "' must be " + std::string(wanted) + ", not " + shown(object));
}

std::string Given::text() const {
  if (!PyUnicode_Check(object.ptr())) refuse("a str");
  Py_ssize_t size = 0;
  const char* const bytes = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
  if (bytes == nullptr) throw nb::python_error();
  return {bytes, static_cast<std::size_t>(size)};
}

std::int64_t Given::size() const {
  if (!PyIndex_Check(object.ptr())) refuse("an integer");
  const Py_ssize_t value = PyNumber_AsSsize_t(object.ptr(), nullptr);
  if (value == -1 && PyErr_Occurred()) throw nb::python_error();
  if (value < 0) refuse("0 or more", ErrorKind::Argument);
  return value;
}

Number Given::number() const {
  try {
    return number_from(object);
  } catch (const Error&) {
    refuse("a number of at most 64 bits");
  }
}

std::pair<nb::object, nb::object> Given::pair() const {
  if (!PySequence_Check(object.ptr()) || nb::len(object) != 2) refuse("a pair of numbers");
  return {object[0], object[1]};
}

std::size_t Given::choice(std::span<const char* const> names) const {
  const auto found = std::ranges::find(names, text());
  if (found != names.end()) return found - names.begin();
  std::string list;
  for (const char* known : names) list += (list.empty() ? "one of '" : ", '") + std::string(known) + "'";
  refuse(list, ErrorKind::Argument);
}

}  // namespace lanewise::python
