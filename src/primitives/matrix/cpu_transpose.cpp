// A tile is turned into the second-level cache, so that memory is both read and written in long runs.
#include "primitives/matrix/cpu_transpose.hpp"

// clang-format off
#define HWY_TARGET_INCLUDE "primitives/matrix/cpu_transpose.cpp"
#include "primitives/cpu/simd.hpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/cache_control.h>
#include "primitives/tiles/cpu_vectors-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace lanewise::primitives::cpu::HWY_NAMESPACE {

template <typename T>
class Transposer {
 public:
  Transposer(const T* in, T* out, std::size_t rows, std::size_t columns)
      : in_(in), out_(out), rows_(rows), columns_(columns), streams_(rows * columns * sizeof(T) >= kStreamedBytes) {}

  void run() const {
    const std::size_t across = tiles_in(columns_);
    for_each_unit(tiles_in(rows_) * across, [&](std::size_t tile) {
      move_tile(part_of(rows_, tile / across), part_of(columns_, tile % across));
    });
  }

 private:
  static constexpr hn::ScalableTag<T> d{};
  static constexpr std::size_t kLanes = hn::MaxLanes(d);
  static constexpr std::size_t kCacheLine = 64 / sizeof(T);
  static constexpr std::size_t kTile = 1024 / sizeof(T);
  static constexpr std::size_t kPitch = kTile + kCacheLine;
  static_assert(kPitch * kPitch * sizeof(T) <= sizeof(Room::block));
  static constexpr std::size_t kStreamedBytes = 8 << 20;

  struct Part {
    std::size_t first;
    std::size_t count;
  };

  /// The last tile also takes a rest that is less than a vector.
  static std::size_t tiles_in(std::size_t size) { return divide_up(size - (kLanes - 1), kTile); }
  static Part part_of(std::size_t size, std::size_t number) {
    return {number * kTile, number + 1 == tiles_in(size) ? size - number * kTile : kTile};
  }

  void move_tile(Part rows, Part columns) const {
    T* turned = reinterpret_cast<T*>(own_room().block);
    const T* from = in_ + rows.first * columns_ + columns.first;
    // The last square in each direction overlaps the one before.
    for (std::size_t down = 0; down < rows.count; down += kLanes) {
      const std::size_t row = std::min(down, rows.count - kLanes);
      for (std::size_t across = 0; across < columns.count; across += kLanes) {
        const std::size_t column = std::min(across, columns.count - kLanes);
        turn_square(from + row * columns_ + column, columns_, turned + column * kPitch + row, kPitch);
      }
    }
    for (std::size_t i = 0; i < columns.count; ++i) {
      write_run(turned + i * kPitch, rows.count, out_ + (columns.first + i) * rows_ + rows.first);
    }
    if (streams_) hwy::FlushStream();
  }

  void write_run(const T* from, std::size_t count, T* to) const {
    std::size_t done = 0;
    if (streams_) {
      done = std::min(count, -reinterpret_cast<std::uintptr_t>(to) % 64 / sizeof(T));
      std::copy_n(from, done, to);
      const std::size_t end = count - (count - done) % kCacheLine;
      for (; done < end; done += kLanes) hn::Stream(hn::LoadU(d, from + done), d, to + done);
    }
    std::copy(from + done, from + count, to + done);
  }

  const T* in_;
  T* out_;
  std::size_t rows_;
  std::size_t columns_;
  bool streams_;
};

void transpose_words(const Items& in, void* out, std::size_t rows, std::size_t columns) {
  if (size_of(in.type) == 4)
    return Transposer(in.as<std::uint32_t>(), static_cast<std::uint32_t*>(out), rows, columns).run();
  Transposer(in.as<std::uint64_t>(), static_cast<std::uint64_t*>(out), rows, columns).run();
}

}  // namespace lanewise::primitives::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void lanewise::primitives::cpu::transpose(const Items& in, void* out, std::size_t rows, std::size_t columns) {
  LANEWISE_DISPATCH(transpose_words)(in, out, rows, columns);
}
#endif
