#include <nlohmann/json.hpp>

#include "command.hpp"

namespace lanewise::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

class Values : public Command {
 protected:
  json data(const std::string& value) const {
    return json::parse(output("run echo.cu -D TYPE=void --grid 1 --block 1 --json data=" + value))["buffers"]["data"];
  }
};

auto refuses(std::string_view reason) { return AllOf(StartsWith("status 1"), HasSubstr("'data'"), HasSubstr(reason)); }

TEST_F(Values, TheDeclarationDecidesUnlessThereIsAPrefix) {
  EXPECT_EQ(echo("float", "iota:3"), "[0, 1, 2]");
  EXPECT_EQ(echo("float", "0.1,-2"), "[0.1, -2]");
  EXPECT_EQ(echo("float", "u8:ones:4"), "[1, 1, 1, 1]");
  EXPECT_EQ(echo("float", "f16:0.1,2049"), "[0.099975586, 2048]");
  EXPECT_EQ(echo("float", "zeros:0"), "[]");
  EXPECT_EQ(echo("float2", "iota:2"), "[[0, 1], [2, 3]]");
}

TEST_F(Values, StructsSkipTheirPadding) {
  EXPECT_EQ(echo("Item", "1,2.5,3,4"), "[{tag: 1, weight: 2.5, corner: [3, 4]}]");
  EXPECT_THAT(echo("Item", "1,2,3,4,5"), refuses("takes 4"));
  write("track.wgsl", R"(
    struct Track { count: u32, points: array<vec3f> }
    @group(0) @binding(0) var<storage, read_write> track: Track;
    @compute @workgroup_size(1) fn main() { track.count = arrayLength(&track.points); track.points[1].x *= 10; })");
  EXPECT_EQ(output("run track.wgsl --grid 1 track=iota:2"), "track = {count: 2, points: [[1, 2, 3], [40, 5, 6]]}\n");
}

TEST_F(Values, NumbersThatDoNotFitAreErrors) {
  for (const char* value : {"u8:256", "u8:-1", "i32:0.5", "i32:nan", "f32:1e39", "f16:70000",
                            "u64:18446744073709551616", "i64:-9223372036854775809"}) {
    EXPECT_THAT(echo("void", value), refuses("does not fit")) << value;
  }
  EXPECT_THAT(echo("void", "f64:1e999"), refuses("too large"));
  EXPECT_THAT(echo("void", "1,,2"), refuses("not a number"));
  EXPECT_THAT(echo("void", "zero:4"), refuses("zeros:N"));
  EXPECT_THAT(echo("void", "zeros:-1"), refuses("length"));
  EXPECT_THAT(echo("void", "f64:zeros:4611686018427387904"), refuses("more than"));
}

TEST_F(Values, JsonIsExact) {
  EXPECT_EQ(data("u64:18446744073709551615,0x10,1e18").dump(), "[18446744073709551615,16,1000000000000000000]");
  EXPECT_EQ(data("i64:-9223372036854775808,9007199254740993").dump(), "[-9223372036854775808,9007199254740993]");
  EXPECT_EQ(data("f32:0.1,-0,nan,inf,-inf,3").dump(), R"([0.10000000149011612,-0.0,"nan","inf","-inf",3.0])");
}

TEST_F(Values, RandomIsRepeatableAndCoversItsRange) {
  const auto halves = data("f16:random:20000").get<std::vector<double>>();
  EXPECT_THAT(halves, testing::Each(AllOf(testing::Ge(0), testing::Lt(1))));
  EXPECT_THAT(halves, testing::Contains(testing::Gt(0.99)));
  const auto words = data("u64:random:64").get<std::vector<std::uint64_t>>();
  EXPECT_EQ(std::reduce(words.begin(), words.end(), std::uint64_t{0}, std::bit_or()), ~std::uint64_t{0});
  EXPECT_EQ(data("u64:random:64"), words);
}

TEST_F(Values, LongBuffersAreAbridgedAndFilledAcrossPieces) {
  EXPECT_EQ(echo("int", "iota:3000000"), "[0, 1, 2, 3, 4, 5, 6, 7, ... 2999989 more ..., 2999997, 2999998, 2999999]");
  EXPECT_THAT(echo("Item", "iota:200000"), testing::EndsWith("{tag: -4, weight: 799997, corner: [13566, 13567]}]"));
  EXPECT_EQ(data("u8:iota:100").size(), 100);
}

}  // namespace
}  // namespace lanewise::test
