#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "core/backend.hpp"

namespace lanewise::detail {

class Pool;
struct Slab;

/// A part of one of the backend's allocations.
struct Piece {
  std::shared_ptr<Slab> slab;
  /// Its size is the size class, which may be more than was asked for.
  backend::Range range;
  bool zeroed = false;
  /// Once it has come back, the last submission that may use it.
  backend::Serial serial = 0;
};

/// A piece moves from list to list by its node, so giving memory back needs none and cannot fail.
using Pieces = std::list<Piece>;

/// A piece in use. It goes back to its pool when the last owner lets go.
class Block {
 public:
  explicit Block(Pool& pool) : pool_(pool) {}
  ~Block();
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  const backend::Range& range() const { return piece_.front().range; }
  std::uint64_t address() const { return range().memory->address + range().offset; }
  /// Null where the host cannot reach it.
  std::byte* host() const { return range().memory->host == nullptr ? nullptr : range().memory->host + range().offset; }
  /// Whether it came filled with zeros.
  bool zeroed() const { return piece_.front().zeroed; }

 private:
  friend Pool;

  Pool& pool_;
  /// One, as soon as the pool hands the block out.
  Pieces piece_;
};

/// Hands out memory by size class. A piece that comes back is reused only once all the work that had been issued by
/// then has ended.
class Pool {
 public:
  /// `issued` is the last submission that the backend has been given.
  Pool(backend::Backend& backend, backend::Placement placement, const std::atomic<backend::Serial>& issued)
      : backend_(backend), placement_(placement), issued_(issued) {}

  /// `size` is not 0. Throws `OutOfMemory`.
  std::shared_ptr<Block> allocate(std::uint64_t size);
  /// As `allocate`, but the device may still be using the piece, so only later submissions may touch it.
  std::shared_ptr<Block> allocate_in_order(std::uint64_t size);
  /// `owner` is kept for as long as the device may use the memory.
  std::shared_ptr<Block> wrap(void* pointer, std::uint64_t size, std::shared_ptr<void> owner);

  /// Makes the pieces that the device is done with available, and lets go of the owners of wrapped ones.
  void reclaim();
  /// Waits for the work that holds pieces back, and frees every slab that has no piece in use.
  void trim();
  std::uint64_t reserved_bytes() const { return reserved_; }

 private:
  friend Block;

  void take_back(Pieces& piece);
  /// These two say whether they found one.
  bool take_idle(std::uint64_t size, Block& block);
  bool take_returned(std::uint64_t size, Block& block);
  void wait_until_returned_within(std::uint64_t bytes);
  void free_idle_slabs();
  void grow(std::uint64_t size, Block& block);

  backend::Backend& backend_;
  const backend::Placement placement_;
  const std::atomic<backend::Serial>& issued_;
  std::atomic<std::uint64_t> reserved_ = 0;

  std::mutex mutex_;
  /// Oldest first.
  Pieces returned_;
  std::atomic<std::uint64_t> returned_bytes_ = 0;
  std::unordered_map<std::uint64_t, Pieces> idle_;
  std::atomic<std::uint64_t> idle_bytes_ = 0;
};

}  // namespace lanewise::detail
