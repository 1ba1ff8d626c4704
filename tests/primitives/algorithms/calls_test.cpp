// Element-wise algorithms, and what all algorithms share: places, batches, counts and checks.
#include <array>
#include <numeric>
#include <thread>

#include "fixture.hpp"

namespace lanewise::test {
namespace {

LANEWISE_PRIMITIVE_SUITE(Elementwise);

TEST_P(Elementwise, ZipsWithIndexAndConstants) {
  std::vector<std::size_t> sizes = edge_sizes(tuning().map, 8);
  sizes.push_back(kLarge);
  for (const std::size_t size : sizes) {
    const auto a = random_items<u32>(size);
    const auto b = random_items<u8>(size);
    const auto wanted = items_from<i64>(size, [&](u64, std::size_t i) { return (a[i] >> 3) * i + b[i] - size; });
    EXPECT_TRUE(same(zip<i64>(device().upload(a), b, {"(a >> 3) * i + b - n // a comment", {{"n", size}}}), wanted));
  }
}

TEST_P(Elementwise, MapsInPlaceAndToBools) {
  const auto items = device().upload({9.F, 4.F, 0.F, 0.25F});
  map(items.view(1), items.view(1), "a * 2");
  EXPECT_TRUE(same(items, {9, 8, 0, 0.5}));
  EXPECT_EQ(map<bool>(items, "a").download(), (std::vector{true, true, false, true}));
}

TEST_P(Elementwise, IotaCountsEitherWay) {
  const auto integers = device().zeros<u32>(3);
  iota(integers, 1, -1);
  EXPECT_TRUE(same(integers, {1, 0, UINT32_MAX}));
  std::vector<float> floats(3);
  iota(floats, 2, 0.5, {.on = device()});
  EXPECT_TRUE(same(floats, {2, 2.5, 3}));
  EXPECT_ERROR(iota(integers, 0, 0.5), ArgumentType, "iota:", "'step'");
}

TEST_P(Elementwise, GatherAndScatterMoveAnyItems) {
  using Point = std::array<float, 3>;
  std::vector<Point> points(5003);
  for (std::size_t index = 0; index < points.size(); ++index) points[index] = {1.F * index, 2, -1.F * index};
  const auto indices =
      items_from<i32>(points.size(), [&](u64, std::size_t index) { return index * 7 % points.size(); });
  const auto gathered = gather(device().upload(points), indices);
  EXPECT_EQ(gathered.at(1000), points[7000 % 5003]);
  std::vector<Point> back(points.size());
  scatter(gathered, indices, back);
  EXPECT_TRUE(same(back, points));

  EXPECT_ERROR(scatter(gathered.view(0, 2), std::vector{0, -1}, back), Fault, "index is out of range");
  EXPECT_ERROR(gather(gathered, std::vector{5003}).download(), Fault, "index is out of range");
}

TEST_P(Elementwise, ReportsFaultyExpressions) {
  const auto items = device().upload({1, 0});
  EXPECT_ERROR(map(items, "a + typo"), Compile, "map: an expression does not compile", "'typo'", "a + typo");
  EXPECT_ERROR(map(items, " "), Argument, "empty expression");
  EXPECT_ERROR(map(items, {"a", {{"x;", 1}}}), Argument, "'x;' cannot name a constant");
  EXPECT_ERROR(map(items, "6 / a").download(), Fault, "expression:1", "division by zero");
  EXPECT_ERROR(map(items, "a / 2.0"), Compile, "gives a float", "cast it");
  EXPECT_ERROR(zip(items, map<float>(items, "a"), "a * b"), Compile, "gives a float");
  EXPECT_ERROR(sum(items, {.transform = "a * 0.5f"}), Compile, "gives a float");
  EXPECT_ERROR(inclusive_scan(items, {.op = "hypotf(a, b)"}), Compile, "gives a float");
  EXPECT_EQ(sum<double>(items, {.transform = "0.5"}), 0.5 * items.size());
  EXPECT_EQ(sum(items, {.transform = "int(1.5)"}), items.size());
}

LANEWISE_PRIMITIVE_SUITE(Calls);

TEST_P(Calls, ACountFeedsLaterStepsOfABatch) {
  const std::size_t size = saves_time() ? 5000 : 200'000;
  const auto in = device().zeros<u32>(size);
  const auto out = device().zeros<u32>(size);
  const auto kept = device().zeros<u32>(1);
  const auto total = device().zeros<u32>(1);
  Batch batch = device().batch();
  batch.clear(out);
  select_if(in, "a % 4 == 0", out, kept, {.on = batch});
  sort(out, {.count = kept, .on = batch});
  reduce(out, total, Operator::Max, {.count = kept, .on = batch});
  inclusive_scan(out, out, {.count = kept, .on = batch});
  EXPECT_EQ(kept.at(0), 0);

  for (const u32 stride : {1, 4, 2000, 0}) {
    const auto items =
        items_from<u32>(size, [&](u64 bits, std::size_t i) { return stride != 0 && i % stride == 0 ? bits * 4 : 1; });
    in.write(items);
    batch.submit();
    std::vector<u32> wanted;
    std::ranges::copy_if(items, std::back_inserter(wanted), [](u32 item) { return item % 4 == 0; });
    std::ranges::sort(wanted);
    EXPECT_EQ(kept.at(0), wanted.size());
    EXPECT_EQ(total.at(0), wanted.empty() ? 0 : wanted.back());
    std::inclusive_scan(wanted.begin(), wanted.end(), wanted.begin());
    wanted.resize(size);
    EXPECT_TRUE(same(out, wanted));
  }
}

TEST_P(Calls, ManyThreadsShareADevice) {
  std::vector<std::jthread> threads;
  for (std::size_t size = 30'000; size < 30'004; ++size) {
    threads.emplace_back([&, size] {
      const auto items = random_items<u32>(size);
      const auto buffer = device().upload(items);
      for (int run = 0; run < 10; ++run) EXPECT_EQ(sum(buffer), std::accumulate(items.begin(), items.end(), 0U));
    });
  }
}

TEST_P(Calls, UnrelatedWorkPassesAHeldCall) {
  const auto held = device().upload<u32>({1, 2});
  const auto free = device().upload<u32>({3, 4});
  const Timeline timeline;
  device().batch().wait(timeline, 1).fill(held, 5).submit();
  const auto total = device().zeros<u32>(1);
  // On the CPU a built-in operator runs on the calling thread, and so would wait.
  reduce(held, total, Operator::Sum, {.transform = "a"});
  EXPECT_EQ(sum(free), 7);
  timeline.signal(1);
  EXPECT_EQ(total.at(0), 10);
}

TEST_P(Calls, BadArgumentsAreRefusedBeforeAnythingRuns) {
  const auto items = device().upload<u32>({3, 1, 2, 0});
  const auto other = device().zeros<u32>(4);
  std::vector<u32> host(4);
  Batch batch = device().batch();
  EXPECT_ERROR(inclusive_scan(items, other.view(1), {.on = batch}), Argument, "inclusive_scan: 'out' is too short");
  EXPECT_ERROR(inclusive_scan(items, other.read_only()), Argument, "'out' is read-only");
  EXPECT_ERROR(inclusive_scan(items.view(0, 3), items.view(1)), Argument, "overlap in part");
  EXPECT_ERROR(inclusive_scan(items, host, {.on = batch}), Argument, "'out' is on the host");
  EXPECT_ERROR(exclusive_scan(items, other, {.initial = -1}), ArgumentType, "'initial' is -1");
  EXPECT_ERROR(sort(items.read_only()), Argument, "'keys' is read-only");
  EXPECT_ERROR(sort(items.as<u8>()), ArgumentType, "'keys' holds u8", "32 or 64 bits");
  EXPECT_ERROR(sort(items, {.count = other}), Argument, "'count' has 4 items");
  EXPECT_ERROR(sort_pairs(items, other.view(1), {.on = batch}), Argument, "'keys' has 4 items and 'values' has 3");
  EXPECT_ERROR(sort_pairs(items, items), Argument, "overlap");
  EXPECT_ERROR(sort_pairs(items, other.as<u8>().view(0, 4)), ArgumentType, "4 or 8 bytes");
  EXPECT_ERROR(sort(items.as<u8>().view(1, 8).as<u32>()), Argument, "misaligned");
  EXPECT_ERROR(zip(items, other.view(2), "a + b"), Argument, "one length");
  EXPECT_ERROR(select(items, other, items, host), Argument, "overlap");
  EXPECT_ERROR(select(items, items, other.as<float>(), host), ArgumentType, "one type");
  EXPECT_ERROR(reduce(items, other, Operator::Sum, {.count = other.view(0, 1)}), Argument, "'count' and 'out' overlap");
  EXPECT_ERROR(argmin(items.view(0, 0)), Argument, "'in' is empty");
  if (!on(DeviceKind::Cpu)) EXPECT_ERROR(sort(items, {.on = Device::open("cpu")}), WrongDevice, "'keys' is on");
  other.free();
  EXPECT_ERROR(inclusive_scan(items, other), Freed, "'out' was freed");
  EXPECT_EQ(batch.size(), 0);
  EXPECT_TRUE(same(items, {3, 1, 2, 0}));
}

}  // namespace
}  // namespace lanewise::test
