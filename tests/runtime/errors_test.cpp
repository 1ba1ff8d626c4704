// Each mistake in a call has its own error, which comes before anything runs.
#include "runtime/kernels.hpp"
#include "support/scratch.hpp"

namespace lanewise::test {
namespace {

class Mistakes : public RuntimeTest {
 protected:
  void SetUp() override {
    RuntimeTest::SetUp();
    if (!IsSkipped()) x_ = upload({7, 7, 7, 7});
  }

  void TearDown() override {
    if (!IsSkipped()) EXPECT_THAT(x_.download(), Each(7));
  }

  Buffer<std::uint32_t> x_;
};
LANEWISE_ON_EVERY_DEVICE(Mistakes);

TEST_P(Mistakes, InTheNumberOfArguments) {
  EXPECT_ERROR(device().run(add(), threads(4), x_, 1), ArgumentCount, "takes 3 arguments", "'n' has no value");
  EXPECT_ERROR(device().run(add(), threads(4), x_, 1, 4, 4), ArgumentCount, "takes 3 arguments", "given 4");
  EXPECT_ERROR(device().run(wgsl(kAffine), threads(4), x_), ArgumentCount, "'result' has no value");
  EXPECT_ERROR(device().run(add(), threads(4), x_, 1, arg("m", 4)), ArgumentCount, "'m'", "x, amount, n");
  EXPECT_ERROR(device().run(add(), threads(4), x_, arg("n", 1), arg("n", 4)), ArgumentCount, "'n'", "twice");
  EXPECT_ERROR(device().run(affine(), threads(4), zeros(4), x_, arg("step.minus", 1)), ArgumentCount, "'step.minus'");
}

TEST_P(Mistakes, InTheTypeOfAnArgument) {
  EXPECT_ERROR(device().run(add(), threads(4), x_.as<float>(), 1, 4), ArgumentType, "'x'", "f32");
  EXPECT_ERROR(device().run(add(), threads(4), 5, 1, 4), ArgumentType, "'x'", "takes a buffer");
  EXPECT_ERROR(device().run(add(), threads(4), Words(4), 1, 4), ArgumentType, "'x'", "Device::upload");
  EXPECT_ERROR(device().run(add(), threads(4), x_, x_, 4), ArgumentType, "'amount'", "buffer");
  EXPECT_ERROR(device().run(add(), threads(4), x_, 1.5, 4), ArgumentType, "'amount'", "1.5");
  EXPECT_ERROR(device().run(add(), threads(4), x_, 1, 1LL << 32), ArgumentType, "'n'", "4294967296");
}

TEST_P(Mistakes, InAStructsLayoutShowBothLayouts) {
  struct Packed {
    float mass;
    std::array<float, 3> position;
  };
  const Kernel kernel = device().compile(wgsl(R"(
    struct Body { mass: f32, position: vec3f }
    @group(0) @binding(0) var<storage, read_write> bodies: array<Body>;
    var<immediate> first: Body;
    @compute @workgroup_size(1) fn main() { bodies[0] = first; })"));
  const std::vector<Number> body{1, 2, 3, 4};
  EXPECT_ERROR(device().run(kernel, groups(1), x_.as<Packed>(), body), ArgumentType, "'bodies'", "16 bytes", "32 bytes",
               "mass: f32 at 0", "at 16");
  EXPECT_ERROR(device().run(kernel, groups(1), device().zeros<float>(8), Packed{}), ArgumentType, "'first'", "16 bytes",
               "32 bytes", "mass: f32 at 0", "at 16");
}

TEST_P(Mistakes, InABuffersSizeOrAlignment) {
  const Kernel kernel = device().compile(wgsl(R"(
    @group(0) @binding(0) var<storage, read_write> pair: vec2u;
    @compute @workgroup_size(1) fn main() { pair = vec2u(); })"));
  EXPECT_ERROR(device().run(kernel, groups(1), x_.view(3)), Argument, "'pair'", "4 bytes", "at least 8");
  EXPECT_ERROR(device().run(kernel, groups(1), x_.view(1)), Argument, "'pair'", "misaligned");
}

TEST_P(Mistakes, InTheDeviceOfABufferOrKernel) {
  if (on(DeviceKind::Cpu) && Device::list().size() == 1) GTEST_SKIP() << "skipped: there is no second device";
  const Device other = Device::open(on(DeviceKind::Cpu) ? device_id(Device::list().front()) : "cpu");
  const auto foreign = other.zeros<std::uint32_t>(4);
  EXPECT_ERROR(device().run(affine(), threads(4), foreign, x_, Step{}), WrongDevice, "'source'", other.id());
  EXPECT_ERROR(other.run(add(), threads(4), foreign, 1, 4), WrongDevice, "kernel 'add'", device().id());
  EXPECT_ERROR(x_.copy_from(foreign), WrongDevice, other.id());
  EXPECT_ERROR(other.batch().clear(x_), WrongDevice, device().id());
  EXPECT_ERROR(other.batch().host([] {}, {x_}), WrongDevice, device().id());
}

TEST_P(Mistakes, InTheGrid) {
  const auto run = [&](const Grid& grid) { device().run(add(), grid, x_, 1, 4); };
  EXPECT_ERROR(run(groups(1ULL << 31)), Grid, "2147483648 workgroups in x");
  EXPECT_ERROR(run(groups(1, 65536)), Grid, "in y", "65535");
  EXPECT_ERROR(run(threads(1, 1, 1 << 20)), Grid, "in z");
  EXPECT_ERROR(run(threads(-1)), Grid, "negative");
  EXPECT_ERROR(run(groups(1).block(0)), Grid, "no threads");
  EXPECT_ERROR(run(groups(1).block(64, 64)), Grid, "64x64x1", "too large");
  EXPECT_ERROR(device().run(affine(), groups(1).block(32), zeros(4), x_, Step{}), Grid, "64x1x1", "32x1x1");
  EXPECT_ERROR(device().run(affine(), groups(1).shared(16), zeros(4), x_, Step{}), Grid, "shared memory");
}

TEST_P(Mistakes, InTheSource) {
  EXPECT_ERROR(device().compile(wgsl("\nfn main( {", "bad.wgsl")), Compile, "bad.wgsl:2:10", "^");
  EXPECT_ERROR(device().compile(cuda("__global__ void k() { nothing; }", "bad.cu")), Compile, "bad.cu:1:23", "^");
  EXPECT_ERROR(device().compile(cuda(kAdd), {.entry = "subtract"}), EntryPoint, "'subtract'", "add");
  EXPECT_ERROR(device().compile(wgsl("fn helper() {}")), EntryPoint, "no kernel");
  EXPECT_ERROR(device().run(Kernel(), groups(1)), Argument, "no kernel");
}

TEST(Devices, ThatAreMissingOrMisnamedAreErrors) {
  for (const char* id : {"cpu:1", "cuda:99", "vulkan:99"}) EXPECT_ERROR(Device::open(id), NoDevice) << id;
  for (const char* id : {"", "metal", "cpu:", "cpu:-1", "cpu:0x"}) EXPECT_ERROR(Device::open(id), Argument) << id;
}

TEST(Devices, AreChosenByTheEnvironment) {
  {
    const ScopedVariable chosen("LANEWISE_DEVICE", "cpu");
    EXPECT_EQ(Device::best().id(), "cpu:0");
  }
  const ScopedVariable chosen("LANEWISE_DEVICE", "cuda:99");
  EXPECT_ERROR(Device::best(), NoDevice, "LANEWISE_DEVICE", "cuda:99");
}

}  // namespace
}  // namespace lanewise::test
