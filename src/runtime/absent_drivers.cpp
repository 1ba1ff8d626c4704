#include "core/backend.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::backend {
namespace {

constexpr Driver kAbsent{[] { return std::vector<DeviceInfo>(); },
                         [](std::uint32_t) -> std::unique_ptr<Backend> { fail(ErrorKind::NoDevice, "not built"); }};

}  // namespace

[[gnu::weak]] Driver cuda_driver() { return kAbsent; }
[[gnu::weak]] Driver vulkan_driver() { return kAbsent; }

}  // namespace lanewise::backend
