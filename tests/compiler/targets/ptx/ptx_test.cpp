#include <cstdlib>

#include "support/devices.hpp"
#include "support/scratch.hpp"

namespace lanewise::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::string ptx_of(const Source& source, const std::string& target = "ptx:sm_90") {
  return Package::compile(source, {target}).code(target);
}

/// Reaches each operation, each memory and each kind of fault.
const std::vector<Source> kKernels{cuda(R"(
      #include <cassert>
      #include <cstdio>
      struct Job { float** rows; double scale; char tag; };
      __global__ void k(Job job, int* counts, double* sums, long long* wide) {
        __shared__ float tile[20000];
        extern __shared__ short spare[];
        static const float table[3] = {1, 2, 3};
        const int t = threadIdx.x + threadIdx.y * blockDim.x + blockIdx.z * gridDim.y;
        float own[40];
        own[counts[t]] = table[t] * job.rows[t][job.tag];
        tile[t] = sinf(own[t]) + __expf(spare[t]) + rsqrtf(t) + lgammaf(t);
        __syncthreads();
        assert(tile[t + 1] != 3);
        atomicAdd(&tile[0], __shfl_xor_sync(~0u, tile[t], 1));
        __syncwarp();
        __threadfence();
        atomicAdd(sums, pow(job.scale, tile[t]));
        wide[t] = (long long)sums[1] / counts[0] + __ballot_sync(__activemask(), t > 3);
        if (atomicCAS(counts, 0, unsigned(tile[t])) == 5) printf("%d %s\n", t, t ? "a" : "b");
      })"),
                                   wgsl(R"(
      @group(0) @binding(0) var<storage, read_write> data: array<vec4f>;
      var<workgroup> cells: array<atomic<u32>, 99>;
      @compute @workgroup_size(8, 8) fn main(@builtin(local_invocation_index) i: u32) {
        var v = data[i];
        if subgroupElect() { v = sin(v) / sqrt(v) + exp2(v) * log2(v) + cos(v); }
        let whole = vec4u(v);
        atomicMax(&cells[whole.x], subgroupAdd(whole.y) + subgroupExclusiveMul(whole.z));
        workgroupBarrier();
        data[i] = subgroupMax(v) + f32(atomicLoad(&cells[i])) + f32(subgroupInclusiveAdd(f16(v.w)));
      })")};

bool ptxas(const std::string& arguments) {
  // NOLINTNEXTLINE(bugprone-command-processor)
  return std::system(fmt::format("'{}' {}", LANEWISE_PTXAS, arguments).c_str()) == 0;
}

TEST(Ptx, AssemblesForOldAndNewArchitectures) {
  if (!ptxas("--version >/dev/null")) GTEST_SKIP() << "skipped: ptxas is neither on the PATH nor to be had from PyPI";
  const TemporaryFolder folder;
  for (const Source& source : kKernels) {
    for (const std::string arch : {"sm_75", "sm_90", "sm_120"}) {
      const std::string file = folder.write("k.ptx", ptx_of(source, "ptx:" + arch));
      EXPECT_TRUE(ptxas(fmt::format("-arch={} -o /dev/null '{}'", arch, file))) << source.name << " for " << arch;
    }
  }
}

TEST(Ptx, ConvertsInOneInstruction) {
  const std::string ptx = ptx_of(cuda("__global__ void k(int* out, float x) { *out = x; }"));
  EXPECT_THAT(ptx, HasSubstr("cvt.rzi.s32.f32"));
  EXPECT_THAT(ptx, Not(HasSubstr("setp.nan")));
}

TEST(Ptx, RoundsToBfloat16InOneInstructionWhereThereIsOne) {
  const Source source = cuda("__global__ void k(__nv_bfloat16* out, float x) { *out = x; }");
  EXPECT_THAT(ptx_of(source), HasSubstr("cvt.rn.bf16x2.f32"));
  EXPECT_THAT(ptx_of(source, "ptx:sm_75"), Not(HasSubstr("bf16")));
}

TEST(Ptx, KeepsVectorAccessesWhole) {
  const std::string ptx = ptx_of(cuda(R"(
    __global__ void k(float4* out, const float4* in) {
      const float4 v = in[threadIdx.x];
      out[threadIdx.x] = make_float4(v.w, v.z, v.y + 1, v.x);
    })"));
  EXPECT_THAT(ptx, testing::ContainsRegex("ld\\.global\\.v(4\\.b32|2\\.b64)"));
  EXPECT_THAT(ptx, testing::ContainsRegex("st\\.global\\.v(4\\.b32|2\\.b64)"));
}

TEST(Ptx, ReadsTheLongestParameterInPlace) {
  EXPECT_THAT(ptx_of(cuda(R"(
    struct Table { unsigned words[8182]; };
    __global__ void k(unsigned* out, Table table) { *out = table.words[threadIdx.x]; })")),
              Not(HasSubstr(".local")));
}

TEST(Ptx, StreamsNontemporalAccesses) {
  const std::string ptx = ptx_of(cuda(R"(
    __global__ void k(float* out, const double* in) {
      __builtin_nontemporal_store(float(__builtin_nontemporal_load(in + threadIdx.x)), out + threadIdx.x);
    })"));
  EXPECT_THAT(ptx, HasSubstr("ld.global.cs.v2.b32"));
  EXPECT_THAT(ptx, HasSubstr("st.global.cs.b32"));
}

LANEWISE_DEVICE_SUITE(InlineAssembly);

TEST_P(InlineAssembly, SeesRealAddressesOnCudaAndIsRefusedElsewhere) {
  const Source source = cuda(R"(__global__ void k(int* out) {
      __shared__ int cells[2];
      asm volatile("st.shared.u32 [%0], %1;" :: "r"(unsigned(__cvta_generic_to_shared(cells + 1))), "r"(7) : "memory");
      asm volatile("st.global.u32 [%0], %1;" :: "l"(out + 1), "r"(cells[1] + 1) : "memory");
    })");
  auto out = device().zeros<int>(2);
  if (!on(DeviceKind::Cuda)) {
    EXPECT_ERROR(device().run(source, groups(1).block(1), out), Unsupported, "kernel.cu:3");
    return;
  }
  device().run(source, groups(1).block(1), out);
  EXPECT_THAT(out.download(), ElementsAre(0, 8));
}

}  // namespace
}  // namespace lanewise::test
