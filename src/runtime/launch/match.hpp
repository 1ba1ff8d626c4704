// Decides which argument goes to which parameter.
#pragma once

#include <memory_resource>
#include <optional>
#include <string_view>
#include <vector>

#include "lanewise/argument.hpp"
#include "lanewise/interface.hpp"

namespace lanewise::detail {

/// Names go to the parameters and overrides that they name. Positions fill the other parameters in order.
struct Match {
  struct Given {
    const Argument* whole = nullptr;
    /// Whether arguments such as `name.member` were given. They apply after the whole, in their own order.
    bool members = false;
  };

  /// Throws `ArgumentCount`, and `ArgumentType` for an override's value.
  Match(const KernelInterface& interface, Arguments arguments, std::pmr::memory_resource* memory);

  /// One for each parameter. Only a variable can have nothing.
  std::pmr::vector<Given> parameters;
  /// One for each override, or empty if none was given.
  std::pmr::vector<std::optional<double>> overrides;
};

/// Whether a name's root is one of the kernel's parameters or overrides.
bool has_argument(const KernelInterface& interface, std::string_view name);

}  // namespace lanewise::detail
