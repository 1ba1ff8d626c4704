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

Block::~Block() { pool_.take_back(std::move(piece_)); }

std::shared_ptr<Block> Pool::allocate(std::uint64_t size) {
  const DeviceInfo& info = backend_.info();
  if (size > info.limits.max_buffer_bytes) {
    fail(ErrorKind::OutOfMemory, "out of memory: a buffer of {} bytes is larger than the {} that {} allows", size,
         info.limits.max_buffer_bytes, device_id(info));
  }
  const std::uint64_t rounded = size_class(size, info.limits.max_buffer_bytes);
  std::optional<Piece> piece = take_idle(rounded);
  if (!piece) {
    wait_until_returned_within(std::max(kMaxReturnedBytes, rounded));
    piece = take_idle(rounded);
  }
  if (piece) return std::make_shared<Block>(*this, std::move(*piece));

  if (idle_bytes_ > info.memory_bytes / kIdleShare) free_idle_slabs();
  for (bool trimmed = false;; trimmed = true) {
    try {
      return std::make_shared<Block>(*this, grow(rounded));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::OutOfMemory) throw;
      if (trimmed) {
        fail(ErrorKind::OutOfMemory, "out of memory: {} has no room for {} bytes beside the {} in use ({})",
             device_id(info), size, reserved_bytes(), error.what());
      }
    }
    trim();
    if ((piece = take_idle(rounded))) return std::make_shared<Block>(*this, std::move(*piece));
  }
}

std::shared_ptr<Block> Pool::allocate_in_order(std::uint64_t size) {
  const std::uint64_t most = backend_.info().limits.max_buffer_bytes;
  std::optional<Piece> piece = size <= most ? take_returned(size_class(size, most)) : std::nullopt;
  return piece ? std::make_shared<Block>(*this, std::move(*piece)) : allocate(size);
}

std::shared_ptr<Block> Pool::wrap(void* pointer, std::uint64_t size, std::shared_ptr<void> owner) {
  const auto slab = std::make_shared<Slab>(Slab{std::move(owner), backend_.wrap(pointer, size)});
  return std::make_shared<Block>(*this, Piece{slab, {slab->memory.get(), 0, size}});
}

Piece Pool::grow(std::uint64_t size) {
  const std::size_t count = std::clamp<std::uint64_t>(kSlabBytes / size, 1, kMaxPiecesPerSlab);
  // The system would promise more than it has, and kill the process when a kernel touched it.
  if (const DeviceInfo& info = backend_.info(); info.kind == DeviceKind::Cpu && reserved_ + size > info.memory_bytes) {
    fail(ErrorKind::OutOfMemory, "the host has {} bytes", info.memory_bytes);
  }
  const auto slab =
      std::make_shared<Slab>(Slab{nullptr, backend_.allocate(size * count, placement_), count, count - 1});
  const auto piece = [&](std::size_t index) {
    return Piece{slab, {slab->memory.get(), index * size, size}, slab->memory->zeroed};
  };
  reserved_ += size * count;
  const std::lock_guard lock(mutex_);
  for (std::size_t index = count - 1; index > 0; --index) idle_[size].push_back(piece(index));
  idle_bytes_ += size * (count - 1);
  return piece(0);
}

void Pool::take_back(Piece piece) {
  piece.zeroed = false;
  const std::lock_guard lock(mutex_);
  returned_bytes_ += piece.range.size;
  returned_.push_back({issued_, std::move(piece)});
}

std::optional<Piece> Pool::take_idle(std::uint64_t size) {
  const std::lock_guard lock(mutex_);
  const auto found = idle_.find(size);
  if (found == idle_.end() || found->second.empty()) return std::nullopt;
  Piece piece = std::move(found->second.back());
  found->second.pop_back();
  --piece.slab->idle_pieces;
  idle_bytes_ -= size;
  return piece;
}

std::optional<Piece> Pool::take_returned(std::uint64_t size) {
  const std::lock_guard lock(mutex_);
  const auto oldest = returned_.end() - static_cast<std::ptrdiff_t>(std::min(returned_.size(), kReturnedSearched));
  const auto found = std::find_if(oldest, returned_.end(), [&](const Returned& each) {
    return each.piece.range.size == size && each.piece.slab->pieces != 0;
  });
  if (found == returned_.end()) return std::nullopt;
  Piece piece = std::move(found->piece);
  returned_.erase(found);
  returned_bytes_ -= size;
  return piece;
}

void Pool::reclaim() {
  if (returned_bytes_ == 0) return;
  const backend::Serial completed = backend_.completed();
  // An owner's destructor is the user's code, and must not run under the lock.
  std::vector<Piece> wrapped;
  const std::lock_guard lock(mutex_);
  for (; !returned_.empty() && returned_.front().serial <= completed; returned_.pop_front()) {
    Piece& piece = returned_.front().piece;
    const std::uint64_t size = piece.range.size;
    returned_bytes_ -= size;
    if (piece.slab->pieces == 0) {
      wrapped.push_back(std::move(piece));
      continue;
    }
    ++piece.slab->idle_pieces;
    idle_bytes_ += size;
    idle_[size].push_back(std::move(piece));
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
      left -= next->piece.range.size;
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
