#pragma once

#include <memory>

#include "core/backend.hpp"
#include "devices/cuda/context.hpp"

namespace lanewise::backend::cuda {

std::unique_ptr<Memory> allocate_memory(const Context& context, std::uint64_t size, Placement placement);

/// Only the driver knows whether a pointer is one of this device's, so this checks it.
std::unique_ptr<Memory> borrow_memory(const Context& context, void* pointer, std::uint64_t size);

}  // namespace lanewise::backend::cuda
