#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "lanewise/analysis.hpp"
#include "support/devices.hpp"

namespace lanewise::test {
namespace {

using namespace analysis;
using testing::FieldsAre;
using testing::HasSubstr;

const Counts& on_line(const Profile& profile, std::uint32_t number) {
  const std::vector<LineCounts>& lines = profile.counts.value().lines;
  return lines
      .at(std::ranges::find(lines, number, [](const LineCounts& line) { return line.location.line; }) - lines.begin())
      .counts;
}

LANEWISE_DEVICE_SUITE(Profiling);

TEST_P(Profiling, CountsOperationsAndBytes) {
  constexpr std::uint64_t kCount = 1 << 16;
  const Kernel saxpy = device().compile(wgsl(R"(@group(0) @binding(0) var<storage> x: array<f32>;
    @group(0) @binding(1) var<storage, read_write> y: array<f32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) { y[id.x] += 3 * x[id.x]; })"));
  const auto y = device().zeros<float>(kCount);
  const auto arguments = detail::pack(device().upload(std::vector(kCount, 1.0F)), y);
  const Profile result = profile(saxpy, threads(kCount), arguments, {.launches = 3, .counting_time = Seconds(100)});
  EXPECT_THAT(y.download(), testing::Each(3));
  EXPECT_EQ(result.launches, 3);
  EXPECT_GT(result.seconds, 0);

  const KernelCounts& counts = result.counts.value();
  EXPECT_EQ(counts.total.f32_operations, 2 * kCount);
  EXPECT_EQ(counts.total.bytes_read, 8 * kCount);
  EXPECT_EQ(counts.total.bytes_written, 4 * kCount);
  EXPECT_EQ(counts.total.sectors, 12 * kCount / 32);
  EXPECT_EQ(counts.total.uncoalesced + counts.total.gathers, 0);
  EXPECT_DOUBLE_EQ(counts.roofline.intensity, 1.0 / 6);
  EXPECT_EQ(counts.roofline.ceilings.bytes_per_second, ceilings_of(device()).bytes_per_second);

  const Profile sampled = profile(saxpy, threads(kCount), arguments, {.launches = 1, .counting_time = Seconds(0)});
  EXPECT_EQ(sampled.counts.value().counted_groups, 1);
  EXPECT_EQ(sampled.counts.value().total.sectors, counts.total.sectors);
}

TEST_P(Profiling, FindsSlowLines) {
  const Kernel kernel = device().compile(cuda(R"(__global__ void k(const float* in, float* out, const float4* wide) {
    __shared__ float tile[32][32], padded[32][33];
    const int x = threadIdx.x, y = threadIdx.y;
    const float value = in[x * 32 + y];
    tile[x][y] = value;
    padded[x][y] = value;
    __syncthreads();
    const float4 four = wide[x];
    float sum = tile[y][x] + padded[y][x] + four.x + four.y + four.z + four.w;
    if (y < 2 && x % 2 == 0)
      sum *= 2;
    out[y * 32 + x] = sum;
  })"));
  const auto data = device().zeros<float>(1024);
  const Profile result =
      profile(kernel, groups(1).block(32, 8), detail::pack(data, device().zeros<float>(1024), data), {.launches = 1});
  EXPECT_EQ(on_line(result, 4).uncoalesced, 8);
  EXPECT_EQ(on_line(result, 4).sectors, 8 * 32);
  EXPECT_EQ(on_line(result, 4).least_sectors, 8 * 4);
  EXPECT_EQ(on_line(result, 4).gathers, 8);
  EXPECT_EQ(on_line(result, 5).bank_conflicts, 8 * 31);
  EXPECT_EQ(on_line(result, 6).bank_conflicts, 0);
  EXPECT_EQ(on_line(result, 8).buffer_requests, 8);
  EXPECT_EQ(on_line(result, 8).uncoalesced, 0);
  EXPECT_THAT(on_line(result, 10).divergence, FieldsAre(10, 2, 32));
  EXPECT_THAT(to_string(result), HasSubstr("kernel.cu:5: tile[x][y] = value;\n  bank conflicts: 31 for each request"));
  EXPECT_THAT(result.verdict,
              testing::Contains(HasSubstr(device().info().is_gpu ? "kernel.cu:4 is uncoalesced" : "gathers")));

  const auto json = nlohmann::json::parse(to_json(result));
  EXPECT_EQ(json["counts"]["bank_conflicts"], 8 * 31);
  EXPECT_EQ(json["occupancy"].is_null(), json["missing"].contains("occupancy"));
}

TEST_P(Profiling, PrintsOnceAndSurvivesAnEmptyGrid) {
  const Kernel kernel = device().compile(cuda(R"(__global__ void k() { printf("hello"); })"));
  std::string printed;
  device().set_print_sink([&](std::string_view text) { printed += text; });
  profile(kernel, groups(1).block(1), {}, {.launches = 4});
  const Profile empty = profile(kernel, groups(0), {});
  device().set_print_sink({});
  EXPECT_EQ(printed, "hello");
  EXPECT_THAT(to_html(empty), HasSubstr("the grid has no workgroups"));
}

LANEWISE_DEVICE_SUITE(Tracing);

TEST_P(Tracing, ListsBuffersAndWork) {
  using enum EventKind;
  const auto source = device().zeros<int>(2);
  clear_trace();
  set_tracing(true);
  const Kernel kernel = device().compile(cuda("__global__ void twice(const int* a, int* b) { b[0] = 2 * a[0]; }"));
  const auto result = device().zeros<int>(2);
  result.set_label("a \"result\"");
  result.write(std::vector{1}, 1);
  device().batch().run(kernel, groups(1).block(1), source, result).submit();
  source.copy_from(result);
  EXPECT_THAT(result.download(), testing::ElementsAre(0, 1));
  result.free();
  set_tracing(false);
  source.clear();

  const auto list = [](const TraceQuery& query) {
    std::string text;
    for (const TraceEvent& event : trace_events(query)) {
      text += fmt::format("{} {}, ", query.kind ? event.name : to_string(event.kind), event.bytes);
    }
    return text;
  };
  EXPECT_EQ(list({.buffer = result.id()}), "create 8, write 4, write 8, read 8, read 8, free 8, ");
  EXPECT_EQ(list({.kind = Copy}), "to device 4, copy 8, to host 8, ");
  EXPECT_EQ(list({.kind = Compile}), "kernel.cu 64, twice 0, ");
  EXPECT_EQ(list({.kind = Launch, .device = device().id()}), "twice 0, ");
  EXPECT_GT(trace_events({.kind = Launch}).at(0).duration, 0);

  const auto rows = nlohmann::json::parse(to_json(trace_events()))["traceEvents"];
  EXPECT_EQ(rows.size(), trace_events().size() + 2);
  EXPECT_EQ(rows.back()["name"], "free a \"result\"");
  clear_trace();
  EXPECT_EQ(list({}), "");
}

}  // namespace
}  // namespace lanewise::test
