#include <nlohmann/json.hpp>

#include "command.hpp"

namespace lanewise::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::StartsWith;

constexpr std::string_view kTwoShaders = R"(
  struct Params { scale: f32, shift: vec2f }
  override EXTRA: f32;
  @group(0) @binding(0) var<storage, read> from_here: array<f32>;
  @group(0) @binding(1) var<storage, read_write> größe: array<f32>;
  @group(0) @binding(2) var<uniform> params: Params;
  @compute @workgroup_size(2) fn apply(@builtin(global_invocation_id) id: vec3u) {
    größe[id.x] = from_here[id.x] * params.scale + params.shift[id.x] + EXTRA;
  }
  @compute @workgroup_size(1) fn reset() { größe[0] = 7; })";

TEST_F(Command, HelpShowsAnExample) {
  for (const std::string command : {"", "devices", "run", "check", "profile", "compile"}) {
    EXPECT_THAT(output(command + " --help"), HasSubstr("Example:\n  lanewise "));
  }
}

TEST_F(Command, BadUsageExitsWithTwo) {
  expect_failure("", 2, "Example");
  expect_failure("jump", 2, "jump");
  expect_failure("run scale.cu x=1 k=1 n=1", 2, "--grid or --threads");
  expect_failure("run scale.cu --grid 1 --threads 1", 2, "excludes");
  expect_failure("run scale.cu --grid 1,2,3,4", 2, "three");
  expect_failure("run scale.cu --grid=-1", 2, "whole number");
  expect_failure("run scale.cu --grid 1 --block 4294967297", 2, "whole number");
  expect_failure("run scale.cu --grid 1 x", 2, "NAME=VALUE");
  expect_failure("run scale.cu --grid 1 --faults loud", 2, "contain");
  expect_failure("run scale.cu --grid 1 --device abacus", 2, "abacus");
  expect_failure("compile scale.cu --target abacus", 2, "abacus");
  expect_failure("compile scale.cu --target ptx -o x.spv", 2, "spirv");
  expect_failure("compile scale.cu --target ptx,cpu -o x.ptx", 2, ".lwk");
  expect_failure("compile scale.cu --target ptx -o ./scale.cu", 2, "source itself");
}

TEST_F(Command, ANearMissIsToldWhatToWrite) {
  EXPECT_EQ(output("help run"), output("run --help"));
  EXPECT_EQ(output("run scale.cu --threads 1e3 x=1 k=2 n=1"), "x = [2]\n");
  expect_failure("scale.cu --threads 1", 2, "no command 'scale.cu'; the first word is one of devices, run");
  expect_failure("run scale.cu --threads 4x4", 2, "16,16");
  expect_failure("run scale.cu --threads 1 x=1, 2", 2, "no spaces");
  expect_failure("run scale.cu --threads 1 --save out.npy", 2, "--save x=out.npy");
  for (const std::string value : {"zeros", "data.csv", "[1,2]", ""}) {
    expect_failure("run scale.cu --threads 1 k=1 n=1 x=" + value, 1, "such as 1,2,3, nor zeros:N");
  }
  write("two.wgsl", kTwoShaders);
  const std::string warnings = lanewise("run two.wgsl --entry apply --grid 1 -D EXTRA=1 scale=2").err;
  EXPECT_THAT(warnings, HasSubstr("NAME=VALUE sets an override"));
  EXPECT_THAT(warnings, HasSubstr("the member is 'params.scale'"));
}

TEST_F(Command, FaultsExitWithOne) {
  write("broken.cu", "__global__ void k(int* x) {\n  x[0] = nothing;\n}");
  expect_failure("run broken.cu --grid 1 x=0", 1, "broken.cu:2");
  expect_failure("run absent.cu --grid 1", 1, "absent.cu");
  expect_failure("run scale.cu --grid 1 x=1 k=1 n=2", 1, "scale.cu:4");
  expect_failure("run scale.cu --grid 1 x=1 k=1", 1, "'n'");
  expect_failure("run scale.cu --grid 1 x=1 k=1 n=1 m=1", 1, "'m'");
  expect_failure("run scale.cu --grid 1 x=1 x=2 k=1 n=1", 1, "twice");
  expect_failure("run scale.cu --grid 1 x=1 k=1 n=1.5", 1, "1.5");
  expect_failure("run scale.cu --grid 1 x=1 k=1 n=1 >/dev/full", 1, "cannot write");
  EXPECT_EQ(output("run scale.cu --faults contain --grid 1 x=1 k=3 n=2"), "x = [3]\n");
}

TEST_F(Command, WhatTheDeviceLacksExitsWithThree) {
  write("ptx.cu", "__global__ void k(int* x) {\n  asm(\"mov.u32 %0, %%clock;\" : \"=r\"(*x));\n}");
  expect_failure("run ptx.cu --grid 1 x=0", 3, "ptx.cu:2");
  expect_failure("run scale.cu --device cuda:99 --grid 1", 3, "cuda");
}

TEST_F(Command, DevicesListsTheCpuAndEachOneRuns) {
  EXPECT_THAT(output("devices"), HasSubstr("cpu"));
  for (const json& device : json::parse(output("devices --json"))) {
    EXPECT_EQ(output("run scale.cu --threads 3 x=iota:3 k=2.5 n=3 --device " + device["id"].get<std::string>()),
              "x = [0, 2.5, 5]\n");
  }
}

TEST_F(Command, JsonHoldsTheWritableBuffers) {
  write("two é.wgsl", kTwoShaders);
  EXPECT_EQ(json::parse(output("run 'two é.wgsl' --entry apply --threads 2 --json from_here=1,2 größe=zeros:2 "
                               "params.scale=10 params.shift=1,2 EXTRA=0.5"))["buffers"],
            json::parse(R"({"größe": [11.5, 22.5]})"));
}

TEST_F(Command, WhatTheKernelDoesNotUseMayBeGivenOrNot) {
  write("two.wgsl", kTwoShaders);
  EXPECT_EQ(output("run two.wgsl --entry reset --grid 1 größe=0 params.scale=1"), "größe = [7]\n");
  write("spare.cu", "__global__ void k(int* x, float* spare, int n) { *x = 4; }");
  EXPECT_EQ(output("run spare.cu --grid 1 x=0"), "x = [4]\n");
}

TEST_F(Command, VariablesAreSetAndShown) {
  write("count.cu", R"(
    __constant__ int steps[3];
    __device__ int total = 100;
    __global__ void add() { atomicAdd(&total, steps[threadIdx.x]); })");
  EXPECT_EQ(output("run count.cu --grid 1 --block 3 steps=1,2,3"), "total = [106]\n");
  expect_failure("run count.cu --grid 1 --block 3 steps=1,2,3,4", 1, "12 bytes");
}

TEST_F(Command, AKernelMayReturnAValue) {
  write("twice.cu", "__global__ long long twice(long long x) { return 2 * x; }");
  EXPECT_EQ(json::parse(output("run twice.cu --json x=4503599627370497"))["return"], 9007199254740994);
  expect_failure("run twice.cu --grid 1 x=1", 2, "no grid");
}

TEST_F(Command, PrintingLeavesJsonIntact) {
  write("talk.cu", R"(__global__ void talk(int* x) { printf("x is %d\n", *x); })");
  const Outcome outcome = lanewise("run talk.cu --grid 1 --block 1 --json x=5");
  EXPECT_EQ(json::parse(outcome.out)["buffers"]["x"][0], 5);
  EXPECT_EQ(outcome.err, "x is 5\n");
  EXPECT_EQ(output("run talk.cu --grid 1 --block 1 x=5"), "x is 5\nx = [5]\n");
}

TEST_F(Command, CheckFailsWithItsFindings) {
  write("add.cu", "__global__ void add(int* total) {\n  *total += 1;\n}");
  EXPECT_EQ(output("check add.cu --grid 1 --block 1 total=0"), "No findings.\n");
  expect_failure("check add.cu --grid 2 --block 1 total=0", 1, "add.cu:2: data race on total[0]");
  const json report = json::parse(lanewise("check add.cu --grid 2 --block 1 --json total=0").out);
  EXPECT_EQ(report["findings"][0]["kind"], "race");
  EXPECT_EQ(report["findings"][0]["sides"][1]["group"], json({1, 0, 0}));
}

TEST_F(Command, ProfileStartsEachLaunchFromTheSameData) {
  write("once.cu", "__global__ void once(int* x) { assert(x[0]++ == 0); }");
  const json report = json::parse(output("profile once.cu --grid 1 --block 1 --json --repeat 4 x=0"));
  EXPECT_EQ(report["launches"], 4);
  EXPECT_GT(report["seconds"], 0);
  EXPECT_THAT(output("profile once.cu --grid 1 --block 1 x=0"), HasSubstr("median"));
}

TEST_F(Command, CompileWritesPlainFormats) {
  write("two.wgsl", kTwoShaders);
  output("compile scale.cu --target ptx -o x.ptx");
  output("compile scale.cu --target cpu -o x.so");
  output("compile two.wgsl --target spirv -o x.spv EXTRA=1");
  EXPECT_THAT(read("x.ptx"), HasSubstr(".entry"));
  EXPECT_EQ(output("compile scale.cu --target ptx -o -"), read("x.ptx"));
  EXPECT_THAT(read("x.so"), StartsWith("\177ELF"));
  EXPECT_THAT(read("x.spv"), StartsWith("\x03\x02\x23\x07"));
  EXPECT_THAT(read("x.reset.spv"), StartsWith("\x03\x02\x23\x07"));
  EXPECT_THAT(output("compile scale.cu --target ptx"), HasSubstr("scale"));
}

TEST_F(Command, FilesMayBeNamedAndSavedAsOnWindows) {
  write("Mes données/En-têtes/é.h", "\xEF\xBB\xBF#pragma once\r\n#define TWICE(v) \\\r\n  (2 * (v))");
  write("Mes données/NOYAU.CU",
        "\xEF\xBB\xBF#include \"En-têtes/é.h\"\r\n__global__ void k(int* x) {\r\n*x = TWICE(*x); }");
  output("compile 'Mes données/NOYAU.CU' --target cpu -o 'Mes données/NOYAU.LWK'");
  output("run 'Mes données/NOYAU.CU' --grid 1 --block 1 x=1 --save x=X.NPY");
  EXPECT_EQ(output("run 'Mes données/NOYAU.LWK' --grid 1 --block 1 x=X.NPY"), "x = [4]\n");
  expect_failure("run 'Mes données/NOYAU.CU' --grid 1 --block 1 x=zeros:0", 1, "Mes données/NOYAU.CU:3");
}

TEST_F(Command, ALimitOnMemoryGivesAnErrorAndNoCrash) {
  // The lower ones leave no room for LLVM, or for the stack that Clang is given.
  for (const int mebibytes : {100, 450, 2000}) {
    const Outcome outcome = lanewise(fmt::format("compile scale.cu --target ptx -D UNCACHED={}", mebibytes),
                                     fmt::format("ulimit -v {}; ", mebibytes << 10));
    EXPECT_THAT(outcome.status, testing::AnyOf(0, 3)) << mebibytes << outcome.err;
  }
}

TEST_F(Command, PackagesRunAndProfile) {
  output("compile scale.cu --target cpu,ptx --target spirv -o 'all é.lwk'");
  EXPECT_EQ(output("run 'all é.lwk' --threads 2 x=1,2 k=4 n=2"), "x = [4, 8]\n");
  EXPECT_THAT(output("profile 'all é.lwk' --threads 2 --repeat 1 --json x=1,2 k=4 n=2"), HasSubstr("seconds"));
  expect_failure("check 'all é.lwk' --threads 2 x=1,2 k=4 n=2", 3, "precompiled");
  expect_failure("run 'all é.lwk' --strict-float --grid 1", 2, "compiled already");
  output("compile scale.cu --target ptx -o gpu.lwk");
  expect_failure("run gpu.lwk --grid 1 x=1 k=1 n=1", 3, "cpu");
}

}  // namespace
}  // namespace lanewise::test
