// What no real device does on request: run out of memory, get lost, or come in pairs.
#include "runtime/fakes/fake_gpu.hpp"

#include "runtime/device_state.hpp"
#include "runtime/kernels.hpp"

namespace lanewise::test {
namespace {

constexpr std::size_t kQuarter = FakeGpu::kMemoryBytes / 4;

std::array<FakeGpu*, 2> fakes;

constexpr backend::Driver kTwoGpus{[] { return std::vector{FakeGpu::describe(0), FakeGpu::describe(1)}; },
                                   [](std::uint32_t index) -> std::unique_ptr<backend::Backend> {
                                     auto fake = std::make_unique<FakeGpu>(index);
                                     fakes.at(index) = fake.get();
                                     return fake;
                                   }};
constexpr backend::Driver kNone{[] { return std::vector<DeviceInfo>(); }, nullptr};

class FakeGpus : public testing::Test {
 protected:
  ~FakeGpus() override { detail::replace_drivers(real_); }

  Ticket add_one() const { return gpu_.run(add_, threads(1), x_, 1, 1); }

  const detail::Drivers real_ = detail::replace_drivers({backend::cpu_driver(), kTwoGpus, kNone});
  const Device gpu_ = Device::open("cuda");
  FakeGpu& fake_ = *fakes[0];
  const Kernel add_ = gpu_.compile(cuda(kAdd));
  const Buffer<std::uint32_t> x_ = gpu_.upload({5U});
};

TEST_F(FakeGpus, AreListedAndChosenBeforeTheCpu) {
  std::vector<std::string> ids;
  for (const DeviceInfo& info : Device::list()) ids.push_back(device_id(info));
  EXPECT_THAT(ids, ElementsAre("cuda:0", "cuda:1", "cpu:0"));
  EXPECT_EQ(Device::best(), gpu_);
  detail::replace_drivers({backend::cpu_driver(), kNone, kNone});
  EXPECT_EQ(Device::best().id(), "cpu:0");
}

TEST_F(FakeGpus, KeepTheirBuffersKernelsAndFaultsApart) {
  const Device second = Device::open("cuda:1");
  const auto y = second.upload({7U});
  EXPECT_ERROR(gpu_.run(add_, threads(1), y, 1, 1), WrongDevice, "cuda:1", "cuda:0");
  EXPECT_ERROR(second.run(add_, threads(1), y, 1, 1), WrongDevice, "cuda:1", "cuda:0");
  gpu_.run(add_, threads(2), x_, 1, 2);
  EXPECT_EQ(y.at(0), 7);
  EXPECT_ERROR(gpu_.wait(), Fault);
  EXPECT_EQ(second.memory_usage().live_buffers, 1);
}

TEST_F(FakeGpus, WorkOnWhenTheyAreFull) {
  const auto half = gpu_.zeros({}, 2 * kQuarter);
  EXPECT_ERROR(gpu_.zeros({}, 2 * kQuarter), OutOfMemory, "cuda:0", std::to_string(2 * kQuarter), "the fake is full");
  add_one();
  EXPECT_EQ(x_.at(0), 6);
  EXPECT_EQ(gpu_.memory_usage().live_buffers, 2);
}

TEST_F(FakeGpus, GiveUpThePoolBeforeTheyAreFull) {
  for (int round = 0; round < 8; ++round) {
    const auto buffer = gpu_.zeros<std::uint8_t>(2 * kQuarter + round * kQuarter / 8);
    buffer.fill(round);
    x_.as<std::uint8_t>().view(0, 1).copy_from(buffer.view(buffer.size() - 1));
  }
  EXPECT_EQ(x_.at(0), 7);
}

TEST_F(FakeGpus, KeepOrderPastARefusedSubmission) {
  add_one();
  fake_.refuse_once();
  EXPECT_ERROR(gpu_.zeros<int>(1).clear(), OutOfMemory, "commands");
  fake_.take_barriers();
  add_one();
  EXPECT_THAT(fake_.take_barriers(), ElementsAre(true));
  EXPECT_EQ(x_.at(0), 7);
}

TEST_F(FakeGpus, GetBarriersOnlyBetweenDependentLaunches) {
  const auto y = gpu_.zeros<std::uint32_t>(2);
  add_one();
  fake_.take_barriers();
  for (const auto& buffer : {y.view(0, 1), y.view(1), x_}) gpu_.run(add_, threads(1), buffer, 1, 1);
  EXPECT_THAT(fake_.take_barriers(), ElementsAre(false, false, true));
}

TEST_F(FakeGpus, RecordABatchOnceWhateverItsValues) {
  Batch batch = gpu_.batch().run(add_, threads(1), x_, 0, 1);
  for (int amount = 1; amount <= 5; ++amount) batch.submit(arg("amount", amount));
  EXPECT_EQ(x_.at(0), 20);
  EXPECT_EQ(fake_.recordings(), 1);
  EXPECT_EQ(fake_.replays(), 4);
}

TEST_F(FakeGpus, SayThatTheyAreLostAndLeaveNobodyWaiting) {
  const Device second = Device::open("cuda:1");
  const auto y = second.upload({7U});
  const Timeline timeline;
  const Ticket issued = add_one();
  const Ticket held = gpu_.batch().wait(timeline, 1).clear(x_).signal(timeline, 2).submit();
  fake_.lose();
  timeline.signal(1);
  timeline.wait(2);
  EXPECT_ERROR(held.wait(), DeviceLost, "the fake was lost");
  EXPECT_TRUE(issued.ready());
  EXPECT_ERROR(issued.wait(), DeviceLost);
  EXPECT_ERROR(add_one(), DeviceLost);
  EXPECT_ERROR(x_.download(), DeviceLost);
  EXPECT_ERROR(gpu_.wait(), DeviceLost);
  x_.free();
  EXPECT_EQ(y.at(0), 7);
}

TEST_F(FakeGpus, AreOpenedAfreshOnceLost) {
  add_one();
  fake_.lose();
  EXPECT_ERROR(gpu_.zeros({}, kQuarter), DeviceLost);
  const Device again = Device::open("cuda");
  EXPECT_NE(again, gpu_);
  EXPECT_EQ(again.upload({3}).at(0), 3);
  EXPECT_ERROR(again.batch().clear(x_), WrongDevice, "lost");
}

}  // namespace
}  // namespace lanewise::test
