#include <fmt/core.h>

#include "command.hpp"

namespace lanewise::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

std::string npy(std::string_view type, std::string_view shape, const std::string& data, bool fortran = false,
                char version = 1) {
  const std::string header =
      fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n", type, fortran ? "True" : "False", shape);
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) + std::string(version == 1 ? 1 : 3, '\0') +
         header + data;
}

class Npy : public Command {
 protected:
  std::string load(const std::string& type, const std::string& file, const std::string& prefix = "") const {
    write("my données.npy", file);
    return echo(type, prefix + "'my données.npy'");
  }
};

TEST_F(Npy, EveryVersionAndByteOrderReads) {
  for (const char version : {'\1', '\2', '\3'}) {
    EXPECT_EQ(load("short", npy("'<i2'", "(2,)", "\1\0\0\1"s, false, version)), "[1, 256]");
  }
  EXPECT_EQ(load("short", npy("'>i2'", "(2L,)", "\1\0\0\1"s)), "[256, 1]");
  EXPECT_EQ(load("float", npy("'>c8'", "(1,)", "\x3f\x80\0\0\xc0\0\0\0"s)), "[1, -2]");
}

TEST_F(Npy, ShapesAreFlattenedByRows) {
  EXPECT_EQ(load("char", npy("'|i1'", "(2, 3)", "\1\4\2\5\3\6", true)), "[1, 2, 3, 4, 5, 6]");
  EXPECT_EQ(load("char", npy("'|i1'", "()", "\7")), "[7]");
  EXPECT_EQ(load("char", npy("'|i1'", "(3, 0)", "")), "[]");
}

TEST_F(Npy, NumbersBecomeTheDeclaredType) {
  EXPECT_EQ(load("float", npy("'|b1'", "(2,)", "\1\0"s)), "[1, 0]");
  EXPECT_EQ(load("float", npy("'<f2'", "(1,)", "\0\x3e"s)), "[1.5]");
  EXPECT_EQ(load("void", npy("'<f2'", "(1,)", "\0\x3e"s)), "[1.5]");
  EXPECT_THAT(load("short", npy("'<f2'", "(1,)", "\0\x3e"s)), HasSubstr("1.5 does not fit in i16"));
}

TEST_F(Npy, RecordsFillStructs) {
  const std::string file =
      npy(R"([('a', '|i1'), ('', '|V1'), (('a title', "it's"), '>i2'), ('c', [('d', '|u1', (2,))])])", "(1,)",
          "\1\77\0\2\3\4"s);
  EXPECT_EQ(load("Item", file), "[{tag: 1, weight: 2, corner: [3, 4]}]");
  EXPECT_EQ(load("void", file, "u8:"), "[1, 63, 2, 0, 3, 4]");
  EXPECT_THAT(load("Item", npy("'|i1'", "(4, 5)", std::string(20, '\0'))), HasSubstr("rows of 5"));
}

TEST_F(Npy, TextAndRawBytesAreNeverTakenForNumbers) {
  const std::string halves = npy("'<V2'", "(2,)", "\xc0\x3f\0\xc0"s);
  EXPECT_THAT(load("__nv_bfloat16", halves), HasSubstr("not numbers"));
  EXPECT_EQ(load("__nv_bfloat16", halves, "bf16:"), "[1.5, -2]");
  EXPECT_THAT(load("float", npy("'<U1'", "(1,)", "7\0\0\0"s)), HasSubstr("astype"));
  EXPECT_THAT(load("float", npy("[('a', '|S1'), ('b', '|i1')]", "(1,)", "7\7")), HasSubstr("not numbers"));
  EXPECT_EQ(load("signed char", npy("'|S2'", "(1,)", "a\xff")), "[97, -1]");
}

TEST_F(Npy, UnusableFilesSayWhy) {
  EXPECT_THAT(load("short", "PK\3\4"), HasSubstr("archive"));
  EXPECT_THAT(load("short", npy("'<i2'", "(99999999999,)", "")), HasSubstr("cut short"));
  const std::string good = npy("'<i2'", "(2,)", "\1\0\0\1"s);
  for (std::size_t size = 0; size < good.size(); size += 13) {
    EXPECT_THAT(load("short", good.substr(0, size)), HasSubstr("cut short"));
  }
  EXPECT_THAT(load("short", good.substr(0, good.size() - 1)), HasSubstr("3 of 4 bytes"));
  EXPECT_THAT(load("short", "1,2,3"), HasSubstr("not a .npy file"));
  EXPECT_THAT(load("short", npy("'|O'", "(1,)", "pickle")), HasSubstr("Python objects"));
  EXPECT_THAT(load("short", npy("'<f16'", "(0,)", "")), HasSubstr("astype"));
  EXPECT_THAT(load("short", npy("[(", "(1,)", "")), HasSubstr("damaged"));
  EXPECT_THAT(load("short", npy("'<i2'", "(4294967296, 4294967296)", "")), HasSubstr("impossible"));
}

TEST_F(Npy, SavedBuffersReadBack) {
  for (const char* type : {"Item", "float3", "__nv_bfloat16", "bool", "long long"}) {
    const std::string printed = echo(type, "iota:3 --save 'data=é 1.npy'");
    EXPECT_EQ(echo(type, "'é 1.npy'"), printed);
  }
}

TEST_F(Npy, SavingKeepsTheShapeOfTheInput) {
  load("char", npy("'|i1'", "(2, 3)", "\1\4\2\5\3\6", true));
  echo("char", "'my données.npy' --save data=saved.npy");
  const std::string saved = read("saved.npy");
  EXPECT_THAT(saved, HasSubstr("'fortran_order': False, 'shape': (2, 3, )"));
  EXPECT_EQ(saved.substr(128), "\1\2\3\4\5\6");
}

TEST_F(Npy, NoSaveOverwritesTheSourceOrAnotherSave) {
  expect_failure("run scale.cu --grid 1 x=1 k=1 n=1 --save x=./scale.cu", 2, "the source itself");
  expect_failure("profile scale.cu --grid 1 x=1 k=1 n=1 --html scale.cu", 2, "the source itself");
  expect_failure("run scale.cu --grid 1 x=1 k=1 n=1 --save x=x.npy --save x=./x.npy", 2, "twice");
  EXPECT_THAT(read("scale.cu"), HasSubstr("__global__"));
}

TEST_F(Npy, APathThatCannotBeWrittenIsFoundBeforeTheKernelRuns) {
  expect_failure("run scale.cu --grid 1 x=1 k=1 n=2 --save x=absent/x.npy", 1, "cannot write absent/x.npy");
  expect_failure("run scale.cu --grid 1 x=1 k=1 n=2 --save x=.", 1, "Is a directory");
}

TEST_F(Npy, SavingToARedirectedOutputAddsToIt) {
  write("log", "earlier ");
  output("run scale.cu --grid 1 x=1 k=1 n=1 --save x=/dev/stdout >>log");
  EXPECT_THAT(read("log"), testing::AllOf(testing::StartsWith("earlier \x93NUMPY"), testing::EndsWith("x = [1]\n")));
}

TEST_F(Npy, AFailureLeavesTheOldFile) {
  write("x.npy", "precious");
  expect_failure("run scale.cu --grid 1 x=1 k=1 n=2 --save x=x.npy", 1, "out of range");
  expect_failure("run scale.cu --grid 1 x=1 k=1 n=1 --save x=x.npy --save y=y.npy", 1, "'y'");
  expect_failure("run scale.cu --grid 1 x=1 k=1 n=1 --save x=absent/x.npy", 1, "absent/x.npy");
  EXPECT_EQ(read("x.npy"), "precious");
}

}  // namespace
}  // namespace lanewise::test
