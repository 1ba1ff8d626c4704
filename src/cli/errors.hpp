#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

#include "lanewise/error.hpp"

namespace lanewise::cli {

/// A command line that is wrong whatever the kernel is.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Refuses a value, or a file that holds one.
template <typename... Args>
[[noreturn]] void reject(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(ErrorKind::Argument, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace lanewise::cli
