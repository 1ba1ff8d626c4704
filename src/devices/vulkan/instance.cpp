#include "devices/vulkan/instance.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>

#include "devices/common/library.hpp"

namespace lanewise::backend::vulkan {
namespace {

struct Failure {
  VkResult result;
  ErrorKind kind;
  std::string_view reason;
};

constexpr Failure kFailures[] = {
    {VK_ERROR_OUT_OF_HOST_MEMORY, ErrorKind::OutOfMemory, "the host is out of memory"},
    {VK_ERROR_OUT_OF_DEVICE_MEMORY, ErrorKind::OutOfMemory, "the device is out of memory"},
    {VK_ERROR_MEMORY_MAP_FAILED, ErrorKind::OutOfMemory, "the memory cannot be mapped"},
    {VK_ERROR_TOO_MANY_OBJECTS, ErrorKind::OutOfMemory, "the driver allows no more allocations"},
    {VK_ERROR_DEVICE_LOST, ErrorKind::DeviceLost, "the device was lost"},
    {VK_ERROR_INCOMPATIBLE_DRIVER, ErrorKind::NoDevice, "no driver is installed"},
    {VK_ERROR_UNKNOWN, ErrorKind::Unsupported,
     "the driver failed and gives no reason (error -13); try the 'cuda' or 'cpu' device, or a newer driver"},
    {VK_ERROR_LAYER_NOT_PRESENT, ErrorKind::NoDevice, "the validation layer is not installed"},
};

VkBool32 stop_at_complaint(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                           VkDebugUtilsMessageTypeFlagsEXT /*type*/, const VkDebugUtilsMessengerCallbackDataEXT* data,
                           void* /*user*/) {
  fmt::print(stderr, "lanewise: {}\n", data->pMessage);
  std::abort();
}

/// With LANEWISE_VULKAN_VALIDATE=1: the validation layer, its check of synchronization, and a stop at its first error.
struct Validation {
  static bool wanted() {
    const char* setting = std::getenv("LANEWISE_VULKAN_VALIDATE");
    return setting && std::string_view(setting) == "1";
  }

  void add_to(VkInstanceCreateInfo& info) {
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &layer;
    info.enabledExtensionCount = extensions.size();
    info.ppEnabledExtensionNames = extensions.data();
    chain(info, features);
  }

  static void listen(PFN_vkGetInstanceProcAddr look_up, VkInstance handle) {
    const VkDebugUtilsMessengerCreateInfoEXT info{.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
                                                  .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
                                                  .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
                                                  .pfnUserCallback = stop_at_complaint};
    constexpr const char* kName = "vkCreateDebugUtilsMessengerEXT";
    PFN_vkCreateDebugUtilsMessengerEXT create = nullptr;
    bind_function(create, look_up(handle, kName), kName);
    static VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
    check(create(handle, &info, nullptr, &messenger), "report validation errors");
  }

  const char* layer = "VK_LAYER_KHRONOS_validation";
  std::array<const char*, 2> extensions = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                                           VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
  VkValidationFeatureEnableEXT synchronization = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  VkValidationFeaturesEXT features{.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                   .enabledValidationFeatureCount = 1,
                                   .pEnabledValidationFeatures = &synchronization};
};

Instance load() {
  constexpr const char* kLookUp = "vkGetInstanceProcAddr";
  PFN_vkGetInstanceProcAddr look_up = nullptr;
  bind_function(look_up, dlsym(open_library("libvulkan.so.1", "the Vulkan loader"), kLookUp), kLookUp);
  Instance loaded;
  loaded.vkGetInstanceProcAddr = look_up;
#define LANEWISE_VK_GLOBAL(name) bind_function(loaded.name, look_up(nullptr, #name), #name);
#include "devices/vulkan/functions.def"

  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Lanewise", .apiVersion = VK_API_VERSION_1_2};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
  Validation validation;
  if (Validation::wanted()) validation.add_to(info);
  check(loaded.vkCreateInstance(&info, nullptr, &loaded.handle), "start");
  if (Validation::wanted()) Validation::listen(look_up, loaded.handle);

#define LANEWISE_VK_INSTANCE(name) bind_function(loaded.name, look_up(loaded.handle, #name), #name);
#include "devices/vulkan/functions.def"
  return loaded;
}

}  // namespace

const Instance& instance() {
  static const Instance kInstance = load();
  return kInstance;
}

void raise(VkResult result, std::string_view action) {
  for (const Failure& failure : kFailures) {
    if (failure.result == result) fail(failure.kind, "Vulkan cannot {}: {}", action, failure.reason);
  }
  fail(ErrorKind::Unsupported, "Vulkan cannot {}: the driver gives error {}", action, static_cast<int>(result));
}

}  // namespace lanewise::backend::vulkan
