#include <algorithm>
#include <cmath>
#include <numeric>

#include "fixture.hpp"
#include "primitives/cpu/sort/words.hpp"

namespace lanewise::test {
namespace {

/// The stable order of keys under `before`.
template <typename T, typename Before>
std::vector<u32> stable_order(const std::vector<T>& keys, Before before) {
  std::vector<u32> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  const T* const data = keys.data();
  std::sort(order.data(), order.data() + order.size(),
            [&](u32 a, u32 b) { return before(data[a], data[b]) || (a < b && !before(data[b], data[a])); });
  return order;
}

template <typename T>
std::vector<T> in_order(const std::vector<T>& items, const std::vector<u32>& order) {
  return items_from<T>(order.size(), [&](u64, std::size_t index) { return items[order[index]]; });
}

/// Shows in linear time that `order` is the stable order and that `sorted` follows it.
template <typename T>
testing::AssertionResult is_stable_sort(const std::vector<T>& keys, const std::vector<T>& sorted,
                                        const std::vector<u32>& order) {
  const T* const given = keys.data();
  const T* const got = sorted.data();
  const u32* const from = order.data();
  for (std::size_t at = 0, size = order.size(); at < size; ++at) {
    const bool rises = at == 0 || got[at - 1] < got[at] || (got[at - 1] == got[at] && from[at - 1] < from[at]);
    if (!rises || from[at] >= size || given[from[at]] != got[at]) {
      return testing::AssertionFailure() << "item " << at << " of " << size << " is " << got[at] << ", from "
                                         << from[at];
    }
  }
  return testing::AssertionSuccess();
}

using Distribution = u64 (*)(u64 bits, std::size_t index);

const std::pair<const char*, Distribution> kDistributions[] = {
    {"random", [](u64 bits, std::size_t) { return bits; }},
    {"rising", [](u64, std::size_t index) -> u64 { return index / 3; }},
    {"falling", [](u64, std::size_t index) -> u64 { return ~index; }},
    {"zeros", [](u64, std::size_t) -> u64 { return 0; }},
    {"ends", [](u64 bits, std::size_t) -> u64 { return -(bits & 1); }},
    {"few", [](u64 bits, std::size_t) { return bits % 13 * 0x9e3779b97f4a7c15; }},
    {"many repeats", [](u64 bits, std::size_t) { return bits % 300 * 0x9e3779b97f4a7c15; }},
    {"skewed", [](u64 bits, std::size_t) { return bits >> bits % 64; }},
    {"clusters", [](u64 bits, std::size_t) { return (bits % 199 * 0x9e3779b97f4a7c15) ^ bits >> 59; }},
    {"outliers", [](u64 bits, std::size_t) { return bits % 500 == 0 ? bits : 1000 + (bits >> 50); }},
};

class Sort : public PrimitiveTest {
 protected:
  std::size_t capacity() const { return tuning().sort32.finish.capacity(); }
  /// The least that is cut into buckets.
  std::size_t cut_size() const { return tuning().sort32.most_merged_tiles * capacity() + 1; }
  /// Needs two levels, where the device's tiles are small enough for a quick test.
  std::size_t deep_size() const { return device().info().is_gpu ? 6'000'001 : 40'001; }

  template <typename T>
  void check_pairs(std::size_t size, Distribution distribution) const {
    const auto keys = items_from<T>(size, distribution);
    const auto on_device = device().upload(keys);
    const auto values = device().upload(items_from<u32>(size, [](u64, std::size_t index) { return index; }));
    sort_pairs(on_device, values);
    EXPECT_TRUE(is_stable_sort(keys, on_device.download(), values.download()));
  }

  /// With `left_out`, a count on the device keeps that many keys, and their indices, out of it.
  template <typename T, typename Index>
  void check_argsort(std::size_t size, Distribution distribution, std::size_t left_out = 0) const {
    const auto keys = items_from<T>(size + left_out, distribution);
    const auto indices = device().upload(std::vector<Index>(keys.size(), 7));
    const auto count = device().upload({u64{size}});
    argsort(device().upload(keys).read_only(), indices, {.count = left_out != 0 ? Input(count) : Input()});
    EXPECT_TRUE(same(indices.view(size), std::vector<Index>(left_out, 7)));
    const std::vector<Index> found = indices.view(0, size).download();
    const auto order = items_from<u32>(size, [&](u64, std::size_t at) { return std::min<u64>(found[at], size - 1); });
    EXPECT_TRUE(is_stable_sort(keys, in_order(keys, order), order));
  }

  template <typename T>
  void check_every_distribution(std::initializer_list<std::size_t> sizes) const {
    for (const auto& [name, distribution] : kDistributions) {
      SCOPED_TRACE(name);
      for (const std::size_t size : sizes) check_pairs<T>(size, distribution);
    }
  }

  template <typename T>
  void check_floats() const {
    using Limits = std::numeric_limits<T>;
    const T payload = std::bit_cast<T>(~WordOf<T>{5});
    const std::vector<T> specials{0,
                                  -T{0},
                                  Limits::quiet_NaN(),
                                  payload,
                                  Limits::infinity(),
                                  -Limits::infinity(),
                                  Limits::denorm_min(),
                                  Limits::lowest()};
    auto keys = random_items<T>(saves_time() ? 4 * capacity() : cut_size());
    for (std::size_t index = 0; index < keys.size(); index += 3)
      keys[index] = specials[index * index / 7 % specials.size()];
    for (const bool descending : {false, true}) {
      const auto before = [&](T a, T b) { return std::isnan(b) ? !std::isnan(a) : descending ? a > b : a < b; };
      const auto buffer = device().upload(keys);
      sort(buffer, {.descending = descending});
      EXPECT_TRUE(same(buffer, in_order(keys, stable_order(keys, before))));
    }
  }
};
LANEWISE_ON_EVERY_DEVICE(Sort);

TEST_P(Sort, AnyWidthPairsAreStableAtEverySize) {
  const std::size_t tile = tuning().sort32.cut.capacity();
  for (const std::size_t size : std::vector<std::size_t>{0, 1, 2, 33, capacity() - 1, capacity(), capacity() + 1,
                                                         cut_size() - 1, 30 * tile - 1, 30 * tile, 30 * tile + 1}) {
    check_pairs<u32>(size, [](u64 bits, std::size_t) { return bits % 1000 * 0x9e3779b9; });
  }
}

TEST_P(Sort, NarrowKeysOfEveryDistribution) {
  check_every_distribution<u32>({capacity(), 14 * capacity(), cut_size(), deep_size()});
}

TEST_P(Sort, SmallSortsTakeSmallTiles) {
  SKIP_TO_SAVE_TIME();
  tuning().small_size = primitives::Tuning().small_size;
  check_every_distribution<u32>({2560, 7681, 65'536, 262'144, 300'000});
}

TEST_P(Sort, FourMillionPairs) { check_pairs<u32>(kLarge, kDistributions[0].second); }

TEST_P(Sort, WideKeysOfEveryDistribution) {
  check_every_distribution<i64>({capacity(), 14 * capacity()});
  if (!saves_time()) check_every_distribution<i64>({cut_size(), deep_size()});
}

TEST_P(Sort, SurvivesOverfullBucketsWithWideOffsets) {
  tuning().sort32.fill_percent = 1000;
  tuning().sort32.least_buckets = 1;
  if (!saves_time()) tuning().wide_size = 0;
  check_every_distribution<u32>({2 * cut_size()});
}

TEST_P(Sort, MendsRanksThatCameOutOfOrder) {
  // With this many threads a team is two warps, which do not take their turns in the order of their keys.
  const u32 lanes = device().info().subgroup_size;
  if (32 * lanes * 76 > device().info().limits.max_workgroup_bytes) GTEST_SKIP() << "skipped: too little shared memory";
  tuning().sort32.scatter = tuning().sort32.cut = {32 * lanes, 4, 1};
  tuning().sort32.most_merged_tiles = 1;
  check_pairs<u32>(5 * capacity(), kDistributions[0].second);
}

TEST_P(Sort, BareKeysInBothDirections) {
  SKIP_TO_SAVE_TIME();
  for (const Distribution distribution :
       {kDistributions[0].second, kDistributions[1].second, kDistributions[7].second}) {
    auto keys = items_from<i32>(cut_size(), distribution);
    auto sorted = keys;
    std::sort(sorted.data(), sorted.data() + sorted.size());
    sort(keys, {.on = device()});
    EXPECT_TRUE(same(keys, sorted));
    sort(keys, {.descending = true, .on = device()});
    EXPECT_TRUE(same(keys, {sorted.rbegin(), sorted.rend()}));
  }
}

TEST_P(Sort, FloatsLandWhereNumPyPutsThem) {
  check_floats<float>();
  if (!saves_time()) check_floats<double>();
}

TEST_P(Sort, ArgsortOnARangeOfBits) {
  const auto keys = random_items<i32>(cut_size());
  const auto buffer = device().upload(keys).read_only();
  EXPECT_TRUE(same(argsort<u32>(buffer, {.begin_bit = 3, .end_bit = 9}),
                   stable_order(keys, [](i32 a, i32 b) { return (a & 0x1f8) < (b & 0x1f8); })));
  EXPECT_TRUE(same(argsort<u32>(buffer, {.descending = true, .begin_bit = 20}),
                   stable_order(keys, [](i32 a, i32 b) { return a >> 20 > b >> 20; })));
  const std::vector<u32> order = stable_order(keys, std::less());
  EXPECT_TRUE(same(argsort(buffer), std::vector<u64>(order.begin(), order.end())));
  EXPECT_TRUE(same(buffer, keys));
  EXPECT_ERROR(argsort(buffer, {.begin_bit = 8, .end_bit = 33}), Argument, "argsort:", "at most 32");
  EXPECT_ERROR(argsort(buffer.as<float>(), {.begin_bit = 8}), Argument, "integer keys");
}

TEST_P(Sort, ArgsortWithNoSpareKeys) {
  const std::size_t size = on(DeviceKind::Cpu) ? 400'001 : deep_size();
  for (const std::size_t which : {0, 5, 7}) check_argsort<u32, u32>(size, kDistributions[which].second, 1000);
  // One key fills most of a bucket that must be cut again, or merged.
  const Distribution lumpy = [](u64 bits, std::size_t) { return bits % 8 != 0 ? bits % 2 + 5000 : bits >> 7; };
  check_argsort<u32, u32>(size, lumpy, 1000);
  if (!saves_time()) {
    check_argsort<i64, u32>(size, lumpy, 1000);
    check_argsort<u32, u64>(size, kDistributions[0].second, 1000);
  }
  tuning().sort32.fill_percent = 1000;
  tuning().sort32.least_buckets = 1;
  check_argsort<u32, u32>(2 * cut_size(), kDistributions[6].second, 1000);
}

TEST(CpuQuicksort, SortsWithItsLastResortPivots) {
  const auto* const steps = primitives::cpu::word_steps(sizeof(i32));
  if (steps == nullptr) GTEST_SKIP() << "skipped: this CPU has no quicksort";
  for (const auto& [name, distribution] : kDistributions) {
    auto keys = items_from<i32>(20'001, distribution);
    const auto sorted = in_order(keys, stable_order(keys, std::less()));
    steps->sort({Scalar::I32, keys.data(), keys.size()}, {}, 0);
    EXPECT_TRUE(same(keys, sorted)) << name;
  }
}

}  // namespace
}  // namespace lanewise::test
