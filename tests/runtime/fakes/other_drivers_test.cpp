// Decisions that matter only on drivers that no test machine has.
#include "devices/cuda/api.hpp"
#include "devices/vulkan/memory.hpp"
#include "runtime/access.hpp"
#include "runtime/compile/package_file.hpp"
#include "runtime/compile/targets.hpp"
#include "runtime/kernels.hpp"

namespace lanewise::test {
namespace {

using backend::Placement;
using backend::vulkan::Adapter;
using backend::vulkan::MemoryType;

constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kVisible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
constexpr VkMemoryPropertyFlags kCoherent = kVisible | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags kCached = kVisible | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

/// On an integrated GPU whose heap 0 has 8 GiB and whose heap 1 has 256 MiB.
MemoryType choice_among(const std::vector<VkMemoryType>& types, Placement placement, std::uint64_t size = 1024) {
  Adapter adapter{.type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU};
  adapter.memory.memoryTypeCount = types.size();
  std::ranges::copy(types, adapter.memory.memoryTypes);
  adapter.memory.memoryHeaps[0].size = 8ULL << 30;
  adapter.memory.memoryHeaps[1].size = 256 << 20;
  return choose_memory_type(adapter, {size, 256, ~0U}, placement);
}

TEST(FakeDrivers, NeverMapMemoryThatIsNotCoherent) {
  const std::vector<VkMemoryType> types{{kLocal | kCached, 0}, {kLocal | kCoherent, 0}};
  EXPECT_EQ(choice_among(types, Placement::Device), (MemoryType{0, false}));
  EXPECT_EQ(choice_among(types, Placement::Host), (MemoryType{1, true}));
}

TEST(FakeDrivers, GetNoRequestLargerThanItsHeap) {
  const std::vector<VkMemoryType> types{{kLocal, 0}, {kLocal | kCoherent | kCached, 1}};
  EXPECT_EQ(choice_among(types, Placement::Device), (MemoryType{1, true}));
  EXPECT_EQ(choice_among(types, Placement::Device, 1 << 30), (MemoryType{0, false}));
  EXPECT_ERROR(choice_among(types, Placement::Host, 1 << 30), OutOfMemory);
}

TEST(FakeDrivers, GetNoRequestForMemoryThatNeedsAFeature) {
  const std::vector<VkMemoryType> types{{kCoherent, 0},
                                        {kCoherent | kCached | VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD, 0}};
  EXPECT_EQ(choice_among(types, Placement::Host), (MemoryType{0, true}));
}

TEST(FakeDrivers, RunPrecompiledKernelsThatUseNothingTheyLack) {
  const Package package = Package::compile(cuda(R"(
    __global__ void singles(float* x) { x[threadIdx.x] *= 3; }
    __global__ void doubles(double* x) { x[threadIdx.x] *= 3; })"),
                                           {"spirv"});
  const auto runs = [&](std::string_view entry, const Target& device) {
    return detail::best_binary(detail::Access::contents(package)->kernel(entry), device) != nullptr;
  };
  Target device{.kind = TargetKind::Spirv};
  EXPECT_TRUE(runs("singles", device));
  EXPECT_FALSE(runs("doubles", device));
  device.set(Feature::Float64);
  EXPECT_TRUE(runs("doubles", device));
}

TEST(FakeDrivers, LoseACudaDeviceOnlyToErrorsThatEndItsContext) {
  const auto kind = [](int code) { return kind_of(static_cast<backend::cuda::Result>(code)); };
  constexpr int kIllegalAddress = 700;
  constexpr int kAnotherStreamIsCapturing = 906;
  constexpr int kTakenByAnotherProcess = 46;
  EXPECT_EQ(kind(kIllegalAddress), ErrorKind::DeviceLost);
  EXPECT_EQ(kind(kAnotherStreamIsCapturing), ErrorKind::Unsupported);
  EXPECT_EQ(kind(kTakenByAnotherProcess), ErrorKind::NoDevice);
}

}  // namespace
}  // namespace lanewise::test
