#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_set>
#include <vector>

#include "core/abi.hpp"
#include "lanewise/device.hpp"
#include "runtime/memory/pool.hpp"

namespace lanewise::detail {

/// What a buffer and its views share.
struct Allocation {
  enum class Kind : std::uint8_t {
    Temporary,  ///< The runtime's own; it is not counted or traced.
    Pooled,
    Wrapped,   ///< The user's memory, with an owner that keeps it.
    Borrowed,  ///< The user's memory, which may go as soon as the buffer has.
  };

  /// `block` is null for no bytes.
  Allocation(DeviceState& device, Kind kind, std::shared_ptr<Block> block, std::uint64_t size);
  ~Allocation();
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  /// Does nothing the second time.
  void free();
  void require_live() const;
  /// "buffer 7", or "buffer 'label'".
  std::string name() const;

  DeviceState& device;
  const Kind kind;
  const backend::Range range;
  const std::uint64_t address;
  const std::uint64_t id;
  /// These two change under the queue's lock, so work that was accepted under it has its memory.
  std::atomic<bool> freed = false;
  std::shared_ptr<Block> block;
  /// Under the registry's lock.
  std::string label;
};

/// The user's live buffers on one device.
class Registry {
 public:
  void add(const Allocation& allocation);
  void remove(const Allocation& allocation);
  std::string label(const Allocation& allocation) const;
  void set_label(Allocation& allocation, std::string label);

  MemoryUsage usage() const;
  /// Changes whenever the set of buffers does.
  std::uint64_t version() const { return version_; }
  /// The table that a kernel looks pointers up in.
  std::vector<abi::LiveBuffer> ranges() const;
  /// Needs the queue's lock.
  std::vector<std::shared_ptr<Block>> blocks() const;

 private:
  mutable std::mutex mutex_;
  std::unordered_set<const Allocation*> live_;
  std::uint64_t live_bytes_ = 0;
  std::atomic<std::uint64_t> version_ = 1;
};

/// A new allocation that holds the `size` bytes at `contents`, or zeros if that is null.
std::shared_ptr<Allocation> allocate(DeviceState& device, Allocation::Kind kind, std::uint64_t size,
                                     const void* contents);

}  // namespace lanewise::detail
