// Loads, stores and atomics for a gang.
#pragma once

#include "compiler/targets/simd/lanes/values.hpp"
#include "compiler/targets/simd/prepare/access.hpp"

namespace lanewise::compiler::simd {

/// Accesses that are written as one: all loads or all stores, of one size, at different small distances from the first.
using Bundle = llvm::SmallVector<Access, 4>;

/// Finds the accesses in a block that reach different fields of one element for each lane, and moves them together.
/// Each bundle is listed under the first load or the last store, where it is written; its other members list none.
llvm::DenseMap<llvm::Instruction*, Bundle> bundle_accesses(llvm::BasicBlock& block, const Shapes& shapes,
                                                           unsigned width);

enum class Check : std::uint8_t {
  None,
  Ahead,     ///< `test_bundle` must pass for the usual path.
  EachLane,  ///< The lanes have no pattern, and `write_bundle` checks them itself.
};
enum class Path : std::uint8_t {
  Usual,
  Careful,
  Edge,  ///< As `Careful`, but likely to be taken now and then, because of only some of the span's accesses.
};

Check check_for(Gang& gang, Values& values, const Bundle& bundle);
llvm::Value* test_bundle(Gang& gang, Values& values, const Bundle& bundle);
void write_bundle(Gang& gang, Values& values, const Bundle& bundle, Path path);
void write_atomic(Gang& gang, Values& values, const Access& access);
/// Writes nothing unless the lanes lie close together.
void write_prefetch(Gang& gang, Values& values, llvm::CallInst& call);

/// Each member's vector, from its parts.
ValueList join_parts(Gang& gang, const Bundle& bundle, llvm::ArrayRef<ValueList> parts);

/// The pointer for a scalar `Access::base`.
llvm::Value* pointer_at(Gang& gang, llvm::Value* base, std::int64_t offset);

/// Whether all that lies near an active lane's element can be read, and written back unchanged.
bool is_padded(const Gang& gang, const Access& access, const Shape& shape);

/// The active lanes whose guard passes. The others are reported.
llvm::Value* checked_lanes(Gang& gang, Values& values, const Access& access);

/// An access with an address of its own in each lane.
struct Scattered {
  Scattered(Gang& gang, Values& values, const Access& access);

  /// The pointer for one element of `indices`, or the pointers for all of it.
  llvm::Value* pointer(llvm::IRBuilderBase& builder, llvm::Value* index) const;

  llvm::Value* start;
  /// Signed, and in units of `scale` bytes.
  llvm::Value* indices;
  std::uint64_t scale = 1;
};

/// Gives zero in the other lanes.
llvm::Value* gather(Gang& gang, Values& values, const Access& access, llvm::Value* lanes);
void scatter(Gang& gang, Values& values, const Access& access, llvm::Value* lanes);

}  // namespace lanewise::compiler::simd
