// Text across the boundary. File names and source lines, and so the messages that quote them, need not be UTF-8.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>

namespace lanewise::python {

/// For people to read: bytes that are not UTF-8 become U+FFFD, so that it can be printed.
inline nanobind::str readable(std::string_view bytes) {
  return nanobind::steal<nanobind::str>(
      PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace"));
}

/// As `os.fsdecode`, so that it opens the same file.
inline nanobind::str file_name(std::string_view bytes) {
  return nanobind::steal<nanobind::str>(
      PyUnicode_DecodeFSDefaultAndSize(bytes.data(), static_cast<Py_ssize_t>(bytes.size())));
}

}  // namespace lanewise::python

/// In place of nanobind's, which fails on such text. It also takes `bytes`, which is how paths come.
template <>
struct nanobind::detail::type_caster<std::string> {
  NB_TYPE_CASTER(std::string, io_name("str | bytes", "str"))

  template <typename Flags>
  bool from_python(handle source, Flags /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const object encoded = PyBytes_Check(source.ptr())
                               ? borrow(source)
                               : steal(PyUnicode_AsEncodedString(source.ptr(), "utf-8", "surrogateescape"));
    if (!encoded.is_valid()) return PyErr_Clear(), false;
    value.assign(PyBytes_AsString(encoded.ptr()), PyBytes_Size(encoded.ptr()));
    return true;
  }

  static handle from_cpp(const std::string& text, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return lanewise::python::readable(text).release();
  }
};
