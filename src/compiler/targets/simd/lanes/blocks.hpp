// Accesses whose lanes lie in a known pattern, done as a few plain vector accesses and shuffles.
#pragma once

#include "compiler/targets/simd/lanes/memory.hpp"

namespace lanewise::compiler::simd {

class Blocks {
 public:
  /// Nothing if the lanes have no pattern, or are too far apart to gain by it.
  static std::optional<Blocks> plan(Gang& gang, Values& values, const Bundle& bundle, Path path);

  /// Whether `write` takes any lanes but all.
  bool can_mask() const { return can_mask_; }

  /// Whether a mask would have to be rearranged for each of several vectors, as for the fields of a struct.
  bool spreads_mask() const { return !is_padded_ && segments_[0].chunks.size() > 2; }

  /// The number of vector accesses.
  std::size_t accesses() const { return segments_.size() * segments_[0].chunks.size(); }
  /// The shape must hold, and `lanes` be in range, and on the usual path not empty. What is loaded for other lanes is
  /// arbitrary.
  ValueList write(llvm::Value* lanes) const;

 private:
  /// Consecutive elements, counted from the first member's address in the first lane of the run.
  struct Chunk {
    std::int64_t start;
    unsigned size;
  };

  /// `lanes_` lanes of one run.
  struct Segment {
    unsigned first;
    /// The element that each member reaches in each lane.
    llvm::SmallVector<llvm::SmallVector<std::int64_t, 16>, 4> places;
    llvm::SmallVector<Chunk, 4> chunks;
  };

  Blocks(Gang& gang, Values& values, const Bundle& bundle, Path path);

  bool add_segment(unsigned first);
  void cover(Segment& segment, llvm::ArrayRef<std::int64_t> places) const;
  llvm::Value* pointer(const Segment& segment, const Chunk& chunk) const;
  llvm::Value* chunk_mask(const Segment& segment, const Chunk& chunk, llvm::Value* lanes) const;
  llvm::Value* load_chunk(const Segment& segment, const Chunk& chunk, llvm::Value* lanes) const;
  void store_chunk(const Segment& segment, const Chunk& chunk, llvm::Value* lanes, llvm::Value* value) const;

  Gang& gang_;
  Values& values_;
  const Bundle& bundle_;
  const Shape& shape_;
  llvm::Type* element_;
  unsigned lanes_;
  Path path_;
  bool is_padded_;
  bool can_mask_ = true;
  llvm::SmallVector<Segment, 2> segments_;
};

}  // namespace lanewise::compiler::simd
