#include "primitives/common/tuning.hpp"

#include "primitives/common/kernels.hpp"
#include "primitives/common/per_device.hpp"

namespace lanewise::primitives {
namespace {

// The next two were tuned on an H100 and an H200. Every kernel fits in 48 KiB of shared memory.
constexpr Tuning kLargeCuda{
    .map = {256, 16, 1},
    .reduce = {256, 32, 4},
    .scan = {256, 32, 4, 32},
    .rich_scan = {512, 16, 2},
    .select = {256, 32, 4, 32},
    .histogram = {512, 16, 1},
    .sort32 = {.cut = {512, 16, 2}, .scatter = {256, 32, 2}, .finish = {512, 15, 2}, .easy = {512, 15, 2}},
    .sort64 = {.cut = {512, 12, 2}, .scatter = {256, 24, 2}, .finish = {512, 15, 2}, .easy = {512, 15, 2}},
    .prefetch_bytes = 4 << 20,
};

/// Vulkan cannot be told how many registers to use, and gives a multiprocessor only about 100 KiB of shared memory.
/// These shapes leave room for 512 threads with the registers that the driver takes.
constexpr Tuning kLargeVulkan{
    .map = {256, 16, 1},
    .reduce = {512, 32, 2},
    .scan = {128, 64, 4, 40},
    .rich_scan = {256, 16, 2},
    .select = {512, 48, 1, 22},
    .histogram = {512, 16, 1},
    .sort32 = {.cut = {512, 16, 2},
               .scatter = {256, 32, 2},
               .finish = {512, 15, 2},
               .easy = {384, 15, 2},
               .most_mixed_buckets = 264},
    .sort64 = {.cut = {512, 8, 2},
               .scatter = {256, 16, 2},
               .finish = {512, 15, 2},
               .easy = {320, 15, 2},
               .most_mixed_buckets = 264},
};

/// Fits in 24 KiB, and compiles quickly.
Tuning modest_tuning(const Device& device) {
  const std::uint32_t threads = std::min(16 * warp_size(device), 256U);
  const GroupShape plain{threads, 8, 1};
  const GroupShape stashing{threads, 4, 1, 4};
  const SortTuning sort{.cut = plain,
                        .scatter = plain,
                        .finish = {threads, 7, 1},
                        .easy = {threads, 7, 1},
                        .fill_percent = 55,
                        .most_mixed_buckets = 128};
  const TileOrder order = device.info().is_gpu ? TileOrder::ByGroup : TileOrder::ByTicket;
  return {plain, plain, stashing, plain, stashing, plain, sort, sort, order, 200};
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
  std::call_once(chosen.once, [&] {
    const Tuning& large = device.info().kind == DeviceKind::Cuda ? kLargeCuda : kLargeVulkan;
    chosen.tuning = is_large_gpu(device.info()) ? large : modest_tuning(device);
  });
  return chosen.tuning;
}

}  // namespace lanewise::primitives
