#include <fmt/core.h>

#include <bit>
#include <random>

#include "shader.hpp"

namespace lanewise::test {
namespace {

using testing::ElementsAre;

/// In `claim`, `$(x)` is the value x, which is a constant in one run and hidden from the compiler in the other.
struct Fact {
  std::string claim;
  bool holds_for_constants = true;
};

class WgslExpressions : public ShaderTest {
 protected:
  void expect_true(const std::vector<Fact>& facts) const {
    std::string body;
    for (std::size_t index = 0; index < facts.size(); ++index) {
      const std::string early = facts[index].holds_for_constants ? spelled(facts[index].claim, false) : "true";
      body += fmt::format("out[{}] = i32({}) + 2 * i32({});\n", index, early, spelled(facts[index].claim, true));
    }
    const std::vector<int> found = outputs_of(body, facts.size());
    for (std::size_t index = 0; index < facts.size(); ++index) {
      EXPECT_TRUE(found[index] & 1) << "as a constant: " << facts[index].claim;
      EXPECT_TRUE(found[index] & 2) << "at run time: " << facts[index].claim;
    }
  }

 private:
  static std::string spelled(std::string claim, bool hidden) {
    for (std::size_t at = 0; (at = claim.rfind("$(")) != std::string::npos;) {
      std::size_t end = at + 2;
      for (int depth = 1; depth > 0; ++end) depth += (claim[end] == '(' ? 1 : 0) - (claim[end] == ')' ? 1 : 0);
      const std::string value = claim.substr(at + 1, end - at - 1);
      claim.replace(at, end - at, hidden ? fmt::format("select({0} - {0}, {0}, zero == 0)", value) : value);
    }
    return claim;
  }
};
LANEWISE_ON_EVERY_DEVICE(WgslExpressions);

TEST_P(WgslExpressions, Integers) {
  expect_true({
      {"$(2147483647i) + 1i == -2147483647i - 1i"},
      {"$(-7i) / 2i == -3i && $(-7i) % 2i == -1i && 7i % $(-2i) == 1i"},
      {"7i / $(0i) == 7i && 7u % $(0u) == 0u", false},
      {"$(-2147483647i - 1i) / $(-1i) == -2147483647i - 1i", false},
      {"(1u << $(33u)) == 2u && (-8i >> $(34u)) == -2i", false},
      {"abs($(-2147483647i - 1i)) < 0 && sign($(-5i)) == -1 && clamp($(9u), 2u, 5u) == 5u"},
      {"firstLeadingBit($(-1i)) == -1 && firstLeadingBit($(-9i)) == 3 && firstTrailingBit($(0u)) == ~0u"},
      {"extractBits($(0x70i), 4u, 3u) == -1 && insertBits($(0u), 0xffu, 28u, 4u) == 0xf0000000u"},
      {"extractBits($(~0u), $(30u), $(9u)) == 3u && insertBits(5u, 7u, $(32u), $(1u)) == 5u", false},
      {"dot4I8Packed($(0xff020304u), 0x01010101u) == 8 && pack4xI8Clamp($(vec4i(200, -200, 1, -1))) == 0xff01807fu"},
      {"all(($(vec3i(1, 2, 3)) * 2 - vec3(1)).zxy == vec3(5, 1, 3))"},
      {"($(1u) << 1 + 2 | 6u & 3u ^ 1u) == 11u && 9 - $(4i) - 2 * 3 % 4--1 == 4"},
      {"$(1i) == 1 || $(1i) == 2 && false"},
      {"$(1li << 40) / 3li == 366503875925li && countLeadingZeros($(1lu)) == 63lu"},
  });
}

TEST_P(WgslExpressions, Floats) {
  expect_true({
      {"round($(2.5f)) == 2 && round($(-3.5f)) == -4 && floor($(-0.5f)) == -1 && fract($(-0.25f)) == 0.75"},
      {"$(-7.5f) % 2 == -1.5 && modf($(-1.5f)).whole == -1 && frexp($(24f)).exp == 5 && ldexp($(0.75f), 5) == 24"},
      {"i32($(3e9f)) == 2147483520 && u32($(-1f)) == 0 && u32($(5e9f)) == 4294967040u"},
      {"mix($(2f), 4f, 0.25f) == 2.5 && smoothstep(0f, 4f, $(2f)) == 0.5 && step($(1f), 1f) == 1"},
      {"pow($(3f), 5f) == 243 && abs(pow($(2f), $(0.5f)) - 1.4142135) < 1e-6"},
      {"abs(sin($(1f)) - 0.84147098) < 1e-5 && abs(atan2($(-1f), -1f) + 2.3561945) < 1e-5"},
      {"all(cross($(vec3f(1, 0, 0)), vec3(0, 1, 0)) == vec3(0, 0, 1)) && abs(length($(vec2f(3, 4))) - 5) < 1e-6"},
      {"all(mat2x3f(1, 2, 3, 4, 5, 6) * $(vec2f(1, 10)) == vec3(41, 52, 63))"},
      {"determinant(transpose(mat2x2f($(vec2f(1, 2)), vec2(3, 4)))) == -2"},
      {"pack2x16float($(vec2f(1, -2))) == 0xc0003c00u && pack4x8unorm($(vec4f(0, 0.5, 1, 2))) == 0xffff8000u"},
      {"$(2048h) + 1h == 2048h && max($(1h), 2h) == 2h && bitcast<u32>($(vec2h(1, 0))) == 0x3c00u"},
      {"quantizeToF16($(1.25f)) == 1.25 && $(1lf) + 1e-12lf > 1lf"},
  });
}

TEST_P(WgslExpressions, BitFunctionsMatchTheHostOnRandomWords) {
  std::mt19937 random(7);
  std::vector<Fact> facts;
  for (int round = 0; round < 12; ++round) {
    const std::uint32_t word = random() >> random() % 32;
    const std::uint32_t offset = random() % 32;
    const std::uint32_t count = random() % (33 - offset);
    const std::uint64_t field = (word >> offset) & ((std::uint64_t{1} << count) - 1);
    facts.push_back({fmt::format("extractBits($({}u), $({}u), $({}u)) == {}u", word, offset, count, field)});
    facts.push_back({fmt::format("countOneBits($({0}u)) == {1} && countLeadingZeros(reverseBits($({0}u))) == {2}", word,
                                 std::popcount(word), std::countr_zero(word))});
  }
  expect_true(facts);
}

TEST_P(WgslExpressions, AbstractNumbersKeepSixtyFourBits) {
  EXPECT_THAT(outputs_of("const big = 1 << 40; out[0] = big >> 38; out[1] = i32((1e100 + 1e90) / 1e99);", 2),
              ElementsAre(4, 10));
}

TEST_P(WgslExpressions, OperandsRunLeftToRightAndShortCircuit) {
  const std::string next = "var<private> n = 0; fn next() -> i32 { n++; return n; }";
  EXPECT_THAT(outputs_of(R"(
      out[next() - 1] = next() * 10 + next();
      if zero == 1 && next() > 0 { n = 100; }
      if zero == 0 || next() > 0 { out[1] = n; })",
                         2, next),
              ElementsAre(23, 3));
}

}  // namespace
}  // namespace lanewise::test
