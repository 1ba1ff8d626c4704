// Selection, run lengths and histograms.
#include <algorithm>
#include <cmath>

#include "fixture.hpp"

namespace lanewise::test {
namespace {

template <typename T, typename Keeps>
std::vector<T> kept_of(const std::vector<T>& items, Keeps keeps) {
  std::vector<T> kept;
  for (std::size_t index = 0; index < items.size(); ++index) {
    if (keeps(index)) kept.push_back(items[index]);
  }
  return kept;
}

LANEWISE_PRIMITIVE_SUITE(Select);

TEST_P(Select, AnyWidthByPredicateAtEverySize) {
  const auto check = [&](std::size_t size, double limit) {
    const auto items = random_items<float>(size);
    EXPECT_TRUE(same(select_if(device().upload(items), {"a < limit", {{"limit", limit}}}),
                     kept_of(items, [&](std::size_t index) { return items[index] < limit; })));
  };
  for (const std::size_t size : edge_sizes(tuning().select)) {
    for (const double limit : {-2.0, 0.25, 2.0}) check(size, limit);
  }
  check(kLarge, -0.5);
}

TEST_P(Select, ByMaskInTheFallbackWithWideOffsets) {
  force_fallback();
  tuning().wide_size = 0;
  const auto items = random_items<u64>(edge_sizes(tuning().select, 8).back());
  const auto mask = items_from<u8>(items.size(), [](u64 bits, std::size_t) { return (bits >> 9) % 3; });
  const auto out = device().zeros<u64>(items.size());
  const auto kept = device().zeros<i32>(1);
  select(items, mask, out, kept);
  auto wanted = kept_of(items, [&](std::size_t index) { return mask[index] != 0; });
  EXPECT_EQ(kept.at(0), wanted.size());
  wanted.resize(items.size());
  EXPECT_TRUE(same(out, wanted));
}

TEST_P(Select, RunLengths) {
  for (const std::size_t size : edge_sizes(tuning().rich_scan)) {
    for (const u64 mean_length : {1, 7, 40'000}) {
      float value = 0;
      const auto items =
          items_from<float>(size, [&](u64 bits, std::size_t) { return value += bits % mean_length == 0; });
      std::vector<float> values;
      std::vector<u32> lengths;
      for (const float item : items) {
        if (values.empty() || values.back() != item) values.push_back(item), lengths.push_back(0);
        ++lengths.back();
      }
      const auto [got_values, got_lengths] = run_length_encode<u32>(device().upload(items));
      EXPECT_TRUE(same(got_values, values));
      EXPECT_TRUE(same(got_lengths, lengths));
    }
  }
  const auto special = device().upload({-0.F, 0.F, NAN, NAN});
  EXPECT_TRUE(same(run_length_encode<u32>(special).second, {2, 1, 1}));
}

LANEWISE_PRIMITIVE_SUITE(Histogram);

TEST_P(Histogram, IntegersAreTheirOwnBins) {
  for (const std::size_t bins : {1, 256, 50'000}) {
    const auto items = items_from<i32>(300'001, [&](u64 bits, std::size_t) { return bits % (bins + 4) - 2; });
    std::vector<u64> wanted(bins);
    for (const i32 item : items) {
      if (item >= 0 && static_cast<std::size_t>(item) < bins) ++wanted[item];
    }
    const auto counts = device().upload(std::vector<u64>(bins, 9));
    histogram(device().upload(items), counts);
    EXPECT_TRUE(same(counts, wanted));
  }
}

TEST_P(Histogram, EqualBinsAreExactAtTheirEdges) {
  const auto count = [&](const auto& items, std::size_t bins, Number low, Number high) {
    return histogram<u32>(items, bins, {.range = {{low, high}}, .on = device()});
  };
  using Counts = std::vector<u32>;
  const float below_half = std::nextafter(0.5F, 0.F);
  EXPECT_EQ(count(std::vector{-0.F, below_half, 0.5F, 1.F, 1.001F, -1e-9F, NAN, INFINITY}, 2, 0, 1), (Counts{2, 2}));
  EXPECT_EQ(count(std::vector{-3e38F, 1.F, 3e38F}, 4, -4e38, 4e38), (Counts{1, 0, 1, 1}));

  constexpr u64 kThird = UINT64_MAX / 3;
  EXPECT_EQ(count(std::vector<u64>{0, kThird - 1, kThird, 2 * kThird, UINT64_MAX}, 3, 0, UINT64_MAX),
            (Counts{2, 1, 2}));
  EXPECT_EQ(count(std::vector<u64>{0, 1, 2, 3}, 8, -2, 2), (Counts{0, 0, 0, 0, 1, 0, 1, 1}));
  EXPECT_EQ(count(std::vector<u64>{0, 1}, 2, -9, -1), (Counts{0, 0}));

  const auto items = random_items<float>(kLarge);
  Counts wanted(64);
  for (const float item : items) ++wanted[std::min(static_cast<int>((item + 1.0) * 32), 63)];
  EXPECT_EQ(count(items, 64, -1, 1), wanted);
}

TEST_P(Histogram, RefusesWhatHasNoBins) {
  const auto floats = device().zeros<float>(4);
  EXPECT_ERROR(histogram(floats, 4), Argument, "histogram:", "'range'");
  EXPECT_ERROR(histogram(floats, 4, {.range = {{1, 1}}}), Argument, "'range' is from 1 to 1");
  EXPECT_ERROR(histogram(floats, 4, {.range = {{0, INFINITY}}}), Argument, "finite");
  EXPECT_ERROR(histogram(floats, 0, {.range = {{0, 1}}}), Argument, "'counts' has 0 bins");
}

}  // namespace
}  // namespace lanewise::test
