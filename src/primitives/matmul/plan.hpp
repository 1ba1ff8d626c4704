// Picks a product's kernels from tables of what each was measured to do.
#pragma once

#include "primitives/matmul/problem.hpp"

namespace lanewise::primitives {

enum class Method : std::uint8_t {
  Plain,
  DoubleUnits,  ///< f64 on Hopper's matrix units.
  Warps,        ///< Split f32, through the matrix operation.
  Warpgroups,   ///< Split f32, through Hopper's `wgmma`.
  Direct,       ///< No tiles, for thin or tiny products. The tile is then one thread's.
};

inline constexpr std::uint32_t kDirectThreads = 256;

struct MatmulPlan {
  Method method;
  Tile tile;
  /// The product, cut into slices.
  Product product;
  /// For a split product: the tile of the squares that splitting would harm, and the threads that split one panel.
  Tile fallback;
  std::uint32_t split_threads;
  /// An estimate.
  double nanoseconds;
  /// For a direct product: the threads that share a tile, and whether they are neighbours.
  std::uint32_t sharers = 1;
  bool along = false;

  bool splits() const { return method == Method::Warps || method == Method::Warpgroups; }
};

/// Every way in which the device can do the product, and the fastest of them.
std::vector<MatmulPlan> plans_for(const DeviceInfo& info, const MatmulProblem& problem);
MatmulPlan plan_product(const DeviceInfo& info, const MatmulProblem& problem);

void run_plan(Call& call, const MatmulProblem& problem, const MatmulPlan& plan);

/// The lines of all the split operands, and the numbers in each, with their padding.
std::uint64_t split_lines(const Product& product);
std::uint64_t split_depth(const Product& product);

}  // namespace lanewise::primitives
