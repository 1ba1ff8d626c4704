// WebAssembly is an architecture of the CPU target: its code is called in the same way.
#pragma once

#include <string_view>

#include "core/target.hpp"

namespace lanewise {

/// Its `Target::arch`. A list of blocks may follow, as in "wasm:128+32x8".
inline constexpr std::string_view kWasmArch = "wasm";

constexpr bool is_wasm_arch(std::string_view arch) { return arch.substr(0, arch.find(':')) == kWasmArch; }

inline bool is_wasm(const Target& target) { return is_wasm_arch(target.arch); }

}  // namespace lanewise
