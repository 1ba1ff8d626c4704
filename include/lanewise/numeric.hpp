// Matrix products, distances and particle densities, in f32 and f64. docs/numeric.md is their manual.
//
// Matrices and lists of points are stored row after row, as plain numbers or as `std::array`s of them. Each call has a
// form that writes to outputs and works on types known only at run time, and a typed form that returns its result: a
// buffer for a buffer, a vector for host data.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "lanewise/operands.hpp"

namespace lanewise {

namespace detail {

template <typename Item>
struct NumberIn {
  using Type = Item;
};

template <typename Item, std::size_t N>
struct NumberIn<std::array<Item, N>> : NumberIn<Item> {};

template <TypedItems R>
using NumberOf = typename NumberIn<ItemOf<R>>::Type;

template <TypedItems R>
std::size_t count_numbers(const R& items) {
  return items.size() * kElementOf<ItemOf<R>>.size / kElementOf<NumberOf<R>>.size;
}

/// How many whole points that many numbers make.
inline std::size_t count_points(std::size_t numbers, std::size_t dimensions) {
  return dimensions == 0 ? 0 : numbers / dimensions;
}

/// Throws if the product overflows.
LANEWISE_API std::size_t count_results(std::size_t a, std::size_t b, std::size_t c = 1);

}  // namespace detail

// ---- Matrix products: C = activation(alpha * A * B + beta * C + bias).

/// A is `m` by `k`, B is `k` by `n`, and C is `m` by `n`.
struct MatmulShape {
  std::size_t m = 0;
  std::size_t n = 0;
  std::size_t k = 0;
};

struct MatrixLayout {
  /// The matrix is stored column after column.
  bool transposed = false;
  /// The numbers from one stored row, or column, to the next. By default there is no gap.
  std::optional<std::size_t> leading;
  /// The numbers from one matrix of a batch to the next. With 0, all products share one matrix.
  std::optional<std::size_t> batch_stride;
};

enum class Activation : std::uint32_t { None, Relu, Gelu, Silu, Sigmoid, Tanh };

struct MatmulOptions {
  MatrixLayout a;
  MatrixLayout b;
  /// C cannot be `transposed`.
  MatrixLayout c;
  std::size_t batch = 1;
  double alpha = 1;
  /// With 0, C is not read.
  double beta = 0;
  /// One number for each column of C.
  Input bias;
  Activation activation = Activation::None;
  /// Never split f32 for the matrix units. That is slower and no more accurate, and needs less scratch memory.
  bool plain = false;
  On on;
};

LANEWISE_API void matmul(const Input& a, const Input& b, const Output& c, MatmulShape shape,
                         const MatmulOptions& options = {});

template <TypedItems R>
[[nodiscard]] auto matmul(const R& a, const Input& b, MatmulShape shape, const MatmulOptions& options = {}) {
  const bool needs_zeros = options.beta != 0 || options.c.batch_stride;
  auto c =
      detail::make_like<detail::NumberOf<R>>(a, detail::count_results(shape.m, shape.n, options.batch), needs_zeros);
  matmul(a, b, c, shape, options);
  return c;
}

// ---- Transposes and sums.

struct MatrixShape {
  std::size_t rows = 0;
  std::size_t columns = 0;
};

/// Items are anything of 4 or 8 bytes.
LANEWISE_API void transpose(const Input& in, const Output& out, MatrixShape shape, const On& on = {});
/// One sum for each row.
LANEWISE_API void row_sums(const Input& in, const Output& out, MatrixShape shape, const On& on = {});
/// One sum for each column.
LANEWISE_API void column_sums(const Input& in, const Output& out, MatrixShape shape, const On& on = {});

template <TypedItems R>
[[nodiscard]] auto transpose(const R& in, MatrixShape shape, const On& on = {}) {
  auto out = detail::make_like<void>(in, in.size(), false);
  transpose(in, out, shape, on);
  return out;
}

template <TypedItems R>
[[nodiscard]] auto row_sums(const R& in, MatrixShape shape, const On& on = {}) {
  auto out = detail::make_like<detail::NumberOf<R>>(in, shape.rows, false);
  row_sums(in, out, shape, on);
  return out;
}

template <TypedItems R>
[[nodiscard]] auto column_sums(const R& in, MatrixShape shape, const On& on = {}) {
  auto out = detail::make_like<detail::NumberOf<R>>(in, shape.columns, false);
  column_sums(in, out, shape, on);
  return out;
}

// ---- Distances. They are summed from differences, so they stay right far from the origin.

enum class Metric : std::uint32_t { SquaredEuclidean, Euclidean };

struct DistanceOptions {
  Metric metric = Metric::SquaredEuclidean;
  On on;
};

/// `out[i * n + j]` is the distance from query `i` to point `j` of the `n` in `train`.
LANEWISE_API void pairwise_distance(const Input& queries, const Input& train, const Output& out, std::size_t dimensions,
                                    const DistanceOptions& options = {});

/// The `k` points of `train` nearest to each query, nearest first. Ties go to the lower index, and NaN comes last.
/// Indices are 32- or 64-bit integers.
LANEWISE_API void nearest_neighbours(const Input& queries, const Input& train, const Output& indices,
                                     const Output& distances, std::size_t dimensions, std::size_t k,
                                     const DistanceOptions& options = {});

template <TypedItems R, TypedItems S>
[[nodiscard]] auto pairwise_distance(const R& queries, const S& train, std::size_t dimensions,
                                     const DistanceOptions& options = {}) {
  auto out = detail::make_like<detail::NumberOf<R>>(
      queries,
      detail::count_results(detail::count_points(detail::count_numbers(queries), dimensions),
                            detail::count_points(detail::count_numbers(train), dimensions)),
      false);
  pairwise_distance(queries, train, out, dimensions, options);
  return out;
}

template <typename Indices, typename Distances>
struct Neighbours {
  Indices indices;
  Distances distances;
};

template <TypedItems R>
[[nodiscard]] auto nearest_neighbours(const R& queries, const Input& train, std::size_t dimensions, std::size_t k,
                                      const DistanceOptions& options = {}) {
  // A k beyond the points is refused below, and must not be allocated first.
  const std::size_t rows = k > train.size() ? 0 : detail::count_points(detail::count_numbers(queries), dimensions);
  auto indices = detail::make_like<std::uint32_t>(queries, detail::count_results(rows, k), false);
  auto distances = detail::make_like<detail::NumberOf<R>>(queries, indices.size(), false);
  nearest_neighbours(queries, train, indices, distances, dimensions, k, options);
  return Neighbours<decltype(indices), decltype(distances)>{std::move(indices), std::move(distances)};
}

// ---- Particles.

struct GridOptions {
  /// 2 or 3.
  std::size_t dimensions = 3;
  On on;
};

/// Points sorted into cells, so that those within `radius` of a place are found in constant time. Its memory depends
/// only on the number of points. Copies of the handle share it.
class LANEWISE_API NeighbourGrid {
 public:
  NeighbourGrid(const Input& positions, double radius, const GridOptions& options = {});

  /// Sorts as many new positions into the same memory, at once or in a batch.
  void update(const Input& positions, const On& on = {}) const;

  /// What a kernel takes: `const lanewise::Grid<float>*` in CUDA C++, or an `array<u32>` in WGSL.
  const AnyBuffer& buffer() const { return buffer_; }
  /// The points' indices in the grid's order. Threads that take them in this order share their neighbours' memory.
  Buffer<std::uint32_t> order() const;
  std::size_t size() const { return size_; }
  std::size_t dimensions() const { return dimensions_; }
  double radius() const { return radius_; }
  Scalar scalar() const { return scalar_; }

  /// The functions with which a kernel searches a grid. Put this text before the kernel's.
  static std::string source(Language language);

 private:
  AnyBuffer buffer_;
  std::size_t size_ = 0;
  std::size_t dimensions_;
  double radius_;
  Scalar scalar_ = Scalar::F32;
};

/// The weight of a particle at q = r / h, which is 0 from q = 1 on. All but the first integrate to 1.
enum class SphKernel : std::uint32_t {
  Quartic,      ///< (1 - q²)²
  Poly6,        ///< (1 - q²)³
  Spiky,        ///< (1 - q)³
  CubicSpline,  ///< (1 - q)³ - 4 (1/2 - q)³, with the second term only below 1/2
  Wendland,     ///< (1 - q)⁴ (1 + 4q)
};

struct SphOptions {
  SphKernel kernel = SphKernel::Quartic;
  /// 2 or 3. A grid has its own.
  std::size_t dimensions = 3;
  On on;
};

/// For each particle, the sum of mass times weight over all that are nearer than `h`, itself included.
LANEWISE_API void sph_density(const Input& positions, const Input& masses, const Output& out, double h,
                              const SphOptions& options = {});
/// The same for the points of a grid, with its radius as `h`.
LANEWISE_API void sph_density(const NeighbourGrid& grid, const Input& masses, const Output& out,
                              const SphOptions& options = {});

template <TypedItems R>
[[nodiscard]] auto sph_density(const Input& positions, const R& masses, double h, const SphOptions& options = {}) {
  auto out = detail::make_like<void>(masses, masses.size());
  sph_density(positions, masses, out, h, options);
  return out;
}

template <TypedItems R>
[[nodiscard]] auto sph_density(const NeighbourGrid& grid, const R& masses, const SphOptions& options = {}) {
  auto out = detail::make_like<void>(masses, masses.size());
  sph_density(grid, masses, out, options);
  return out;
}

}  // namespace lanewise
