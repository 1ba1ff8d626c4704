// Memory for large arrays of results. The system takes about as long to supply fresh pages as most calls take to fill
// them, so a few freed blocks are kept. The device's pool would not do: NumPy cannot ask it to give memory back.
// Everything here needs the GIL.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace lanewise::python::result_memory {

/// Nothing is kept until this has said how much memory the host has.
void limit_for(std::uint64_t host_bytes) noexcept;
/// A block from `malloc`'s family, on a cache line. Null if there is no room.
void* take(std::size_t bytes) noexcept;
/// Takes any block from that family.
void give_back(void* block) noexcept;
/// Frees the blocks that are kept.
void trim() noexcept;
/// Returns to the system the pages of a part that holds no result, and that an earlier one may have filled.
void discard(std::span<std::byte> unused) noexcept;

}  // namespace lanewise::python::result_memory
