// Copies and fills of host memory, split so that several threads can share them.
#pragma once

#include <cstddef>
#include <memory>

#include "devices/common/task.hpp"

namespace lanewise::backend {

/// Up to this size, one thread is done before a second could help.
inline constexpr std::uint64_t kMemoryUnitBytes = 64 << 10;

enum class Caching : std::uint8_t {
  Keep,
  /// The destination is not read soon, so writing it need not first load it into the cache.
  Bypass,
};

/// `Bypass` for what would not stay in the cache anyway.
Caching caching_for(std::uint64_t size);

std::unique_ptr<Task> copy_task(void* to, const void* from, std::uint64_t size, Caching caching, bool barrier = true);

/// Repeats the 8 bytes of `pattern`, the first of them at `to`.
std::unique_ptr<Task> fill_task(void* to, std::uint64_t pattern, std::uint64_t size, bool barrier);

}  // namespace lanewise::backend
