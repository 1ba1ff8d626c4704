#include <fmt/core.h>

#include "shader.hpp"

namespace lanewise::test {
namespace {

/// A `$` in the source marks where the caret belongs.
struct Mistake {
  std::string source;
  std::string message;
};

std::string in_main(const std::string& body, const std::string& declarations = "") {
  return declarations + "\n@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) t: u32) {\n" + body +
         "}";
}

Source unmarked(std::string text) {
  std::erase(text, '$');
  return wgsl(std::move(text), "bad.wgsl");
}

void expect_refused(const Mistake& mistake, const CompileOptions& options = {}) {
  const std::string before = mistake.source.substr(0, mistake.source.find('$'));
  const std::string place =
      fmt::format("bad.wgsl:{}:{}: error: ", std::ranges::count(before, '\n') + 1, before.size() - before.rfind('\n'));
  EXPECT_ERROR(inspect(unmarked(mistake.source), options), Compile, place, mistake.message) << mistake.source;
}

std::string message_for(const std::string& text) {
  try {
    inspect(wgsl(text, "bad.wgsl"));
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TEST(WgslErrors, QuoteTheLineWithACaret) {
  EXPECT_EQ(message_for("fn f() {\n\tlet é = 1u + 2i;\n}"),
            "bad.wgsl:2:14: error: '+' cannot take u32 and i32; WGSL never converts by itself, so convert one of them\n"
            "    2 | \tlet é = 1u + 2i;\n"
            "      | \t           ^");
}

TEST(WgslErrors, AreTheSameWithCrlfAndAByteOrderMark) {
  EXPECT_EQ(message_for("\xef\xbb\xbf// one\r\n\r\nconst a = b;\r\n"), message_for("// one\n\nconst a = b;\n"));
  EXPECT_EQ(message_for("\xef\xbb\xbf"
                        "const a = b;\r\n"),
            message_for("const a = b;\n"));
}

TEST(WgslErrors, Syntax) {
  for (const Mistake& mistake : std::vector<Mistake>{
           {in_main("let a = 1$\nlet b = 2;"), "expected ';'"},
           {in_main("let a = true $? 1 : 2;"), "select("},
           {in_main("let $class = 1;"), "reserved word"},
           {in_main("let a = $012;"), "cannot start with 0"},
           {in_main("var i = 0; $++i;"), "after the variable"},
           {"$/* open /* */", "never closed"},
           {"$#define A 1", "no preprocessor"},
           {"const a = $\xff;", "not UTF-8"},
           {std::string("f$\0n\0", 5), "UTF-16"},
           {"const a = 1; $enable f16;", "before every declaration"},
           {"$enable magic;", "'magic' is not supported"},
       }) {
    expect_refused(mistake);
  }
}

TEST(WgslErrors, NamesTypesAndConstants) {
  for (const Mistake& mistake : std::vector<Mistake>{
           {in_main("{ let a = 1; } let b = $a;"), "unknown name 'a'"},
           {"fn $f() { g(); } fn g() { f(); }", "f -> g -> f"},
           {in_main("let a: f32 = $t;"), "convert it with f32(...)"},
           {in_main("let a = $clamp(1, 2);"), "it has these forms"},
           {in_main("let a: i32 = $2147483648;"), "does not fit in i32"},
           {in_main("let a = $quantizeToF16(65505);"), "does not fit in f16"},
           {in_main("let a = t $/ 0;"), "division by zero"},
           {in_main("let a = t $<< 32;"), "by 32 bits"},
           {in_main("var a: array<i32, 2>; a[$2] = 1;"), "out of range"},
           {in_main("let a = 1; $a = 2;"), "only a 'var' can change"},
           {in_main("var v = vec2f(); $v.xx = v;"), "assigns to 'x' twice"},
           {in_main("$b = 1;", "@group(0) @binding(0) var<storage> b: i32;"), "<storage, read_write>"},
           {"@group(0) @binding(0) var<uniform> $b: bool;", "use u32"},
           {"$const_assert 1 > 2;", "assertion is false"},
           {"fn $f(a: bool) -> i32 { if a { return 1; } }", "without returning"},
           {in_main("$loop {}"), "never ends"},
           {in_main("_ = $bufferView<vec4f>(&b, 16);", "var<workgroup> b: buffer<24>;"), "ends at byte 32"},
           {in_main("_ = $bufferView<vec4f>(&b, 4);", "var<workgroup> b: buffer<64>;"), "multiple of 16"},
           {in_main(R"(printf("%d", $1.5);)"), "must end in one of"},
           {in_main(R"(printf($"%d %d", 1);)"), "more conversions"},
       }) {
    expect_refused(mistake);
  }
}

TEST(WgslErrors, UniformityAndAliasing) {
  for (const Mistake& mistake : std::vector<Mistake>{
           {in_main("if t == 0 { $workgroupBarrier(); }"), "depends on 't' (line 2)"},
           {in_main("if t == 0 { return; } meet();", "fn meet() { $storageBarrier(); }"),
            "the call to 'meet' at line 3"},
           {in_main("var n = 0u; while n < 4 { $workgroupBarrier(); n += w; }", "var<workgroup> w: u32;"), "'w'"},
           {in_main("var a = 0; copy(&a, $&a);", "fn copy(p: ptr<function, i32>, q: ptr<function, i32>) { *p = *q; }"),
            "alias 'a'"},
       }) {
    expect_refused(mistake);
  }
}

TEST(WgslErrors, OnlyThePedanticOptionRefusesTheDialect) {
  for (const Mistake& mistake : std::vector<Mistake>{
           {in_main("", "var<$push_constant> a: u32;"), "not standard WGSL"},
           {in_main("let a = $1h;"), "enable f16"},
           {in_main("let a = $subgroupAdd(t);"), "enable subgroups"},
           {in_main("var a: $u64;"), "not standard WGSL"},
           {in_main("", "var<workgroup> a: $atomic<f32>;"), "not standard WGSL"},
           {in_main("let a = bitcast<u32>($-1);"), "does not fit in u32"},
           {in_main("let a = 1 & 2 $| 3;"), "needs parentheses"},
           {in_main("let a = true $|| true && false;"), "needs parentheses"},
           {in_main("let a = 1 $<< 2 + 3;"), "needs parentheses"},
           {in_main("let a = 1 < t $== true;"), "needs parentheses"},
           {in_main("$print(t);"), "not standard WGSL"},
           {in_main("var v = vec2f(); $v.yx = v;"), "one component"},
           {in_main("$subgroupAdd(t);", "enable subgroups;"), "must be used"},
           {in_main("if t == 0 { _ = $subgroupAdd(t); }", "enable subgroups;"), "uniform control flow"},
           {in_main("", "fn unused() { $loop {} }"), "never ends"},
           {"@compute @workgroup_size(1u, $2i) fn main() {}", "values before it are u32"},
       }) {
    expect_refused(mistake, {.pedantic = true});
    EXPECT_EQ(inspect(unmarked(mistake.source)).entry, "main");
  }
}

TEST(WgslErrors, ATextureIsRefusedOnlyInTheKernelThatUsesIt) {
  const Source source = wgsl(R"(@group(0) @binding(0) var image: texture_2d<f32>;
      fn width() -> u32 { return textureDimensions(image).x; }
      @compute @workgroup_size(1) fn looks() { _ = width(); }
      @compute @workgroup_size(1) fn plain() {})");
  EXPECT_ERROR(inspect(source, {.entry = "looks"}), Unsupported, "kernel.wgsl:2:52", "no textures");
  EXPECT_EQ(inspect(source, {.entry = "plain"}).entry, "plain");
}

}  // namespace
}  // namespace lanewise::test
