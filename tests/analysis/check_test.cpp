#include <fmt/core.h>

#include <random>
#include <set>

#include "lanewise/analysis.hpp"
#include "support/devices.hpp"

namespace lanewise::test {
namespace {

using namespace analysis;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// The body's first line is line 2, and `t` is the thread.
Kernel kernel_of(const Device& device, const std::string& body) {
  return device.compile(cuda("__global__ void k(int* out, int* flag) { const int t = threadIdx.x;\n" + body + "}"));
}

/// Each as "kind variable line line", the lower line first.
std::vector<std::string> places(const CheckReport& report) {
  std::vector<std::string> all;
  for (const Finding& finding : report.findings) {
    std::string& text = all.emplace_back(fmt::format("{} {}", to_string(finding.kind), finding.variable));
    std::multiset<std::uint32_t> lines;
    for (const Side& side : finding.sides) lines.insert(side.location.line);
    for (const std::uint32_t line : lines) text += fmt::format(" {}", line);
  }
  return all;
}

CheckReport report_on(const std::string& body, const Grid& grid) {
  const Device cpu = Device::open("cpu");
  return check(kernel_of(cpu, body), grid, cpu.zeros<int>(4096), cpu.zeros<int>(64));
}

std::vector<std::string> found(const std::string& body, std::uint32_t count = 1, std::uint32_t block = 64) {
  return places(report_on(body, groups(count).block(block)));
}

TEST(Check, ARaceNamesBothSides) {
  const CheckReport report = report_on(R"(__shared__ int cells[64];
    cells[t] = t;
    if (t == 40) out[0] = cells[7];)",
                                       groups(1).block(64));
  ASSERT_THAT(places(report), ElementsAre("race cells 3 4"));
  const Finding& race = report.findings[0];
  EXPECT_EQ(race.index, 7);
  EXPECT_EQ(race.sides[0].action, Action::Write);
  EXPECT_EQ(race.sides[0].thread, (Dim3{7, 0, 0}));
  EXPECT_EQ(race.sides[0].text, "cells[t] = t;");
  EXPECT_EQ(race.sides[1].action, Action::Read);
  EXPECT_EQ(race.sides[1].thread, (Dim3{40, 0, 0}));
}

TEST(Check, AWriteRacesWithAnyEarlierReader) {
  EXPECT_THAT(found("int x = out[0];\n if (t == 63) out[0] = x + 1;"), ElementsAre("race out 2 3"));
  EXPECT_THAT(found("int x = out[0]; __syncwarp();\n if (t == 63) out[0] = x + 1;"), ElementsAre("race out 2 3"));
  EXPECT_THAT(found("int x = out[0]; __syncthreads();\n if (t == 63) out[0] = x + 1;"), IsEmpty());
}

TEST(Check, BarriersDoNotOrderWorkgroups) {
  const std::string body = "out[blockIdx.x * 64 + t] = t; __syncthreads();\n flag[t] += out[t];";
  EXPECT_THAT(found(body), IsEmpty());
  EXPECT_THAT(found(body, 2), ElementsAre("race out 2 3", "race flag 3 3"));
  EXPECT_THAT(found("if (blockIdx.x % 4000 == 0) out[t] = 1;", 4001), ElementsAre("race out 2 2"));
}

TEST(Check, AtomicsRaceOnlyWithPlainAccesses) {
  EXPECT_THAT(found("atomicAdd(out, 1); atomicMax(out, t);", 3), IsEmpty());
  EXPECT_THAT(found("atomicAdd(flag, 1);\n out[t] = *flag;"), ElementsAre("race flag 2 3"));
  EXPECT_THAT(found("if (t == 0 && atomicAdd(flag, 1) == gridDim.x - 1) *flag = 0;", 500), IsEmpty());
}

TEST(Check, ASumMayBeWaitedForButNotReadEarly) {
  const std::string start = "__shared__ int sum; if (t == 0) sum = 0; __syncthreads(); atomicAdd(&sum, 1);\n";
  EXPECT_THAT(found(start + "while (__atomic_load_n(&sum, 0) < 64) {} out[t] = 1;"), IsEmpty());
  EXPECT_THAT(found(start + "out[t] = __atomic_load_n(&sum, 0);"), ElementsAre("race sum 2 3"));
}

TEST(Check, SyncwarpOrdersOnlyItsMembers) {
  const auto exchange = [](const char* members, int gap) {
    return found(fmt::format("__shared__ int s[64]; s[t] = t; __syncwarp({});\n out[t] = s[t ^ {}];", members, gap));
  };
  EXPECT_THAT(exchange("~0u", 16), IsEmpty());
  EXPECT_THAT(exchange("~0u", 32), testing::Contains(HasSubstr("race s")));
  EXPECT_THAT(exchange("0xffu << (t & 24)", 4), IsEmpty());
  EXPECT_THAT(exchange("0xffu << (t & 24)", 8), ElementsAre("race s 2 3"));
}

TEST(Check, AFenceAndAnAtomicPublishWrites) {
  const auto last_block_sums = [](const char* fence) {
    return found(fmt::format(R"(__shared__ bool is_last;
      out[blockIdx.x * 64 + t] = t;
      {}; __syncthreads();
      if (t == 0) is_last = atomicAdd(flag, 1) == gridDim.x - 1;
      __syncthreads();
      if (is_last) out[1000 + t] = out[63 - t] + out[64 + t];)",
                             fence),
                 5);
  };
  EXPECT_THAT(last_block_sums("__threadfence()"), IsEmpty());
  EXPECT_THAT(last_block_sums("__threadfence_block()"), ElementsAre("race out 3 7"));
  EXPECT_THAT(last_block_sums(""), ElementsAre("race out 3 7"));
}

TEST(Check, ALockProtectsOnlyWhatIsInsideIt) {
  const std::string lock = "while (atomicCAS(flag, 0, 1) != 0) {} __threadfence();";
  const std::string unlock = "__threadfence(); atomicExch(flag, 0);";
  EXPECT_THAT(found(lock + "out[0] += 1;" + unlock, 3), IsEmpty());
  EXPECT_THAT(found(lock + unlock + "out[0] += 1;", 3, 1), ElementsAre("race out 2 2"));
}

TEST(Check, NeighbouringBytesAreApart) {
  EXPECT_THAT(found("((char*)out)[blockIdx.x * 7 + t] = t;", 9, 7), IsEmpty());
  EXPECT_THAT(found("if (t == 0) out[1] = 1;\n if (t == 1) ((char*)out)[7] = 1;"), ElementsAre("race out 2 3"));
}

TEST(Check, ReturnedThreadsHaveArrived) {
  EXPECT_THAT(found(R"(__shared__ int s[64]; s[t] = t; if (t >= 20) return;
                       __syncthreads(); out[t] = s[63 - t]; __syncthreads();)"),
              IsEmpty());
  EXPECT_THAT(found("if (t < 20) { out[t] = 1; __syncthreads(); }\n out[t] += 2; __syncthreads();"),
              ElementsAre("uneven barrier  2 3"));
}

TEST(Check, RangesOfEveryKindOfMemory) {
  const CheckReport report = report_on(R"(__shared__ int s[8]; int own[4] = {};
    s[t] = 1;
    own[t] = 1;
    out[t - 1] = own[flag[0]];
    flag[t + 1] = 5 / flag[63];)",
                                       groups(1).block(9));
  ASSERT_THAT(places(report), ElementsAre("out of range s 3", "out of range own 4", "out of range out 5", "fault  6"));
  EXPECT_EQ(report.findings[0].message, "s[8] is out of range (its length is 8)");
  EXPECT_EQ(report.findings[1].index, 4);
  EXPECT_EQ(report.findings[2].index, -1);
}

TEST(Check, SharedMemoryStartsUnwrittenInEachWorkgroup) {
  const std::string body =
      "extern __shared__ int s[]; if (blockIdx.x == 0) s[t] = 1;\n out[blockIdx.x * 8 + t] = s[t];";
  EXPECT_THAT(found("__shared__ int s[64];\n s[t] += 1;"), ElementsAre("uninitialized s 3"));
  EXPECT_THAT(places(report_on(body, groups(1).block(8).shared(32))), IsEmpty());
  EXPECT_THAT(places(report_on(body, groups(2).block(8).shared(32))),
              ElementsAre("uninitialized dynamic shared memory 3"));
}

TEST(Check, ARaceSpansALongInterval) {
  EXPECT_THAT(found(R"(__shared__ int s[64]; s[t] = t; __syncthreads(); int x = s[t ^ 32];
    for (int i = 0; i < 40000; ++i) x += s[(t & 32) + (i & 15)];
    if (t == 63) s[63] = x; out[t] = x;)"),
              ElementsAre("race s 2 4"));
}

TEST(Check, OverlappingArgumentsAreOneMemory) {
  const Device cpu = Device::open("cpu");
  const Kernel shift = kernel_of(cpu, "out[t] = flag[t];");
  const auto all = cpu.zeros<int>(65);
  EXPECT_THAT(places(check(shift, groups(1).block(64), all, all)), IsEmpty());
  EXPECT_THAT(places(check(shift, groups(1).block(64), all, all.view(1, 64))), ElementsAre("race out 2 2"));
}

TEST(Check, WgslBarriersOrderTheirOwnMemory) {
  const Device cpu = Device::open("cpu");
  const auto with = [&](const char* barrier) {
    const Kernel kernel =
        cpu.compile(wgsl(fmt::format(R"(@group(0) @binding(0) var<storage, read_write> data: array<u32>;
      var<workgroup> near: array<u32, 64>;
      @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) t: u32) {{
        data[t] = t; near[t] = t; {}
        data[64 + t] = data[t ^ 1] + near[t ^ 1];
      }})",
                                     barrier)));
    return places(check(kernel, groups(1), cpu.zeros<std::uint32_t>(128)));
  };
  EXPECT_THAT(with("workgroupBarrier();"), ElementsAre("race data 4 5"));
  EXPECT_THAT(with("storageBarrier();"), ElementsAre("race near 4 5"));
  EXPECT_THAT(with("storageBarrier(); workgroupBarrier();"), IsEmpty());
}

/// Tables say which cell each thread reads and writes in each round; the verdict must be that of comparing all pairs.
TEST(Check, AgreesWithComparingAllPairs) {
  constexpr int kThreads = 64;
  constexpr int kRounds = 3;
  const Device cpu = Device::open("cpu");
  const Kernel kernel =
      cpu.compile(cuda(R"(__global__ void k(int* cells, const int* from, const int* to, int barriers) {
    for (int round = 0; round < 3; ++round) {
      const int at = (round * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
      const int value = cells[from[at]];
      if (to[at] >= 0) cells[to[at]] = value + 1;
      if (barriers >> round & 1) __syncthreads();
    }
  })"));
  std::mt19937 random(5);
  int racy_trials = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const int barriers = static_cast<int>(random() % 4);
    std::vector<int> from(2 * kThreads * kRounds);
    for (std::size_t at = 0; at < from.size(); ++at) from[at] = static_cast<int>(at % (2 * kThreads));
    std::vector<int> to = from;
    for (int& cell : to) cell = random() % 3 <= static_cast<unsigned>(trial % 3) ? cell : -1;
    for (int change = 0; change < 2; ++change) (random() % 2 ? from : to)[random() % from.size()] = random() % 160;

    const auto are_ordered = [&](int a, int b) {
      const int between = (1 << b / (2 * kThreads)) - (1 << a / (2 * kThreads));
      return a % (2 * kThreads) == b % (2 * kThreads) || (a / kThreads % 2 == b / kThreads % 2 && (barriers & between));
    };
    bool races = false;
    for (int b = 0, *reads = from.data(), *writes = to.data(); b < std::ssize(from) && !races; ++b) {
      for (int a = 0; a < b; ++a) {
        const bool meet = writes[b] == reads[a] || writes[a] == reads[b] || (writes[a] >= 0 && writes[a] == writes[b]);
        races |= meet && !are_ordered(a, b);
      }
    }
    racy_trials += races ? 1 : 0;
    const CheckReport report =
        check(kernel, groups(2).block(kThreads), cpu.zeros<int>(160), cpu.upload(from), cpu.upload(to), barriers);
    ASSERT_EQ(!report.findings.empty(), races) << "trial " << trial << '\n' << to_string(report);
  }
  EXPECT_THAT(racy_trials, testing::AllOf(testing::Gt(30), testing::Lt(290)));
}

/// Stretches of threads read or write stretches of workgroup memory, as the steps of a reduction or a scan do.
TEST(Check, AgreesWithComparingStretches) {
  struct Stretch {
    int first;
    int end;
    int shift;
  };
  const Device cpu = Device::open("cpu");
  const Kernel kernel = cpu.compile(cuda(R"(
    struct Stretch { int first, end, shift; __device__ bool has(int t) const { return first <= t && t < end; } };
    __global__ void k(int* out, const Stretch* s) {
      __shared__ int cells[128];
      const int t = threadIdx.x;
      cells[t] = cells[t + 64] = t;
      __syncthreads();
      if (s[0].has(t)) out[t] = cells[t + s[0].shift];
      if (s[1].has(t)) cells[t + s[1].shift] = 1;
      if (s[2].has(t)) out[t] += cells[t + s[2].shift];
      if (s[3].has(t)) cells[t + s[3].shift] = 2;
      __syncthreads();
      out[t] += cells[t];
    })"));
  std::mt19937 random(6);
  int racy_trials = 0;
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<Stretch> stretches(4);
    for (Stretch& stretch : stretches) {
      const auto first = static_cast<int>(random() % 6 * 8);
      stretch = {first, first + static_cast<int>(random() % 4 * 8),
                 std::array{0, 0, 0, 1, 8, 15, 16, 64}[random() % 8]};
    }
    bool races = false;
    for (const Stretch& write : {stretches[1], stretches[3]}) {
      for (const Stretch& other : stretches) {
        races |= other.shift != write.shift && std::max(write.first + write.shift, other.first + other.shift) <
                                                   std::min(write.end + write.shift, other.end + other.shift);
      }
    }
    racy_trials += races ? 1 : 0;
    const CheckReport report = check(kernel, groups(1).block(64), cpu.zeros<int>(64), cpu.upload(stretches));
    ASSERT_EQ(!report.findings.empty(), races) << "trial " << trial << '\n' << to_string(report);
  }
  EXPECT_THAT(racy_trials, testing::AllOf(testing::Gt(30), testing::Lt(270)));
}

LANEWISE_DEVICE_SUITE(Checking);

TEST_P(Checking, TheLaunchRunsOnce) {
  const auto out = device().upload<int>({1, 2, 3});
  const Kernel kernel = kernel_of(device(), "out[t] += flag[t];");
  EXPECT_THAT(places(check(kernel, groups(1).block(3), out, device().upload<int>({10, 20, 30}))), IsEmpty());
  EXPECT_THAT(out.download(), ElementsAre(11, 22, 33));
  EXPECT_THAT(places(check(kernel, groups(1).block(3), out, out.view(0, 2))), ElementsAre("out of range flag 2"));
}

TEST_P(Checking, AWarpOperationMayComeBeforeASpinLoop) {
  const auto out = device().zeros<int>(1);
  const Kernel kernel = kernel_of(device(), "__syncwarp(); while (atomicCAS(flag, 0, 0) != 0) {} atomicAdd(out, 1);");
  if (on(DeviceKind::Vulkan) && device().info().subgroup_size < 32) GTEST_SKIP() << "skipped: it has no warps";
  device().run(kernel, groups(3).block(1), out, device().zeros<int>(1));
  check(kernel, groups(3).block(1), out, device().zeros<int>(1));
  EXPECT_THAT(out.download(), ElementsAre(6));
}

TEST_P(Checking, FollowsPointersInMemory) {
  const Kernel kernel =
      device().compile(cuda("__global__ void k(int* const* rows) { rows[threadIdx.x][rows[0][1]] += 1; }"));
  const auto a = device().upload<int>({5, 0});
  const auto b = device().upload<int>({7});
  const auto with = [&](const AnyBuffer& second) {
    return places(check(kernel, groups(1).block(2), device().upload<std::uint64_t>({a.address(), second.address()})));
  };
  EXPECT_THAT(with(b), IsEmpty());
  EXPECT_THAT(b.download(), ElementsAre(8));
  EXPECT_THAT(with(a), ElementsAre("race  1 1"));
}

TEST_P(Checking, TheSwitchCoversLaunchesAndBatches) {
  const auto out = device().zeros<int>(8);
  const auto flag = device().zeros<int>(8);
  const Kernel scatter = kernel_of(device(), "out[flag[t]] = t;");
  const Grid grid = groups(1).block(8);
  check_launches(device(), true);
  device().batch().run(kernel_of(device(), "flag[t] = t;"), grid, out, flag).run(scatter, grid, out, flag).submit();
  EXPECT_THAT(out.download(), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7));

  device().batch().clear(flag).run(scatter, grid, out, flag).submit();
  EXPECT_THAT([&] { device().wait(); }, testing::ThrowsMessage<Error>(HasSubstr("kernel.cu:2: data race on out[0]")));
  EXPECT_THROW(device().run(scatter, grid, out, flag).wait(), Error);
  check_launches(device(), false);
  device().run(scatter, grid, out, flag).wait();
  EXPECT_THAT(places(take_findings(device())), ElementsAre("race out 2 2"));
  EXPECT_THAT(places(take_findings(device())), IsEmpty());
}

TEST_P(Checking, SubgroupsHaveTheDevicesSize) {
  const Kernel kernel = device().compile(wgsl(R"(@group(0) @binding(0) var<storage, read_write> sums: array<u32>;
    @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) t: u32, @builtin(subgroup_size) size: u32) {
      let slot = subgroupBroadcastFirst(t) / size + subgroupAdd(1u) - size;
      if subgroupElect() { sums[slot] = 1; }
    })"));
  const std::size_t subgroups = 64 / std::min(device().info().subgroup_size, 32U);
  EXPECT_THAT(places(check(kernel, groups(1), device().zeros<std::uint32_t>(subgroups))), IsEmpty());
  EXPECT_THAT(places(check(kernel, groups(1), device().zeros<std::uint32_t>(subgroups - 1))), testing::SizeIs(1));
}

}  // namespace
}  // namespace lanewise::test
