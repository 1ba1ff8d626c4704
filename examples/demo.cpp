// Draws two pictures on every device, checks that the devices agree, and saves the pictures side by side.
#include <fmt/core.h>
#include <stb/stb_image_write.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <lanewise/lanewise.hpp>

namespace {

namespace lw = lanewise;

using Pixel = std::array<std::uint8_t, 4>;
using Picture = std::vector<Pixel>;
/// Draws a square picture with that many pixels to a side.
using Painter = std::function<Picture(int)>;

constexpr int kSide = 720;

Painter galaxies(const lw::Device& device) {
  const lw::Kernel simulate = device.compile(lw::read_source(EXAMPLES_DIR "/galaxies.wgsl"), {.entry = "simulate"});
  const lw::Kernel develop = simulate.sibling("develop");
  return [=](int side) {
    const int stars = side * side * 3 / 4;
    const auto light = device.zeros<std::uint32_t>(2 * side * side);
    const auto pixels = device.zeros<std::uint32_t>(side * side);
    device.run(simulate, lw::threads(stars), light, lw::arg("picture.side", side), lw::arg("picture.stars", stars));
    device.run(develop, lw::threads(side, side), light, pixels, lw::arg("picture.side", side),
               lw::arg("picture.stars", stars));
    return pixels.as<Pixel>().download();
  };
}

Painter julia(const lw::Device& device) {
  // These orbits are chaotic, so the devices must round alike.
  const lw::Kernel kernel =
      device.compile(lw::read_source(EXAMPLES_DIR "/julia.cu"), {.entry = "julia<2>", .strict_float = true});
  return [=](int side) {
    const auto pixels = device.zeros<Pixel>(side * side);
    device.run(kernel, lw::threads(side, side).block(16, 16), pixels, side);
    return pixels.download();
  };
}

struct Example {
  const char* name;
  Painter (*compile)(const lw::Device&);
};

constexpr Example kExamples[] = {{"galaxies.wgsl", galaxies}, {"julia.cu", julia}};

double milliseconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return 1e3 * lw::Seconds(std::chrono::steady_clock::now() - start).count();
}

/// The share of pixels that look the same. Orbits magnify rounding, so a few never do.
double agreement(const Picture& a, const Picture& b) {
  const auto alike = [](int x, int y) { return std::abs(x - y) <= 16; };
  double same = 0;
  for (std::size_t i = 0; i < a.size(); ++i) same += std::ranges::equal(a[i], b[i], alike) ? 1 : 0;
  return same / static_cast<double>(a.size());
}

/// Prints a row for each device, and gives the first one's picture.
Picture draw_everywhere(const Example& example, bool& all_agree) {
  Picture first;
  for (const lw::DeviceInfo& info : lw::Device::list()) {
    fmt::print("{:<15}{:<10}{:<34.32}", example.name, lw::device_id(info), info.name);
    try {
      const lw::Device device = lw::Device::open(info.kind, info.index);
      Painter paint;
      Picture picture;
      // Drivers finish compiling at the first launch, so a tiny picture counts as part of that.
      const double compiling = milliseconds([&] { (paint = example.compile(device))(2); });
      const double drawing = milliseconds([&] { picture = paint(kSide); });
      const double same = first.empty() ? 1 : agreement(first, picture);
      fmt::print("{:>7.0f} ms{:>8.1f} ms{:>11}\n", compiling, drawing,
                 first.empty() ? "" : fmt::format("{:.2f}%", 100 * same));
      all_agree &= same > 0.995;
      if (first.empty()) first = std::move(picture);
    } catch (const lw::Error& error) {
      if (error.kind() != lw::ErrorKind::Unsupported) throw;
      fmt::print("skipped: {}\n", error.what());
    }
  }
  return first;
}

}  // namespace

int main(int argc, char** argv) try {
  const char* path = argc > 1 ? argv[1] : BUILD_DIR "/demo.png";
  constexpr int kWidth = kSide * std::size(kExamples);
  Picture whole(kWidth * kSide);
  bool all_agree = true;
  fmt::print("{:<15}{:<44}{:>10}{:>11}{:>11}\n", "kernel", "device", "compile", "run", "agreement");
  for (std::size_t i = 0; i < std::size(kExamples); ++i) {
    const Picture picture = draw_everywhere(kExamples[i], all_agree);
    for (std::size_t at = 0; at < picture.size(); ++at)
      whole[at / kSide * kWidth + i * kSide + at % kSide] = picture[at];
  }
  if (stbi_write_png(path, kWidth, kSide, 4, whole.data(), 0) == 0)
    throw std::runtime_error(fmt::format("cannot write {}", path));
  fmt::print("\nWrote {}.{}\n", path, all_agree ? "" : " The devices disagree.");
  return all_agree ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "\n{}\n", error.what());
  return 1;
}
