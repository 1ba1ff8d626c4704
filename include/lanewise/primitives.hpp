// Map, reduce, scan, sort, select and histogram. docs/primitives.md is their manual.
//
// Each has a form that writes to outputs and works on types known only at run time. Most also have a typed form that
// returns its result: a buffer for a buffer, a vector for host data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/operands.hpp"

namespace lanewise {

/// A CUDA C++ expression, such as `"a * 2 + b"`. Named constants, as in `{"a > limit", {{"limit", 0.5}}}`, change from
/// call to call without compiling again.
struct Expression {
  using Constants = std::vector<std::pair<std::string, Number>>;

  Expression() = default;
  Expression(const char* text) : text(text) {}
  Expression(std::string text, Constants constants = {}) : text(std::move(text)), constants(std::move(constants)) {}

  std::string text;
  Constants constants;
};

/// An associative way to combine two items. It need not be commutative.
struct Operator {
  /// `Min` and `Max` skip NaN.
  enum Kind : std::uint32_t { Sum, Min, Max, Custom };

  Operator(Kind kind = Sum) : kind(kind) {}
  /// An expression in `a` and `b`, where `a` stands for the earlier items.
  Operator(Expression expression, std::optional<Number> identity = std::nullopt)
      : kind(Custom), expression(std::move(expression)), identity(identity) {}
  Operator(const char* expression, std::optional<Number> identity = std::nullopt)
      : Operator(Expression(expression), identity) {}

  Kind kind;
  Expression expression;
  std::optional<Number> identity;
};

/// Every algorithm's options end with these two.
struct Options {
  /// One 32- or 64-bit integer, read when the work starts: no more than that many items are processed.
  Input count;
  On on;
};

// ---- Element-wise. The expression sees the items `a` and `b`, and their index `i`.

LANEWISE_API void map(const Input& in, const Output& out, const Expression& expression, const Options& options = {});
LANEWISE_API void zip(const Input& a, const Input& b, const Output& out, const Expression& expression,
                      const Options& options = {});
/// `out[i] = first + i * step`.
LANEWISE_API void iota(const Output& out, Number first = 0, Number step = 1, const Options& options = {});
/// `out[i] = values[indices[i]]`, for items of any size. An index out of range fails the next wait.
LANEWISE_API void gather(const Input& values, const Input& indices, const Output& out, const Options& options = {});
/// `out[indices[i]] = values[i]`. Where an index repeats, one of its values wins.
LANEWISE_API void scatter(const Input& values, const Input& indices, const Output& out, const Options& options = {});

template <typename U = void, TypedItems R>
[[nodiscard]] auto map(const R& in, const Expression& expression, const Options& options = {}) {
  auto out = detail::make_like<U>(in, in.size(), options.count.is_given());
  lanewise::map(in, out, expression, options);
  return out;
}

template <typename U = void, TypedItems R>
[[nodiscard]] auto zip(const R& a, const Input& b, const Expression& expression, const Options& options = {}) {
  auto out = detail::make_like<U>(a, a.size(), options.count.is_given());
  lanewise::zip(a, b, out, expression, options);
  return out;
}

template <TypedItems R>
[[nodiscard]] auto gather(const R& values, const Input& indices, const Options& options = {}) {
  auto out = detail::make_like<void>(values, indices.size());
  lanewise::gather(values, indices, out, options);
  return out;
}

// ---- Reduce. Items are converted to the type of `out` and combined in that type.

struct ReduceOptions {
  /// An expression in `a` and `i` that stands in for each item.
  Expression transform;
  Input count;
  On on;
};

/// No items give the operator's identity, or an error if it has none.
LANEWISE_API void reduce(const Input& in, const Output& out, const Operator& op, const ReduceOptions& options = {});
/// The index of the first of the least, or greatest, items.
LANEWISE_API void argmin(const Input& in, const Output& index, const ReduceOptions& options = {});
LANEWISE_API void argmax(const Input& in, const Output& index, const ReduceOptions& options = {});

template <typename U = void, TypedItems R>
[[nodiscard]] auto reduce(const R& in, const Operator& op, const ReduceOptions& options = {}) {
  detail::ResultOf<U, R> result{};
  lanewise::reduce(in, std::span(&result, 1), op, options);
  return result;
}

/// Integers wrap; `sum<std::int64_t>(in)` widens them first.
template <typename U = void, TypedItems R>
[[nodiscard]] auto sum(const R& in, const ReduceOptions& options = {}) {
  return lanewise::reduce<U>(in, Operator::Sum, options);
}

template <typename U = void, TypedItems R>
[[nodiscard]] auto min(const R& in, const ReduceOptions& options = {}) {
  return lanewise::reduce<U>(in, Operator::Min, options);
}

template <typename U = void, TypedItems R>
[[nodiscard]] auto max(const R& in, const ReduceOptions& options = {}) {
  return lanewise::reduce<U>(in, Operator::Max, options);
}

[[nodiscard]] inline std::uint64_t argmin(const Input& in, const ReduceOptions& options = {}) {
  std::uint64_t index = 0;
  lanewise::argmin(in, std::span(&index, 1), options);
  return index;
}

[[nodiscard]] inline std::uint64_t argmax(const Input& in, const ReduceOptions& options = {}) {
  std::uint64_t index = 0;
  lanewise::argmax(in, std::span(&index, 1), options);
  return index;
}

// ---- Scan. `out` may be `in`.

struct ScanOptions {
  Operator op;
  /// Comes before the first item of each segment. An exclusive scan's default is the operator's identity.
  std::optional<Number> initial;
  /// One integer or bool for each item; a new segment starts where it is not 0.
  Input heads;
  Input count;
  On on;
};

LANEWISE_API void inclusive_scan(const Input& in, const Output& out, const ScanOptions& options = {});
LANEWISE_API void exclusive_scan(const Input& in, const Output& out, const ScanOptions& options = {});

template <typename U = void, TypedItems R>
[[nodiscard]] auto inclusive_scan(const R& in, const ScanOptions& options = {}) {
  auto out = detail::make_like<U>(in, in.size(), options.count.is_given());
  lanewise::inclusive_scan(in, out, options);
  return out;
}

template <typename U = void, TypedItems R>
[[nodiscard]] auto exclusive_scan(const R& in, const ScanOptions& options = {}) {
  auto out = detail::make_like<U>(in, in.size(), options.count.is_given());
  lanewise::exclusive_scan(in, out, options);
  return out;
}

// ---- Sort: stable and in place. The two zeros are equal, and NaN comes last in either direction.

struct SortOptions {
  bool descending = false;
  /// Only the bits in `[begin_bit, end_bit)` of integer keys decide the order.
  unsigned begin_bit = 0;
  std::optional<unsigned> end_bit;
  Input count;
  On on;
};

LANEWISE_API void sort(const Output& keys, const SortOptions& options = {});
/// Values are any items of 4 or 8 bytes.
LANEWISE_API void sort_pairs(const Output& keys, const Output& values, const SortOptions& options = {});
/// The indices that would sort the keys, which are not changed.
LANEWISE_API void argsort(const Input& keys, const Output& indices, const SortOptions& options = {});

template <typename Index = std::uint64_t, TypedItems R>
[[nodiscard]] auto argsort(const R& keys, const SortOptions& options = {}) {
  auto indices = detail::make_like<Index>(keys, keys.size(), options.count.is_given());
  lanewise::argsort(keys, indices, options);
  return indices;
}

// ---- Select. Outputs have room for all the items; `kept` and `runs` are one 32- or 64-bit integer.

/// Keeps, in order, the items whose entry in `mask` is not 0.
LANEWISE_API void select(const Input& in, const Input& mask, const Output& out, const Output& kept,
                         const Options& options = {});
/// Keeps, in order, the items for which an expression in `a` and `i` is true.
LANEWISE_API void select_if(const Input& in, const Expression& predicate, const Output& out, const Output& kept,
                            const Options& options = {});
/// The first item and the length of each run of equal items.
LANEWISE_API void run_length_encode(const Input& in, const Output& values, const Output& lengths, const Output& runs,
                                    const Options& options = {});

namespace detail {

template <typename T>
Buffer<T> first_items(const Buffer<T>& items, std::size_t size) {
  return items.view(0, size);
}

template <typename T>
std::vector<T> first_items(std::vector<T> items, std::size_t size) {
  items.resize(size);
  return items;
}

}  // namespace detail

template <TypedItems R>
[[nodiscard]] auto select(const R& in, const Input& mask, const Options& options = {}) {
  auto out = detail::make_like<void>(in, in.size(), options.count.is_given());
  std::uint64_t kept = 0;
  lanewise::select(in, mask, out, std::span(&kept, 1), options);
  return detail::first_items(std::move(out), kept);
}

template <TypedItems R>
[[nodiscard]] auto select_if(const R& in, const Expression& predicate, const Options& options = {}) {
  auto out = detail::make_like<void>(in, in.size(), options.count.is_given());
  std::uint64_t kept = 0;
  lanewise::select_if(in, predicate, out, std::span(&kept, 1), options);
  return detail::first_items(std::move(out), kept);
}

/// The values, and the lengths.
template <typename Length = std::uint64_t, TypedItems R>
[[nodiscard]] auto run_length_encode(const R& in, const Options& options = {}) {
  auto values = detail::make_like<void>(in, in.size(), options.count.is_given());
  auto lengths = detail::make_like<Length>(in, in.size(), options.count.is_given());
  std::uint64_t runs = 0;
  lanewise::run_length_encode(in, values, lengths, std::span(&runs, 1), options);
  return std::pair(detail::first_items(std::move(values), runs), detail::first_items(std::move(lengths), runs));
}

// ---- Histogram. There is one bin for each item of `counts`; items that fall in none are left out.

struct HistogramOptions {
  /// Is cut into equal bins, of which the last includes its upper edge. Without it, an integer is its own bin's index.
  std::optional<std::pair<Number, Number>> range;
  Input count;
  On on;
};

LANEWISE_API void histogram(const Input& in, const Output& counts, const HistogramOptions& options = {});

template <typename Count = std::uint64_t, TypedItems R>
[[nodiscard]] auto histogram(const R& in, std::size_t bins, const HistogramOptions& options = {}) {
  auto counts = detail::make_like<Count>(in, bins, false);
  lanewise::histogram(in, counts, options);
  return counts;
}

}  // namespace lanewise
