// The host's side of tile.cuh and chain.cuh.
#pragma once

#include <vector>

#include "primitives/common/call.hpp"
#include "primitives/common/item_count.hpp"
#include "primitives/common/tuning.hpp"

namespace lanewise::primitives {

/// A specification of one of the primitives' kernels, with the workgroup's shape.
KernelSpec spec_for(const Call& call, std::string_view file, GroupShape shape);

/// The type in which kernels count up to `size`.
Scalar offset_type(const Call& call, std::size_t size);

/// A buffer as plain bytes, or a null pointer for none.
Argument untyped(const std::optional<AnyBuffer>& buffer);

/// A kernel in which each workgroup takes a tile of some arrays.
class TiledKernel {
 public:
  TiledKernel(Call& call, std::string_view file, GroupShape shape, const ItemCount& count,
              std::initializer_list<std::optional<AnyBuffer>> arrays, std::uint32_t widest_vector = 4);

  std::uint64_t tiles() const { return tiles_; }
  std::uint32_t tile_size() const { return tile_size_; }
  Grid grid(std::uint64_t groups) const { return lanewise::groups(groups).block(threads_); }

  /// For a kernel with a `Chain` of states of that size, whose words and epoch follow the `given` arguments.
  void run_chained(std::size_t state_bytes, std::initializer_list<Argument> given);

  KernelSpec spec;

 private:
  Call& call_;
  std::uint32_t threads_;
  std::uint32_t tile_size_;
  std::uint64_t tiles_;
};

}  // namespace lanewise::primitives
