#pragma once

#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "lanewise/primitives.hpp"
#include "primitives/common/tuning.hpp"
#include "support/devices.hpp"

namespace lanewise::test {

using u8 = std::uint8_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
template <typename T>
using WordOf = std::conditional_t<sizeof(T) == 4, u32, u64>;

inline constexpr std::size_t kLarge = 4'194'305;

/// Seeded, and cheap even without optimization.
class Random {
 public:
  explicit Random(u64 seed) : state_(seed) {}

  u64 operator()() {
    u64 bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }

 private:
  u64 state_;
};

/// `make(random bits, index)` for each index.
template <typename T, typename Make>
std::vector<T> items_from(std::size_t size, Make make) {
  Random random(size);
  std::vector<T> items(size);
  T* const data = items.data();
  for (std::size_t index = 0; index < size; ++index) data[index] = static_cast<T>(make(random(), index));
  return items;
}

/// Integers of every bit, or floats from -1 to 1.
template <typename T>
std::vector<T> random_items(std::size_t size) {
  return items_from<T>(size, [](u64 bits, std::size_t) {
    return std::is_floating_point_v<T> ? static_cast<T>(static_cast<double>(static_cast<i64>(bits)) * 0x1p-63)
                                       : static_cast<T>(bits);
  });
}

/// Compares bits, and names only the first difference.
template <typename T>
testing::AssertionResult same(const std::vector<T>& got, const std::vector<T>& wanted) {
  if (got.size() != wanted.size()) return testing::AssertionFailure() << got.size() << " items, not " << wanted.size();
  if (got.empty() || std::memcmp(got.data(), wanted.data(), got.size() * sizeof(T)) == 0)
    return testing::AssertionSuccess();
  std::size_t at = 0;
  while (std::memcmp(&got[at], &wanted[at], sizeof(T)) == 0) ++at;  // NOLINT(bugprone-suspicious-memory-comparison)
  return testing::AssertionFailure() << "item " << at << " of " << got.size() << " is "
                                     << testing::PrintToString(got[at]) << ", not "
                                     << testing::PrintToString(wanted[at]);
}

template <typename T>
testing::AssertionResult same(const Buffer<T>& got, const std::vector<T>& wanted) {
  return same(got.download(), wanted);
}

/// Checks every access of the kernels, and undoes a test's changes of tuning. Software Vulkan compiles slowly, so there
/// it also shrinks the tiles and leaves out some types. LANEWISE_TEST_AS_SHIPPED turns off the checks and the savings.
/// With LANEWISE_CHECK=1 every launch goes through the race checker.
class PrimitiveTest : public DeviceTest {
 protected:
  primitives::Tuning& tuning() const { return primitives::tuning_of(device()); }

  static bool is_as_shipped() { return std::getenv("LANEWISE_TEST_AS_SHIPPED") != nullptr; }
  bool saves_time() const { return on(DeviceKind::Vulkan) && !device().info().is_gpu && !is_as_shipped(); }

  /// Around the ends of warps, tiles, and groups of as many tiles as a warp has lanes.
  std::vector<std::size_t> edge_sizes(primitives::GroupShape shape, std::size_t item_bytes = 4) const {
    const std::size_t tile = shape.capacity() * 4 / item_bytes;
    const std::size_t lanes = device().info().subgroup_size;
    return {0,
            1,
            2,
            5,
            127,
            tile - 1,
            tile,
            tile + 1,
            lanes * tile - 1,
            lanes * tile,
            lanes * tile + 1,
            (2 * lanes + 3) * tile + 7};
  }

  /// No tile finds the earlier ones done, and none waits for them.
  void force_fallback() const {
    tuning().tile_order = primitives::TileOrder::Backwards;
    tuning().patience = 0;
  }

  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped()) return;
    saved_ = tuning();
    if (!is_as_shipped()) tuning().faults = Faults::Report;
    // So that `edge_sizes` are the edges.
    tuning().small_size = 0;
    if (!saves_time()) return;
    for (primitives::SortTuning* sort : {&tuning().sort32, &tuning().sort64}) {
      sort->cut.items = sort->scatter.items = 4;
      sort->finish.items = sort->easy.items = 3;
    }
    tuning().map.items = tuning().reduce.items = tuning().rich_scan.items = tuning().histogram.items = 4;
  }

  void TearDown() override {
    if (saved_) tuning() = *saved_;
    DeviceTest::TearDown();
  }

 private:
  std::optional<primitives::Tuning> saved_;
};

}  // namespace lanewise::test

#define SKIP_TO_SAVE_TIME() \
  if (saves_time()) GTEST_SKIP() << "skipped: slow to compile for this driver; LANEWISE_TEST_AS_SHIPPED=1 runs it"

#define LANEWISE_PRIMITIVE_SUITE(Fixture)                    \
  class Fixture : public ::lanewise::test::PrimitiveTest {}; \
  LANEWISE_ON_EVERY_DEVICE(Fixture)
