#pragma once

#include "compiler/form/kernel.hpp"

namespace lanewise::compiler {

/// The offset at which `Argument` gives the address of the block itself.
inline constexpr std::uint32_t kBlockAddress = UINT32_MAX;

/// A shorter parameter is as good in registers, and an unrolled loop may still index it by constants.
inline constexpr std::uint64_t kLongParameterBytes = 256;

/// A value parameter that is indexed at run time has a private copy. Where that has at least `least_bytes` and nothing
/// writes it, this reads the block instead, through pointers of `space`. It takes the resolved form.
void read_arguments_in_place(KernelForm& kernel, unsigned space, std::uint64_t least_bytes);

}  // namespace lanewise::compiler
