#include <bit>
#include <sstream>

#include "runtime/kernels.hpp"

namespace lanewise::test {
namespace {

LANEWISE_RUNTIME_SUITE(Launches);

TEST_P(Launches, RunOnADeviceThatDescribesItself) {
  const DeviceInfo& info = device().info();
  EXPECT_EQ(device().id(), GetParam() + ":0");
  EXPECT_FALSE(info.name.empty());
  EXPECT_FALSE(info.driver.empty());
  EXPECT_GT(info.memory_bytes, 0);
  EXPECT_TRUE(std::has_single_bit(info.subgroup_size));
  EXPECT_GE(info.limits.max_threads_per_group, 256);
  EXPECT_GE(info.limits.max_workgroup_bytes, 16 << 10);
  EXPECT_THAT(Device::list(), testing::Contains(testing::Field(&DeviceInfo::name, info.name)));
  EXPECT_EQ(Device::open(info.kind), device());
}

TEST_P(Launches, CompileAndRunInOneShot) {
  const auto x = device().upload({1.5F, -2.F});
  device().run(cuda("__global__ void square(float* x) { x[threadIdx.x] *= x[threadIdx.x]; }"), groups(1).block(2), x);
  EXPECT_THAT(x.download(), ElementsAre(2.25F, 4.F));
}

TEST_P(Launches, ReuseAKernelAtAnySize) {
  for (const std::size_t size : {1, 63, 64, 65, 255, 257, 100'000, 500'001}) {
    const auto result = zeros(size);
    device().run(affine(), threads(size), upload(counting(size)), result, Step{1, 7});
    EXPECT_TRUE(result.download() == counting(size, 7)) << size;
  }
}

TEST_P(Launches, TakeArgumentsByNameOrPosition) {
  const auto source = upload({5});
  const auto result = zeros(1);
  device().run(affine(), groups(1), arg("step", Step{2, 1}), arg("result", result), source);
  EXPECT_EQ(result.at(0), 11);
  device().run(affine(), groups(1), source, result, arg("step.plus", 4), arg("step.times", 3));
  EXPECT_EQ(result.at(0), 19);
  const std::vector<Argument> listed{source, result, std::vector<Number>{4, 2}};
  device().run(affine(), groups(1), Arguments(listed));
  EXPECT_EQ(result.at(0), 22);
}

TEST_P(Launches, RoundThreadsUpToWholeWorkgroups) {
  const auto shape = zeros(3);
  const Kernel kernel = device().compile(wgsl(R"(
    @group(0) @binding(0) var<storage, read_write> shape: array<atomic<u32>, 3>;
    @compute @workgroup_size(8, 4, 2) fn main(@builtin(workgroup_id) id: vec3u) {
      for (var axis = 0; axis < 3; axis++) { atomicMax(&shape[axis], id[axis] + 1); }
    })"));
  device().run(kernel, threads(64, 13, 1), shape);
  EXPECT_THAT(shape.download(), ElementsAre(8, 4, 1));
  device().run(kernel, groups(9, 5, 3), shape);
  device().run(kernel, groups(20, 0), shape).wait();
  EXPECT_THAT(shape.download(), ElementsAre(9, 5, 3));
}

TEST_P(Launches, CoverGridsOfMoreThan65535Groups) {
  const auto x = zeros(200'000);
  device().run(add(), groups(x.size()).block(1), x, 3, x.size());
  EXPECT_TRUE(x.download() == Words(x.size(), 3));
}

TEST_P(Launches, DescribeTheirKernel) {
  EXPECT_EQ(affine().entry_point(), "main");
  EXPECT_EQ(affine().binding_count(), 2);
  EXPECT_EQ(affine().workgroup_size(), (Dim3{64, 1, 1}));
  EXPECT_EQ(affine().device(), device());
  EXPECT_EQ(add().workgroup_size(), std::nullopt);
  EXPECT_THAT((std::ostringstream() << affine()).str(),
              testing::AllOf(HasSubstr("Kernel main"), HasSubstr("64x1x1"), HasSubstr("binding 0, read\n"),
                             HasSubstr("binding 1, written\n"), HasSubstr("step: Step, value")));
}

TEST_P(Launches, ChooseAnEntryPoint) {
  const Source source = wgsl(R"(
    @group(0) @binding(0) var<storage, read_write> x: f64;
    @compute @workgroup_size(1) fn third() { x /= 3; }
    @compute @workgroup_size(1) fn negate() { x = -x; })");
  const auto x = device().upload({1.0 + 0x1p-40});
  const Kernel negate = device().compile(source, {.entry = "negate"});
  device().run(negate, groups(1), x);
  EXPECT_EQ(x.at(0), -1.0 - 0x1p-40);
  EXPECT_EQ(negate.sibling("third").entry_point(), "third");
  EXPECT_ERROR(device().compile(source), EntryPoint, "third, negate");
  EXPECT_ERROR(device().compile(source, {.entry = "main"}), EntryPoint, "'main'", "third, negate");
}

TEST_P(Launches, SumOverTheSubgroupThatTheDeviceReports) {
  const auto sums = zeros(128);
  device().run(wgsl(R"(
    @group(0) @binding(0) var<storage, read_write> sums: array<u32>;
    @compute @workgroup_size(128) fn main(@builtin(local_invocation_index) i: u32) { sums[i] = subgroupAdd(2u); })"),
               groups(1), sums);
  EXPECT_THAT(sums.download(), Each(2 * device().info().subgroup_size));
}

TEST_P(Launches, PassStructsAsValuesAndElements) {
  struct Body {
    double mass;
    float speed;
    std::int32_t age;
  };
  const auto bodies = device().upload({Body{1, 2, 3}, Body{4, 5, 6}});
  device().run(cuda(R"(
    struct Body { double mass; float speed; int age; };
    __global__ void grow(Body* bodies, Body by) {
      Body& body = bodies[threadIdx.x];
      body = {body.mass + by.mass, body.speed + by.speed, body.age + by.age};
    })"),
               groups(1).block(2), bodies, Body{0.5, 0.25F, -1});
  EXPECT_THAT(bodies.at(1), testing::FieldsAre(4.5, 5.25F, 5));
}

TEST_P(Launches, PassValuesLargerThanPushConstants) {
  const Kernel kernel = device().compile(cuda(R"(
    struct Table { unsigned words[500]; };
    __global__ void pick(unsigned* out, Table table) { *out = table.words[499]; })"));
  const auto out = zeros(200);
  Batch batch = device().batch();
  for (std::uint32_t index = 0; index < 200; ++index) {
    batch.run(kernel, groups(1).block(1), out.view(index, 1), counting(500, index));
  }
  for (int round = 0; round < 2; ++round) {
    batch.submit();
    EXPECT_EQ(out.download(), counting(200, 499));
  }
}

TEST_P(Launches, PassAsManyBytesAsCudaAllows) {
  const auto picking_from = [&](int words) {
    return device().compile(cuda(R"(
      struct Table { unsigned words[WORDS]; };
      __global__ void pick(unsigned* out, Table table) { out[threadIdx.x] = table.words[WORDS - 4 + threadIdx.x]; })"),
                            {.defines = {fmt::format("WORDS={}", words)}});
  };
  constexpr int kMost = (32'744 - 16) / 4;
  const auto out = zeros(4);
  Batch batch = device().batch().run(picking_from(kMost), groups(1).block(4), out, counting(kMost));
  for (std::uint32_t first = 0; first < 3; ++first) {
    batch.submit(arg("table", counting(kMost, first)));
    EXPECT_EQ(out.download(), counting(4, first + kMost - 4));
  }
  EXPECT_ERROR(picking_from(kMost + 1), Compile, "32744 bytes", "in a buffer");
}

TEST_P(Launches, CheckTheIndicesOfALongParameterAndLetEachThreadChangeItsOwn) {
  const Kernel reads = device().compile(cuda(R"(
    struct Table { unsigned char bytes[300]; double reals[40]; };
    __global__ void reads(float* out, Table a, Table b, int first) {
      int i = first + threadIdx.x;
      out[threadIdx.x] = (i % 2 ? a.reals[i] : out[threadIdx.x]) + b.bytes[7 * i];
    }
    __global__ void writes(float* out, Table a) { a.reals[threadIdx.x] = 100; out[threadIdx.x] = a.reals[1]; })"),
                                        {.entry = "reads"});
  const auto out = device().upload(Floats{0.5, 0.5, 0.5});
  struct {
    std::array<std::uint8_t, 300> bytes;
    std::array<double, 40> reals;
  } table{};
  table.bytes.fill(2);
  std::iota(table.reals.begin(), table.reals.end(), 0);
  device().run(reads, groups(1).block(3), out, table, table, 37);
  EXPECT_THAT(out.download(), ElementsAre(39, 2.5, 41));
  device().run(reads.sibling("writes"), groups(1).block(3), out, table);
  EXPECT_THAT(out.download(), ElementsAre(1, 100, 1));
  EXPECT_ERROR(device().run(reads, groups(1).block(3), out, table, table, 1001).wait(), Fault, "kernel.cu:5");
}

TEST_P(Launches, TakeUniformsAsValuesOrBuffersAndOverridesByName) {
  const Kernel kernel = device().compile(wgsl(R"(
    override shift: u32 = 0;
    @group(0) @binding(0) var<storage, read_write> out: u32;
    @group(0) @binding(1) var<uniform> pair: vec2u;
    @compute @workgroup_size(1) fn main() { out = (pair.x + pair.y) << shift; })"));
  const auto out = zeros(1);
  device().run(kernel, groups(1), out, Words{1, 2});
  EXPECT_EQ(out.at(0), 3);
  device().run(kernel, groups(1), out, upload({3, 4}), arg("shift", 4));
  EXPECT_EQ(out.at(0), 7 << 4);
}

TEST_P(Launches, UseAllTheWorkgroupMemoryOfTheDevice) {
  constexpr const char* kReverse = R"(
    __global__ void reverse(unsigned* x, unsigned last) {
      __shared__ unsigned fixed[FIXED];
      extern __shared__ unsigned sized[];
      fixed[FIXED - 1 - threadIdx.x] = x[threadIdx.x];
      sized[last - threadIdx.x] = 100 * x[threadIdx.x];
      __syncthreads();
      x[threadIdx.x] = fixed[FIXED - 2 + threadIdx.x] + sized[last - 1 + threadIdx.x];
    })";
  const std::uint64_t words = std::min<std::uint64_t>(device().info().limits.max_workgroup_bytes, 200 << 10) / 4 - 256;
  for (const std::uint64_t fixed : {std::uint64_t{64}, words - 64}) {
    const Kernel kernel = device().compile(cuda(kReverse), {.defines = {"FIXED=" + std::to_string(fixed)}});
    const auto x = upload({1, 2});
    device().run(kernel, groups(1).block(2).shared(4 * (words - fixed)), x, words - fixed - 1);
    EXPECT_THAT(x.download(), ElementsAre(202, 101));
    EXPECT_ERROR(device().run(kernel, groups(1).block(2).shared(1 << 30), x, 1), Unsupported, "workgroup memory");
  }
}

TEST_P(Launches, FillTheLargestWorkgroup) {
  const Source source = wgsl(R"(
    override X: u32; override Y: u32; override Z: u32;
    @group(0) @binding(0) var<storage, read_write> sums: array<atomic<u32>, 2>;
    var<workgroup> arrived: atomic<u32>;
    @compute @workgroup_size(X, Y, Z)
    fn main(@builtin(local_invocation_id) id: vec3u, @builtin(local_invocation_index) index: u32) {
      atomicAdd(&arrived, u32(index == (id.z * Y + id.y) * X + id.x));
      workgroupBarrier();
      if (index == X * Y * Z - 1) { atomicAdd(&sums[0], atomicLoad(&arrived)); }
      if (index % 1000 == 0) { atomicAdd(&sums[1], 1); }
    })");
  const auto compile = [&](Dim3 size) {
    return device().compile(source, {.overrides = {{"X", size.x}, {"Y", size.y}, {"Z", size.z}}});
  };
  const std::uint32_t most = device().info().limits.max_threads_per_group;
  const std::uint32_t row = std::min(most, device().info().limits.max_group_size.x);
  for (const Dim3 size : {Dim3{row, most / row, 1}, Dim3{std::min(most / 33, 2049U), 3, 11}}) {
    const auto sums = zeros(2);
    device().run(compile(size), groups(1), sums);
    EXPECT_THAT(sums.download(), ElementsAre(size.volume(), (size.volume() + 999) / 1000));
  }
  EXPECT_ERROR(compile({row, most / row, 2}).prepare(), Unsupported, "too large");
}

TEST_P(Launches, ReturnValuesAndKeepVariables) {
  const Kernel next = device().compile(cuda(R"(
    __device__ int count = 40;
    __global__ int next(int step) { return count += step; })"));
  EXPECT_EQ(device().call(next, 2).as<int>(), 42);
  EXPECT_EQ(device().call(next, 1, arg("count", -9)).as<int>(), -8);
  EXPECT_EQ(next.variable("count").as<int>().at(0), -8);
  EXPECT_ERROR(device().run(next, groups(1), 1), Grid, "Device::call");
  EXPECT_ERROR(device().call(add(), zeros(1), 1, 1), Grid, "Device::run");
}

TEST_P(Launches, PrintAtTheNextWait) {
  std::string printed;
  device().set_print_sink([&](std::string_view text) { printed += text; });
  const Kernel kernel =
      device().compile(cuda(R"(__global__ void say(int n) { printf("%03d %s %.1f\n", n, "of", n / 2.0); })"));
  device().run(kernel, groups(1).block(1), 7).wait();
  device().batch().run(kernel, groups(1).block(1), -1).submit().wait();
  device().set_print_sink(nullptr);
  EXPECT_EQ(printed, "007 of 3.5\n-01 of -0.5\n");
}

TEST_P(Launches, AreTimedOnTheDevicesClock) {
  const auto x = zeros(1 << 20);
  EXPECT_GT(device().time(add(), threads(x.size()), x, 2, x.size()).count(), 0);
  EXPECT_EQ(x.at(x.size() - 1), 2);
  EXPECT_ERROR(device().time(poke(), groups(1), x, x.size()), Fault, "poke.cu:2");
}

}  // namespace
}  // namespace lanewise::test
