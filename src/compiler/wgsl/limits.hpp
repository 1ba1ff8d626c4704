// What keeps the front end's stack, time and memory bounded. docs/wgsl.md states each of these.
#pragma once

#include <cstdint>

namespace lanewise::compiler::wgsl {

inline constexpr std::uint32_t kMaxSourceBytes = 4 << 20;
inline constexpr std::uint32_t kMaxNumberLength = 2048;
inline constexpr std::uint32_t kMaxBlockDepth = 160;
inline constexpr std::uint32_t kMaxBracketDepth = 256;
/// A chain such as `a + b + c` is as high as it is long.
inline constexpr std::uint32_t kMaxExpressionHeight = 1024;
inline constexpr std::uint32_t kMaxDeclarations = 65536;
/// Module-scope variables and overrides together.
inline constexpr std::uint32_t kMaxGlobals = 4096;
inline constexpr std::uint32_t kMaxParameters = 255;
inline constexpr std::uint32_t kMaxAttributes = 64;
inline constexpr std::uint32_t kMaxTypeDepth = 64;
/// The members of a type, with those of the types inside it.
inline constexpr std::uint32_t kMaxTypeParts = 65536;
inline constexpr std::uint64_t kMaxTypeBytes = 0xffffffff;
/// One variable or value that an invocation keeps for itself.
inline constexpr std::uint64_t kMaxPrivateBytes = 1 << 20;
inline constexpr std::uint64_t kMaxTableBytes = 16 << 20;
/// An entry point's instructions, once every call is inlined.
inline constexpr std::uint64_t kMaxInstructions = 1 << 20;

}  // namespace lanewise::compiler::wgsl
