#include "primitives/sort/sample_sort.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <random>

#include "primitives/common/checks.hpp"
#include "primitives/common/tiles.hpp"
#include "primitives/elementwise/elementwise.hpp"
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
  std::optional<AnyBuffer> keys;
  std::optional<AnyBuffer> values;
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
        own_{keys, values} {
    const unsigned bits = 8 * size_of(key_type_);
    const std::uint64_t all = UINT64_MAX >> (64 - bits);
    mask_ = all >> (bits - order.end_bit) & all << order.begin_bit;
    flip_ = (order.descending ? all : 0) ^ (is_signed(key_type_) ? all ^ all >> 1 : 0);
  }

  /// `room` is memory that may stand in for scratch.
  void sort(std::optional<AnyBuffer> room = std::nullopt) {
    const auto spare_for = [&](const AnyBuffer& array) {
      const std::size_t bytes = array.size_bytes();
      if (!room || room->size_bytes() < bytes) return call_.scratch(array.element(), array.size());
      const AnyBuffer all = room->as({});
      room = all.view(bytes);
      return all.view(0, bytes).as(array.element());
    };
    if (tiles() > 1) {
      spare_.keys = spare_for(*own_.keys);
      if (own_.values) spare_.values = spare_for(*own_.values);
    }
    is_small() ? sort_tiles_and_merge() : cut_and_sort_buckets();
  }

  /// The values are indices into `keys`, and the sorter's own keys hold nothing yet. They get no spare array, unless
  /// it is small.
  void sort_indices(const AnyBuffer& keys) {
    if (is_small()) {
      call_.copy(keys, *own_.keys);
      return sort();
    }
    indexed_keys_ = keys;
    spare_ = {own_.keys, call_.scratch(own_.values->element(), count_.most())};
    cut_and_sort_buckets();
  }

 private:
  const Arrays& arrays(bool spare) const { return spare ? spare_ : own_; }
  std::size_t tiles() const { return cpu::divide_up(count_.most(), tuning_.finish.capacity()); }
  bool is_small() const { return tiles() <= tuning_.most_merged_tiles; }

  void sort_tiles_and_merge() {
    const std::vector<std::uint32_t> rounds = plan_merges(tiles());
    bool in_spare = rounds.size() % 2 != 0;
    finish(Finish::Tiles, tiles(), in_spare);
    std::uint32_t run = tuning_.finish.capacity();
    for (const std::uint32_t ways : rounds) {
      KernelSpec merge = moving(spec("sort/merge.cu", {kMergeThreads, 1, 1}));
      count_.define(merge);
      call_.run(call_.kernel(merge), threads(count_.most()).block(kMergeThreads), untyped(arrays(in_spare).keys),
                untyped(arrays(in_spare).values), untyped(arrays(!in_spare).keys), untyped(arrays(!in_spare).values),
                count_.most(), count_.argument(), run, ways, flip_, mask_);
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
      Arrays from = arrays(in_spare);
      if (indexed_keys_ && !bounds_) from.keys = indexed_keys_;
      bounds_ = cut(level, from, arrays(!in_spare));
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
    const Kernel kernel = call_.kernel(moving(sorting_spec("sort/finish.cu", shape), indexed_keys_.has_value())
                                           .define("WORK", static_cast<int>(work)));
    call_.run(kernel, groups(group_count).block(shape.threads), untyped(own_.keys), untyped(own_.values),
              untyped(indexed_keys_ ? indexed_keys_ : spare_.keys), untyped(spare_.values), uses_spare ? 1 : 0,
              untyped(bounds_), untyped(hard_), hard_ ? 1 : 0, count_.most(), count_.argument(), flip_, mask_);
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
  KernelSpec moving(KernelSpec spec, bool by_index = false) const {
    spec.define("VALUE_BYTES", value_bytes_).define("BY_INDEX", by_index);
    return spec;
  }

  std::uint32_t sample_room(const LevelShape& shape) const {
    return std::min(shape.max_fanout * shape.samples_per_bucket, tuning_.finish.capacity());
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
    // The samples borrow the last two tables, which are filled only later.
    const std::size_t sample_bytes = std::size_t{shape.segments} * sample_room(shape) * size_of(key_type_);
    offsets.back() = std::max(offsets.back(), offsets[kChunkOffsets] + sample_bytes);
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
    const Argument keys = untyped(from.keys);

    call_.run(call_.kernel(sorting_spec("sort/sample.cu", tuning_.finish)),
              groups(shape.segments).block(tuning_.finish.threads), keys, tables_.view(offsets[kChunkOffsets]),
              sample_room(shape), untyped(bounds_), bounds_ ? 1 : 0, count_.most(), count_.argument(), flip_, mask_,
              form, static_cast<float>(level.room), next_seed(), table(kPlans), table(kChunks), table(kSplitters),
              table(kTotals));
    call_.run(call_.kernel(spec("sort/count.cu", tuning_.cut).define("MAX_TILES_PER_CHUNK", kMaxTilesPerChunk)),
              groups(shape.chunks).block(threads), keys, flip_, mask_, form, table(kPlans), table(kChunks),
              table(kSplitters), table(kTotals), table(kChunkOffsets), table(kTileOffsets));
    call_.run(call_.kernel(spec("sort/place.cu", tuning_.cut)),
              groups(shape.segments, (shape.max_fanout + columns - 1) / columns).block(threads), form, columns,
              table(kPlans), table(kSplitters), table(kTotals), table(kChunkOffsets), bounds);
    const auto scatter = [&](const KernelSpec& kernel, const Arrays& out) {
      call_.run(call_.kernel(kernel),
                groups(std::uint64_t{shape.chunks} * shape.tiles_per_chunk).block(tuning_.scatter.threads), keys,
                untyped(from.values), untyped(out.keys), untyped(out.values), flip_, mask_, form, table(kPlans),
                table(kChunks), table(kSplitters), table(kChunkOffsets), table(kTileOffsets), count_.most());
    };
    const KernelSpec of_keys = spec("sort/scatter.cu", tuning_.scatter);
    const bool keys_stay = indexed_keys_ && bounds_;
    scatter(moving(of_keys, keys_stay), to);
    if (keys_stay && value_bytes_ >= size_of(key_type_)) {
      // They pass through the array that the values have left.
      const AnyBuffer left = from.values->as({}).view(0, to.keys->size_bytes()).as(to.keys->element());
      scatter(of_keys, {left, std::nullopt});
      call_.copy(left, *to.keys);
    } else if (keys_stay) {
      move_items(call_, Move::Gather, *indexed_keys_, *to.values, *to.keys, count_);
    }
    return bounds;
  }

  Call& call_;
  const ItemCount& count_;
  Scalar key_type_;
  std::uint32_t value_bytes_;
  Scalar offset_;
  SortTuning tuning_;
  Arrays own_;
  Arrays spare_;
  /// See BY_INDEX in keys.cuh.
  std::optional<AnyBuffer> indexed_keys_;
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
                 cpu::Order order) {
  if (count.most() != 0) Sorter(call, keys, values, count, order).sort();
}

void sample_argsort(Call& call, const AnyBuffer& keys, const AnyBuffer& indices, const ItemCount& count,
                    cpu::Order order) {
  if (count.most() == 0) return;
  const AnyBuffer copy = call.scratch(keys.element(), keys.size());
  // Narrow indices are quicker to move, and until they are widened their output serves as spare memory.
  const bool narrows =
      indices.element().size == 8 && keys.size() <= UINT32_MAX && count.contents() == Contents::Overwritten;
  const AnyBuffer values = narrows ? call.scratch(Scalar::U32, keys.size()) : indices;
  write_indices(call, values, count);
  Sorter sorter(call, copy, values, count, order);
  if (!narrows) return sorter.sort_indices(keys);
  call.copy(keys, copy);
  sorter.sort(indices);
  convert(call, values, indices, count);
}

}  // namespace lanewise::primitives
