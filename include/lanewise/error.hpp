#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "lanewise/export.hpp"

namespace lanewise {

enum class ErrorKind : std::uint32_t {
  Compile,        ///< The source is not a valid program.
  EntryPoint,     ///< The entry point is not there, or several kernels leave the choice open.
  ArgumentCount,  ///< Too few or too many arguments, or a name that the kernel does not have.
  ArgumentType,   ///< An argument's type or layout differs from the parameter's.
  Argument,       ///< An argument's value cannot be used: a bad range, a forbidden overlap, a bad option.
  WrongDevice,    ///< A buffer or kernel belongs to another device.
  Grid,           ///< The grid or block is outside the limits.
  NoDevice,       ///< The device asked for is not present.
  Unsupported,    ///< The device cannot do what the kernel needs.
  Freed,          ///< A buffer was used after it was freed.
  OutOfMemory,    ///< The device or the host has no room.
  Fault,          ///< A kernel went out of range, divided by zero or failed an assertion.
  Cancelled,      ///< The work was cancelled before it ended.
  DeviceLost,     ///< The driver gave up on the device.
  File,           ///< A file cannot be read or written, or is damaged.
  Internal,       ///< A bug in Lanewise.
};

LANEWISE_API std::string_view to_string(ErrorKind kind);

/// A place in a kernel's source. Lines and columns count from 1; 0 means unknown.
struct SourceLocation {
  std::string file;
  std::uint32_t line = 0;
  std::uint32_t column = 0;

  friend bool operator==(const SourceLocation&, const SourceLocation&) = default;
};

/// The one exception that Lanewise throws. `what()` is complete: it already holds the location, if there is one.
class LANEWISE_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, std::optional<SourceLocation> location = std::nullopt);

  ErrorKind kind() const noexcept { return kind_; }
  const std::optional<SourceLocation>& location() const noexcept { return location_; }

 private:
  ErrorKind kind_;
  std::optional<SourceLocation> location_;
};

}  // namespace lanewise
