#include "numeric/numbers.hpp"

namespace lanewise::test {
namespace {

using testing::Each;
using testing::ElementsAre;

/// Calls `visit(i, j, q²)` for each pair that is nearer than `h`.
template <typename T, typename Visit>
void for_each_near_pair(const std::vector<T>& positions, std::size_t dimensions, double h, Visit visit) {
  const std::size_t count = positions.size() / dimensions;
  const T* at = positions.data();
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < count; ++j) {
      long double squared = 0;
      for (std::size_t axis = 0; axis < dimensions && squared < 1; ++axis) {
        const long double difference =
            (at[i * dimensions + axis] - static_cast<long double>(at[j * dimensions + axis])) / h;
        squared += difference * difference;
      }
      if (squared < 1) visit(i, j, squared);
    }
  }
}

class Particles : public NumericTest {
 protected:
  template <typename T>
  void check(const char* what, const std::vector<T>& positions, double h, std::size_t dimensions = 3) {
    const auto masses = random_numbers<T>(positions.size() / dimensions, 9, 0.5, 2);
    std::vector<Exact> exact(masses.size());
    for_each_near_pair(positions, dimensions, h, [&](std::size_t i, std::size_t j, long double squared) {
      exact[i].add(masses[j] * (1 - squared) * (1 - squared));
    });
    const auto densities = sph_density(positions, masses, h, {.dimensions = dimensions, .on = device()});
    EXPECT_LE(worst_error(densities, exact), 32 * kRoundoff<T>) << what;
  }

  /// A user's kernel must write, for each point, the sum of one more than each neighbour's index.
  void check_search(const Source& source) {
    auto positions = random_integers<float>(3 * 900, 1, -9, 9);
    for (const float outlier : {0.F, -1e30F}) {
      positions[0] = outlier;
      std::vector<std::uint32_t> expected(900);
      for_each_near_pair(positions, 3, 2.5, [&](std::size_t i, std::size_t j, auto) { expected[i] += j + 1; });
      const NeighbourGrid grid(positions, 2.5, {.on = device()});
      const auto sums = device().zeros<std::uint32_t>(grid.size());
      device().run(source, threads(grid.size()), grid.buffer(), sums);
      EXPECT_EQ(sums.download(), expected);
    }
  }
};
LANEWISE_ON_EVERY_DEVICE(Particles);

TEST_P(Particles, HaveTheDensityOfTheFormula) {
  const auto positions = device().upload<std::array<float, 3>>({{0, 0, 0}, {0.5, 0, 0}, {2.5, 0, 0}});
  EXPECT_THAT(sph_density(positions, device().upload<float>({1, 1, 3}), 2).download(),
              ElementsAre(1.87890625, 1.87890625, 3));
  EXPECT_TRUE(sph_density(positions.view(0, 0), device().zeros<float>(0), 2).empty());
}

TEST_P(Particles, MayLieAnywhere) {
  auto cloud = random_numbers<float>(3 * 1001, 1);
  check("a cloud", cloud, 0.4);
  check("one cell", std::vector(cloud.begin(), cloud.begin() + 300), 100);
  check("sparse", cloud, 0.05);
  check("far from the origin", random_numbers<float>(3 * 700, 2, 1e6, 1e6 + 2), 0.375);
  check("coarser than the radius", random_numbers<float>(3 * 700, 3, 3e7, 3e7 + 12), 2.5);
  check("tiny", random_numbers<float>(3 * 300, 4, 0, 4e-12), 1e-12);
  check("a plane", random_numbers<float>(2 * 900, 5), 0.125, 2);
  check("doubles", random_numbers<double>(3 * 700, 6, -1e12, -1e12 + 4), 1);
  for (std::size_t i = 0; i < 12; ++i) cloud[i] = std::array{3.4e38F, -1e20F, 7e9F}[i % 3];
  cloud[13] = -3.4e38F;
  check("outliers", cloud, 0.4);
  for (std::size_t i = 0; i < cloud.size(); ++i) cloud[i] = i % 3 == 1 ? 0.13F * i : 0;
  check("a line", cloud, 1);
}

TEST_P(Particles, HaveKernelsThatIntegrateToOne) {
  constexpr int kReach = 8;
  constexpr double kSpacing = 0.25;
  for (const std::size_t dimensions : {2, 3}) {
    // A lattice of unit density, whose first particle is in the middle.
    std::vector<float> positions;
    const auto count = static_cast<int>(std::pow(2 * kReach, dimensions));
    for (int i = 0; i < count; ++i) {
      for (int axis = 0, rest = i; axis < int(dimensions); ++axis, rest /= 2 * kReach) {
        positions.push_back(kSpacing * ((rest + kReach) % (2 * kReach) - kReach));
      }
    }
    const NeighbourGrid grid(positions, kReach * kSpacing, {dimensions, device()});
    const std::vector<float> masses(count, std::pow(kSpacing, dimensions));
    for (const SphKernel kernel : {SphKernel::Poly6, SphKernel::Spiky, SphKernel::CubicSpline, SphKernel::Wendland}) {
      EXPECT_NEAR(sph_density(grid, masses, {kernel})[0], 1, 0.006)
          << "kernel " << static_cast<int>(kernel) << " in " << dimensions;
    }
  }
}

TEST_P(Particles, FeelOnlyTheMassesNearThem) {
  const std::vector<float> positions{0, 0, 0, 1.01, 0, 0};
  EXPECT_THAT(sph_density(positions, std::vector{2.F, kInfinity}, 1, {.on = device()}), ElementsAre(2, kInfinity));
}

TEST_P(Particles, GiveTheSameBitsEveryTime) {
  const auto positions = device().upload(random_numbers<float>(3 * 20000, 1));
  const auto masses = device().upload(random_numbers<float>(20000, 2));
  EXPECT_TRUE(sph_density(positions, masses, 0.15).download() == sph_density(positions, masses, 0.15).download());
}

TEST_P(Particles, MayCrowdIntoAFewCells) {
  // More than a workgroup's memory holds of one bin, on a lattice whose sums are exact.
  constexpr std::size_t kCount = 6000;
  std::vector<float> positions(3 * kCount);
  for (std::size_t i = 0; i < kCount; ++i) positions[3 * i] = static_cast<float>(i * 7 % 20) / 2;
  const auto densities = sph_density(positions, std::vector(kCount, 1.F), 1, {.on = device()});
  for (std::size_t i = 0; i < kCount; ++i) {
    const bool is_at_end = positions[3 * i] == 0 || positions[3 * i] == 9.5;
    ASSERT_EQ(densities[i], 300 * (1 + (is_at_end ? 1 : 2) * 0.5625)) << i;
  }
}

TEST_P(Particles, FillManyTilesInAnyOrder) {
  // A lattice, whose sums are exact. On a GPU it has more tiles than a workgroup gathers at once.
  const std::size_t side = device().info().is_gpu ? 170 : 30;
  const std::size_t count = side * side * side;
  for (const std::size_t step : {1, 7919}) {
    std::vector<float> positions;
    std::vector<float> expected(count, 1);
    for (std::size_t i = 0; i < count; ++i) {
      std::size_t inner = 0;
      std::size_t pairs = 0;
      for (std::size_t axis = 0, rest = i * step % count; axis < 3; ++axis, rest /= side) {
        const std::size_t ways = rest % side == 0 || rest % side == side - 1 ? 1 : 2;
        positions.push_back(static_cast<float>(rest % side));
        pairs += inner * ways;
        inner += ways;
      }
      const std::size_t corners = 1 << (inner - 3);
      expected[i] += static_cast<float>(9 * inner + 4 * pairs + corners) / 16;
    }
    const std::vector<float> masses(count, 1);
    EXPECT_TRUE(sph_density(positions, masses, 2, {.on = device()}) == expected) << step;
    positions[3 * 20000] = positions.back() = kNan;
    EXPECT_ERROR(sph_density(positions, masses, 2, {.on = device()}), Argument, "point 20000 ");
  }
}

TEST_P(Particles, NeedTheSameMemoryWithAnOutlier) {
  auto positions = random_numbers<float>(3 * 30000, 1);
  const std::size_t bytes = NeighbourGrid(positions, 0.1, {.on = device()}).buffer().size_bytes();
  positions[7] = 1e30;
  EXPECT_EQ(NeighbourGrid(positions, 0.1, {.on = device()}).buffer().size_bytes(), bytes);
  EXPECT_LT(bytes, 29 * 30000);
}

TEST_P(Particles, AreSearchedByCudaKernels) {
  check_search(cuda(NeighbourGrid::source(Language::Cuda) + R"(
    __global__ void tally(const lanewise::Grid<float>* grid, unsigned* sums) {
      if (global_id_x >= grid->size) return;
      const auto point = grid->points()[global_id_x];
      unsigned& sum = sums[grid->index_at(global_id_x)];
      grid->for_each_neighbour(point.x, point.y, point.z, [&](unsigned j, auto...) { sum += j + 1; });
    })"));
}

TEST_P(Particles, AreSearchedByWgslKernels) {
  check_search(wgsl(R"(
    @group(0) @binding(0) var<storage> neighbour_grid: array<u32>;
    @group(0) @binding(1) var<storage, read_write> sums: array<u32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
      if id.x >= grid_size() { return; }
      var search = search_neighbours(grid_point_at(id.x));
      while next_neighbour(&search) { sums[grid_index_at(id.x)] += search.index + 1; }
    })" + NeighbourGrid::source(Language::Wgsl)));
}

TEST_P(Particles, MoveInABatch) {
  const auto positions = device().upload<float>({9, 0, 0, 0, 0, 0});
  const auto masses = device().upload<float>({1, 1});
  const auto densities = device().zeros<float>(2);
  const NeighbourGrid grid(positions, 2);
  EXPECT_THAT(grid.order().download(), ElementsAre(1, 0));
  Batch batch = device().batch();
  grid.update(positions, batch);
  sph_density(grid, masses, densities, {.on = batch});
  positions.view(0, 1).fill(0.5);
  batch.submit();
  EXPECT_THAT(densities.download(), Each(1.87890625));
  positions.view(0, 1).fill(kNan);
  EXPECT_ERROR(batch.submit().wait(), Fault, "finite");
  EXPECT_THAT(densities.download(), Each(1.87890625));
}

TEST_P(Particles, RefuseBadArguments) {
  const auto positions = device().zeros<float>(9);
  const auto masses = device().zeros<float>(3);
  const auto out = device().upload<float>({7, 7, 7});
  for (const double h : {0.0, -1.0, 1e-30, double{kInfinity}, double{kNan}}) {
    EXPECT_ERROR(sph_density(positions, masses, out, h), Argument, "'h'", "positive");
  }
  EXPECT_ERROR(sph_density(positions, masses.view(1), out, 1), Argument, "3 positions", "'masses' has 2");
  EXPECT_ERROR(sph_density(positions.view(1), masses, out, 1), Argument, "not whole points");
  EXPECT_ERROR(sph_density(positions, masses, out, 1, {.dimensions = 1}), Argument, "2 or 3");
  EXPECT_ERROR(sph_density(positions, device().zeros<double>(3), 1), ArgumentType, "'masses' must hold f32");
  EXPECT_ERROR(NeighbourGrid(positions, 1).update(positions.view(3)), Argument, "made for 3");
  for (const float bad : {kNan, -kInfinity}) {
    positions.view(5).fill(bad);
    EXPECT_ERROR(sph_density(positions, masses, out, 1), Argument, "point 1", "not finite");
    EXPECT_ERROR(NeighbourGrid(positions, 1), Argument, "point 1", "not finite");
  }
  EXPECT_THAT(out.download(), Each(7));
}

}  // namespace
}  // namespace lanewise::test
