// A software Vulkan device shares the host's memory and has narrow grids, so by itself it would never reach staged
// transfers or indirect dispatch. This program takes every Vulkan device for a discrete GPU.
#include "core/diagnostics.hpp"
#include "devices/vulkan/backend.hpp"
#include "runtime/device_state.hpp"

namespace lanewise::test {
namespace {

std::unique_ptr<backend::Backend> open_as_discrete(std::uint32_t index) {
  std::vector<backend::vulkan::Adapter> adapters = backend::vulkan::find_adapters();
  if (index >= adapters.size()) fail(ErrorKind::NoDevice, "there is no vulkan:{}", index);
  backend::vulkan::Adapter& adapter = adapters[index];
  adapter.type = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  adapter.info.is_gpu = true;
  adapter.dispatches_any_grid = true;
  return backend::vulkan::open(std::move(adapter));
}

[[maybe_unused]] const bool kInstalled = [] {
  detail::replace_drivers(
      {backend::cpu_driver(), backend::cuda_driver(), {backend::vulkan_driver().list, open_as_discrete}});
  return true;
}();

}  // namespace
}  // namespace lanewise::test
