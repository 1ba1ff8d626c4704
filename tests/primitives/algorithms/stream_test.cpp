// Reductions and scans.
#include <cmath>
#include <numeric>

#include "fixture.hpp"

namespace lanewise::test {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Composes x -> x * high + low, which does not commute.
constexpr const char* kCompose = "(a >> 32) * (b >> 32) << 32 | unsigned((b >> 32) * a + b)";
u64 compose(u64 a, u64 b) { return (a >> 32) * (b >> 32) << 32 | static_cast<u32>((b >> 32) * a + b); }

std::vector<u64> random_maps(std::size_t size) {
  return items_from<u64>(size, [](u64 bits, std::size_t) { return bits | u64{1} << 32; });
}

template <typename T, typename Combine = std::plus<T>>
std::vector<T> running(std::vector<T> items, Combine combine = {}) {
  T* const data = items.data();
  for (std::size_t index = 1; index < items.size(); ++index) data[index] = combine(data[index - 1], data[index]);
  return items;
}

LANEWISE_PRIMITIVE_SUITE(Reduce);

TEST_P(Reduce, AnyWidthSumsWrapAtEverySize) {
  std::vector<std::size_t> sizes = edge_sizes(tuning().reduce);
  sizes.push_back(kLarge);
  for (const std::size_t size : sizes) {
    const auto items = random_items<u32>(size);
    EXPECT_EQ(sum(device().upload(items)), std::accumulate(items.begin(), items.end(), 0U)) << size;
  }
}

TEST_P(Reduce, WidensTransformsAndTakesUnalignedViews) {
  const auto items = random_items<i32>(70'001);
  const auto view = device().upload(items).view(1);
  i64 weighted = 0;
  for (std::size_t index = 1; index < items.size(); ++index) weighted += items[index] * static_cast<i64>(index - 1 + 3);
  EXPECT_EQ(sum<i64>(view, {.transform = {"a * (i + k)", {{"k", 3}}}}), weighted);
}

TEST_P(Reduce, FloatSumsAreAccurateAndRepeatable) {
  const auto items = items_from<float>(kLarge, [](u64 bits, std::size_t) { return 1 + (bits >> 40) * 0x1p-24; });
  const double exact = std::accumulate(items.begin(), items.end(), 0.0);
  const auto buffer = device().upload(items);
  const float first = sum(buffer);
  EXPECT_NEAR(first, exact, exact * 0x1p-22);
  for (int run = 0; run < 3; ++run) EXPECT_EQ(sum(buffer), first);
  EXPECT_EQ(sum(device().upload({1.F, kInfinity})), kInfinity);
}

TEST_P(Reduce, ExtremesSkipNanAndFindTheFirst) {
  auto items = random_items<float>(50'000);
  items[0] = items[30'000] = kNan;
  items[777] = items[40'000] = -5;
  const auto buffer = device().upload(items);
  EXPECT_EQ(min(buffer), -5);
  EXPECT_EQ(argmin(buffer), 777);
  EXPECT_TRUE(std::isnan(min(buffer.view(0, 1))));
  EXPECT_EQ(argmin(buffer.view(0, 1)), 0);
  EXPECT_EQ(min(buffer.view(0, 0)), kInfinity);

  const auto lowest = device().upload(std::vector<i64>(5000, INT64_MIN));
  EXPECT_EQ(max(lowest), INT64_MIN);
  EXPECT_EQ(argmax(lowest), 0);
  lowest.view(4000, 2).fill(-7);
  EXPECT_EQ(max(lowest), -7);
  EXPECT_EQ(argmax(lowest), 4000);
}

TEST_P(Reduce, KeepsTheOrderOfAUsersOperator) {
  for (const std::size_t size : edge_sizes(tuning().reduce, 8)) {
    const auto maps = random_maps(size);
    constexpr u64 kIdentity = u64{1} << 32;
    EXPECT_EQ(reduce(device().upload(maps), {kCompose, kIdentity}),
              std::accumulate(maps.begin(), maps.end(), kIdentity, compose))
        << size;
  }
  EXPECT_ERROR(reduce(device().zeros<u64>(0), kCompose), Argument, "reduce:", "no identity");
}

LANEWISE_PRIMITIVE_SUITE(Scan);

TEST_P(Scan, AnyWidthInclusiveAtEverySize) {
  std::vector<std::size_t> sizes = edge_sizes(tuning().scan);
  sizes.push_back(kLarge);
  for (const std::size_t size : sizes) {
    const auto items = random_items<u32>(size);
    EXPECT_TRUE(same(inclusive_scan(device().upload(items)), running(items)));
  }
}

TEST_P(Scan, ExclusiveInPlaceLeavesTheRestAlone) {
  for (const std::size_t size : edge_sizes(tuning().scan, 8)) {
    std::vector<u64> items = random_items<u64>(size + 2);
    const auto buffer = device().upload(items);
    exclusive_scan(buffer.view(1, size), buffer.view(1), {.initial = 7});
    std::exclusive_scan(items.begin() + 1, items.end() - 1, items.begin() + 1, u64{7});
    EXPECT_TRUE(same(buffer, items));
  }
}

TEST_P(Scan, MaximumStartsFromItsIdentity) {
  const auto items = device().upload({kNan, -3.F, 2.F, kNan, 1.F});
  EXPECT_TRUE(same(exclusive_scan(items, {.op = Operator::Max}), {-kInfinity, -kInfinity, -3, 2, 2}));
}

TEST_P(Scan, KeepsTheOrderOfAUsersOperator) {
  for (const std::size_t size : edge_sizes(tuning().rich_scan, 8)) {
    const auto maps = random_maps(size);
    EXPECT_TRUE(same(inclusive_scan(device().upload(maps), {.op = kCompose}), running(maps, compose)));
  }
  EXPECT_ERROR(exclusive_scan(device().zeros<u64>(3), {.op = kCompose}), Argument, "no identity", "'initial'");
}

TEST_P(Scan, SegmentsStartAnewFromTheInitialValue) {
  for (const u64 mean_length : {1, 5, 3000, 1'000'000}) {
    const auto items = random_items<u8>(200'003);
    const auto heads =
        items_from<u8>(items.size(), [&](u64 bits, std::size_t) { return (bits >> 8) % mean_length == 0 ? 9 : 0; });
    std::vector<i32> wanted(items.size());
    for (std::size_t index = 0; index < items.size(); ++index) {
      wanted[index] = index == 0 || heads[index] != 0 ? -4 : wanted[index - 1] + items[index - 1];
    }
    EXPECT_TRUE(same(exclusive_scan<i32>(items, {.initial = -4, .heads = heads, .on = device()}), wanted));
  }
}

TEST_P(Scan, TheFallbackGivesTheSameBits) {
  // An expression keeps the CPU, too, on the kernels.
  const auto items = random_items<float>(edge_sizes(tuning().rich_scan).back());
  const auto scanned_in_place = [&] {
    const auto buffer = device().upload(items);
    inclusive_scan(buffer, buffer, {.op = "a + b"});
    return buffer.download();
  };
  const std::vector<float> usual = scanned_in_place();
  const std::vector<double> exact = running(std::vector<double>(items.begin(), items.end()));
  for (std::size_t index = 0; index < items.size(); index += 97) ASSERT_NEAR(usual[index], exact[index], 1e-3) << index;
  force_fallback();
  EXPECT_TRUE(same(scanned_in_place(), usual));
}

TEST_P(Scan, TheFallbackClimbsSeveralLevels) {
  force_fallback();
  const u32 lanes = std::min(device().info().subgroup_size, 32U);
  tuning().rich_scan = {2 * lanes, 4, 1};
  const auto items = random_items<u32>((lanes * lanes + 2 * lanes + 2) * tuning().rich_scan.capacity());
  EXPECT_TRUE(same(inclusive_scan(device().upload(items), {.op = "a + b"}), running(items)));
}

}  // namespace
}  // namespace lanewise::test
