// A picture to draw dots on, for the examples.
#pragma once

#include <stb/stb_image_write.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

using Colour = std::array<std::uint8_t, 3>;

inline Colour mix(Colour from, Colour to, float share) {
  for (std::size_t i = 0; i < from.size(); ++i)
    from[i] = std::lround(std::lerp(from[i], to[i], std::clamp(share, 0.F, 1.F)));
  return from;
}

class Picture {
 public:
  Picture(int width, int height, Colour ground) : width_(width), height_(height), pixels_(width * height, ground) {}

  Colour& at(int x, int y) { return pixels_[y * width_ + x]; }

  void dot(float x, float y, float radius, Colour colour) {
    for (int row = std::max(y - radius - 1, 0.F); row < height_ && row <= y + radius + 1; ++row) {
      for (int column = std::max(x - radius - 1, 0.F); column < width_ && column <= x + radius + 1; ++column) {
        at(column, row) = mix(at(column, row), colour, radius + 0.5F - std::hypot(column - x, row - y));
      }
    }
  }

  void save(const std::string& path) const {
    if (stbi_write_png(path.c_str(), width_, height_, 3, pixels_.data(), 0) == 0)
      throw std::runtime_error("cannot write " + path);
  }

 private:
  int width_;
  int height_;
  std::vector<Colour> pixels_;
};
