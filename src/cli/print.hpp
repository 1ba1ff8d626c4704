#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cli/layout.hpp"
#include "lanewise/buffer.hpp"

namespace lanewise::cli {

/// For people: structs and vectors keep their form, and long arrays lose their middle.
std::string abridged(const AnyBuffer& buffer, const Layout& layout);
std::string to_text(const Number& number, Scalar scalar);

/// Prints all of a buffer's scalars as one JSON array.
void print_json_array(const AnyBuffer& buffer, const Layout& layout);
std::string to_json(const Number& number);
std::string to_json(std::string_view text);

/// Such as "1.5 GiB".
std::string bytes_text(std::uint64_t bytes);

}  // namespace lanewise::cli
