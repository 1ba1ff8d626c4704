#include "support/devices.hpp"

namespace lanewise::test {
namespace {

using Exact = long double;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

Exact exact(const Number& number) {
  return std::visit([](auto value) -> Exact { return value; }, number.value());
}

bool holds(Comparison comparison, Exact a, Exact b) {
  const bool results[] = {a<b, a <= b, a == b, a != b, a >= b, a> b};
  return results[static_cast<int>(comparison)];
}

template <typename T>
struct RandomColumn {
  RandomColumn(std::mt19937_64& random, std::size_t rows) : values(rows), first_bit(random() % 70) {
    for (T& value : values) {
      value = std::is_integral_v<T> ? static_cast<T>(random()) : static_cast<T>(random() % 4096) / 16 - 100;
    }
    validity.resize((first_bit + rows + 7) / 8);
    for (std::uint8_t& byte : validity) byte = random() % 200 | 0x24;
  }

  bool is_valid(std::size_t row) const { return validity[(first_bit + row) / 8] >> (first_bit + row) % 8 & 1; }
  Column column() const { return Column(values, validity, first_bit); }

  std::vector<T> values;
  std::size_t first_bit;
  std::vector<std::uint8_t> validity;
};

template <typename T, typename Keep>
void expect_aggregates(const Aggregates& result, const std::vector<T>& values, const Keep& keep) {
  std::vector<T> kept;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (keep(row)) kept.push_back(values[row]);
  }
  ASSERT_EQ(result.count, kept.size());
  ASSERT_EQ(result.sum.has_value(), !kept.empty());
  if (kept.empty()) return;
  using Total = std::conditional_t<std::is_integral_v<T>, __int128, double>;
  using Sum = std::conditional_t<!std::is_integral_v<T>, double,
                                 std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>;
  const Total total = std::accumulate(kept.begin(), kept.end(), Total{0});
  EXPECT_EQ(result.sum->as<Sum>(), static_cast<Sum>(total));
  EXPECT_EQ(result.min->as<T>(), std::ranges::min(kept));
  EXPECT_EQ(result.max->as<T>(), std::ranges::max(kept));
  EXPECT_DOUBLE_EQ(*result.mean, static_cast<double>(total) / static_cast<double>(kept.size()));
}

template <typename T>
void check_random_columns(const Device& device) {
  std::mt19937_64 random(sizeof(T));
  for (const std::size_t rows : {1, 63, 64, 65, 4097, 16384, 150'001}) {
    SCOPED_TRACE(fmt::format("{} rows of {}", rows, to_string(*detail::kScalarOf<T>)));
    const RandomColumn<T> items(random, rows);
    expect_aggregates(aggregate(items.column().to(device)), items.values,
                      [&](auto row) { return items.is_valid(row); });

    const Filter filter{static_cast<Comparison>(random() % 6), items.values[random() % rows]};
    const auto passes = [&](auto row) { return holds(filter.comparison, items.values[row], exact(filter.value)); };
    expect_aggregates(aggregate(Column(items.values), {.filter = filter, .on = device}), items.values, passes);
  }
}

LANEWISE_DEVICE_SUITE(Aggregating);

TEST_P(Aggregating, EqualsAPlainLoopForEveryType) {
  const auto check = [&]<typename... T>(T...) { (check_random_columns<T>(device()), ...); };
  check(std::int8_t{}, std::uint8_t{}, std::int16_t{}, std::uint16_t{}, 0, 0u, std::int64_t{}, std::uint64_t{}, 0.f,
        0.0);
}

TEST_P(Aggregating, FiltersByAnotherColumnInUnalignedViews) {
  std::mt19937_64 random(1);
  const RandomColumn<float> items(random, 70'003);
  const RandomColumn<std::int8_t> keys(random, 70'003);
  const Column view(device().upload(items.values).view(1), device().upload(items.validity), items.first_bit + 1);
  const Column by(std::span(keys.values).subspan(1), keys.validity, keys.first_bit + 1);
  expect_aggregates(aggregate(view, {.filter = Filter{Comparison::Less, -2.5, by}}), items.values, [&](auto row) {
    return row > 0 && items.is_valid(row) && keys.is_valid(row) && keys.values[row] <= -3;
  });
}

TEST_P(Aggregating, ComparesExactlyAcrossTypes) {
  const auto check = [&](const auto& values) {
    const Column column = Column(values).to(device());
    const Number limits[] = {0, -1, 0.1, 2.5, 255, 300, 1e300, kInfinity, -kInfinity, NAN, UINT64_MAX, INT64_MAX - 1};
    for (const Number& value : limits) {
      for (int index = 0; index < 6; ++index) {
        const auto comparison = static_cast<Comparison>(index);
        const auto expected = std::ranges::count_if(values, [&](auto x) { return holds(comparison, x, exact(value)); });
        EXPECT_EQ(aggregate(column, {.wanted = Aggregate::Count, .filter = Filter{comparison, value}}).count, expected)
            << "comparison " << index << " with " << to_string(value) << " on " << to_string(column.type());
      }
    }
  };
  check(std::vector<std::uint8_t>{0, 2, 3, 255});
  check(std::vector<std::int64_t>{INT64_MIN, -1, 0, INT64_MAX - 1, INT64_MAX});
  check(std::vector<float>{-INFINITY, -0.f, 0.1f, 2.5f, 3e38f, INFINITY, NAN});
}

TEST_P(Aggregating, MinAndMaxSkipNaN) {
  std::vector<double> values(5000, NAN);
  Aggregates result = aggregate(Column(values), {.on = device()});
  EXPECT_TRUE(std::isnan(result.min->as<double>()) && std::isnan(result.max->as<double>()));
  values[4321] = kInfinity;
  result = aggregate(Column(values), {.on = device()});
  EXPECT_EQ(result.count, 5000);
  EXPECT_EQ(result.min->as<double>(), kInfinity);
  EXPECT_EQ(result.max->as<double>(), kInfinity);
  EXPECT_TRUE(std::isnan(result.sum->as<double>()));
}

TEST_P(Aggregating, StreamsALongHostColumnInLittleMemory) {
  const std::vector<std::uint32_t> values(40'000'001, 4'000'000'000);
  device().trim();
  const std::uint64_t before = device().memory_usage().reserved_bytes;
  const Aggregates result = aggregate(Column(values), {.wanted = Aggregate::Sum, .on = device()});
  EXPECT_EQ(result.sum->as<std::uint64_t>(), 40'000'001 * std::uint64_t{4'000'000'000});
  EXPECT_FALSE(result.min || result.mean);
  EXPECT_LT(device().memory_usage().reserved_bytes - before, values.size() * 3);
}

TEST_P(Aggregating, SeesEachSubmissionOfABatch) {
  const auto values = device().zeros<int>(1000);
  const Kernel add = device().compile(cuda("__global__ void add(int* x) { x[threadIdx.x] += 1; }"));
  std::vector<int> sums;
  Batch batch = device().batch();
  batch.run(add, groups(1).block(10), values);
  aggregate(batch, Column(values), {}, [&](const Aggregates& result) { sums.push_back(result.sum->as<int>()); });
  batch.submit();
  batch.submit().wait();
  EXPECT_THAT(sums, testing::ElementsAre(10, 20));
}

TEST(AggregateErrors, ComeBeforeAnythingRuns) {
  const std::vector<int> values(9);
  EXPECT_ERROR(Column(values, std::vector<std::uint8_t>(1)), Argument, "8 bits", "9 rows");
  EXPECT_ERROR(Column(std::vector<Half>(2)), ArgumentType, "f16");
  const Filter shorter{Comparison::Less, 0, Column(std::span(values).first(8))};
  EXPECT_ERROR(aggregate(Column(values), {.filter = shorter}), Argument, "9 rows", "has 8");
  EXPECT_ERROR(aggregate(Column(values), {.field = "x"}), Argument, "no fields");
}

}  // namespace
}  // namespace lanewise::test
