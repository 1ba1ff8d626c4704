#include <dlfcn.h>
#include <fmt/core.h>

#include <set>

#include "analysis/replay.hpp"
#include "devices/cuda/module.hpp"
#include "lanewise/analysis.hpp"
#include "support/devices.hpp"

namespace lanewise::test {
namespace {

using namespace analysis;
using testing::ElementsAre;
using testing::FieldsAre;

TEST(Models, GroupsCoverTheItems) {
  EXPECT_EQ(group_count(0, 64), 0);
  EXPECT_EQ(group_count(65, 64), 2);
  EXPECT_EQ(group_count(UINT64_MAX, 2), std::uint64_t{1} << 63);
  EXPECT_THAT(group_counts({100, 16, 1}, {8, 8, 4}), ElementsAre(13, 2, 1));
  EXPECT_THROW(group_count(1, 0), Error);
}

TEST(Models, DivergenceCountsMixedSubgroups) {
  const Divergence mixed = divergence({true, true, true, true, true, false, true, true, false}, 4);
  EXPECT_THAT(mixed, FieldsAre(3, 1, 4));
  EXPECT_DOUBLE_EQ(mixed.penalty(), 1.25);
  EXPECT_EQ(divergence({}).penalty(), 1);
  EXPECT_THROW(divergence({true}, 0), Error);
}

TEST(Models, OccupancyNamesItsLimit) {
  using enum OccupancyLimit;
  EXPECT_THAT(occupancy({}, {256, 32, 0}), FieldsAre(8, 64, 1, Warps, 256, 1));
  EXPECT_THAT(occupancy({}, {32, 16, 0}), FieldsAre(32, 32, 0.5, Groups, 64, 1));
  EXPECT_THAT(occupancy({}, {1024, 33, 0}), FieldsAre(1, 32, 0.5, Registers, 768, 0.75));
  EXPECT_THAT(occupancy({}, {128, 32, 57 << 10}), FieldsAre(3, 12, 0.1875, WorkgroupMemory, 1024, 1));
  EXPECT_EQ(occupancy({}, {2048, 32, 0}).groups, 0);
  EXPECT_THROW(occupancy({}, {}), Error);
}

TEST(Models, TheRooflineHasTwoParts) {
  const Ceilings ceilings{peak_rate(10, 50, 1e9), 1e11};
  EXPECT_THAT(roofline(ceilings, 2), FieldsAre(testing::_, 2, 10, 2e11, true));
  EXPECT_THAT(roofline(ceilings, 40), FieldsAre(testing::_, 40, 10, 1e12, false));
  EXPECT_EQ(estimated_time(ceilings, 2e12, 1e11).count(), 2);
  EXPECT_EQ(estimated_time(ceilings, 2e12, 3e11).count(), 3);
  EXPECT_THROW(roofline({}, 1), Error);
}

/// It needs about as many registers as it has values.
constexpr const char* kHungry = R"(__global__ void hungry(float* data, int rounds) {
  __shared__ float tile[SHARED];
  extern __shared__ float more[];
  float values[VALUES];
  for (int i = 0; i < VALUES; ++i) values[i] = data[threadIdx.x + 1024 * i];
  for (int round = 0; round < rounds; ++round) {
    tile[threadIdx.x % SHARED] = more[round] = values[0];
    __syncthreads();
    for (int i = 0; i < VALUES; ++i) values[i] = values[i] * values[(i + 1) % VALUES] + tile[round % SHARED];
  }
  for (int i = 0; i < VALUES; ++i) data[threadIdx.x + 1024 * i] = values[i];
})";

int drivers_occupancy(const Kernel& kernel, const Grid& grid, Arguments arguments) {
  static const auto kAsk = reinterpret_cast<int (*)(int*, void*, int, std::size_t)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuOccupancyMaxActiveBlocksPerMultiprocessor"));
  const detail::BoundLaunch bound = bind_alone(kernel, grid, arguments);
  const auto& work = std::get<backend::Launch>(bound.launch.work);
  const auto& code = static_cast<const backend::cuda::Kernel&>(*work.pipeline);
  int count = -1;
  EXPECT_EQ(kAsk(&count, code.function_for({}), static_cast<int>(work.block.volume()),
                 work.dynamic_shared_bytes + code.implicit_shared_bytes()),
            0);
  return count;
}

LANEWISE_DEVICE_SUITE(Occupancies);

TEST_P(Occupancies, AreTheDriversOrMissing) {
  const auto arguments = detail::pack(device().zeros<float>(1 << 18), 3);
  const auto compile = [&](int values, int shared) {
    return device().compile(cuda(kHungry),
                            {.defines = {fmt::format("VALUES={}", values), fmt::format("SHARED={}", shared)}});
  };
  if (!on(DeviceKind::Cuda)) {
    const Resources needs = resources(compile(2, 64), groups(1).block(64).shared(16), arguments);
    EXPECT_THAT(
        needs, FieldsAre(64, testing::Ge(272), std::nullopt, std::nullopt, testing::Eq(std::nullopt), testing::Ne("")));
    return;
  }
  std::set<OccupancyLimit> limits;
  std::set<std::uint32_t> registers;
  int launches = 0;
  for (const auto& [values, shared] :
       {std::pair{2, 1}, {20, 300}, {36, 2500}, {60, 33}, {100, 9000}, {8, 14000}, {180, 64}}) {
    const Kernel kernel = compile(values, shared);
    for (const std::uint32_t block : {1, 32, 65, 128, 200, 256, 384, 544, 768, 1024}) {
      for (const std::uint32_t bytes : {16, 6200, 7169, 20000, 40000}) {
        const Grid grid = groups(1).block(block).shared(bytes);
        const Resources needs = resources(kernel, grid, arguments);
        EXPECT_EQ(needs.occupancy->groups, drivers_occupancy(kernel, grid, arguments))
            << block << " threads, " << *needs.registers << " registers, " << needs.workgroup_bytes << " bytes";
        limits.insert(needs.occupancy->limit);
        registers.insert(*needs.registers);
        ++launches;
      }
    }
  }
  EXPECT_THAT(limits, testing::SizeIs(4));
  fmt::print("{} launches, from {} to {} registers\n", launches, *registers.begin(), *registers.rbegin());
}

}  // namespace
}  // namespace lanewise::test
