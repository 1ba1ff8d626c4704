#include "cli/numbers.hpp"

#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <string>

#include "cli/errors.hpp"

namespace lanewise::cli {

bool is_number(std::string_view text) {
  const std::string terminated(text);
  char* end = nullptr;
  std::strtold(terminated.c_str(), &end);
  return (!text.empty() && *end == '\0') || text == "true" || text == "false";
}

Number parse_number(std::string_view text) {
  static_assert(std::numeric_limits<long double>::digits >= 64);
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  if (!is_number(text)) reject("'{}' is not a number", text);
  const std::string terminated(text);
  const long double wide = std::strtold(terminated.c_str(), nullptr);

  if (wide == std::trunc(wide) && wide != 0) {
    if (wide > 0 && wide < 0x1p64L) return static_cast<std::uint64_t>(wide);
    if (wide < 0 && wide >= -0x1p63L) return static_cast<std::int64_t>(wide);
  }
  errno = 0;
  const double real = std::strtod(terminated.c_str(), nullptr);
  if (errno == ERANGE && std::isinf(real)) reject("{} is too large for any type", text);
  // Rounding must not bring a number back into the range of i64.
  if (real == -0x1p63) reject("{} does not fit in 64 bits", text);
  return real;
}

std::vector<Number> parse_numbers(std::string_view list) {
  std::vector<Number> numbers;
  for (;;) {
    const std::size_t comma = list.find(',');
    numbers.push_back(parse_number(list.substr(0, comma)));
    if (comma == std::string_view::npos) return numbers;
    list.remove_prefix(comma + 1);
  }
}

void store(const Number& number, Scalar scalar, std::byte* to) {
  if (!number.store(scalar, to)) reject("{} does not fit in {}", to_string(number), to_string(scalar));
}

}  // namespace lanewise::cli
