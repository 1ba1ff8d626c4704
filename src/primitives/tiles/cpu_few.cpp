// Where one side has few lines, as in a matrix times a vector, the other is read once, in the order of its memory.
// clang-format off
#define HWY_TARGET_INCLUDE "primitives/tiles/cpu_few.cpp"
#include "primitives/cpu/simd.hpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "primitives/tiles/cpu_vectors-inl.hpp"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace lanewise::primitives::cpu::HWY_NAMESPACE {

template <typename T, Term term>
class FewSummer {
 public:
  explicit FewSummer(const Pairs<T>& pairs)
      : pairs_(pairs),
        rows_are_many_(pairs.few_side() == Side::B),
        many_(rows_are_many_ ? pairs.a : pairs.b),
        few_(rows_are_many_ ? pairs.b : pairs.a) {}

  void run() const {
    if (many_.contiguous) return sum_along();
    for (std::size_t first = 0; first < many_.count; first += kAcross) sum_across(first);
  }

 private:
  static constexpr hn::ScalableTag<T> d{};
  using Vec = hn::Vec<decltype(d)>;
  static constexpr std::size_t kLanes = hn::MaxLanes(d);
  static constexpr std::size_t kAcross = kFewRowBytes / sizeof(T);
  /// How many runs of memory are read side by side.
  static constexpr std::size_t kRuns = 4;

  void store(std::size_t many, std::size_t few, T sum) const {
    const auto [row, column] = rows_are_many_ ? std::pair(many, few) : std::pair(few, many);
    pairs_.finish(pairs_.out[row * pairs_.out_stride + column], column, sum);
  }

  /// Vectors run along the lines. The few are packed.
  void sum_along() const {
    for (std::size_t j = 0; j < few_.count; ++j) {
      for (std::size_t i = 0; i < pairs_.depth; ++i) room_[j * pairs_.depth + i] = *few_.at(j, i);
    }
    for (std::size_t first = 0; first < many_.count; first += kRuns) {
      for (std::size_t j = 0; j < few_.count; ++j) sum_lines(first, j);
    }
  }

  void sum_lines(std::size_t first, std::size_t few) const {
    const std::size_t count = std::min(kRuns, many_.count - first);
    const std::size_t whole = pairs_.depth - pairs_.depth % kLanes;
    const T* other = room_ + few * pairs_.depth;
    const T* lines[kRuns];
    Vec sums[kRuns];
    for (std::size_t run = 0; run < kRuns; ++run) {
      lines[run] = many_.at(first + std::min(run, count - 1), 0);
      sums[run] = hn::Zero(d);
    }
    for (std::size_t i = 0; i < whole; i += kLanes) {
      HWY_UNROLL(4)
      for (std::size_t run = 0; run < kRuns; ++run) {
        sums[run] = add_term(term, hn::LoadU(d, lines[run] + i), hn::LoadU(d, other + i), sums[run]);
      }
    }
    HWY_UNROLL(4)
    for (std::size_t run = 0; run < kRuns; ++run) {
      // The last vector overlaps the one before.
      const std::size_t last = pairs_.depth - kLanes;
      const Vec with_rest = add_term(term, hn::LoadU(d, lines[run] + last), hn::LoadU(d, other + last), sums[run]);
      const Vec all = hn::IfThenElse(hn::FirstN(d, whole - last), sums[run], with_rest);
      if (run < count) store(first + run, few, hn::GetLane(hn::SumOfLanes(d, all)));
    }
  }

  /// Vectors run across the lines, whose sums stay in the cache.
  void sum_across(std::size_t first) const {
    const std::size_t count = std::min(kAcross, many_.count - first);
    for (std::size_t j = 0; j < few_.count; ++j) std::fill_n(room_ + j * kAcross, count, T{0});
    for (std::size_t i = 0; i < pairs_.depth;) {
      const bool is_whole = i + 2 * kRuns <= pairs_.depth;
      for (std::size_t j = 0; j < few_.count; ++j) {
        is_whole ? add_across<2 * kRuns>(first, count, j, i) : add_across<1>(first, count, j, i);
      }
      i += is_whole ? 2 * kRuns : 1;
    }
    for (std::size_t j = 0; j < few_.count; ++j) {
      for (std::size_t i = 0; i < count; ++i) store(first + i, j, room_[j * kAcross + i]);
    }
  }

  template <std::size_t steps>
  void add_across(std::size_t first, std::size_t count, std::size_t few, std::size_t index) const {
    T factors[steps];
    for (std::size_t step = 0; step < steps; ++step) factors[step] = *few_.at(few, index + step);
    const T* from = many_.at(first, index);
    const std::size_t stride = many_.stride;
    T* sums = room_ + few * kAcross;
    std::size_t i = 0;
    const auto add = [&](auto tag) HWY_ATTR {
      for (; i + hn::Lanes(tag) <= count; i += hn::Lanes(tag)) {
        auto sum = hn::Zero(tag);
        HWY_UNROLL(8)
        for (std::size_t step = 0; step < steps; ++step) {
          sum = add_term(term, hn::LoadU(tag, from + step * stride + i), hn::Set(tag, factors[step]), sum);
        }
        hn::Store(hn::Add(hn::Load(tag, sums + i), sum), tag, sums + i);
      }
    };
    add(d);
    add(hn::CappedTag<T, 1>());
  }

  const Pairs<T>& pairs_;
  const bool rows_are_many_;
  const Lines<T> many_;
  const Lines<T> few_;
  T* const room_ = reinterpret_cast<T*>(own_room().block);
};

template <typename T>
void sum_few(const Pairs<T>& pairs) {
  if (pairs.term == Term::Product) return FewSummer<T, Term::Product>(pairs).run();
  FewSummer<T, Term::SquaredDifference>(pairs).run();
}

}  // namespace lanewise::primitives::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lanewise::primitives::cpu {

template <typename T>
void sum_few_pairs(const Pairs<T>& pairs) {
  LANEWISE_DISPATCH(sum_few<T>)(pairs);
}

template void sum_few_pairs(const Pairs<float>&);
template void sum_few_pairs(const Pairs<double>&);

}  // namespace lanewise::primitives::cpu
#endif
