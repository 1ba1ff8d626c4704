#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "cli/layout.hpp"
#include "lanewise/buffer.hpp"

namespace lanewise::cli {

/// Writes the next `count` numbers of a sequence, side by side.
using Filler = std::function<void(Scalar scalar, std::uint64_t count, std::byte* to)>;

/// What a buffer's VALUE describes.
struct Contents {
  Layout layout;
  /// Empty for zeros.
  Filler fill;
  /// A .npy file's shape.
  std::vector<std::uint64_t> shape;
  /// In place of `fill`: a buffer of the CPU whose bytes need no conversion.
  std::optional<AnyBuffer> ready;
};

/// `name` seeds random contents, so that two buffers differ and two runs agree.
Contents parse_contents(std::string_view text, const Type& declared, std::string_view name);

/// Whether a VALUE is just numbers, with no prefix, generator or file.
bool is_number_list(std::string_view text);

}  // namespace lanewise::cli
