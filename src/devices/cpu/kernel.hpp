#pragma once

#include <memory>

#include "core/backend.hpp"
#include "devices/common/task.hpp"

namespace lanewise::backend::cpu {

/// Maps the shared object in `binary.code` into the process.
std::unique_ptr<Pipeline> load_kernel(const Binary& binary);

/// A task with one unit for each workgroup. It has its own copy of the arguments.
std::unique_ptr<Task> launch_task(const Launch& launch, bool barrier);

}  // namespace lanewise::backend::cpu
