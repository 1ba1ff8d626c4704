#include "primitives/common/tuning.hpp"

#include "primitives/common/kernels.hpp"
#include "primitives/common/per_device.hpp"

namespace lanewise::primitives {
namespace {

/// Measured on an H100. Every kernel fits in 48 KiB of shared memory.
constexpr Tuning kLargeGpu{
    .map = {256, 16, 1},
    .reduce = {256, 32, 4},
    .scan = {256, 32, 4},
    .select = {256, 32, 4},
    .histogram = {512, 16, 1},
    .sort32 = {.cut = {512, 16, 2},
               .finish = {512, 15, 2},
               .bins_per_thread = 7,
               .fill_percent = 62,
               .most_merged_tiles = 72,
               .most_mixed_buckets = 1056},
    .sort64 = {.cut = {512, 12, 2},
               .finish = {512, 15, 2},
               .bins_per_thread = 7,
               .fill_percent = 62,
               .most_merged_tiles = 72,
               .most_mixed_buckets = 1056},
    .tile_order = TileOrder::ByGroup,
    .patience = 2000,
};

/// Fits in 24 KiB, and compiles quickly.
Tuning modest_tuning(const Device& device) {
  const std::uint32_t threads = std::min(16 * warp_size(device), 256U);
  const GroupShape shape{threads, 8, 1};
  const SortTuning sort{.cut = shape,
                        .finish = {threads, 7, 1},
                        .bins_per_thread = 3,
                        .fill_percent = 55,
                        .most_merged_tiles = 16,
                        .most_mixed_buckets = 128};
  const bool is_gpu = device.info().is_gpu;
  return {shape, shape, shape, shape, shape, sort, sort, is_gpu ? TileOrder::ByGroup : TileOrder::ByTicket, 200};
}

bool is_large_gpu(const DeviceInfo& info) {
  return info.is_gpu && info.subgroup_size >= 32 && info.limits.max_threads_per_group >= 512 &&
         info.limits.max_workgroup_bytes >= 48 << 10;
}

}  // namespace

Tuning& tuning_of(const Device& device) {
  struct Chosen {
    std::once_flag once;
    Tuning tuning;
  };
  auto& chosen = state_of<Chosen>(device);
  std::call_once(chosen.once, [&] { chosen.tuning = is_large_gpu(device.info()) ? kLargeGpu : modest_tuning(device); });
  return chosen.tuning;
}

}  // namespace lanewise::primitives
