#include "runtime/kernels.hpp"
#include "runtime/probe.hpp"

namespace lanewise::test {
namespace {

LANEWISE_RUNTIME_SUITE(Packages);

const std::vector<std::string> kTargets = {"cpu", "ptx", "spirv"};

TEST_P(Packages, HoldSeveralKernelsForSeveralTargets) {
  const Package package = Package::from_bytes(Package::compile(cuda(std::string(kPoke) + kAdd), kTargets).bytes());
  EXPECT_THAT(package.entry_points(), ElementsAre("poke", "add"));
  EXPECT_THAT(package.targets(), ElementsAre(testing::StartsWith("cpu:"), "ptx:sm_75", "spirv"));
  EXPECT_EQ(package.interface("add").parameters.size(), 3);
  EXPECT_ERROR(device().load(package), EntryPoint, "poke, add");

  const auto x = zeros(1000);
  const Kernel kernel = device().load(package, "add");
  for (const std::uint32_t block : {1, 48, 256}) device().run(kernel, threads(1000).block(block), x, 1, 1000);
  EXPECT_THAT(x.download(), Each(3));
  EXPECT_ERROR(device().run(kernel.sibling("poke"), groups(1), x, 1000).wait(), Fault, "kernel.cu:2");
}

TEST_P(Packages, HoldWgslWithItsOverridesFixed) {
  const Source source = wgsl(R"(
    override factor: u32;
    @group(0) @binding(0) var<storage, read_write> out: u32;
    @group(0) @binding(1) var<uniform> value: u32;
    @compute @workgroup_size(1) fn main() { out = value * factor; })");
  EXPECT_ERROR(Package::compile(source, kTargets), ArgumentCount, "factor");
  const Kernel kernel = device().load(Package::compile(source, kTargets, {.overrides = {{"factor", 6}}}));
  const auto out = zeros(1);
  device().run(kernel, groups(1), out, 7);
  EXPECT_EQ(out.at(0), 42);
  EXPECT_ERROR(device().run(kernel, groups(1), out, 7, arg("factor", 1)), Argument, "were fixed");
}

TEST_P(Packages, RunWithoutLlvm) {
  const TemporaryFolder folder;
  const std::string file = folder.path() + "/answer.lwk";
  Package::compile(cuda("__global__ int answer() { return 42; }"), kTargets).write(file);
  const ScopedVariable empty_cache("LANEWISE_CACHE_DIR", folder.path());
  EXPECT_EQ(Probe(GetParam(), file).output(), "42 without LLVM");
}

TEST_P(Packages, NeverCutALongLoopShort) {
  const Kernel kernel = device().load(Package::compile(cuda(R"(
    __global__ unsigned last(unsigned n) {
      unsigned x = 0, i = 0;
      for (; i < n; ++i) x = x * 5 + 1;
      return x;
    })"),
                                                       kTargets));
  constexpr std::uint32_t kTrips = 3'000'000;
  std::uint32_t expected = 0;
  for (std::uint32_t trip = 0; trip < kTrips; ++trip) expected = expected * 5 + 1;
  try {
    EXPECT_EQ(device().call(kernel, kTrips).as<std::uint32_t>(), expected);
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), HasSubstr("this driver's limit"));
  }
}

TEST_P(Packages, SayWhichTargetIsMissing) {
  const Package package = Package::compile(wgsl(kAffine), {on(DeviceKind::Cpu) ? "spirv" : "cpu"});
  EXPECT_ERROR(device().load(package), Unsupported, device().id(), package.targets().front());
  EXPECT_ERROR(package.code("ptx"), Argument, "'ptx'");
}

class PackageFiles : public testing::Test {
 protected:
  const std::string bytes_ = Package::compile(wgsl(kAffine), {"spirv"}).bytes();
};

TEST_F(PackageFiles, AreRefusedWithAnyByteChangedOrMissing) {
  for (std::size_t index = 0; index < bytes_.size(); index += 1 + index / 64) {
    std::string changed = bytes_;
    changed[index] ^= 0x10;
    EXPECT_ERROR(Package::from_bytes(changed, "a.lwk"), File, "a.lwk") << index;
    EXPECT_ERROR(Package::from_bytes(bytes_.substr(0, index), "a.lwk"), File, "a.lwk") << index;
  }
  EXPECT_ERROR(Package::from_bytes(bytes_ + '\n'), File, "damaged");
}

TEST_F(PackageFiles, OfAnotherVersionOrKindAreRefused) {
  constexpr std::size_t kVersionAt = 4;
  std::string newer = bytes_;
  ++newer[kVersionAt];
  EXPECT_ERROR(Package::from_bytes(newer), File, "newer", "compile it again");
  EXPECT_ERROR(Package::from_bytes(kAffine), File, "not a file of precompiled kernels");
  EXPECT_ERROR(Package::read("absent.lwk"), File, "absent.lwk");
  EXPECT_ERROR(Package::compile(wgsl(kAffine), {"metal"}), Argument, "'metal'", "spirv");
}

}  // namespace
}  // namespace lanewise::test
