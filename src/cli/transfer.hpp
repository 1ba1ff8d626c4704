// Moves a buffer's numbers a piece at a time, so that a huge one needs no copy on the host.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "cli/contents.hpp"
#include "lanewise/buffer.hpp"

namespace lanewise::cli {

/// Fills a buffer of bytes that holds zeros.
void upload(Contents& contents, const AnyBuffer& buffer);

/// Visits all scalars in order, some of one type at a time.
void for_each_downloaded(const AnyBuffer& buffer, const Layout& layout,
                         const std::function<void(Scalar, std::span<const std::byte>)>& visit);

}  // namespace lanewise::cli
