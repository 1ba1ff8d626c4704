#include "runtime/memory/allocation.hpp"

#include <algorithm>

#include "core/diagnostics.hpp"
#include "runtime/device_state.hpp"
#include "runtime/trace_log.hpp"

namespace lanewise::detail {
namespace {

std::atomic<std::uint64_t> next_id = 1;

}  // namespace

Allocation::Allocation(DeviceState& device, Kind kind, std::shared_ptr<Block> block, std::uint64_t size)
    : device(device),
      kind(kind),
      range(block ? backend::Range{block->range().memory, block->range().offset, size} : backend::Range{}),
      address(block ? block->address() : 0),
      id(kind == Kind::Temporary ? 0 : next_id++),
      block(std::move(block)) {
  if (kind != Kind::Temporary) device.buffers.add(*this);
}

Allocation::~Allocation() {
  if (kind == Kind::Temporary || freed) return;
  if (kind == Kind::Borrowed) device.queue.wait_until_unused(*this);
  device.buffers.remove(*this);
}

void Allocation::free() {
  if (kind == Kind::Borrowed) device.queue.wait_until_unused(*this);
  const auto lock = device.queue.lock();
  if (freed.exchange(true)) return;
  device.buffers.remove(*this);
  block.reset();
}

void Allocation::require_live() const {
  if (freed) fail(ErrorKind::Freed, "{} was freed, and cannot be used again", name());
}

std::string Allocation::name() const {
  const std::string text = device.buffers.label(*this);
  return text.empty() ? fmt::format("buffer {}", id) : fmt::format("buffer '{}'", text);
}

std::shared_ptr<Allocation> allocate(DeviceState& device, Allocation::Kind kind, std::uint64_t size,
                                     const void* contents) {
  auto allocation = std::make_shared<Allocation>(device, kind, size == 0 ? nullptr : device.pool.allocate(size), size);
  if (size != 0) device.queue.initialize(*allocation, contents);
  return allocation;
}

void Registry::add(const Allocation& allocation) {
  trace_buffer(analysis::EventKind::Create, allocation, allocation.range.size);
  const std::lock_guard lock(mutex_);
  live_.insert(&allocation);
  live_bytes_ += allocation.range.size;
  ++version_;
}

void Registry::remove(const Allocation& allocation) {
  trace_buffer(analysis::EventKind::Free, allocation, allocation.range.size);
  const std::lock_guard lock(mutex_);
  live_.erase(&allocation);
  live_bytes_ -= allocation.range.size;
  ++version_;
}

std::string Registry::label(const Allocation& allocation) const {
  const std::lock_guard lock(mutex_);
  return allocation.label;
}

void Registry::set_label(Allocation& allocation, std::string label) {
  const std::lock_guard lock(mutex_);
  allocation.label = std::move(label);
}

MemoryUsage Registry::usage() const {
  const std::lock_guard lock(mutex_);
  return {.live_buffers = live_.size(), .live_bytes = live_bytes_};
}

std::vector<abi::LiveBuffer> Registry::ranges() const {
  std::vector<abi::LiveBuffer> all;
  {
    const std::lock_guard lock(mutex_);
    for (const Allocation* allocation : live_) {
      if (allocation->range.size != 0) all.push_back({allocation->address, allocation->range.size});
    }
  }
  std::ranges::sort(all, {}, &abi::LiveBuffer::address);
  // The same memory may have been wrapped more than once.
  std::vector<abi::LiveBuffer> merged;
  for (const abi::LiveBuffer& next : all) {
    if (merged.empty() || next.address >= merged.back().address + merged.back().size) {
      merged.push_back(next);
    } else {
      merged.back().size = std::max(merged.back().size, next.address + next.size - merged.back().address);
    }
  }
  return merged;
}

std::vector<std::shared_ptr<Block>> Registry::blocks() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Block>> blocks;
  blocks.reserve(live_.size());
  for (const Allocation* allocation : live_) blocks.push_back(allocation->block);
  return blocks;
}

}  // namespace lanewise::detail
