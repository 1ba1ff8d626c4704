#pragma once

#include <memory>

#include "core/backend.hpp"

namespace lanewise::backend::cpu {

/// Zeros, aligned to 256. Throws `OutOfMemory`.
std::unique_ptr<Memory> allocate_zeros(std::uint64_t size);

std::unique_ptr<Memory> borrow(void* pointer, std::uint64_t size);

}  // namespace lanewise::backend::cpu
