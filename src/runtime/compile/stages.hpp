// The compiler's two stages, each behind the cache.
#pragma once

#include "core/backend.hpp"
#include "core/program.hpp"
#include "core/target.hpp"
#include "lanewise/source.hpp"

namespace lanewise::detail {

Program translate(const Source& source, const CompileOptions& options);

Binary generate(const Source& source, const Program& program, const Target& target,
                const Specialization& specialization);

/// Throws `ArgumentCount`, with their names, if overrides lack values and the program therefore has no code.
void require_overrides(const Program& program, const CompileOptions& options);

/// Throws `Unsupported` if the device has less workgroup memory.
void require_workgroup_memory(const KernelInterface& interface, const DeviceInfo& device, std::uint64_t bytes);

}  // namespace lanewise::detail
