// Source that is huge, deep or damaged.
#include <fmt/core.h>

#include <random>

#include "fuzz_target.hpp"
#include "shader.hpp"

namespace lanewise::test {
namespace {

/// In each copy, `{0}` is its number and `{1}` the next.
std::string repeated(const std::string& pattern, int count) {
  std::string text;
  const bool numbered = pattern.find("{0}") != std::string::npos;
  for (int index = 0; index < count; ++index) {
    text += numbered ? fmt::format(fmt::runtime(pattern), index, index + 1) : pattern;
  }
  return text;
}

Source kernel(const std::string& body, const std::string& declarations = "") {
  return wgsl(declarations + "@compute @workgroup_size(1) fn main() {" + body + "}");
}

TEST(WgslLimits, Size) {
  EXPECT_ERROR(inspect(wgsl(std::string((4 << 20) + 1, ' '))), Compile, "the limit for WGSL is 4 MiB");
  EXPECT_ERROR(inspect(kernel("let a = 0." + std::string(3000, '1') + ";")), Compile, "limit is 2048");
  EXPECT_ERROR(inspect(kernel("", repeated("const a{0}=0;", 66000))), Compile, "limit is 65536");
  EXPECT_ERROR(inspect(kernel("", repeated("override a{0}=0;", 4100))), Compile, "limit is 4096");
  EXPECT_ERROR(inspect(kernel("", "fn f(" + repeated("a{0}:i32,", 256) + "){}")), Compile, "limit is 255");
  EXPECT_ERROR(inspect(kernel("", repeated("@diagnostic(off, a{0})", 65))), Compile, "limit is 64");
  EXPECT_ERROR(inspect(kernel("var a: array<vec4f, 65537>;")), Compile, "limit is 1048576");
  EXPECT_ERROR(inspect(kernel("", "alias A = array<array<f32, 65536>, 65536>;")), Compile, "limit is 4294967295");
}

TEST(WgslLimits, Nesting) {
  EXPECT_ERROR(inspect(kernel(repeated("{", 100000))), Compile, "limit is 160");
  EXPECT_ERROR(inspect(kernel("let a = " + repeated("(", 100000))), Compile, "limit is 256");
  EXPECT_ERROR(inspect(kernel("let a = " + repeated("- ", 100000) + "1;")), Compile, "limit is 1024");
  EXPECT_ERROR(inspect(kernel("let a = 1" + repeated("+1", 100000) + ";")), Compile, "limit is 1024");
  EXPECT_ERROR(inspect(kernel("", "alias A0 = i32;" + repeated("alias A{1} = array<A{0}, 1>;", 70))), Compile,
               "limit is 64");
  EXPECT_ERROR(inspect(kernel("", "override a0 = 1;" + repeated("override a{1} = a{0} + 1;", 1000))), Compile,
               "limit is 1024");
}

TEST(WgslLimits, SmallSourceThatDoubles) {
  EXPECT_ERROR(inspect(kernel("f60();", "fn f0() {}" + repeated("fn f{1}() {{ f{0}(); f{0}(); }}", 60))), Compile,
               "too large once its calls are inlined");
  EXPECT_ERROR(inspect(kernel("", "struct S0 { a: i32 }" + repeated("struct S{1} {{ a: S{0}, b: S{0} }}", 60))),
               Compile, "limit is 65536");
  EXPECT_ERROR(
      inspect(kernel("var i = 0; let x = a26[i];", "const a0 = 1;" + repeated("const a{1} = array(a{0}, a{0});", 26))),
      Compile, "constants are too large");
}

TEST(WgslLimits, WhatIsJustWithinThemCompiles) {
  const std::string body = "var a = 0;" + repeated("{", 159) + "a = " + repeated("(", 255) + "a" + repeated(")", 255) +
                           repeated("+a", 1000) + ";" + repeated("}", 159) + "if a == 0 {}" +
                           repeated("else if a == {0} {{}}", 500);
  EXPECT_EQ(inspect(kernel(body)).entry, "main");
}

TEST(WgslLimits, DamagedSourceGivesOrdinaryErrors) {
  const std::string whole = R"(
      struct S { a: vec3f, b: array<atomic<u32>, 4> } @group(0) @binding(0) var<storage, read_write> s: S;
      override n = 4u; var<workgroup> w: array<mat2x2f, n>; const k = array(1, 2.5, 0x1p-2);
      fn f(p: ptr<function, vec2i>) -> f32 { p.x <<= 2; switch p.y { case 1, default: { return k[p.x]; } } }
      @compute @workgroup_size(n) fn main(@builtin(local_invocation_id) t: vec3u) {
        var v = vec2(1, 2); loop { s.a.x += f(&v) * w[t.x][0].y; continuing { break if atomicAdd(&s.b[1], 1) > n; } }
      })";
  ASSERT_EQ(inspect(wgsl(whole)).entry, "main");
  std::mt19937 random(3);
  for (int round = 0; round < 2000; ++round) {
    std::string text = whole;
    text.replace(random() % text.size(), random() % 8, whole.substr(random() % whole.size(), random() % 8));
    EXPECT_NO_THROW(LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(text.data()), text.size())) << text;
  }
}

}  // namespace
}  // namespace lanewise::test
