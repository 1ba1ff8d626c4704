// A column of water collapses in a tank. Each step sorts the particles into a neighbour grid, which the library's
// density and this example's own forces then share. The step is recorded once, and submitted thousands of times.
#include <fmt/core.h>

#include <lanewise/lanewise.hpp>

#include "picture.hpp"

namespace {

namespace lw = lanewise;

using Vector = std::array<float, 2>;

struct Water {
  float mass, rest_density, sound_speed, step;
  float tank_width, tank_height;
};

constexpr float kSpacing = 0.01F;
constexpr Water kWater{1000 * kSpacing * kSpacing, 1000, 35, 1.2e-4F, 2.4F, 1.2F};
constexpr int kColumns = 70;
constexpr int kRows = 90;
constexpr std::array kMoments{0.25F, 0.6F, 1.15F, 1.5F};
constexpr int kPanelWidth = 500;
constexpr int kPanelHeight = 260;

std::vector<Vector> column_of_water() {
  std::vector<Vector> positions;
  for (int row = 0; row < kRows; ++row) {
    for (int column = 0; column < kColumns; ++column) positions.push_back({column * kSpacing, row * kSpacing});
  }
  return positions;
}

void draw(Picture& picture, int panel, const std::vector<Vector>& positions, const std::vector<Vector>& velocities) {
  constexpr int kMargin = 10;
  constexpr float kScale = (kPanelWidth - 2 * kMargin) / kWater.tank_width;
  const int left = panel % 2 * kPanelWidth + kMargin;
  const int bottom = (panel / 2 + 1) * kPanelHeight - kMargin;
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const float speed = std::hypot(velocities[i][0], velocities[i][1]);
    picture.dot(left + kScale * positions[i][0], bottom - kScale * positions[i][1], 1.5F,
                mix({20, 90, 200}, {225, 245, 255}, speed / 4));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const lw::Device device = lw::Device::best();
  lw::Source source = lw::read_source(EXAMPLES_DIR "/dam_break.cu");
  source.text.insert(0, lw::NeighbourGrid::source(lw::Language::Cuda));
  const lw::Kernel accelerate = device.compile(source, {.entry = "accelerate"});

  const auto positions = device.upload(column_of_water());
  const std::size_t count = positions.size();
  const auto velocities = device.zeros<Vector>(count);
  const auto accelerations = device.zeros<Vector>(count);
  const auto densities = device.zeros<float>(count);
  const auto masses = device.upload(std::vector(count, kWater.mass));
  const lw::NeighbourGrid grid(positions, 3 * kSpacing, {.dimensions = 2});

  lw::Batch step = device.batch();
  grid.update(positions, step);
  lw::sph_density(grid, masses, densities, {.kernel = lw::SphKernel::Wendland, .on = step});
  step.run(accelerate, lw::threads(count), grid.buffer(), densities, velocities, accelerations, kWater);
  step.run(accelerate.sibling("move"), lw::threads(count), positions, velocities, accelerations, count, kWater);

  Picture picture(2 * kPanelWidth, 2 * kPanelHeight, {14, 18, 28});
  int steps = 0;
  for (std::size_t panel = 0; panel < kMoments.size(); ++panel) {
    for (; steps * kWater.step < kMoments[panel]; ++steps) step.submit();
    draw(picture, panel, positions.download(), velocities.download());
  }
  const char* path = argc > 1 ? argv[1] : BUILD_DIR "/dam_break.png";
  picture.save(path);
  fmt::print("{} steps of {} particles on {}. Wrote {}.\n", steps, count, device.info().name, path);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
