// Too slow for CI: run with --gtest_also_run_disabled_tests. The first test has plain references. The others make and
// judge their data on the device, by `map`, `zip` and `sum`.
#include "fixture.hpp"
#include "lanewise/aggregate.hpp"

namespace lanewise::test {
namespace {

constexpr std::size_t kHundredMillion = 100'000'000;

class Huge : public PrimitiveTest {
 protected:
  static u64 count_wrong(const Input& items, const Expression& is_wrong) {
    u64 wrong = 0;
    reduce(items, std::span(&wrong, 1), Operator::Sum, {.transform = is_wrong});
    return wrong;
  }

  void check_streams(std::size_t size) const {
    const auto items = device().zeros<u32>(size);
    const auto out = device().zeros<u32>(size);
    map(items, items, "i % 3 == 0");
    const u64 ones = (size + 2) / 3;
    EXPECT_EQ(sum<u64>(items), ones);
    EXPECT_EQ(argmax(items, {.transform = "i"}), size - 1);
    EXPECT_TRUE(same(histogram(items, 2), {size - ones, ones}));
    inclusive_scan(items, items);
    EXPECT_EQ(count_wrong(items, "a != i / 3 + 1"), 0);
    const Aggregates all = aggregate(Column(items), {.filter = Filter{Comparison::Greater, 1}});
    EXPECT_EQ(all.count, size - 3);
    EXPECT_EQ(all.sum->as<u64>(), sum<u64>(items) - 3);
    EXPECT_EQ(all.max->as<u64>(), ones);
    u64 kept = 0;
    select_if(items, "i != 0", out, std::span(&kept, 1));
    EXPECT_EQ(kept, size - 1);
    EXPECT_EQ(count_wrong(out.view(0, kept), "a != (i + 1) / 3 + 1"), 0);
  }

  /// An odd multiple permutes the residues, so each 2^26 indices give every key once.
  template <typename T>
  void check_sort(std::size_t size) const {
    const auto keys = device().zeros<T>(size);
    map(keys, keys, "i * 40503711 % (1 << 26)");
    const u64 total = sum<u64>(keys);
    const u64 squares = sum<u64>(keys, {.transform = "u64(a) * u64(a)"});
    sort(keys);
    EXPECT_EQ(sum<u64>(keys), total);
    EXPECT_EQ(sum<u64>(keys, {.transform = "u64(a) * u64(a)"}), squares);
    EXPECT_EQ(count_wrong(zip<u8>(keys.view(0, size - 1), keys.view(1), "a > b"), "a"), 0);
  }
};
LANEWISE_ON_EVERY_DEVICE(Huge);

TEST_P(Huge, DISABLED_HundredMillionRandomItems) {
  const auto items = random_items<u32>(kHundredMillion);
  const auto buffer = device().upload(items);
  const std::vector<u32> scanned = inclusive_scan(buffer).download();
  const std::vector<u32> kept = select_if(buffer, "a % 3 == 0").download();
  const auto indices = argsort<u32>(buffer);
  const std::vector<u32> order = indices.download();
  const std::vector<u32> gathered = gather(buffer, indices).download();
  std::vector<u64> bins(256);

  const u32* const in = items.data();
  const u32* const sorted = gathered.data();
  const u32* const from = order.data();
  u32 total = 0;
  std::size_t next_kept = 0;
  for (std::size_t i = 0; i < kHundredMillion; ++i) {
    ++bins[in[i] >> 24];
    const bool is_scanned = scanned[i] == (total += in[i]);
    const bool is_selected = in[i] % 3 != 0 || kept.at(next_kept++) == in[i];
    const bool rises = i == 0 || sorted[i - 1] < sorted[i] || (sorted[i - 1] == sorted[i] && from[i - 1] < from[i]);
    if (!is_scanned || !is_selected || !rises || (i % 16 == 0 && sorted[i] != in[from[i]])) FAIL() << "at " << i;
  }
  EXPECT_EQ(next_kept, kept.size());
  EXPECT_EQ(sum(buffer), total);
  EXPECT_TRUE(same(histogram(buffer, 256, {.range = {{0, u64{1} << 32}}}), bins));
  const auto back = device().zeros<u32>(kHundredMillion);
  sort(buffer);
  EXPECT_TRUE(same(buffer, gathered));
  scatter(buffer, indices, back);
  EXPECT_TRUE(same(back, items));
}

TEST_P(Huge, DISABLED_HundredMillionItems) {
  check_streams(kHundredMillion);
  check_sort<double>(kHundredMillion);

  const auto keys = device().zeros<u32>(kHundredMillion);
  map(keys, keys, "i * 7 % 1000");
  // Key k is at the indices whose residue is 143 k, since 7 * 143 is 1001.
  EXPECT_EQ(count_wrong(argsort(keys), "a != i / 100000 * 143 % 1000 + i % 100000 * 1000"), 0);

  map(keys, keys, "i / 1000");
  const auto [values, lengths] = run_length_encode<u32>(keys);
  EXPECT_EQ(values.size(), kHundredMillion / 1000);
  EXPECT_EQ(count_wrong(values, "a != i") + count_wrong(lengths, "a != 1000"), 0);
  const auto heads = map<u8>(keys, "i % 1000 == 0");
  EXPECT_TRUE(same(select(keys, heads), values.download()));
  EXPECT_EQ(count_wrong(exclusive_scan(keys, {.heads = heads}), "a != i / 1000 * (i % 1000)"), 0);
}

TEST_P(Huge, DISABLED_PastFourBillionItems) {
  constexpr std::size_t kSize = (std::size_t{1} << 32) + 12'345;
  const DeviceInfo& info = device().info();
  if (info.limits.max_buffer_bytes < 4 * kSize || info.memory_bytes < 12 * kSize) {
    GTEST_SKIP() << "skipped: the device has too little memory";
  }
  check_streams(kSize);
  device().trim();
  check_sort<u32>(kSize);
  device().trim();
}

}  // namespace
}  // namespace lanewise::test
