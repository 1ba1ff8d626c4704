#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "primitives/cpu/host.hpp"
#include "primitives/distance/problem.hpp"
#include "primitives/tiles/cpu_pairs.hpp"

namespace lanewise::primitives {
namespace {

template <typename T>
cpu::Pairs<T> pairs_of(const DistanceProblem& problem) {
  return {.term = cpu::Term::SquaredDifference,
          .a = {data_of<T>(problem.queries), problem.rows, problem.dimensions},
          .b = {data_of<T>(problem.train), problem.columns, problem.dimensions},
          .depth = problem.dimensions};
}

template <typename T>
void measure(const DistanceProblem& problem, const AnyBuffer& out) {
  cpu::Pairs<T> pairs = pairs_of<T>(problem);
  pairs.out = data_of<T>(out);
  pairs.out_stride = problem.columns;
  pairs.takes_root = problem.euclidean;
  cpu::sum_pairs<T>(1, [&](std::size_t) { return pairs; });
}

/// The nearest points that one query has met, which it must meet in the order of their indices.
template <typename T>
class Nearest {
 public:
  explicit Nearest(std::size_t k) : heap_(k, {~Key{0}, 0}) {}

  /// Reads up to a whole `kRun` past the distances.
  void offer(const T* distances, std::size_t count, std::uint32_t first_index) {
    for (std::size_t first = 0; first < count; first += kRun) {
      const T limit = std::bit_cast<T>(heap_.front().first);
      Key far = 0;
      for (std::size_t i = 0; i < kRun; ++i) far += distances[first + i] >= limit;
      for (std::size_t i = first; i < std::min(first + kRun, count) && far != kRun; ++i)
        offer(distances[i], first_index + i);
    }
  }

  void write(const cpu::Items& indices, T* distances, bool euclidean) {
    std::sort(heap_.begin(), heap_.end());
    for (std::size_t i = 0; i < heap_.size(); ++i) {
      const auto [key, index] = heap_[i];
      distances[i] = euclidean ? std::sqrt(std::bit_cast<T>(key)) : std::bit_cast<T>(key);
      cpu::visit_word(size_of(indices.type), [&]<typename Index>(Index) { indices.as<Index>()[i] = index; });
    }
  }

  static constexpr std::size_t kRun = 32;

 private:
  /// A distance's bits have its order. Every NaN gets one key, above infinity's.
  using Key = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

  void offer(T distance, std::uint32_t index) {
    const Key key = std::min(std::bit_cast<Key>(distance), std::bit_cast<Key>(std::numeric_limits<T>::quiet_NaN()));
    if (key >= heap_.front().first) return;
    std::pop_heap(heap_.begin(), heap_.end());
    heap_.back() = {key, index};
    std::push_heap(heap_.begin(), heap_.end());
  }

  std::vector<std::pair<Key, std::uint32_t>> heap_;
};

/// The distances of one block at a time are made, in the cache, and then looked through.
template <typename T>
void search(const DistanceProblem& problem, const NearestOutputs& out) {
  constexpr std::size_t kMostRows = 192;
  constexpr std::size_t kLeastUnitTerms = 1 << 18;
  constexpr std::size_t kColumns = 8 * Nearest<T>::kRun;
  const cpu::Pairs<T> all = pairs_of<T>(problem);
  const cpu::Items indices{*out.indices.element().scalar, data_of(out.indices), out.indices.size()};
  T* distances = data_of<T>(out.distances);
  const std::size_t worthwhile = cpu::divide_up(kLeastUnitTerms, problem.columns * (all.depth + 16));
  const std::size_t share = std::max(cpu::divide_up(problem.rows, cpu::thread_count()), worthwhile);
  const std::size_t rows = std::min({kMostRows, share, all.a.count});
  cpu::for_each_unit(cpu::divide_up(problem.rows, rows), [&](std::size_t unit) {
    std::vector<T> block(rows * kColumns);
    cpu::Pairs<T> pairs{all.term, all.a.from(unit * rows, rows), all.b, all.depth, block.data(), kColumns};
    std::vector<Nearest<T>> nearest(pairs.a.count, Nearest<T>(out.k));
    for (std::size_t column = 0; column < problem.columns; column += kColumns) {
      // A few last points would be summed in another order than the others, and could break their ties.
      const std::size_t again = column != 0 && problem.columns - column <= cpu::kFewLines ? cpu::kFewLines : 0;
      pairs.b = all.b.from(column - again, kColumns);
      cpu::sum_pairs(pairs);
      for (std::size_t i = 0; i < nearest.size(); ++i) {
        nearest[i].offer(&block[i * kColumns + again], pairs.b.count - again, column);
      }
    }
    for (std::size_t i = 0; i < nearest.size(); ++i) {
      const std::size_t first = (unit * rows + i) * out.k;
      nearest[i].write(indices.slice(first, out.k), distances + first, problem.euclidean);
    }
  });
}

}  // namespace

void measure_on_cpu(Call& call, const DistanceProblem& problem, const AnyBuffer& out) {
  call.on_host([=] { (problem.type == Scalar::F32 ? measure<float> : measure<double>)(problem, out); });
}

void search_on_cpu(Call& call, const DistanceProblem& problem, const NearestOutputs& out) {
  call.on_host([=] { (problem.type == Scalar::F32 ? search<float> : search<double>)(problem, out); });
}

}  // namespace lanewise::primitives
