#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <utility>

#include "lanewise/buffer.hpp"
#include "lanewise/dim3.hpp"

namespace lanewise {

/// How many invocations a launch has. Make one with `threads` or `groups`.
struct Grid {
  std::array<std::uint64_t, 3> extent{1, 1, 1};
  /// Whether `extent` counts invocations, to be rounded up to whole workgroups.
  bool counts_threads = false;
  /// Three u32 that count workgroups in place of `extent`, read when the launch starts.
  std::optional<AnyBuffer> from;
  std::optional<Dim3> block_size;
  std::uint64_t shared_bytes = 0;

  /// A CUDA kernel's block. The default is 256 threads in x, or the kernel's launch bound if that is lower.
  [[nodiscard]] Grid block(std::uint32_t x, std::uint32_t y = 1, std::uint32_t z = 1) const {
    return {extent, counts_threads, from, Dim3{x, y, z}, shared_bytes};
  }

  /// The size of a CUDA kernel's `extern __shared__` memory.
  [[nodiscard]] Grid shared(std::uint64_t bytes) const { return {extent, counts_threads, from, block_size, bytes}; }
};

inline Grid threads(std::uint64_t x, std::uint64_t y = 1, std::uint64_t z = 1) { return {{x, y, z}, true, {}, {}, 0}; }

inline Grid groups(std::uint64_t x, std::uint64_t y = 1, std::uint64_t z = 1) { return {{x, y, z}, false, {}, {}, 0}; }

inline Grid groups(AnyBuffer counts) { return {{1, 1, 1}, false, std::move(counts), {}, 0}; }

}  // namespace lanewise
