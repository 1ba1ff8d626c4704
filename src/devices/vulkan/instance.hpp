#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <string_view>
#include <vector>

#include "devices/common/origin.hpp"

namespace lanewise::backend::vulkan {

struct Instance {
#define LANEWISE_VK_GLOBAL(name) PFN_##name name = nullptr;
#define LANEWISE_VK_INSTANCE(name) PFN_##name name = nullptr;
#include "devices/vulkan/functions.def"

  PFN_vkGetInstanceProcAddr vkGetInstanceProcAddr = nullptr;
  VkInstance handle = VK_NULL_HANDLE;
  Origin origin;
};

/// The process's one instance. Making one starts every installed driver, so it stays. Throws `NoDevice`.
const Instance& instance();

/// Throws the `Error` that says `action` failed.
[[noreturn]] void raise(VkResult result, std::string_view action);

inline void check(VkResult result, std::string_view action) {
  if (result < VK_SUCCESS) raise(result, action);
}

/// What `function(arguments..., &count, items)` lists.
template <typename Item, typename Function, typename... Arguments>
std::vector<Item> enumerate(Function function, Arguments... arguments) {
  std::uint32_t count = 0;
  function(arguments..., &count, nullptr);
  std::vector<Item> items(count);
  if (count != 0) function(arguments..., &count, items.data());
  items.resize(count);
  return items;
}

/// Puts `link` into the chain of structures that starts at `head`.
template <typename Head, typename Link>
void chain(Head& head, Link& link) {
  link.pNext = const_cast<void*>(static_cast<const void*>(head.pNext));
  head.pNext = &link;
}

}  // namespace lanewise::backend::vulkan
