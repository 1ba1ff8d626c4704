#pragma once

#include <memory>

#include "core/backend.hpp"
#include "devices/vulkan/adapter.hpp"

namespace lanewise::backend::vulkan {

std::unique_ptr<Backend> open(Adapter adapter);

}  // namespace lanewise::backend::vulkan
