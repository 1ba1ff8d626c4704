// The checker on Lanewise's own kernels.
#include <numeric>
#include <random>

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

/// The CPU device's primitives are host code, so only the other devices launch anything here.
LANEWISE_DEVICE_SUITE(Primitives);

TEST_P(Primitives, HaveNoFindings) {
  std::vector<std::uint32_t> items(70'001);
  std::ranges::generate(items, std::mt19937());
  const auto keys = device().upload(items);
  const auto sums = device().zeros<std::uint32_t>(items.size());
  check_launches(device(), true);
  EXPECT_NO_THROW({
    inclusive_scan(keys, sums);
    sort(keys);
    device().wait();
  });
  check_launches(device(), false);
  EXPECT_EQ(to_string(take_findings(device())), "No findings.");
  EXPECT_EQ(sums.download().back(), std::accumulate(items.begin(), items.end(), 0U));
  EXPECT_TRUE(std::ranges::is_sorted(keys.download()));
}

}  // namespace
}  // namespace lanewise::test
