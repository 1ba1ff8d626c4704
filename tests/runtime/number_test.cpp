#include <cmath>
#include <limits>

#include "support/devices.hpp"

namespace lanewise {
namespace {

TEST(Numbers, ConvertToIntegersOnlyWhenExact) {
  EXPECT_EQ(Number(3.0).as<int>(), 3);
  EXPECT_EQ(Number(-128).as<std::int8_t>(), -128);
  EXPECT_EQ(Number(~std::uint64_t{0}).as<std::uint64_t>(), ~std::uint64_t{0});
  EXPECT_EQ(Number(-0x1p63).as<std::int64_t>(), std::numeric_limits<std::int64_t>::min());
  EXPECT_TRUE(Number(1).as<bool>());
  EXPECT_ERROR(Number(2.5).as<int>(), ArgumentType, "2.5", "i32");
  EXPECT_ERROR(Number(-1).as<unsigned>(), ArgumentType, "-1", "u32");
  EXPECT_ERROR(Number(256).as<std::uint8_t>(), ArgumentType);
  EXPECT_ERROR(Number(0x1p63).as<std::int64_t>(), ArgumentType);
  EXPECT_ERROR(Number(NAN).as<int>(), ArgumentType);
  EXPECT_ERROR(Number(2).as<bool>(), ArgumentType);
}

TEST(Numbers, RoundToFloatsButNeverOverflow) {
  EXPECT_EQ(Number(0.1).as<float>(), 0.1F);
  EXPECT_EQ(Number(INFINITY).as<float>(), INFINITY);
  EXPECT_EQ(Number(65519).as<Half>().bits, 0x7bff);
  EXPECT_EQ(Number(1 + 0x1p-11).as<Half>().bits, 0x3c00);
  EXPECT_EQ(Number(1 + 0x1p-11 + 0x1p-40).as<Half>().bits, 0x3c01);
  EXPECT_EQ(Number(-1.5).as<BFloat16>().bits, 0xbfc0);
  EXPECT_EQ(Number(Half{1}).as<double>(), 0x1p-24);
  EXPECT_ERROR(Number(1e39).as<float>(), ArgumentType);
  EXPECT_ERROR(Number(65520).as<Half>(), ArgumentType);
}

template <typename Short>
void expect_round_trips() {
  for (unsigned bits = 0; bits <= 0xffff; ++bits) {
    const Number number = Short{static_cast<std::uint16_t>(bits)};
    if (std::isnan(number.as<double>())) {
      ASSERT_TRUE(std::isnan(Number(number.as<Short>()).as<double>()));
    } else {
      ASSERT_EQ(number.as<Short>().bits, bits);
    }
  }
}

TEST(Numbers, KeepEverySixteenBitFloat) {
  expect_round_trips<Half>();
  expect_round_trips<BFloat16>();
}

}  // namespace
}  // namespace lanewise
