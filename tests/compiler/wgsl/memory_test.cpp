#include "shader.hpp"

namespace lanewise::test {
namespace {

using testing::ElementsAre;

LANEWISE_SHADER_SUITE(WgslMemory);

TEST_P(WgslMemory, StoresFollowTheLayoutAndLeavePaddingAlone) {
  const Buffer<int> words = device().upload(std::vector(16, -1));
  device().run(wgsl(R"(
      struct Item { a: i32, b: vec3i, @size(8) c: i32, @align(16) d: array<vec2i, 2> }
      @group(0) @binding(0) var<storage, read_write> item: Item;
      @compute @workgroup_size(1) fn main() { item = Item(1, vec3(2, 3, 4), 5, array(vec2(6, 7), vec2(8, 9))); })"),
               groups(1), words.as({}));
  EXPECT_THAT(words.download(), ElementsAre(1, -1, -1, -1, 2, 3, 4, 5, -1, -1, -1, -1, 6, 7, 8, 9));
}

TEST_P(WgslMemory, EachDimensionHasItsOwnBound) {
  EXPECT_THAT(outputs_of(R"(
      var grid = array(array(1, 2), array(3, 4));
      grid[0][zero + 2] = 9;
      tile[zero - 1] = 9;
      out[zero + 5] = 9;
      let v = vec2(7, 8);
      out[0] = grid[1][0]; out[1] = grid[zero][zero + 3]; out[2] = v[zero + 2]; out[3] = tile[zero + 3];
      out[4] = i32(arrayLength(&out));)",
                         5, "var<workgroup> tile: array<i32, 4>;"),
              ElementsAre(3, 0, 0, 0, 5));
}

TEST_P(WgslMemory, ValuesAreCopiesAndPointersAreNot) {
  EXPECT_THAT(outputs_of(R"(
      var a = array(1, 2, 3);
      let copy = a;
      let p = &a[zero + 1];
      *p = 20;
      bump(&a, &out);
      out[0] = copy[1]; out[1] = a[1]; out[2] = a[2];)",
                         4, R"(
      fn bump(a: ptr<function, array<i32, 3>>, to: ptr<storage, array<i32>, read_write>) {
        a[2] += 30;
        to[arrayLength(to) - 1] = 7;
      })"),
              ElementsAre(2, 20, 33, 7));
}

TEST_P(WgslMemory, SwizzlesCanBeAssigned) {
  EXPECT_THAT(outputs_of(R"(
      var v = vec4(1, 2, 3, 4);
      v.zx = v.xz;
      v.wy.yx += vec2(10, 20);
      v.zyx[zero + 2] *= 100;
      v.wz.y--;
      v.yx[zero + 2] = 99;
      for (var i = 0; i < 4; i++) { out[i] = v[i]; })",
                         4),
              ElementsAre(300, 12, 0, 24));
}

TEST_P(WgslMemory, ViewsOfABufferShareItsBytesAndEndWhereTheySay) {
  EXPECT_THAT(outputs_of(R"(
      *bufferView<vec4i>(&bytes, 16) = vec4(1, 2, 3, 4);
      let list = bufferArrayView<List>(&bytes, zero + 16, 12);
      list.items[zero + 2] = 99;
      out[0] = list.first + list.items[1] * 10;
      out[1] = count(&list.items);
      out[2] = (*bufferView<array<i32>>(&bytes, 0))[7];
      out[3] = *bufferView<i32>(&bytes, zero + 22);
      out[4] = bufferView<vec4i>(&bytes, zero + 64).x;
      out[5] = size(&bytes) + smaller(&bytes) * 100;)",
                         6, R"(
      struct List { first: i32, items: array<i32> }
      var<workgroup> bytes: buffer<64>;
      fn count(items: ptr<workgroup, array<i32>>) -> i32 { return i32(arrayLength(items)); }
      fn size(p: ptr<workgroup, buffer>) -> i32 { return i32(bufferLength(p)); }
      fn smaller(p: ptr<workgroup, buffer<8>>) -> i32 { return size(p); })"),
              ElementsAre(31, 2, 4, 2, 0, 864));
}

TEST_P(WgslMemory, AnAssignmentBetweenOverlappingViewsReadsFirst) {
  EXPECT_THAT(outputs_of(R"(
      *bufferView<array<i32, 3>>(&bytes, 0) = array(1, 2, 3);
      *bufferView<array<i32, 3>>(&bytes, 4) = *bufferView<array<i32, 3>>(&bytes, 0);
      for (var i = 0; i < 4; i++) { out[i] = *bufferView<i32>(&bytes, 4 * i); })",
                         4, "var<workgroup> bytes: buffer<16>;"),
              ElementsAre(1, 1, 2, 3));
}

TEST_P(WgslMemory, TheHostSizesABufferWithNoSize) {
  const Buffer<float> data = device().upload({1.f, 2.f, 3.f, 4.f, 5.f});
  EXPECT_THAT(outputs(R"(
      @group(1) @binding(0) var<storage> data: buffer;
      @compute @workgroup_size(1) fn main() {
        out[0] = i32(bufferLength(&data));
        out[1] = i32(bufferView<vec2f>(&data, 8).y);
        out[2] = i32(bufferView<vec2f>(&data, 16).x);
      })",
                      3, {arg("data", data)}),
              ElementsAre(20, 4, 0));
}

TEST_P(WgslMemory, UniformsAndImmediatesTakeValues) {
  EXPECT_THAT(outputs(R"(
      struct Settings { scale: i32, offset: vec2f }
      @group(1) @binding(0) var<uniform> settings: Settings;
      var<push_constant> extra: i32;
      @compute @workgroup_size(1) fn main() { out[0] = settings.scale * i32(settings.offset.y) + extra; })",
                      1, {arg("settings", std::vector<Number>{3, 0.f, 5.f}), arg("extra", 100)}),
              ElementsAre(115));
}

}  // namespace
}  // namespace lanewise::test
