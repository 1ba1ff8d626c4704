#pragma once

#include <span>

#include "bindings.hpp"

namespace lanewise::python {

/// Its `repr`, cut short.
std::string shown(nb::handle object);

/// An argument, with the name that errors give it.
struct Given {
  nb::handle object = nb::none();
  const char* name = "";

  bool is_none() const { return object.is_none(); }
  bool truth() const { return static_cast<bool>(nb::bool_(object)); }
  std::string text() const;
  /// An integer from 0.
  std::int64_t size() const;
  Number number() const;
  double real() const { return number().as<double>(); }
  std::optional<Number> optional_number() const { return is_none() ? std::nullopt : std::optional(number()); }
  /// The two items of a sequence.
  std::pair<nb::object, nb::object> pair() const;
  /// The index of the text among `names`.
  std::size_t choice(std::span<const char* const> names) const;

  /// Says that the argument must be `wanted`, and what it is.
  [[noreturn]] void refuse(std::string_view wanted, ErrorKind kind = ErrorKind::ArgumentType) const;
};

/// That of a name or of a `Device`, or the default one for `None`.
Device device_from(Given device);
Device cpu_device();

}  // namespace lanewise::python
