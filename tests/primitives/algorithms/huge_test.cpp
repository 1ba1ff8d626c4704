// Too slow for CI: run with --gtest_also_run_disabled_tests. The data is made and judged on the device, by `map`,
// `zip` and `sum`, which the other tests and the first here compare with plain references.
#include "fixture.hpp"

namespace lanewise::test {
namespace {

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

TEST_P(Huge, DISABLED_HundredMillionItems) {
  constexpr std::size_t kSize = 100'000'000;
  check_streams(kSize);
  check_sort<u32>(kSize);
  check_sort<double>(kSize);

  const auto keys = device().zeros<u32>(kSize);
  map(keys, keys, "i * 7 % 1000");
  // Key k is at the indices whose residue is 143 k, since 7 * 143 is 1001.
  EXPECT_EQ(count_wrong(argsort<u32>(keys), "a != i / 100000 * 143 % 1000 + i % 100000 * 1000"), 0);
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
