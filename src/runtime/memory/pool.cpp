#include "runtime/memory/pool.hpp"

#include <algorithm>
#include <bit>

#include "core/diagnostics.hpp"
#include "lanewise/device.hpp"

namespace lanewise::detail {

struct Slab {
  /// Before `memory`, so that it is destroyed after.
  std::shared_ptr<void> owner;
  std::unique_ptr<backend::Memory> memory;
  /// How many pieces it was cut into; 0 for wrapped memory, which is never reused.
  std::size_t pieces = 0;
  std::size_t idle_pieces = 0;
};

namespace {

constexpr std::uint64_t kAlignment = 256;
/// Drivers are slow to allocate and limit the number of allocations, so small pieces are cut from slabs.
constexpr std::uint64_t kSlabBytes = 2 << 20;
constexpr std::uint64_t kMaxPiecesPerSlab = 256;
/// A loop that allocates, launches and frees without waiting is held to this much memory that is free but still busy.
constexpr std::uint64_t kMaxReturnedBytes = 256 << 20;
/// A loop asks again for what it has just given back, so only the newest pieces are worth a look.
constexpr std::size_t kReturnedSearched = 32;
/// Idle memory beyond this part of the device's is given back before the pool grows.
constexpr std::uint64_t kIdleShare = 8;

/// Eight classes for each doubling, until their step reaches a slab.
std::uint64_t size_class(std::uint64_t size, std::uint64_t most) {
  const std::uint64_t step = std::clamp(std::bit_floor(size) / 8, kAlignment, kSlabBytes);
  return std::min((size + step - 1) / step * step, most);
}

}  // namespace

Block::~Block() { pool_.take_back(piece_); }

std::shared_ptr<Block> Pool::allocate(std::uint64_t size) {
  const DeviceInfo& info = backend_.info();
  if (size > info.limits.max_buffer_bytes) {
    fail(ErrorKind::OutOfMemory, "out of memory: a buffer of {} bytes is larger than the {} that {} allows", size,
         info.limits.max_buffer_bytes, device_id(info));
  }
  const std::uint64_t rounded = size_class(size, info.limits.max_buffer_bytes);
  auto block = std::make_shared<Block>(*this);
  if (take_idle(rounded, *block)) return block;
  wait_until_returned_within(std::max(kMaxReturnedBytes, rounded));
  if (take_idle(rounded, *block)) return block;

  if (idle_bytes_ > info.memory_bytes / kIdleShare) free_idle_slabs();
  for (bool trimmed = false;; trimmed = true) {
    try {
      grow(rounded, *block);
      return block;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::OutOfMemory) throw;
      if (trimmed) {
        fail(ErrorKind::OutOfMemory, "out of memory: {} has no room for {} bytes beside the {} in use ({})",
             device_id(info), size, reserved_bytes(), error.what());
      }
    }
    trim();
    if (take_idle(rounded, *block)) return block;
  }
}

std::shared_ptr<Block> Pool::allocate_in_order(std::uint64_t size) {
  const std::uint64_t most = backend_.info().limits.max_buffer_bytes;
  auto block = std::make_shared<Block>(*this);
  return size <= most && take_returned(size_class(size, most), *block) ? block : allocate(size);
}

std::shared_ptr<Block> Pool::wrap(void* pointer, std::uint64_t size, std::shared_ptr<void> owner) {
  const auto slab = std::make_shared<Slab>(Slab{std::move(owner), backend_.wrap(pointer, size)});
  auto block = std::make_shared<Block>(*this);
  block->piece_.push_back({slab, {slab->memory.get(), 0, size}});
  return block;
}

void Pool::grow(std::uint64_t size, Block& block) {
  const std::size_t count = std::clamp<std::uint64_t>(kSlabBytes / size, 1, kMaxPiecesPerSlab);
  // The system would promise more than it has, and kill the process when a kernel touched it.
  if (const DeviceInfo& info = backend_.info(); info.kind == DeviceKind::Cpu && reserved_ + size > info.memory_bytes) {
    fail(ErrorKind::OutOfMemory, "the host has {} bytes", info.memory_bytes);
  }
  const auto slab =
      std::make_shared<Slab>(Slab{nullptr, backend_.allocate(size * count, placement_), count, count - 1});
  Pieces pieces;
  for (std::size_t index = 0; index < count; ++index) {
    pieces.push_back({slab, {slab->memory.get(), index * size, size}, slab->memory->zeroed});
  }

  const std::lock_guard lock(mutex_);
  Pieces& idle = idle_[size];
  block.piece_.splice(block.piece_.end(), pieces, pieces.begin());
  idle.splice(idle.begin(), pieces);
  reserved_ += size * count;
  idle_bytes_ += size * (count - 1);
}

void Pool::take_back(Pieces& piece) {
  if (piece.empty()) return;
  const std::lock_guard lock(mutex_);
  piece.front().zeroed = false;
  piece.front().serial = issued_;
  returned_bytes_ += piece.front().range.size;
  returned_.splice(returned_.end(), piece);
}

bool Pool::take_idle(std::uint64_t size, Block& block) {
  const std::lock_guard lock(mutex_);
  const auto found = idle_.find(size);
  if (found == idle_.end() || found->second.empty()) return false;
  block.piece_.splice(block.piece_.end(), found->second, found->second.begin());
  --block.piece_.front().slab->idle_pieces;
  idle_bytes_ -= size;
  return true;
}

bool Pool::take_returned(std::uint64_t size, Block& block) {
  const std::lock_guard lock(mutex_);
  const auto oldest = std::ranges::prev(returned_.end(), kReturnedSearched, returned_.begin());
  const auto found = std::find_if(oldest, returned_.end(),
                                  [&](const Piece& each) { return each.range.size == size && each.slab->pieces != 0; });
  if (found == returned_.end()) return false;
  block.piece_.splice(block.piece_.end(), returned_, found);
  returned_bytes_ -= size;
  return true;
}

void Pool::reclaim() {
  if (returned_bytes_ == 0) return;
  const backend::Serial completed = backend_.completed();
  // An owner's destructor is the user's code, and must not run under the lock.
  Pieces wrapped;
  const std::lock_guard lock(mutex_);
  while (!returned_.empty() && returned_.front().serial <= completed) {
    const Piece& piece = returned_.front();
    const bool is_pooled = piece.slab->pieces != 0;
    Pieces& home = is_pooled ? idle_[piece.range.size] : wrapped;
    home.splice(home.begin(), returned_, returned_.begin());
    returned_bytes_ -= piece.range.size;
    if (!is_pooled) continue;
    ++piece.slab->idle_pieces;
    idle_bytes_ += piece.range.size;
  }
}

void Pool::wait_until_returned_within(std::uint64_t bytes) {
  reclaim();
  backend::Serial serial = 0;
  {
    const std::lock_guard lock(mutex_);
    std::uint64_t left = returned_bytes_;
    for (auto next = returned_.begin(); left > bytes; ++next) {
      serial = next->serial;
      left -= next->range.size;
    }
  }
  if (serial != 0) backend_.wait(serial);
  reclaim();
}

void Pool::free_idle_slabs() {
  const std::lock_guard lock(mutex_);
  for (auto& [size, pieces] : idle_) {
    const std::uint64_t bytes =
        size * std::erase_if(pieces, [](const Piece& piece) { return piece.slab->idle_pieces == piece.slab->pieces; });
    idle_bytes_ -= bytes;
    reserved_ -= bytes;
  }
  std::erase_if(idle_, [](const auto& size_and_pieces) { return size_and_pieces.second.empty(); });
}

void Pool::trim() {
  wait_until_returned_within(0);
  free_idle_slabs();
}

}  // namespace lanewise::detail
