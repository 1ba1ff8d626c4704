// The paths that only the CPU's own algorithms have: many units, buckets and levels. It runs at each vector width.
#include <bit>

#include "support/devices.hpp"

namespace lanewise::test {
namespace {

using Shape = std::function<std::uint64_t(std::mt19937_64&, std::size_t)>;

const std::map<std::string, Shape> kShapes = {
    {"random", [](auto& random, auto) { return random(); }},
    {"rising", [](auto&, auto row) { return row; }},
    {"falling", [](auto&, auto row) { return ~row; }},
    {"few values", [](auto& random, auto) { return random() % 3 * 0x5555'5555'5555'5555; }},
    {"every magnitude", [](auto& random, auto) { return random() >> random() % 64; }},
    {"clusters", [](auto& random, auto) { return (random() % 40 * 0x0660'0000'0660'0000) + random() % 200; }},
    {"one value and strays", [](auto& random, auto row) { return row % 30'011 == 7 ? random() >> row % 64 : 12345; }},
};

template <typename T>
auto bits_of(T value) {
  return std::bit_cast<std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>(value);
}

template <typename T>
std::vector<T> make(const Shape& shape, std::size_t rows) {
  std::mt19937_64 random(rows);
  std::vector<T> items(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    items[row] = std::bit_cast<T>(static_cast<decltype(bits_of(T{}))>(shape(random, row)));
  }
  return items;
}

/// Checks each pair of neighbours, which with a permutation pins down the one stable order.
template <typename T>
void check_sort(const std::vector<T>& original, bool descending) {
  std::vector<T> keys = original;
  std::vector<std::uint32_t> rows(keys.size());
  std::iota(rows.begin(), rows.end(), 0);
  sort_pairs(keys, rows, {.descending = descending});
  const auto before = [&](T a, T b) { return (descending ? b < a : a < b) || (!std::isnan(a) && std::isnan(b)); };
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const bool in_order =
        i == 0 || before(keys[i - 1], keys[i]) || (!before(keys[i], keys[i - 1]) && rows[i - 1] < rows[i]);
    if (!in_order || bits_of(keys[i]) != bits_of(original.at(rows[i]))) FAIL() << "at " << i;
  }
}

TEST(CpuPrimitives, SortKeysOfEveryShape) {
  bool descending = false;
  for (const auto& [name, shape] : kShapes) {
    for (const std::size_t rows : {13, 3000, 150'001}) {
      SCOPED_TRACE(fmt::format("{} rows, {}", rows, name));
      check_sort(make<std::int32_t>(shape, rows), descending = !descending);
      check_sort(make<std::uint64_t>(shape, rows), descending = !descending);
      check_sort(make<float>(shape, rows), descending = !descending);
      check_sort(make<double>(shape, rows), !descending);
    }
  }
}

/// Keys alone take another algorithm, and must end as they do with values.
template <typename T>
void check_bare_sort(std::vector<T> keys, bool descending) {
  std::vector<T> paired = keys;
  std::vector<std::uint32_t> values(keys.size());
  sort_pairs(paired, values, {.descending = descending});
  sort(keys, {.descending = descending});
  ASSERT_EQ(std::memcmp(keys.data(), paired.data(), keys.size() * sizeof(T)), 0) << keys.size() << " keys";
}

/// Floats that are equal only if their bits are.
template <typename T>
std::vector<T> without_twins(std::vector<T> items) {
  for (T& item : items) item = std::isnan(item) ? std::numeric_limits<T>::quiet_NaN() : item + 0;
  return items;
}

TEST(CpuPrimitives, SortBareKeysOfEveryShape) {
  bool descending = false;
  for (const auto& [name, shape] : kShapes) {
    SCOPED_TRACE(name);
    for (std::size_t rows = 1; rows < 700; rows += rows < 300 ? 1 : 7) {
      check_bare_sort(make<std::uint32_t>(shape, rows), descending = !descending);
      check_bare_sort(make<std::int64_t>(shape, rows), descending);
    }
    for (const std::size_t rows : {20'011, 270'001}) {
      check_bare_sort(make<std::int32_t>(shape, rows), descending = !descending);
      check_bare_sort(make<std::uint64_t>(shape, rows), descending);
      check_bare_sort(without_twins(make<float>(shape, rows)), descending);
      check_bare_sort(without_twins(make<double>(shape, rows)), !descending);
    }
    check_bare_sort(make<float>(shape, 5000), false);
    descending = !descending;
  }
  check_bare_sort<double>({1, 0., -0., 0., -1, -0.}, false);
}

template <typename T>
void check_scans(std::vector<T> items) {
  const auto check = [&](Operator::Kind op, auto combine) {
    std::vector<T> expected(items.size());
    std::exclusive_scan(items.begin(), items.end(), expected.begin(), T{5}, combine);
    EXPECT_TRUE(exclusive_scan(items, {.op = op, .initial = 5}) == expected);
    std::inclusive_scan(items.begin(), items.end(), expected.begin(), combine);
    EXPECT_TRUE(inclusive_scan(items, {.op = op}) == expected);
    EXPECT_EQ(reduce(items, op), expected.back());
  };
  check(Operator::Sum, std::plus<T>());
  check(Operator::Min, [](T a, T b) { return std::min(a, b); });
  check(Operator::Max, [](T a, T b) { return std::max(a, b); });
  EXPECT_EQ(argmin(items), std::ranges::min_element(items) - items.begin());
  EXPECT_EQ(argmax(items), std::ranges::max_element(items) - items.begin());
}

TEST(CpuPrimitives, ScanAndReduceAcrossTiles) {
  check_scans(make<std::uint32_t>(kShapes.at("random"), 100'003));
  check_scans(make<std::uint64_t>(kShapes.at("random"), 70'001));
  check_scans(make<std::int32_t>(kShapes.at("falling"), 5 * 40'960 - 2));
  const auto small = [](auto& random, auto) { return bits_of(static_cast<float>(random() % 99) - 49); };
  check_scans(make<float>(small, 100'003));
}

TEST(CpuPrimitives, ScanStreamsALargeOutput) {
  const auto ones = Device::open("cpu").zeros<std::uint64_t>((1 << 21) + 3);
  ones.fill(1);
  const std::vector<std::uint64_t> sums = exclusive_scan(ones).download();
  EXPECT_TRUE(std::ranges::equal(sums, std::views::iota(std::uint64_t{0}, std::uint64_t{ones.size()})));
}

TEST(CpuPrimitives, SelectAndRunsAcrossUnits) {
  const auto items =
      make<std::uint32_t>([](auto& random, auto row) { return row / 70'000 == 1 ? 1 : random() % 2; }, 200'003);
  const auto rows = make<std::uint64_t>(kShapes.at("rising"), items.size());
  std::vector<std::uint64_t> kept;
  std::vector<std::uint32_t> values;
  std::vector<std::uint64_t> lengths;
  for (std::size_t row = 0; row < items.size(); ++row) {
    if (items[row] != 0) kept.push_back(row);
    if (row == 0 || items[row] != items[row - 1]) values.push_back(items[row]), lengths.push_back(0);
    ++lengths.back();
  }
  EXPECT_TRUE(select(rows, items) == kept);
  EXPECT_TRUE(run_length_encode(items) == std::pair(values, lengths));
}

TEST(CpuPrimitives, HistogramsOfFewAndOfManyBins) {
  const auto items = make<std::int32_t>(kShapes.at("every magnitude"), 200'003);
  for (const std::size_t bins : {3, 5000, 1'000'000}) {
    std::vector<std::uint64_t> expected(bins);
    for (const std::int32_t item : items) {
      if (item >= 0 && static_cast<std::size_t>(item) < bins) ++expected[item];
    }
    EXPECT_TRUE(histogram(items, bins) == expected) << bins;
  }
}

/// The values next to each edge come far apart, so that each is the only one of its block whose bin is in doubt.
template <typename T>
void check_equal_bins(double low, double high, std::size_t bins) {
  std::vector<long double> edges;
  for (std::size_t bin = 0; bin < bins; ++bin) {
    const long double exact = low + (static_cast<long double>(high) - low) * bin / bins;
    edges.push_back(std::is_integral_v<T> ? exact : static_cast<double>(exact));
  }
  const auto nearest = [](long double real) {
    return static_cast<T>(
        std::clamp<long double>(real, std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max()));
  };
  std::mt19937_64 random(bins);
  std::vector<T> items(20'003, nearest(low + (high - low) / bins / 2));
  for (std::size_t row = 0; row < items.size(); row += row < 18'000 ? 257 : 1) {
    const std::size_t edge = random() % (bins + 1);
    T item = nearest(edge < bins ? edges[edge] : high);
    const int way = static_cast<int>(random() % 3) - 1;
    if constexpr (std::is_integral_v<T>) {
      item = nearest(static_cast<long double>(item) + way);
    } else if (way != 0) {
      item = row % 1000 == 0 ? NAN : std::nextafter(item, static_cast<T>(way) * INFINITY);
    }
    items[row] = item;
  }
  std::vector<std::uint64_t> expected(bins);
  for (const long double item : items) {
    if (item >= low && item <= high) ++expected[std::ranges::upper_bound(edges, item) - edges.begin() - 1];
  }
  EXPECT_TRUE(histogram(items, bins, {.range = {{low, high}}}) == expected)
      << bins << " bins from " << low << " to " << high << " for " << typeid(T).name();
}

TEST(CpuPrimitives, HistogramsAreExactNextToEachEdge) {
  const std::pair<double, double> ranges[] = {{0, 1},         {-7.3, 100.1}, {0, 256},      {-1e9, 4e9},
                                              {1e7, 1e7 + 9}, {0, 1e-41},    {-3e38, 3e38}, {-1e18, 9e18}};
  for (const auto& [low, high] : ranges) {
    for (const std::size_t bins : {1, 10, 256, 9001}) {
      check_equal_bins<float>(low, high, bins);
      check_equal_bins<double>(low, high, bins);
      check_equal_bins<std::int8_t>(low, high, bins);
      check_equal_bins<std::uint32_t>(low, high, bins);
      check_equal_bins<std::int64_t>(low, high, bins);
    }
  }
}

}  // namespace
}  // namespace lanewise::test
