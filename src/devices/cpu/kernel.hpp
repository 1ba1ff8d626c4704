#pragma once

#include <memory>

#include "core/abi.hpp"
#include "core/backend.hpp"
#include "devices/common/task.hpp"

namespace lanewise::backend::cpu {

/// Maps the shared object in `binary.code` into the process.
std::unique_ptr<Pipeline> load_kernel(const Binary& binary);

/// Runs the workgroups numbered `[first, end)` on this thread.
void run_groups(const Pipeline& pipeline, const abi::CpuLaunch& launch, std::uint32_t dynamic_shared_bytes,
                std::uint64_t first, std::uint64_t end);

/// A task with one unit for each workgroup. It has its own copy of the arguments.
std::unique_ptr<Task> launch_task(const Launch& launch, bool barrier);

}  // namespace lanewise::backend::cpu
