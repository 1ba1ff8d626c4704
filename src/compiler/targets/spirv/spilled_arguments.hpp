// An argument block that is too long for push constants lies in a buffer.
#pragma once

#include "compiler/form/kernel.hpp"
#include "core/target.hpp"

namespace lanewise::compiler::spirv {

/// The offset at which `Argument` gives the address of a spilled block itself.
inline constexpr std::uint32_t kBlockAddress = UINT32_MAX;

bool spills_arguments(const Program& program, const Target& target);

/// A value parameter that is indexed at run time has a private copy. Where nothing writes that copy, this reads the
/// spilled block instead. It takes the resolved form.
void read_arguments_in_place(KernelForm& kernel);

}  // namespace lanewise::compiler::spirv
