// Colours each pixel by the vote of its nearest points on three noisy spirals. All the distances would take 3 GB, and
// the search never stores them.
#include <fmt/core.h>

#include <lanewise/lanewise.hpp>
#include <numbers>
#include <random>

#include "picture.hpp"

namespace {

namespace lw = lanewise;

using Point = std::array<float, 2>;

constexpr int kSide = 520;
constexpr int kPoints = 3000;
constexpr int kVoters = 15;
/// Point `i` belongs to spiral `i % 3`.
constexpr std::array<Colour, 3> kColours{{{230, 85, 60}, {40, 150, 110}, {60, 105, 220}}};

std::vector<Point> spirals() {
  std::mt19937 engine(1);
  std::normal_distribution<float> noise(0, 12);
  std::vector<Point> points(kPoints);
  for (int i = 0; i < kPoints; ++i) {
    const float along = std::sqrt(static_cast<float>(i) / kPoints);
    const float angle = 2 * std::numbers::pi * (1.25 * along + i % 3 / 3.0);
    points[i] = {kSide * (0.5F + 0.46F * along * std::cos(angle)) + noise(engine),
                 kSide * (0.5F + 0.46F * along * std::sin(angle)) + noise(engine)};
  }
  return points;
}

}  // namespace

int main(int argc, char** argv) try {
  const lw::Device device = lw::Device::best();
  const std::vector<Point> points = spirals();
  std::vector<Point> pixels;
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x) pixels.push_back({static_cast<float>(x), static_cast<float>(y)});
  }

  const auto nearest = lw::nearest_neighbours(pixels, points, 2, kVoters, {.on = device});

  Picture picture(kSide, kSide, {});
  for (int pixel = 0; pixel < kSide * kSide; ++pixel) {
    std::array<int, 3> votes{};
    for (int i = 0; i < kVoters; ++i) ++votes[nearest.indices[pixel * kVoters + i] % 3];
    const auto winner = std::ranges::max_element(votes) - votes.begin();
    picture.at(pixel % kSide, pixel / kSide) =
        mix({255, 255, 255}, kColours[winner], 0.7F * votes[winner] / kVoters - 0.25F);
  }
  for (int i = 0; i < kPoints; ++i) picture.dot(points[i][0], points[i][1], 1.5F, kColours[i % 3]);
  const char* path = argc > 1 ? argv[1] : BUILD_DIR "/nearest.png";
  picture.save(path);
  fmt::print("The {} nearest of {} points to {} pixels, on {}. Wrote {}.\n", kVoters, kPoints, pixels.size(),
             device.info().name, path);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
