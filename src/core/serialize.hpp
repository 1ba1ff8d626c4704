// The bytes of programs and binaries, for the cache and for .lwk files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/program.hpp"
#include "core/target.hpp"
#include "lanewise/source.hpp"

namespace lanewise {

/// Raise this when a serialized struct, or anything in abi.hpp, changes.
inline constexpr std::uint32_t kFormatVersion = 2;

struct PackedBinary {
  Target target;
  Binary binary;
};

/// A precompiled kernel. Its program has no code.
struct PackedKernel {
  Program program;
  std::vector<PackedBinary> binaries;
};

/// serialize.cpp lists the types that these two take.
template <typename T>
std::string serialize(const T& value);

/// Nothing unless the bytes are exactly one well-formed `T`.
template <typename T>
std::optional<T> deserialize(std::string_view bytes);

/// Puts a checksum before the bytes. It also covers `context`, so that they are good for no other.
std::string with_checksum(std::string_view bytes, std::string_view context = {});

/// Undoes `with_checksum`, or gives nothing if the checksum is wrong.
std::optional<std::string_view> checked_bytes(std::string_view bytes, std::string_view context = {});

}  // namespace lanewise
