#include <sys/wait.h>

#include <thread>

#include "runtime/kernels.hpp"

namespace lanewise::test {
namespace {

using namespace std::chrono_literals;

LANEWISE_RUNTIME_SUITE(Tickets);

TEST_P(Tickets, BecomeReadyWithNobodyWaiting) {
  const auto x = zeros(1);
  for (const Ticket& ticket : {add_to(x, 1), device().batch().run(add(), threads(1), x, 1, 1).submit(), Ticket()}) {
    while (!ticket.ready()) std::this_thread::sleep_for(100us);
    EXPECT_TRUE(ticket.wait_for(0s));
    EXPECT_FALSE(ticket.cancel());
  }
  EXPECT_EQ(x.at(0), 2);
}

TEST_P(Tickets, AreAwaitedInAnyOrderOrDropped) {
  const auto x = zeros(50'000);
  std::vector<Ticket> tickets(20);
  for (Ticket& ticket : tickets) ticket = add_to(x, 1);
  device().batch().run(add(), threads(x.size()), x, 100, x.size()).submit();
  for (const std::size_t index : {7, 19, 0, 7}) {
    tickets[index].wait();
    EXPECT_TRUE(tickets[index].ready());
  }
  EXPECT_EQ(x.at(x.size() - 1), 120);
}

TEST_P(Tickets, TimeOutWhileATimelineHoldsTheWork) {
  const auto x = zeros(1);
  const auto unrelated = zeros(1);
  const Timeline go;
  const Ticket held = device().batch().wait(go, 2).fill(x, 5).submit();
  const Ticket dependent = add_to(x, 1);
  go.signal(1);
  add_to(unrelated, 1).wait();
  EXPECT_FALSE(held.wait_for(2ms));
  EXPECT_FALSE(dependent.ready());
  EXPECT_FALSE(device().wait_for(1ms));
  x.write(Words{40});
  add_to(x, 2);
  go.signal(2);
  EXPECT_TRUE(dependent.wait_for(Seconds::max()));
  EXPECT_TRUE(held.ready());
  EXPECT_EQ(x.at(0), 42);
}

TEST_P(Tickets, CancelWorkThatHasNotStarted) {
  const auto x = zeros(1);
  const Timeline never;
  const Timeline ended;
  const Ticket held = device().batch().wait(never, 1).fill(x, 5).signal(ended, 1).submit();
  add_to(x, 1);
  EXPECT_TRUE(held.cancel());
  EXPECT_ERROR(held.wait(), Cancelled);
  EXPECT_EQ(ended.value(), 1);
  EXPECT_EQ(x.at(0), 1);
}

TEST(Cancelling, AllWorkDoesNotLoseADeviceThatWaitsToReturnBorrowedMemory) {
  const Device cpu = Device::open("cpu");
  std::uint32_t word = 1;
  const auto x = cpu.wrap(&word, 1);
  const Timeline never;
  cpu.batch().wait(never, 1).clear(x).submit();
  const std::jthread freeing([&] { x.free(); });
  // The wait inside `free` must be there to be cancelled.
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  cpu.cancel();
  while (!x.is_freed()) std::this_thread::yield();
  EXPECT_EQ(Device::open("cpu"), cpu);
  EXPECT_EQ(word, 1);
}

TEST_P(Tickets, OutliveTheBuffersAndKernelsOfHeldWork) {
  const auto result = zeros(1);
  const Timeline go;
  const auto source = zeros(1);
  device().batch().wait(go, 1).fill(source, 8).submit();
  device().run(device().compile(wgsl(kAffine)), groups(1), source, result, Step{2, 0});
  source.free();
  device().trim();
  const auto squatter = upload({99});
  go.signal(1);
  EXPECT_EQ(result.at(0), 16);
  EXPECT_EQ(squatter.at(0), 99);
}

TEST_P(Tickets, PassABatonBetweenDevicesAndTheHost) {
  const Device cpu = Device::open("cpu");
  const auto x = zeros(1);
  const auto y = cpu.zeros<std::uint32_t>(1);
  const Timeline baton;
  device().batch().wait(baton, 2).run(add(), threads(1), x, 3, 1).signal(baton, 3).submit();
  cpu.batch().wait(baton, 1).fill(y, 4).signal(baton, 2).submit();
  baton.signal(1);
  baton.wait(3);
  EXPECT_EQ(baton.signal_count(), 3);
  EXPECT_EQ(x.at(0) + y.at(0), 7);
}

TEST_P(Tickets, AreSharedByManyThreads) {
  const auto x = zeros(300);
  Batch batch = device().batch().run(add(), threads(300), x, 1, 300).host([] {});
  const Kernel& kernel = add();
  const Ticket first = batch.submit();
  {
    std::vector<std::jthread> workers(6);
    for (std::jthread& worker : workers) {
      worker = std::jthread([&] {
        first.wait();
        for (int round = 0; round < 40; ++round) {
          const Ticket ticket = round % 4 == 0 ? batch.submit() : device().run(kernel, threads(300), x, 1, 300);
          if (round % 3 == 0) ticket.wait();
          if (round % 3 == 1) EXPECT_TRUE(ticket.wait_for(1min));
        }
      });
    }
  }
  EXPECT_THAT(x.download(), Each(1 + 6 * 40));
}

TEST(Timelines, OnlyRise) {
  const Timeline timeline;
  EXPECT_EQ(timeline.value(), 0);
  timeline.signal(4);
  timeline.signal(9);
  EXPECT_ERROR(timeline.signal(9), Argument, "only rises");
  EXPECT_EQ(timeline.value(), 9);
  EXPECT_EQ(timeline.signal_count(), 2);
  EXPECT_TRUE(timeline.reached(5));
  EXPECT_FALSE(timeline.reached(10));
  EXPECT_FALSE(timeline.wait_for(10, 1ms));
  const std::jthread other([&] { timeline.signal(10); });
  timeline.wait(10);
  EXPECT_EQ(Timeline(3).value(), 3);
}

class EndlessKernel : public testing::Test {
 protected:
  /// Returns once the kernel is inside its loop.
  Ticket start() {
    const Ticket ticket = cpu_.run(kernel_, groups(1000).block(32), flags_);
    while (std::atomic_ref(*reinterpret_cast<std::uint32_t*>(flags_.address())) == 0) std::this_thread::yield();
    return ticket;
  }

  const Device cpu_ = Device::open("cpu");
  const Buffer<std::uint32_t> flags_ = cpu_.zeros<std::uint32_t>(2);
  const Kernel kernel_ = cpu_.compile(cuda(R"(
    __global__ void spin(volatile unsigned* flags) {
      flags[0] = 1;
      while (flags[1] == 0) {}
    })"));
};

TEST_F(EndlessKernel, IsCancelledAndLaterWorkRuns) {
  const Ticket endless = start();
  flags_.view(1).fill(6);
  EXPECT_FALSE(endless.wait_for(5ms));
  EXPECT_TRUE(endless.cancel());
  EXPECT_ERROR(endless.wait(), Cancelled);
  EXPECT_EQ(flags_.at(1), 6);
}

TEST_F(EndlessKernel, IsCancelledWithAllOtherWork) {
  const Ticket endless = start();
  const Ticket queued = cpu_.run(kernel_, groups(1), flags_);
  const Ticket held = cpu_.batch().wait(Timeline(), 1).run(kernel_, groups(1), flags_).submit();
  const std::jthread waiter([&] { EXPECT_ERROR(endless.wait(), Cancelled); });
  cpu_.cancel();
  cpu_.wait();
  EXPECT_ERROR(queued.wait(), Cancelled);
  EXPECT_ERROR(held.wait(), Cancelled);
}

TEST(Forking, LeavesTheCpuWorkingInBothProcesses) {
#if __has_feature(thread_sanitizer)
  GTEST_SKIP() << "skipped: ThreadSanitizer allows no threads after a fork";
#endif
  const Device cpu = Device::open("cpu");
  const auto x = cpu.zeros<std::uint32_t>(1 << 20);
  Batch batch = cpu.batch().host([] {}).run(cpu.compile(cuda(kAdd)), threads(x.size()), x, 1, x.size());
  const auto submit_and_read = [&] {
    batch.submit();
    return x.at(x.size() - 1);
  };
  EXPECT_EQ(submit_and_read(), 1);
  const pid_t child = ::fork();
  if (child == 0) ::_exit(static_cast<int>(submit_and_read()));
  int status = 0;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(WEXITSTATUS(status), 2);
  EXPECT_EQ(submit_and_read(), 2);
}

}  // namespace
}  // namespace lanewise::test
