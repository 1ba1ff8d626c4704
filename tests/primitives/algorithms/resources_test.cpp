// What the algorithms need besides their data: scratch memory, and room on the device.
#include "fixture.hpp"
#include "lanewise/aggregate.hpp"
#include "runtime/device_state.hpp"
#include "runtime/fakes/fake_gpu.hpp"

namespace lanewise::test {
namespace {

class Scratch : public PrimitiveTest {
 protected:
  /// A batch holds its scratch memory for as long as it lives.
  u64 taken_by(const std::function<void(Batch&)>& record) const {
    const u64 before = device().memory_usage().live_bytes;
    Batch batch = device().batch();
    record(batch);
    return device().memory_usage().live_bytes - before;
  }

  static u64 one_copy_of(const AnyBuffer& keys, const AnyBuffer& values) {
    return (keys.size_bytes() + values.size_bytes()) * 105 / 100 + (4 << 20);
  }

  template <typename T, typename Index>
  void check_argsort(const Input& count) const {
    const auto keys = device().zeros<T>(kLarge);
    const auto indices = device().zeros<Index>(kLarge);
    EXPECT_LE(taken_by([&](Batch& batch) { argsort(keys, indices, {.count = count, .on = batch}); }),
              one_copy_of(keys, indices));
  }
};
LANEWISE_ON_EVERY_DEVICE(Scratch);

TEST_P(Scratch, OfOnePassIsALittle) {
  const auto in = device().zeros<u32>(kLarge);
  const auto out = device().zeros<u32>(kLarge);
  const auto kept = device().zeros<u32>(1);
  const auto record = [&](Batch& batch) {
    reduce(in, out, Operator::Sum, {.on = batch});
    inclusive_scan(in, out, {.on = batch});
    select_if(in, "a % 4 == 0", out, kept, {.on = batch});
  };
  EXPECT_LE(taken_by(record), in.size_bytes() / 20);
}

TEST_P(Scratch, OfSortsIsOneCopyAndALittle) {
  const auto keys = device().zeros<u32>(kLarge);
  const auto values = device().zeros<u32>(kLarge);
  const auto record = [&](Batch& batch) {
    for (int copy = 0; copy < 3; ++copy) sort_pairs(keys, values, {.on = batch});
  };
  EXPECT_LE(taken_by(record), one_copy_of(keys, values));
}

TEST_P(Scratch, OfArgsortIsOneCopyAndALittle) {
  const auto count = device().upload({u64{kLarge}});
  check_argsort<u32, u32>(count);
  if (saves_time()) return;
  check_argsort<i64, u32>(count);
  check_argsort<u32, u64>(count);
  check_argsort<i64, u64>({});
}

class SmallGpu : public testing::Test {
 protected:
  ~SmallGpu() override { detail::replace_drivers(real_); }

 private:
  static constexpr backend::Driver kOne{
      [] { return std::vector{FakeGpu::describe(0)}; },
      [](u32 index) -> std::unique_ptr<backend::Backend> { return std::make_unique<FakeGpu>(index); }};
  static constexpr backend::Driver kNone{[] { return std::vector<DeviceInfo>(); }, nullptr};

  const detail::Drivers real_ = detail::replace_drivers({backend::cpu_driver(), kOne, kNone});
};

TEST_F(SmallGpu, StreamsAColumnLargerThanItsMemory) {
  const std::vector<i64> values(FakeGpu::kMemoryBytes / 8 + 1001, -3);
  const Device gpu = Device::open("cuda");
  const Column column = Column(values).to(gpu);
  EXPECT_EQ(column.device(), gpu);
  EXPECT_EQ(aggregate(column).sum->as<i64>(), -3 * std::ssize(values));
}

}  // namespace
}  // namespace lanewise::test
