#include "primitives/common/tiles.hpp"

#include <algorithm>
#include <bit>

#include "primitives/common/per_device.hpp"

namespace lanewise::primitives {
namespace {

constexpr std::uint32_t kWidestAccess = 16;
constexpr std::uint32_t kSmallTile = 4096;
constexpr std::uint32_t kLeastStashed = 4;

/// Memory in which no word has a tag above `epoch`.
struct ChainMemory {
  AnyBuffer words;
  std::uint32_t epoch = 0;
  Ticket last_use;
};

/// Keeping chains' memory between calls saves a launch that would clear it. One is taken again only once its last use
/// has ended, so that no call waits for an unrelated one that a timeline holds back.
class ChainPool {
 public:
  ChainMemory take(const Device& device, std::size_t words) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find_if(
        idle_, [&](const ChainMemory& memory) { return memory.words.size() >= words && memory.last_use.ready(); });
    if (found == idle_.end()) return {device.zeros(Element::of(Scalar::U64), std::max(words, kLeastWords))};
    ChainMemory memory = std::move(*found);
    idle_.erase(found);
    return memory;
  }

  void give_back(ChainMemory memory) {
    if (memory.epoch == UINT32_MAX || memory.words.size() > kMostWords) return;
    const std::lock_guard lock(mutex_);
    if (idle_.size() == kMostKept) idle_.erase(idle_.begin());
    idle_.push_back(std::move(memory));
  }

 private:
  static constexpr std::size_t kLeastWords = 1 << 10;
  static constexpr std::size_t kMostWords = 1 << 18;
  static constexpr std::size_t kMostKept = 4;

  std::mutex mutex_;
  std::vector<ChainMemory> idle_;
};

}  // namespace

KernelSpec spec_for(const Call& call, std::string_view file, GroupShape shape) {
  const Tuning& tuning = tuning_of(call.device());
  KernelSpec spec{.file = file, .faults = tuning.faults};
  spec.prelude.reserve(1024);
  spec.define("THREADS", shape.threads).define("GROUPS", shape.groups);
  spec.define("PREFETCH_BYTES", tuning.prefetch_bytes);
  return spec;
}

Scalar offset_type(const Call& call, std::size_t size) {
  return size < tuning_of(call.device()).wide_size ? Scalar::U32 : Scalar::U64;
}

Argument untyped(const std::optional<AnyBuffer>& buffer) {
  return buffer ? Argument(buffer->as({})) : Argument(nullptr);
}

TiledKernel::TiledKernel(Call& call, std::string_view file, GroupShape shape, const ItemCount& count,
                         std::initializer_list<std::optional<AnyBuffer>> arrays, std::uint32_t widest_vector)
    : spec(spec_for(call, file, shape)), call_(call), threads_(shape.threads) {
  if (shape.stashed != 0 && count.most() <= tuning_of(call.device()).small_size) {
    shape.items = std::min(shape.items, kSmallTile / shape.threads - kLeastStashed);
    shape.stashed = kLeastStashed;
  }
  std::uint32_t widest = 4;
  for (const auto& array : arrays) widest = std::max(widest, array ? array->element().size : 0);
  const std::uint32_t vector = std::min(kWidestAccess / widest, widest_vector);
  const auto rows_of = [&](std::uint32_t items) { return items * 4 / widest / vector; };
  const bool is_aligned = std::ranges::all_of(
      arrays, [&](const auto& array) { return !array || array->address() % (vector * array->element().size) == 0; });
  spec.define("ROWS", rows_of(shape.items))
      .define("STASHED_ROWS", rows_of(shape.stashed))
      .define("VECTOR", vector)
      .define("ALIGNED", is_aligned);
  count.define(spec);
  tile_size_ = threads_ * (rows_of(shape.items) + rows_of(shape.stashed)) * vector;
  tiles_ = std::max<std::uint64_t>((count.most() + tile_size_ - 1) / tile_size_, 1);
}

void TiledKernel::run_chained(std::size_t state_bytes, std::initializer_list<Argument> given) {
  const Tuning& tuning = tuning_of(call_.device());
  spec.define("TILE_ORDER", static_cast<int>(tuning.tile_order)).define("PATIENCE", tuning.patience);
  const Kernel kernel = call_.kernel(spec);
  const std::size_t words = 1 + 2 * tiles_ * (state_bytes / 4);

  auto& pool = state_of<ChainPool>(call_.device());
  ChainMemory memory =
      call_.is_recorded() ? ChainMemory{call_.scratch(Scalar::U64, words)} : pool.take(call_.device(), words);
  if (call_.is_recorded()) call_.clear(memory.words);
  std::vector<Argument> arguments;
  arguments.reserve(given.size() + 2);
  arguments.assign(given);
  arguments.emplace_back(memory.words);
  arguments.emplace_back(++memory.epoch);
  memory.last_use = call_.run(kernel, grid(tiles_), Arguments(arguments));
  if (!call_.is_recorded()) pool.give_back(std::move(memory));
}

}  // namespace lanewise::primitives
