// A call that fails for lack of memory or threads has done nothing, and one that succeeds has done everything.
#include "runtime/fakes/shortage.hpp"

#include "runtime/device_state.hpp"
#include "runtime/kernels.hpp"

namespace lanewise::test {
namespace {

/// The kinds of the failures that are still to be reported.
std::vector<ErrorKind> drain(const Device& device) {
  for (std::vector<ErrorKind> kinds;;) {
    try {
      device.wait();
      return kinds;
    } catch (const Error& error) {
      kinds.push_back(error.kind());
    } catch (const std::bad_alloc&) {
      kinds.push_back(ErrorKind::OutOfMemory);
    }
  }
}

class Shortages : public RuntimeTest {
 protected:
  /// Also checks that each try leaves no buffer and no memory behind.
  void sweep(const std::function<void()>& work, const std::function<void()>& check) const {
    const auto usage = [&] {
      device().trim();
      return std::pair(device().memory_usage().live_buffers, device().memory_usage().reserved_bytes);
    };
    const auto before = usage();
    sweep_shortages(work, [&] {
      check();
      EXPECT_EQ(usage(), before);
    });
  }
};
LANEWISE_ON_EVERY_DEVICE(Shortages);

TEST_P(Shortages, SpareOtherBuffersAndLeakNothing) {
  const auto kept = upload(counting(1000));
  const Words large = counting(530'000);
  sweep(
      [&] {
        const auto x = upload(large);
        x.view(1, 100).copy_from(x.view(0, 100));
        x.view(0, 30).as<std::array<std::uint32_t, 3>>().fill({1, 2, 3});
        device().scratch<int>(100'000).clear();
        if (x.view(500'000).download().back() != large.back() || x.at(29) != 3 || x.at(100) != 99)
          throw std::logic_error("wrong");
      },
      [&] { EXPECT_EQ(kept.download(), counting(1000)); });
}

TEST_P(Shortages, RunALaunchOnlyIfItWasAccepted) {
  const auto x = zeros(1);
  add_to(x, 0).wait();
  std::uint32_t total = 0;
  sweep(
      [&] {
        for (int launch = 0; launch < 3; ++launch, ++total) add_to(x, 1);
        x.at(0);
      },
      [&] { EXPECT_EQ(x.at(0), total); });
}

TEST_P(Shortages, LeaveABatchFitToReplayWithNewValues) {
  const auto x = zeros(1);
  add_to(x, 0).wait();
  std::uint32_t total = 0;
  std::optional<Batch> batch;
  const auto submit = [&](std::uint32_t amount) {
    batch->submit(arg("amount", amount));
    total += 2 * amount;
  };
  sweep(
      [&] {
        batch = device().batch().run(add(), threads(1), x, 0, 1).run(add(), threads(1), x, 0, 1);
        for (std::uint32_t amount = 1; amount <= 3; ++amount) submit(amount);
      },
      [&] {
        for (std::uint32_t amount = 10; batch && amount <= 12; ++amount) submit(amount);
        batch.reset();
        EXPECT_EQ(x.at(0), total);
      });
}

TEST_P(Shortages, LeaveNoHeldWorkWaitingAndNoFailureUntold) {
  const auto x = zeros(1);
  const auto y = zeros(1);
  add_to(x, 0).wait();
  Timeline gate;
  std::vector<Ticket> tickets;
  tickets.reserve(2);
  sweep(
      [&] {
        Batch batch = device().batch().wait(gate, 1).run(add(), threads(1), x, 1, 1);
        tickets.push_back(batch.host([] {}, {x}).signal(gate, 2).submit());
        tickets.push_back(add_to(x, 1));
        device().batch().host([] {}, {y}).submit().wait();
        gate.signal(1);
        device().wait();
      },
      [&] {
        if (gate.value() == 0) gate.signal(1);
        EXPECT_THAT(drain(device()), Each(ErrorKind::OutOfMemory));
        const auto succeeded = std::ranges::count_if(tickets, [](const Ticket& ticket) {
          try {
            ticket.wait();
            return true;
          } catch (const std::exception&) {
            return false;
          }
        });
        EXPECT_THAT(x.at(0), testing::AllOf(testing::Ge(succeeded), testing::Le(tickets.size())));
        EXPECT_EQ(gate.value(), tickets.empty() ? 1 : 2);
        gate = Timeline();
        tickets.clear();
        x.clear();
      });
}

TEST_P(Shortages, LoseNoFaultAndNoPrintedText) {
  const Kernel kernel = device().compile(cuda(R"(__global__ void k(int* x, int i) { printf("at %d", i); x[i] = 1; })"));
  const auto x = device().zeros<int>(1);
  std::string text;
  text.reserve(100);
  device().set_print_sink([&](std::string_view more) { text += more; });
  Ticket ticket = device().run(kernel, groups(1).block(1), x, 7);
  const auto check = [&] {
    drain(device());
    if (text.empty()) return ticket.wait();
    EXPECT_EQ(text, "at 7");
    EXPECT_ERROR(ticket.wait(), Fault, "'x'");
    text.clear();
    ticket = {};
  };
  check();
  sweep(
      [&] {
        ticket = device().run(kernel, groups(1).block(1), x, 7);
        try {
          device().wait();
        } catch (const Error& error) {
          if (error.kind() != ErrorKind::Fault) throw;
        }
      },
      check);
  device().set_print_sink(nullptr);
}

TEST(ShortagesOnTheCpu, WaitForBorrowedMemoryBeforeLettingGo) {
  const Device cpu = Device::open("cpu");
  std::uint32_t word = 0;
  bool is_submitted = false;
  sweep_shortages(
      [&] {
        const auto x = cpu.wrap(&word, 1);
        cpu.batch().host([&] { word = 1; }, {x}).submit();
        is_submitted = true;
      },
      [&] { EXPECT_EQ(std::exchange(word, 0), std::exchange(is_submitted, false) ? 1 : 0); });
}

TEST(ShortagesOnTheCpu, FailTheLaunchThatFindsNoScratchAndNoOther) {
  const Device cpu = Device::open("cpu");
  const Kernel kernel = cpu.compile(cuda(R"(__global__ void k(int* x) {
    extern __shared__ int words[];
    words[threadIdx.x] = 1; __syncthreads(); *x = words[0]; })"));
  const auto x = cpu.zeros<int>(1);
  cpu.run(kernel, groups(1).block(1).shared(4), x).wait();
  int failures = 0;
  // Each launch needs more than the thread has kept from the one before.
  std::uint64_t bytes = 1'000'000;
  Ticket ticket;
  sweep_shortages([&] { (ticket = cpu.run(kernel, groups(1).block(1).shared(bytes += 4), x)).wait(); },
                  [&] {
                    try {
                      std::exchange(ticket, {}).wait();
                    } catch (const Error& error) {
                      EXPECT_THAT(error.what(), HasSubstr("no room for the variables of kernel 'k'"));
                      ++failures;
                    }
                    EXPECT_EQ(cpu.upload({3}).at(0), 3);
                  });
  EXPECT_GT(failures, 0);
}

/// Threads, staging memory and code are acquired once, so each try gets a device that is new.
TEST(ShortagesAtFirstUse, LeaveADeviceThatWorks) {
  const Package package = Package::compile(cuda(kAdd), {"cpu"});
  const Words large = counting(100'000);
  for (const char* id : {"cpu", "vulkan"}) {
    const auto is_it = [&](const DeviceInfo& info) { return to_string(info.kind) == id; };
    if (std::ranges::none_of(Device::list(), is_it)) GTEST_SKIP() << "skipped: there is no " << id << " device";
    std::optional<Device> device;
    const auto work = [&] {
      if (!device) device = Device::open(id);
      const auto x = device->upload(large);
      if (device->info().kind == DeviceKind::Cpu) device->run(device->load(package), threads(1), x, 0, 1);
      if (x.download() != large) throw std::logic_error("wrong");
    };
    const auto forget = [] { detail::replace_drivers(detail::replace_drivers({})); };
    forget();
    sweep_shortages(work, [&] {
      if (device) {
        EXPECT_THAT(drain(*device), Each(ErrorKind::OutOfMemory));
        work();
      }
      device.reset();
      forget();
    });
  }
}

}  // namespace
}  // namespace lanewise::test
