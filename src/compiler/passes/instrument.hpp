#pragma once

#include <llvm/IR/Instructions.h>

#include <vector>

#include "compiler/form/kernel.hpp"
#include "core/probes.hpp"

namespace lanewise::compiler {

/// Adds the probes that the checker or the profiler reads, and turns faults into probes. The kernel is specialized,
/// and was resolved with `Faults::Report`.
std::vector<Probe> instrument(KernelForm& kernel, Probing probing, bool distinct_buffers);

/// Makes each subgroup of 32 act as several of that size, if the kernel would get those on a device that has them.
void narrow_subgroups(KernelForm& kernel, unsigned size);

/// A probe is a call with these operands, of which only the CPU target can make code.
enum ProbeOperand : std::uint8_t { kProbeNumber, kProbeIsRare, kProbeCondition, kProbeValue };

bool is_probe(const llvm::Value* value);

}  // namespace lanewise::compiler
