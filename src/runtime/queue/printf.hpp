#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace lanewise::detail {

/// Formats as C's printf does, taking a word from the front of `words` for each conversion and each `*`. A `%s` word
/// is an index into `strings`, or `abi::kPrintText`. Gives nothing if the words run out.
std::optional<std::string> format_record(std::string_view format, std::span<const std::uint64_t>& words,
                                         std::span<const std::string> strings);

}  // namespace lanewise::detail
