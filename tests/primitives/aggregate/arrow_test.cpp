#include "primitives/aggregate/arrow_data.hpp"
#include "support/devices.hpp"

namespace lanewise::test {
namespace {

template <typename T>
using Nullable = std::vector<std::optional<T>>;
constexpr auto null = std::nullopt;

LANEWISE_DEVICE_SUITE(Arrow);

TEST_P(Arrow, SkipsNullsAndWidensSums) {
  const ArrowData data("i", "", Nullable<std::int32_t>{1'500'000'000, null, 1'500'000'000, -7, 1'500'000'007});
  const Aggregates result = aggregate(data.schema, data.array, {.on = device()});
  EXPECT_EQ(result.count, 4);
  EXPECT_EQ(result.sum->as<std::int64_t>(), 4'500'000'000);
  EXPECT_EQ(result.min->as<int>(), -7);
  EXPECT_EQ(result.max->as<int>(), 1'500'000'007);
  EXPECT_EQ(result.mean, 1'125'000'000);
}

TEST_P(Arrow, NoValuesGiveNull) {
  const ArrowData empty("g", "", Nullable<double>{});
  const ArrowData nulls("l", "", Nullable<std::int64_t>{null, null});
  const ArrowData null_type("n", "", 100'000);
  for (const ArrowData* data : {&empty, &nulls, &null_type}) {
    const Aggregates result = aggregate(data->schema, data->array, {.on = device()});
    EXPECT_EQ(result.count, 0);
    EXPECT_FALSE(result.sum || result.min || result.max || result.mean);
  }
}

TEST_P(Arrow, OffsetsOfABatchAndOfItsColumnsAddUp) {
  ArrowData price("s", "price", Nullable<std::int16_t>{1, 2, null, 8, 16, 32, 64, 128, null, 512, 1024});
  ArrowData weight("f", "weight", Nullable<float>{9, 9, 9, null, 9, 9, 9, 0, 9, 9});
  price.slice(1, 10);
  ArrowData batch({&price, &weight});
  batch.set_null(5);
  batch.slice(1, 8);
  AggregateOptions options{.field = "price", .on = device()};
  EXPECT_EQ(aggregate(batch.schema, batch.array, options).sum->as<int>(), 8 + 16 + 32 + 128 + 512);
  options.filter = {Comparison::Greater, 1, "weight"};
  EXPECT_EQ(aggregate(batch.schema, batch.array, options).sum->as<int>(), 8 + 32 + 128 + 512);
}

TEST_P(Arrow, AStreamIsReleasedAsItIsRead) {
  const ArrowData chunk("C", "", Nullable<std::uint8_t>(300'001, 200));
  ArrowChunks chunks(std::vector(12, &chunk));
  EXPECT_EQ(aggregate(chunks.stream, {.on = device()}).sum->as<std::uint64_t>(), 12 * 300'001 * 200);
  EXPECT_EQ(chunks.released, 12);
  EXPECT_LE(chunks.most_held, 4);
}

TEST_P(Arrow, AColumnKeepsAStreamAndJoinsItOnTheDevice) {
  ArrowData first("L", "", Nullable<std::uint64_t>{1, null, 2, 4, null});
  const ArrowData second("L", "", Nullable<std::uint64_t>(100, 8));
  first.slice(1, 4);
  ArrowChunks chunks({&first, &second, &first});
  std::optional<Column> host(std::in_place, chunks.stream);
  EXPECT_EQ(chunks.released, 0);
  const Column there = host->to(device());
  host.reset();
  EXPECT_EQ(chunks.released, 3);
  EXPECT_EQ(there.size(), 108);
  EXPECT_EQ(there.device(), device());
  EXPECT_EQ(aggregate(there).sum->as<int>(), 812);
  EXPECT_EQ(aggregate(there.to(Device::open("cpu"))).count, 104);
}

TEST(ArrowErrors, NameTheType) {
  const ArrowData text("u", "city", 0);
  EXPECT_ERROR(aggregate(text.schema, text.array), ArgumentType, "column 'city'", "string");
  const ArrowData stamps("tsu:UTC", "", 0);
  EXPECT_ERROR(aggregate(stamps.schema, stamps.array), ArgumentType, "timestamp", "tsu:UTC");
  ArrowData codes("i", "", Nullable<std::int32_t>{0, 1});
  codes.schema.dictionary = const_cast<ArrowSchema*>(&text.schema);
  EXPECT_ERROR(aggregate(codes.schema, codes.array), ArgumentType, "dictionary");
}

TEST(ArrowErrors, ListTheColumns) {
  ArrowData a("i", "a", Nullable<std::int32_t>{1});
  ArrowData b("i", "b", Nullable<std::int32_t>{1});
  const ArrowData batch({&a, &b});
  EXPECT_ERROR(aggregate(batch.schema, batch.array), Argument, "'a', 'b'", "field");
  EXPECT_ERROR(aggregate(batch.schema, batch.array, {.field = "c"}), Argument, "no column 'c'", "'a', 'b'");
  b.slice(0, 0);
  EXPECT_ERROR(aggregate(batch.schema, batch.array, {.field = "b"}), Argument, "shorter");
  a.array.release = nullptr;
  EXPECT_ERROR(aggregate(a.schema, a.array), Argument, "released");
}

TEST(ArrowErrors, PassOnAStreamsFailure) {
  const ArrowData chunk("i", "", Nullable<std::int32_t>{1});
  ArrowChunks chunks({&chunk, &chunk}, "the disk is gone");
  EXPECT_ERROR(aggregate(chunks.stream), File, "the disk is gone");
  EXPECT_EQ(chunks.released, 2);
}

}  // namespace
}  // namespace lanewise::test
