#include <malloc.h>

#include "runtime/kernels.hpp"

namespace lanewise::test {
namespace {

LANEWISE_RUNTIME_SUITE(Memory);

TEST_P(Memory, InUseIsCounted) {
  const MemoryUsage before = device().memory_usage();
  const auto growth = [&] {
    const MemoryUsage now = device().memory_usage();
    return std::pair(now.live_buffers - before.live_buffers, now.live_bytes - before.live_bytes);
  };
  {
    const auto kept = device().zeros<double>(10).view(8);
    const auto freed = zeros(5);
    EXPECT_THAT(growth(), testing::Pair(2, 100));
    freed.free();
    EXPECT_THAT(growth(), testing::Pair(1, 80));
  }
  EXPECT_THAT(growth(), testing::Pair(0, 0));
}

TEST_P(Memory, IsPooledUntilItIsGivenBack) {
  constexpr std::size_t kWords = 1 << 20;
  device().trim();
  const std::uint64_t before = device().memory_usage().reserved_bytes;
  for (std::uint32_t round = 0; round < 20; ++round) EXPECT_EQ(upload(Words(kWords, round)).at(kWords - 1), round);
  EXPECT_EQ(device().memory_usage().reserved_bytes, before + 4 * kWords);
  device().trim();
  EXPECT_EQ(device().memory_usage().reserved_bytes, before);
}

TEST_P(Memory, IsNotReusedWhileWorkNeedsIt) {
  const auto results = zeros(500);
  for (std::uint32_t index = 0; index < results.size(); ++index) {
    device().run(affine(), groups(1), upload({index}), results.view(index, 1), Step{1, 0});
  }
  EXPECT_EQ(results.download(), counting(500));
}

TEST_P(Memory, OfTheHostIsWrappedOnlyByTheCpu) {
  Words words(100'000, 1);
  if (!on(DeviceKind::Cpu)) {
    const ErrorKind kind = on(DeviceKind::Cuda) ? ErrorKind::Argument : ErrorKind::Unsupported;
    EXPECT_THAT([&] { device().wrap(words.data(), words.size()); }, fails_with(kind, "upload"));
    return;
  }
  add_to(device().wrap(words.data(), words.size()), 2);
  EXPECT_TRUE(words == Words(words.size(), 3));
  EXPECT_ERROR(device().wrap<float>(nullptr, 1), Argument, "null");
}

TEST_P(Memory, ThatIsWrappedKeepsItsOwnerUntilTheWorkEnds) {
  if (on(DeviceKind::Vulkan)) GTEST_SKIP() << "skipped: Vulkan wraps no pointers";
  const auto memory = zeros(2);
  auto owner = std::make_shared<int>();
  const std::weak_ptr<int> watch = owner;
  const Timeline go;
  {
    const auto wrapped = device().wrap(reinterpret_cast<std::uint32_t*>(memory.address()) + 1, 1, std::move(owner));
    device().batch().wait(go, 1).fill(wrapped, 7).submit();
  }
  device().trim();
  EXPECT_FALSE(watch.expired());
  go.signal(1);
  device().wait();
  EXPECT_TRUE(watch.expired());
  EXPECT_THAT(memory.download(), ElementsAre(0, 7));
}

std::int64_t heap_bytes() {
  const struct mallinfo2 heap = ::mallinfo2();
  return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
}

TEST_P(Memory, StaysFlatOverAMillionLaunchesAndAllocations) {
  // A software Vulkan driver would take a minute.
  const bool is_slow = on(DeviceKind::Vulkan) && !has_real_gpu();
  const std::uint32_t launches = is_slow ? 25'000 : 1'000'000;
  const auto total = zeros(1);
  const Kernel kernel = device().compile(cuda("__global__ void tally(int* seen, unsigned* n) { *n += ++*seen; }"));
  const auto run = [&](std::uint32_t count) {
    for (std::uint32_t index = 0; index < count; ++index) {
      device().run(kernel, groups(1).block(1), device().zeros<int>(1 + index % 200), total);
    }
    device().wait();
  };
  run(launches / 5);
  const std::int64_t heap = heap_bytes();
  run(launches - launches / 5);
  EXPECT_EQ(total.at(0), launches);
  device().trim();
  EXPECT_LT(heap_bytes() - heap, 2 << 20);
  EXPECT_LT(device().memory_usage().reserved_bytes, 4 << 20);
}

}  // namespace
}  // namespace lanewise::test
