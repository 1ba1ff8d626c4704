// Launches that are large enough for a GPU to merge workgroups, with some left over and a last one that is not full.
#include <numeric>

#include "support/devices.hpp"

namespace lanewise::test {
namespace {

constexpr std::uint32_t kBlock = 64;
constexpr std::uint32_t kGroups = 60003;
constexpr std::uint32_t kCount = kGroups * kBlock - 5;

class MergedGroups : public DeviceTest {
 protected:
  Buffer<std::uint32_t> iota() {
    std::vector<std::uint32_t> values(kCount);
    std::iota(values.begin(), values.end(), 0);
    return device().upload(values);
  }

  static void expect_each(const Buffer<std::uint32_t>& buffer, auto expected) {
    std::uint32_t index = 0;
    for (const std::uint32_t value : buffer.download()) {
      if (value != expected(index)) FAIL() << "element " << index << " is " << value << ", not " << expected(index);
      ++index;
    }
  }
};
LANEWISE_ON_EVERY_DEVICE(MergedGroups);

TEST_P(MergedGroups, KeepTheirOwnStaticAndDynamicMemory) {
  const auto sums = device().zeros<std::uint32_t>(kGroups);
  device().run(cuda(R"(
    __global__ void k(const unsigned* values, unsigned* sums, unsigned n) {
      extern __shared__ unsigned partial[];
      __shared__ unsigned extra;
      const unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
      partial[t] = i < n ? values[i] : 0;
      if (t == 9) extra = gridDim.x - blockIdx.x;
      __syncthreads();
      for (unsigned stride = blockDim.x / 2; stride > 0; stride /= 2) {
        if (t < stride) partial[t] += partial[t + stride];
        __syncthreads();
      }
      if (t == 0) sums[blockIdx.x] = partial[0] + extra;
    })"),
               groups(kGroups).block(kBlock).shared(4 * kBlock + 4), iota(), sums, kCount);
  expect_each(sums, [](std::uint32_t group) {
    const std::uint32_t count = std::min(kBlock, kCount - group * kBlock);
    return count * group * kBlock + count * (count - 1) / 2 + kGroups - group;
  });
}

TEST_P(MergedGroups, ShareLoopsAndPartAtBranches) {
  const auto data = iota();
  const Source source = wgsl(R"(
    @group(0) @binding(0) var<storage, read_write> data: array<u32>;
    @group(0) @binding(1) var<storage> picks: array<u32>;
    var<workgroup> odd: atomic<u32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u, @builtin(workgroup_id) group: vec3u) {
      var x = data[id.x];
      if x % 2 == 1 && id.x % 64 < 9 { atomicAdd(&odd, 1); }
      workgroupBarrier();
      if group.x % 7 == 3 { return; }
      for (var k = 0u; k < arrayLength(&picks); k++) { x = x * 3 + picks[(x + k) % 4]; }
      data[id.x] = x + atomicLoad(&odd);
    })");
  device().run(source, groups(kGroups), data, device().upload({5U, 6U, 7U}));
  expect_each(data, [](std::uint32_t x) {
    if (x / kBlock % 7 == 3) return x;
    for (std::uint32_t k = 0; k < 3; ++k) x = x * 3 + ((x + k) % 4 == 3 ? 0 : 5 + (x + k) % 4);
    return x + 4;
  });
}

TEST_P(MergedGroups, AFaultNamesItsOwnWorkgroup) {
  const Kernel kernel = device().compile(cuda(R"(
    __global__ void k(unsigned* data, unsigned far, unsigned zero) {
      data[blockIdx.x == far ? -1 : threadIdx.x] = 7 / (blockIdx.x - zero);
    })"));
  const auto data = device().zeros<std::uint32_t>(kBlock);
  for (const std::uint32_t group : {4320U, 4323U, kGroups - 2}) {
    const std::string name = fmt::format("workgroup ({}, 0, 0)", group);
    EXPECT_ERROR(device().run(kernel, groups(kGroups).block(kBlock), data, group, kGroups).wait(), Fault, name);
    EXPECT_ERROR(device().run(kernel, groups(kGroups).block(kBlock), data, kGroups, group).wait(), Fault, name);
  }
}

}  // namespace
}  // namespace lanewise::test
