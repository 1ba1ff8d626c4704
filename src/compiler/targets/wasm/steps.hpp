// The steps from a kernel to a WebAssembly module. docs/targets/wasm.md describes the module.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/form/kernel.hpp"

namespace lanewise::compiler::wasm {

/// Raise this, and its twin in js/src/module.js, when the custom section or anything in abi.hpp changes.
inline constexpr int kModuleVersion = 1;

/// The runtime puts no buffer, table, stack or scratch memory below this address.
inline constexpr std::uint32_t kLowestAddress = 32 << 10;

/// One exported function, which is called like an `abi::CpuEntry`.
struct Variant {
  /// "any", or the block that it is specialized for, as in "16x16x1".
  std::string name;
  std::uint64_t scratch_bytes = 0;
  std::uint64_t scratch_bytes_per_thread = 0;
};

/// What the runtime must set aside in memory.
struct Footprint {
  std::uint64_t stack_bytes = 0;
  std::uint64_t table_bytes = 0;
};

/// Keeps f16 values as 16-bit integers, and computes with them as f32. LLVM never finishes with vectors of them.
void lower_halves(KernelForm& kernel);

/// Replaces the operations for which LLVM would call a C library.
void expand_library_calls(KernelForm& kernel);

/// Asks whether any or all lanes pass a comparison with scalars, where the lanes count up.
void test_ends(KernelForm& kernel);

void expand_gathers(KernelForm& kernel);

/// Splits vectors into groups of four lanes, and makes each mask a vector of words.
void split_vectors(KernelForm& kernel);

/// Computes addresses in 32 bits and in one address space, with constant parts that the instructions can hold.
void narrow_addresses(KernelForm& kernel);

/// Keeps the engine from moving arithmetic to where it costs more.
void pin_arithmetic(KernelForm& kernel);

/// Makes a module of the only object file. It fills in `Footprint::table_bytes`.
std::string link_module(std::string_view object, Footprint& footprint);

void add_custom_section(std::string& module, std::string_view name, std::string_view contents);

/// The JSON text of the custom section.
std::string describe(const Program& program, const std::vector<Variant>& variants, const Footprint& footprint);

}  // namespace lanewise::compiler::wasm
