// What lets a library mix the host's code with a device's work.
#include <atomic>

#include "runtime/kernels.hpp"

namespace lanewise::test {
namespace {

LANEWISE_RUNTIME_SUITE(HostWork);

TEST_P(HostWork, ReusesScratchAtOnceAndInOrder) {
  const auto kept = zeros(50);
  const std::uint64_t address = device().scratch<std::uint32_t>(300'000).address();
  for (std::uint32_t round = 0; round < kept.size(); ++round) {
    const auto scratch = device().scratch<std::uint32_t>(300'000);
    EXPECT_EQ(scratch.address(), address);
    scratch.fill(round);
    kept.view(round, 1).copy_from(scratch.view(scratch.size() - 1));
  }
  EXPECT_EQ(kept.download(), counting(50));
}

TEST_P(HostWork, SharesABatchsScratchBySlot) {
  Batch batch = device().batch();
  const AnyBuffer first = batch.scratch(0, 400);
  EXPECT_EQ(batch.scratch(0, 100).address(), first.address());
  EXPECT_EQ(batch.scratch(0, 100).size(), 100);
  EXPECT_NE(batch.scratch(1, 100).address(), first.address());
  EXPECT_EQ(batch.scratch(0, 4000).size(), 4000);
  EXPECT_TRUE(batch.scratch(2, 0).empty());
}

TEST_P(HostWork, ComesAfterEarlierWorkAndItsFaults) {
  const auto x = zeros(1);
  std::uint32_t seen = 0;
  device().batch().host([&] { add_to(x, 5); }).submit();
  device().on_host({x}, [&] { seen = on(DeviceKind::Cpu) ? *reinterpret_cast<std::uint32_t*>(x.address()) : x.at(0); });
  EXPECT_EQ(seen, 5);
  device().run(poke(), groups(1), x, 1);
  EXPECT_ERROR(device().on_host({x}, [] { FAIL(); }), Fault);
  x.free();
  EXPECT_ERROR(device().on_host({x}, [] { FAIL(); }), Freed);
}

TEST_P(HostWork, HoldsBackOnlyTheBuffersThatItDeclares) {
  const auto input = upload({3});
  const auto output = zeros(1);
  const auto other = zeros(1);
  const Timeline go;
  const auto slow_copy = [&] {
    go.wait(1);
    output.fill(input.at(0));
  };
  device().batch().host(slow_copy, {input.read_only(), output}).submit();
  add_to(other, 1);
  add_to(output, 10);
  EXPECT_EQ(other.at(0), 1);
  EXPECT_EQ(input.at(0), 3);
  input.fill(99);
  go.signal(1);
  EXPECT_EQ(output.at(0), 13);
}

TEST_P(HostWork, IsSharedAmongTheCpusThreads) {
  if (!on(DeviceKind::Cpu)) {
    EXPECT_ERROR(device().parallel_for(1, [](auto, auto) {}), Unsupported, "cpu");
    return;
  }
  Words visits(1000);
  device().parallel_for(100, [&](std::size_t first, std::size_t end) {
    device().parallel_for(10 * (end - first), [&](std::size_t from, std::size_t to) {
      for (; from != to; ++from) ++visits[10 * first + from];
    });
  });
  EXPECT_THAT(visits, Each(1));
  device().parallel_for(0, [](auto, auto) { FAIL(); });
  EXPECT_THROW(device().parallel_for(100, [](auto, auto) { throw std::range_error("no"); }), std::range_error);
}

TEST_P(HostWork, HandsABufferToACudaStream) {
  constexpr std::uintptr_t kPerThreadStream = 2;
  const auto x = zeros(1);
  add_to(x, 1);
  if (on(DeviceKind::Cuda)) {
    x.hand_to_stream(kPerThreadStream);
  } else {
    EXPECT_ERROR(x.hand_to_stream(kPerThreadStream), Unsupported, "no CUDA streams");
  }
  EXPECT_EQ(x.at(0), 1);
}

}  // namespace
}  // namespace lanewise::test
