// Matches what the host gives against the types that a kernel declares.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "lanewise/argument.hpp"
#include "runtime/memory/transfers.hpp"

namespace lanewise::detail {

/// A value inside a parameter.
struct Place {
  const Type* type = nullptr;
  std::uint64_t offset = 0;
};

/// "params" for "params.size.x" and for "params[2]".
std::string_view root_of(std::string_view name);

/// Follows the subject's name, from after its root, through `type`. Throws `ArgumentCount` if it leads nowhere.
Place locate(const Type& type, Subject subject);

/// Throws `ArgumentType` unless memory of such elements can hold the type.
void require_elements(const Type& type, Element element, Subject subject);

/// Writes a number, numbers or bytes as the type, at the start of `to`, and gives how many bytes it covered. That is
/// all of them, unless `may_be_short` lets a list cover just the start of an array.
std::uint64_t encode(const Argument::Value& value, const Type& type, std::span<std::byte> to, Subject subject,
                     bool may_be_short = false);

/// The one scalar that the type is made of, if there is one.
std::optional<Scalar> only_scalar(const Type& type);

}  // namespace lanewise::detail
