#include "shader.hpp"

namespace lanewise::test {
namespace {

using testing::Each;
using testing::ElementsAre;

LANEWISE_SHADER_SUITE(WgslStatements);

TEST_P(WgslStatements, LoopsAndSwitches) {
  EXPECT_THAT(outputs(R"(
      fn walk(n: i32) -> i32 {
        var i = 0;
        var total = 0;
        loop {
          var fresh: i32;
          fresh += i;
          switch i {
            case 1, 3: { continue; }
            case 5: { return -total; }
            default: { if i == 2 { break; } total += 100; }
          }
          total += fresh;
          continuing { i++; break if i > n; }
        }
        return total;
      }
      @compute @workgroup_size(6) fn main(@builtin(local_invocation_index) t: u32) { out[t] = walk(i32(t)); })",
                      6),
              ElementsAre(100, 100, 102, 102, 206, -206));
}

TEST_P(WgslStatements, DeclarationsComeInAnyOrderAndMayBeShadowed) {
  EXPECT_THAT(outputs(R"(
      @compute @workgroup_size(1) fn main() { let n = n + 1; { let n = n * 10; out[0] = n; } out[1] = min(n, Δ()); }
      fn min(a: i32, b: Number) -> i32 { return a + b; } /* nested /* comment */ */
      alias Number = i32;
      fn Δ() -> i32 { return array<i32, (8 >> 2)>(n, 5)[1]; }
      const n = 2;)",
                      2),
              ElementsAre(30, 8));
}

TEST_P(WgslStatements, OverridesSizeTheGroupAndItsMemory) {
  const std::string text = R"(
      @id(7) override width: u32;
      override slots = width * 2;
      var<workgroup> tile: array<i32, slots>;
      @compute @workgroup_size(width) fn main(@builtin(local_invocation_index) t: u32) {
        tile[t + width] = i32(t) + 1;
        workgroupBarrier();
        out[t] = tile[slots - 1 - t] + tile[t];
      })";
  EXPECT_THAT(outputs(text, 4, {arg("width", 3)}), ElementsAre(3, 2, 1, 0));
  EXPECT_ERROR(outputs(text, 4), ArgumentCount, "width");
  EXPECT_ERROR(outputs(text, 4, {arg("width", 0)}), Compile, "with these overrides");
  EXPECT_ERROR(outputs(text, 4, {arg("width", -1)}), ArgumentType, "width");
}

TEST_P(WgslStatements, AtomicsAndUniformLoads) {
  EXPECT_THAT(outputs(R"(
      var<workgroup> sum: atomic<i32>;
      var<workgroup> least: atomic<i32>;
      var<workgroup> winners: atomic<u32>;
      var<workgroup> flag: atomic<u32>;
      @compute @workgroup_size(40) fn main(@builtin(local_invocation_index) t: u32) {
        atomicAdd(&sum, i32(t));
        atomicMin(&least, -i32(t));
        if atomicCompareExchangeWeak(&flag, 0, t + 1).exchanged { atomicAdd(&winners, 1); }
        if workgroupUniformLoad(&winners) == 1 {
          workgroupBarrier();
          out[t] = atomicLoad(&sum) + atomicLoad(&least);
        }
      })",
                      40),
              Each(780 - 39));
}

TEST_P(WgslStatements, SubgroupsAndQuads) {
  EXPECT_THAT(outputs(R"(
      @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) t: u32, @builtin(subgroup_size) size: u32,
                                           @builtin(subgroup_invocation_id) lane: u32) {
        var wrong = u32(subgroupAdd(lane) != size * (size - 1) / 2) + u32(subgroupExclusiveAdd(2u) != 2 * lane) * 2;
        wrong += u32(quadSwapDiagonal(lane) != (lane ^ 3)) * 4 + u32(subgroupElect() != (lane == 0)) * 8;
        for (var trip = 0u; ; trip++) {
          if trip == lane % 2 { wrong += u32(subgroupAdd(1u) != size / 2) * 16; break; }
        }
        out[t] = i32(wrong) + 1000;
      })",
                      64),
              Each(1000));
}

TEST_P(WgslStatements, AskingForSubgroupsOf32GivesThemOrIsRefused) {
  const std::string text = R"(
      @compute @workgroup_size(64) @subgroup_size(32) fn main(@builtin(local_invocation_index) t: u32) {
        out[t] = subgroupAdd(1);
      })";
  if (device().info().subgroup_size < 32 && !device().info().is_gpu) {
    EXPECT_ERROR(outputs(text, 64), Unsupported, "kernel.wgsl:3", "32");
  } else {
    EXPECT_THAT(outputs(text, 64), Each(32));
  }
}

TEST_P(WgslStatements, Printing) {
  std::string printed;
  device().set_print_sink([&](std::string_view text) { printed += text; });
  outputs_of(R"(
      printf("%d%% of %5.2f\tis \"%x\", %u %u\n", zero - 3, 1.5h, 255u, vec2(1lu << 40, 2));
      print(vec2(0.5, 2), zero - 1, true);)",
             1);
  device().wait();
  device().set_print_sink({});
  EXPECT_EQ(printed, "-3% of  1.50\tis \"ff\", 1099511627776 2\n(0.5, 2) -1 1\n");
}

TEST_P(WgslStatements, AFileMayHaveGraphicsCodeAByteOrderMarkAndCrlf) {
  EXPECT_THAT(outputs("\xef\xbb\xbf@group(1) @binding(0) var image: texture_2d<f32>; // a comment\r\n"
                      "@fragment fn paint() -> @location(0) vec4f { return textureLoad(image, vec2(0), 0); }\r\n"
                      "@compute @workgroup_size(1) fn main() {\r\n  out[0] = 5;\r\n}\r\n",
                      1),
              ElementsAre(5));
}

}  // namespace
}  // namespace lanewise::test
