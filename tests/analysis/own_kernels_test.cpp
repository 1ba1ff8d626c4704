// The checker on Lanewise's own kernels.
#include <cstdlib>
#include <numeric>
#include <random>

#include "lanewise/aggregate.hpp"
#include "lanewise/analysis.hpp"
#include "support/devices.hpp"

namespace lanewise::test {
namespace {

using namespace analysis;

struct Benchmark {
  std::string name;
  Grid grid;
};

void PrintTo(const Benchmark& benchmark, std::ostream* stream) { *stream << benchmark.name; }

class Benchmarks : public testing::TestWithParam<Benchmark> {
 protected:
  /// Every buffer is large enough for any of them, and every size is `kSize`.
  static CheckReport report_on(const Source& source) {
    const Device cpu = Device::open("cpu");
    const Kernel kernel = cpu.compile(source);
    std::vector<std::uint32_t> items(kSize * kSize);
    std::ranges::generate(items, std::mt19937());
    std::vector<Argument> arguments;
    for (const Parameter& parameter : kernel.interface().parameters) {
      if (parameter.kind == ParameterKind::Buffer) {
        arguments.emplace_back(cpu.upload(items).as({}));
      } else if (parameter.type.kind == Type::Kind::Struct) {
        arguments.emplace_back(std::vector<Number>(parameter.type.members.size(), kSize));
      } else {
        arguments.emplace_back(kSize);
      }
    }
    Grid grid = GetParam().grid;
    if (source.language == Language::Wgsl) grid.block_size.reset();
    return check(kernel, grid, Arguments(arguments));
  }

  static constexpr int kSize = 512;
};

TEST_P(Benchmarks, NeedEveryBarrier) {
  for (const auto& [suffix, barrier] :
       {std::pair<std::string, std::string>{".cu", "__syncthreads();"}, {".wgsl", "workgroupBarrier();"}}) {
    const Source whole = read_source(BENCH_KERNELS "/" + GetParam().name + suffix);
    EXPECT_EQ(to_string(report_on(whole)), "No findings.");
    ASSERT_THAT(whole.text, testing::HasSubstr(barrier));
    for (std::size_t at = whole.text.find(barrier); at != std::string::npos; at = whole.text.find(barrier, at + 1)) {
      Source broken = whole;
      broken.text.erase(at, barrier.size());
      EXPECT_THAT(report_on(broken).findings, testing::Contains(testing::Field(&Finding::kind, FindingKind::Race)))
          << whole.name << " without the barrier at byte " << at;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Benchmarks,
                         testing::Values(Benchmark{"reduce", groups(2)}, Benchmark{"scan", groups(2)},
                                         Benchmark{"softmax", groups(2)}, Benchmark{"histogram", groups(2)},
                                         Benchmark{"nbody", groups(2)}, Benchmark{"matmul_registers", groups(1)},
                                         Benchmark{"matmul_tiled", groups(2).block(16, 16)}));

/// On the CPU device most are host code, and launch nothing.
class Primitives : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    has_device_ = !IsSkipped();
    if (has_device_) check_launches(device(), true);
  }

  /// A finding fails the wait.
  void TearDown() override {
    if (!has_device_) return;
    EXPECT_NO_THROW(device().wait());
    check_launches(device(), false);
    EXPECT_EQ(to_string(take_findings(device())), "No findings.");
  }

  template <typename T>
  Buffer<T> items(std::size_t size = 70'001) const {
    std::mt19937 random;
    std::vector<T> values(size);
    for (T& value : values) value = std::is_floating_point_v<T> ? static_cast<T>(random() % 4096) / 256 : random();
    return device().upload(values);
  }

  /// For those whose instrumented code takes too long to compile for every run of the tests.
  bool is_slow_here() const { return !device().info().is_gpu && std::getenv("LANEWISE_CHECK") == nullptr; }

 private:
  bool has_device_ = false;
};
LANEWISE_ON_EVERY_DEVICE(Primitives);

constexpr const char* kSlow = "skipped: without a GPU, this runs only with LANEWISE_CHECK=1";

TEST_P(Primitives, Scan) {
  const auto in = items<std::uint32_t>();
  const std::vector<std::uint32_t> host = in.download();
  EXPECT_EQ(inclusive_scan(in).download().back(), std::accumulate(host.begin(), host.end(), 0U));
}

TEST_P(Primitives, MapAndReduce) {
  const auto in = items<float>();
  EXPECT_EQ(sum(map(in, "a * 2")), 2 * sum(in));
  EXPECT_EQ(in.download().at(argmin(in)), 0);
}

TEST_P(Primitives, HistogramAndAggregate) {
  EXPECT_EQ(histogram<int>(items<float>(), 100, {.range = {{0, 16}}}).size(), 100);
  std::ignore = aggregate(Column(items<std::int32_t>()));
}

TEST_P(Primitives, TransposeAndSums) {
  const auto matrix = items<float>(300 * 170);
  EXPECT_EQ(transpose(matrix, {300, 170}).size(), 300 * 170);
  EXPECT_EQ(row_sums(matrix, {300, 170}).size(), 300);
  EXPECT_EQ(column_sums(matrix, {300, 170}).size(), 170);
}

TEST_P(Primitives, Select) { std::ignore = select_if(items<float>(), "a > 5"); }

TEST_P(Primitives, RunLengths) { std::ignore = run_length_encode<int>(items<std::int32_t>()); }

TEST_P(Primitives, Sort) {
  if (is_slow_here()) GTEST_SKIP() << kSlow;
  const auto keys = items<std::uint32_t>();
  sort(keys);
  EXPECT_TRUE(std::ranges::is_sorted(keys.download()));
}

TEST_P(Primitives, LongSortOfPairs) {
  if (is_slow_here()) GTEST_SKIP() << kSlow;
  sort_pairs(items<std::uint32_t>(700'001), items<float>(700'001));
}

TEST_P(Primitives, Matmul) {
  if (is_slow_here()) GTEST_SKIP() << kSlow;
  if (on(DeviceKind::Cuda)) GTEST_SKIP() << "skipped: on CUDA it may use inline PTX, which the CPU cannot run";
  EXPECT_EQ(matmul(items<float>(150 * 70), items<float>(70 * 130), {150, 130, 70}).size(), 150 * 130);
}

TEST_P(Primitives, Distances) {
  if (is_slow_here()) GTEST_SKIP() << kSlow;
  EXPECT_EQ(pairwise_distance(items<float>(150 * 20), items<float>(300 * 20), 20).size(), 150 * 300);
}

TEST_P(Primitives, NearestNeighbours) {
  if (is_slow_here()) GTEST_SKIP() << kSlow;
  std::ignore = nearest_neighbours(items<float>(150 * 20), items<float>(300 * 20), 20, 5);
}

TEST_P(Primitives, Density) {
  if (is_slow_here()) GTEST_SKIP() << kSlow;
  EXPECT_EQ(sph_density(items<float>(3 * 5000), items<float>(5000), 1.0).size(), 5000);
}

}  // namespace
}  // namespace lanewise::test
