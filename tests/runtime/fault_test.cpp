#include "runtime/kernels.hpp"

namespace lanewise::test {
namespace {

LANEWISE_RUNTIME_SUITE(Failures);

TEST_P(Failures, OfAKernelNameTheLineAndThreadAndHarmNothing) {
  const auto x = zeros(64);
  const auto neighbour = upload(counting(64));
  const Kernel kernel = device().compile(
      cuda("__global__ void shift(unsigned* x) {\n x[blockIdx.x * blockDim.x + threadIdx.x + 1] = 9; }", "shift.cu"));
  const Ticket ticket = device().run(kernel, groups(4).block(16), x);
  EXPECT_ERROR(ticket.wait(), Fault, "shift.cu:2", "'x'", "workgroup (3, 0, 0), thread (15, 0, 0)", "contain");
  EXPECT_ERROR(ticket.wait(), Fault, "shift.cu:2");
  add_to(x, 1).wait();
  EXPECT_EQ(x.at(63), 10);
  EXPECT_EQ(neighbour.download(), counting(64));
}

TEST_P(Failures, ReachTheNextWaitOfAnyKindOnce) {
  const auto x = zeros(1);
  const auto large = zeros(100'000);
  const std::function<void()> waits[] = {[&] { device().wait(); }, [&] { x.at(0); }, [&] { large.download(); },
                                         [&] { add_to(x, 1).wait(); }};
  for (const auto& wait : waits) {
    device().run(poke(), groups(1), x, 1);
    EXPECT_ERROR(wait(), Fault, "poke.cu:2");
    wait();
  }
}

TEST_P(Failures, DoNotReachAnEarlierTicket) {
  const auto x = zeros(1);
  const Ticket good = add_to(x, 1);
  const Ticket bad = device().run(poke(), groups(1), x, 1);
  good.wait();
  EXPECT_ERROR(bad.wait(), Fault);
}

TEST_P(Failures, SurviveThousandsOfLaterLaunches) {
  const auto x = zeros(1);
  device().run(poke(), groups(1), x, 1);
  for (int round = 0; round < 2500; ++round) add_to(x, 1);
  EXPECT_ERROR(device().wait(), Fault, "poke.cu:2");
  EXPECT_EQ(x.at(0), 2500);
}

TEST_P(Failures, OfABatchLeaveItFitToRunAgain) {
  const auto x = zeros(2);
  bool called = false;
  Batch batch = device().batch().run(poke(), groups(1), x, 0).host([&] { called = true; });
  for (int round = 0; round < 3; ++round) {
    called = false;
    EXPECT_ERROR(batch.submit(arg("index", 2)).wait(), Fault, "poke.cu:2");
    EXPECT_FALSE(called);
    batch.submit(arg("index", 1)).wait();
    EXPECT_TRUE(called);
  }
}

TEST_P(Failures, CarryTheirKindAndPlace) {
  const Kernel kernel = device().compile(cuda("__global__ int share(int n) {\n assert(n >= 0);\n return 12 / n; }"));
  EXPECT_ERROR(device().call(kernel, 0), Fault, "kernel.cu:3", "division by zero");
  try {
    device().call(kernel, -1);
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.location()->line, 2);
    EXPECT_THAT(error.what(), HasSubstr("n >= 0"));
  }
  EXPECT_EQ(device().call(kernel, 4).as<int>(), 3);
}

TEST_P(Failures, ToAllocateLeaveTheDeviceWorking) {
  const auto x = upload({5});
  EXPECT_ERROR(device().zeros<float>(1ULL << 50), OutOfMemory, "4503599627370496 bytes", device().id());
  EXPECT_ERROR(device().scratch<float>(SIZE_MAX / 4), OutOfMemory);
  EXPECT_ERROR(device().zeros<double>(SIZE_MAX / 4), OutOfMemory);
  add_to(x, 1);
  EXPECT_EQ(x.at(0), 6);
}

TEST_P(Failures, DoNotIncludeWorkThatTakesSeconds) {
  if (!has_real_gpu()) {
    GTEST_SKIP() << "skipped: only a GPU has a driver that might lose patience";
  }
  const Kernel kernel = device().compile(cuda(R"(
    __global__ unsigned square(unsigned x, unsigned trips) {
      for (; trips != 0; --trips) x = x * x + 1;
      return x;
    })"));
  // The sequence soon settles into two values that alternate.
  EXPECT_EQ(device().call(kernel, 3, 1U << 30).as<unsigned>(), device().call(kernel, 3, 1000).as<unsigned>());
}

TEST(HostMemory, IsNeverPromisedTwice) {
  const Device cpu = Device::open("cpu");
  const std::size_t most = cpu.info().memory_bytes / 8 * 5;
  {
    const AnyBuffer untouched = cpu.zeros({}, most);
    EXPECT_ERROR(cpu.zeros({}, most), OutOfMemory, "no room");
  }
  cpu.trim();
}

}  // namespace
}  // namespace lanewise::test
