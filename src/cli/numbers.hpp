#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "lanewise/number.hpp"

namespace lanewise::cli {

/// Whether it is spelled as one.
bool is_number(std::string_view text);
/// Whole numbers of up to 64 bits stay exact, however they are written.
Number parse_number(std::string_view text);
std::vector<Number> parse_numbers(std::string_view list);

/// Throws if the number does not fit.
void store(const Number& number, Scalar scalar, std::byte* to);

}  // namespace lanewise::cli
