#include "primitives/sort/sample_sort.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <random>

#include "primitives/common/checks.hpp"
#include "primitives/common/tiles.hpp"
#include "primitives/sort/levels.hpp"

namespace lanewise::primitives {
namespace {

constexpr std::size_t kPlanBytes = 64;
constexpr std::size_t kChunkBytes = 16;
constexpr std::uint32_t kMergeThreads = 128;

/// The result never depends on the sample, only the time does, and no input is slow for a seed that it cannot know.
std::uint32_t next_seed() {
  static std::atomic<std::uint32_t> seed = std::random_device()();
  return seed += 0x9e3779b9;
}

/// Threads that each take an odd number of neighbouring words meet in no bank.
std::uint32_t odd_at_most(std::uint32_t number) { return (number - 1) | 1; }

struct Arrays {
  Argument keys;
  Argument values;
};

/// What finish.cu sorts. Many buckets go through a lean kernel first, which lists those that it finds hard.
enum class Finish : std::uint8_t { Tiles, Buckets, EasyBuckets };

/// What one level's kernels hand one another.
enum Table : std::uint8_t { kPlans, kChunks, kSplitters, kTotals, kChunkOffsets, kTileOffsets, kTables };

class Sorter {
 public:
  Sorter(Call& call, const AnyBuffer& keys, const std::optional<AnyBuffer>& values, const ItemCount& count,
         cpu::Order order)
      : call_(call),
        count_(count),
        key_type_(*keys.element().scalar),
        value_bytes_(values ? values->element().size : 0),
        offset_(offset_type(call, count.most())),
        tuning_(tuning_for_size(tuning_of(call.device()), size_of(key_type_) == 8 || value_bytes_ == 8, count.most())),
        own_{untyped(keys), untyped(values)} {
    const unsigned bits = 8 * size_of(key_type_);
    const std::uint64_t all = UINT64_MAX >> (64 - bits);
    mask_ = all >> (bits - order.end_bit) & all << order.begin_bit;
    flip_ = (order.descending ? all : 0) ^ (is_signed(key_type_) ? all ^ all >> 1 : 0);
  }

  void run(std::optional<AnyBuffer> room) {
    const std::size_t size = count_.most();
    const auto spare = [&](std::size_t bytes) {
      if (!room || room->size_bytes() < bytes) return call_.scratch(Element{}, bytes);
      const AnyBuffer all = room->as({});
      room = all.view(bytes);
      return all.view(0, bytes);
    };
    if (size > tuning_.finish.capacity()) {
      spare_.keys = spare(size * size_of(key_type_));
      if (value_bytes_ != 0) spare_.values = spare(size * value_bytes_);
    }
    const std::size_t tiles = (size + tuning_.finish.capacity() - 1) / tuning_.finish.capacity();
    tiles <= tuning_.most_merged_tiles ? sort_tiles_and_merge(tiles) : cut_and_sort_buckets();
  }

 private:
  const Arrays& arrays(bool spare) const { return spare ? spare_ : own_; }

  void sort_tiles_and_merge(std::size_t tiles) {
    const std::vector<std::uint32_t> rounds = plan_merges(tiles);
    bool in_spare = rounds.size() % 2 != 0;
    finish(Finish::Tiles, tiles, in_spare);
    std::uint32_t run = tuning_.finish.capacity();
    for (const std::uint32_t ways : rounds) {
      KernelSpec merge = moving(spec("sort/merge.cu", {kMergeThreads, 1, 1}));
      count_.define(merge);
      call_.run(call_.kernel(merge), threads(count_.most()).block(kMergeThreads), arrays(in_spare).keys,
                arrays(in_spare).values, arrays(!in_spare).keys, arrays(!in_spare).values, count_.most(),
                count_.argument(), run, ways, flip_, mask_);
      run *= ways;
      in_spare = !in_spare;
    }
  }

  void cut_and_sort_buckets() {
    const std::vector<Level> levels =
        plan_levels(count_.most(), size_of(key_type_) + value_bytes_, size_of(offset_), tuning_);
    std::size_t most = 0;
    for (const Level& level : levels) most = std::max(most, table_offsets(level.shape).back());
    tables_ = call_.scratch(Element{}, most);
    bool in_spare = false;
    for (const Level& level : levels) {
      bounds_ = cut(level, arrays(in_spare), arrays(!in_spare));
      in_spare = !in_spare;
    }
    const std::size_t buckets = levels.back().shape.buckets;
    if (buckets <= tuning_.most_mixed_buckets) return finish(Finish::Buckets, buckets, in_spare);
    hard_ = call_.scratch(Scalar::U32, 1 + buckets);
    call_.clear(hard_->view(0, 1));
    finish(Finish::EasyBuckets, buckets, in_spare);
    finish(Finish::Buckets, tuning_.most_mixed_buckets, in_spare);
  }

  /// Once there is a list of hard buckets, `Buckets` takes only those.
  void finish(Finish work, std::size_t group_count, bool uses_spare) {
    const GroupShape shape = work == Finish::EasyBuckets ? tuning_.easy : tuning_.finish;
    const Kernel kernel =
        call_.kernel(moving(sorting_spec("sort/finish.cu", shape)).define("WORK", static_cast<int>(work)));
    call_.run(kernel, groups(group_count).block(shape.threads), own_.keys, own_.values, spare_.keys, spare_.values,
              uses_spare ? 1 : 0, untyped(bounds_), untyped(hard_), hard_ ? 1 : 0, count_.most(), count_.argument(),
              flip_, mask_);
  }

  KernelSpec spec(std::string_view file, GroupShape shape) const {
    KernelSpec spec = spec_for(call_, file, shape);
    spec.type("Key", word_of(size_of(key_type_))).type("Offset", offset_).define("FLOAT_KEYS", is_float(key_type_));
    spec.define("ITEMS", shape.items).define("MAX_FANOUT", tuning_.cut.threads);
    return spec;
  }

  KernelSpec sorting_spec(std::string_view file, GroupShape shape) const {
    KernelSpec spec = this->spec(file, shape);
    count_.define(spec.define("BINS_EACH", odd_at_most(std::max(shape.items / tuning_.items_per_bin, 3U))));
    return spec;
  }

  /// For the kernels that move values. The others serve sorts with any values, or none.
  KernelSpec moving(KernelSpec spec) const {
    spec.define("VALUE_BYTES", value_bytes_);
    return spec;
  }

  std::array<std::size_t, kTables + 1> table_offsets(const LevelShape& shape) const {
    const std::size_t segment_cells = std::size_t{shape.segments} * shape.max_fanout;
    const std::size_t chunk_cells = std::size_t{shape.chunks} * shape.max_fanout;
    const std::array<std::size_t, kTables> sizes{
        shape.segments * kPlanBytes,      shape.chunks * kChunkBytes,     segment_cells * size_of(key_type_),
        segment_cells * size_of(offset_), chunk_cells * size_of(offset_), chunk_cells * shape.tiles_per_chunk * 2};
    std::array<std::size_t, kTables + 1> offsets{};
    for (std::size_t table = 0; table < kTables; ++table)
      offsets[table + 1] = offsets[table] + (sizes[table] + 127) / 128 * 128;
    return offsets;
  }

  /// How many of a segment's buckets one workgroup of `place` takes, so that no thread has many chunks to add up.
  std::uint32_t columns_for(const LevelShape& shape) const {
    constexpr std::uint32_t kChunksEach = 16;
    const std::uint32_t threads = tuning_.cut.threads;
    return std::clamp(std::bit_floor(threads * kChunksEach / (shape.chunks / shape.segments + 1)), 8U, threads);
  }

  /// Gives the bounds of the buckets.
  AnyBuffer cut(const Level& level, const Arrays& from, const Arrays& to) {
    const LevelShape& shape = level.shape;
    const auto offsets = table_offsets(shape);
    const auto table = [&](Table which) { return tables_.view(offsets[which], offsets[which + 1] - offsets[which]); };
    AnyBuffer bounds = call_.scratch(offset_, shape.buckets + 1);
    const std::uint32_t threads = tuning_.cut.threads;
    const std::uint32_t columns = columns_for(shape);
    const Bytes form(std::as_bytes(std::span(&shape, 1)));

    call_.run(call_.kernel(sorting_spec("sort/sample.cu", tuning_.finish)),
              groups(shape.segments).block(tuning_.finish.threads), from.keys, to.keys, untyped(bounds_),
              bounds_ ? 1 : 0, count_.most(), count_.argument(), flip_, mask_, form,
              static_cast<std::uint64_t>(level.least_spread * 0x1p32), next_seed(), table(kPlans), table(kChunks),
              table(kSplitters), table(kTotals));
    call_.run(call_.kernel(spec("sort/count.cu", tuning_.cut).define("MAX_TILES_PER_CHUNK", kMaxTilesPerChunk)),
              groups(shape.chunks).block(threads), from.keys, flip_, mask_, form, table(kPlans), table(kChunks),
              table(kSplitters), table(kTotals), table(kChunkOffsets), table(kTileOffsets));
    call_.run(call_.kernel(spec("sort/place.cu", tuning_.cut)),
              groups(shape.segments, (shape.max_fanout + columns - 1) / columns).block(threads), form, columns,
              table(kPlans), table(kSplitters), table(kTotals), table(kChunkOffsets), bounds);
    call_.run(call_.kernel(moving(spec("sort/scatter.cu", tuning_.scatter))),
              groups(std::uint64_t{shape.chunks} * shape.tiles_per_chunk).block(tuning_.scatter.threads), from.keys,
              from.values, to.keys, to.values, flip_, mask_, form, table(kPlans), table(kChunks), table(kSplitters),
              table(kChunkOffsets), table(kTileOffsets), count_.most());
    return bounds;
  }

  Call& call_;
  const ItemCount& count_;
  Scalar key_type_;
  std::uint32_t value_bytes_;
  Scalar offset_;
  SortTuning tuning_;
  Arrays own_;
  Arrays spare_{nullptr, nullptr};
  /// See `Order` in keys.cuh.
  std::uint64_t flip_;
  std::uint64_t mask_;
  AnyBuffer tables_;
  /// Of the latest level's buckets.
  std::optional<AnyBuffer> bounds_;
  std::optional<AnyBuffer> hard_;
};

}  // namespace

void sample_sort(Call& call, const AnyBuffer& keys, const std::optional<AnyBuffer>& values, const ItemCount& count,
                 cpu::Order order, const std::optional<AnyBuffer>& room) {
  if (count.most() != 0) Sorter(call, keys, values, count, order).run(room);
}

}  // namespace lanewise::primitives
