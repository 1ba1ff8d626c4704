// One pass over memory: a thread totals a tile, which brings it into its cache, takes the carry from the tile before,
// passes on its own, and then scans the tile. Where no rounding is at stake, it totals its next tile during that scan.
#include "primitives/cpu/algorithms.hpp"
#include "primitives/cpu/totals.hpp"

// clang-format off
#define HWY_TARGET_INCLUDE "primitives/cpu/scan.cpp"
#include "primitives/cpu/simd.hpp"
#include <hwy/foreach_target.h>
#include <hwy/cache_control.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace lanewise::primitives::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// An output this large would only push other data out of the caches.
constexpr std::size_t kStreamedBytes = 16 << 20;

template <typename T, Operator::Kind kOp>
class Scanner {
  static constexpr hn::ScalableTag<T> d{};
  static constexpr std::size_t kLanes = hn::MaxLanes(d);
  using Vec = hn::Vec<decltype(d)>;
  using Limits = std::numeric_limits<T>;

  static constexpr bool kRounds = std::is_floating_point_v<T> && kOp == Operator::Sum;
  /// Threads wait less for each other with long tiles, but within one a float sum rounds at every vector.
  static constexpr std::size_t kTile = ((kRounds ? 64 : 160) << 10) / sizeof(T);

  static constexpr T kIdentity = kOp == Operator::Sum    ? static_cast<T>(-0.0)
                                 : Limits::has_quiet_NaN ? Limits::quiet_NaN()
                                 : kOp == Operator::Min  ? Limits::max()
                                                         : Limits::min();

 public:
  static void scan(Items in, T* out, Scan how) {
    // The first tile is cut short, so that the others' stores are aligned; but an address must not change any rounding.
    const std::size_t misalignment = reinterpret_cast<std::uintptr_t>(out) % sizeof(Vec) / sizeof(T);
    const std::size_t cut = kRounds ? 0 : misalignment;
    const auto start_of = [&](std::size_t tile) { return std::max(tile * kTile, cut) - cut; };
    const std::size_t tiles = in.size == 0 ? 0 : divide_up(in.size + cut, kTile);
    const bool streams = out != in.data && in.size * sizeof(T) >= kStreamedBytes && cut == misalignment;
    Exact carry = how.initial ? *static_cast<const T*>(how.initial) : kIdentity;
    std::atomic<std::size_t> carried_to = 0;
    share_units(tiles, [&](Units& units) HWY_ATTR {
      std::optional<Exact> total;
      for (auto tile = units.take(); tile;) {
        const Items rows = in.slice(start_of(*tile), start_of(*tile + 1) - start_of(*tile));
        if (!total) total = *tile + 1 == tiles ? kIdentity : total_of(rows);
        poll_until([&] { return carried_to.load(std::memory_order_acquire) == *tile; });
        const auto before = static_cast<T>(std::exchange(carry, carry_past(carry, *total)));
        carried_to.store(*tile + 1, std::memory_order_release);

        const auto next = units.take();
        const bool looks_ahead = next && *next + 1 != tiles && rows.size == kTile;
        const T* const ahead = looks_ahead ? in.as<T>() + start_of(*next) : rows.as<T>();
        const auto scan_rows = how.exclusive ? scan_tile<true> : scan_tile<false>;
        total = scan_rows(rows, out + start_of(*tile), before, streams && *tile != 0, ahead);
        if (kRounds || !looks_ahead) total.reset();
        tile = next;
      }
      if (streams) hwy::FlushStream();
    });
  }

 private:
  static Exact total_of(Items rows) {
    const Totals totals = total_rows(rows, {kOp == Operator::Sum, kOp != Operator::Sum});
    if constexpr (kOp != Operator::Sum) return kOp == Operator::Min ? totals.min<Exact>() : totals.max<Exact>();
    if constexpr (kRounds) return totals.float_sum;
    return static_cast<T>(totals.integer_sum);
  }

  static Exact carry_past(Exact carry, Exact total) {
    if constexpr (kOp != Operator::Sum) return kOp == Operator::Min ? std::fmin(carry, total) : std::fmax(carry, total);
    if constexpr (kRounds) return carry + total;
    return hn::GetLane(hn::Add(hn::Set(d, static_cast<T>(carry)), hn::Set(d, static_cast<T>(total))));
  }

  static HWY_INLINE Vec combine(Vec earlier, Vec later) {
    if constexpr (kOp == Operator::Sum) {
      return hn::Add(earlier, later);
    } else if constexpr (std::is_integral_v<T>) {
      return kOp == Operator::Min ? hn::Min(earlier, later) : hn::Max(earlier, later);
    } else {
      const auto better = kOp == Operator::Min ? hn::Lt(later, earlier) : hn::Gt(later, earlier);
      return hn::IfThenElse(hn::Or(better, hn::IsNaN(earlier)), later, earlier);
    }
  }

  template <std::size_t kBy>
  static HWY_INLINE Vec slide_up(Vec items, Vec fill) {
    constexpr hn::RebindToSigned<hn::ScalableTag<T>> di;
    const auto from = hn::Max(hn::Iota(di, -static_cast<int>(kBy)), hn::Zero(di));
    return hn::IfThenElse(hn::FirstN(d, kBy), fill, hn::TableLookupLanes(items, hn::IndicesFromVec(d, from)));
  }

  template <std::size_t kBy = 1>
  static HWY_INLINE Vec scan_lanes(Vec items) {
    if constexpr (kBy >= kLanes) {
      return items;
    } else {
      return scan_lanes<2 * kBy>(combine(slide_up<kBy>(items, hn::Set(d, kIdentity)), items));
    }
  }

  static HWY_INLINE Vec last_lane(Vec items) {
    constexpr hn::RebindToSigned<hn::ScalableTag<T>> di;
    return hn::TableLookupLanes(items, hn::IndicesFromVec(d, hn::Set(di, kLanes - 1)));
  }

  /// `carry` runs from the tile's start, so that a float sum does not round at the size of `before` in every step.
  template <bool kExclusive>
  static HWY_INLINE Vec step(Vec items, Vec before, Vec& carry) {
    const Vec lanes = scan_lanes(items);
    const Vec result = combine(carry, kExclusive ? slide_up<1>(lanes, hn::Set(d, kIdentity)) : lanes);
    carry = combine(carry, last_lane(lanes));
    return kRounds ? combine(before, result) : result;
  }

  /// Meanwhile it reads as many rows at `ahead`, so that memory is read and written at once. Gives their total, unless
  /// that would round.
  template <bool kExclusive>
  static T scan_tile(Items rows, T* out, T start, bool streamed, const T* ahead) {
    constexpr std::size_t kFetchedAhead = 1024 / sizeof(T);
    const T* const in = rows.as<T>();
    const Vec before = hn::Set(d, start);
    Vec carry = kRounds ? hn::Set(d, kIdentity) : before;
    Vec total = hn::Set(d, kIdentity);
    std::size_t row = 0;
    for (; row + kLanes <= rows.size; row += kLanes) {
      if constexpr (!kRounds) total = combine(total, hn::LoadU(d, ahead + row));
      __builtin_prefetch(ahead + row + kFetchedAhead, 0, 2);
      const Vec result = step<kExclusive>(hn::LoadU(d, in + row), before, carry);
      if (streamed) {
        hn::Stream(result, d, out + row);
      } else {
        __builtin_prefetch(out + row + kFetchedAhead, 1);
        hn::StoreU(result, d, out + row);
      }
    }
    T last[kLanes] = {};
    std::copy(in + row, in + rows.size, last);
    hn::StoreU(step<kExclusive>(hn::LoadU(d, last), before, carry), d, last);
    std::copy_n(last, rows.size - row, out + row);
    return hn::GetLane(last_lane(scan_lanes(total)));
  }
};

void scan(Items in, void* out, Scan how) {
  visit_wide_type(in.type, [&]<typename T>(T) {
    (how.op == Operator::Sum   ? Scanner<T, Operator::Sum>::scan
     : how.op == Operator::Min ? Scanner<T, Operator::Min>::scan
                               : Scanner<T, Operator::Max>::scan)(in, static_cast<T*>(out), how);
  });
}

}  // namespace lanewise::primitives::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise::primitives::cpu {

void scan(Items in, void* out, Scan how) { LANEWISE_DISPATCH(scan)(in, out, how); }

}  // namespace lanewise::primitives::cpu
#endif
