#include "analysis/mirror.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "core/diagnostics.hpp"

namespace lanewise::analysis {
namespace {

struct Part {
  std::uint64_t address() const { return range.memory->address + range.offset; }
  std::uint64_t end() const { return address() + range.size; }

  backend::Range range;
  bool is_read;
};

std::vector<Part> reachable_parts(detail::DeviceState& device, const detail::Operation& launch) {
  std::vector<Part> parts;
  for (const detail::Use& use : launch.uses) {
    if (use.size != 0) parts.push_back({use.range(), use.read});
  }
  if (!launch.variant->loads_pointers) return parts;
  for (const std::shared_ptr<detail::Block>& block : device.buffers.blocks()) {
    if (block) parts.push_back({block->range(), true});
  }
  return parts;
}

}  // namespace

Mirror::Mirror(detail::DeviceState& device, const detail::Operation& launch) {
  const std::vector<Part> parts = reachable_parts(device, launch);
  if (parts.empty()) return;
  const auto require = [&](bool done) {
    if (!done) fail(ErrorKind::OutOfMemory, "the host has no room for a copy of {}'s buffers", device_id(device.info));
  };
  const std::uint64_t page = ::sysconf(_SC_PAGESIZE);
  const std::uint64_t first = std::ranges::min(parts, {}, &Part::address).address() / page * page;
  const std::uint64_t bytes = std::ranges::max(parts, {}, &Part::end).end() - first;
  void* start = ::mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(start != MAP_FAILED);
  mapping_.reset(start, [bytes](void* mapped) { ::munmap(mapped, bytes); });
  distance_ = reinterpret_cast<std::uintptr_t>(start) - first;

  for (const Part& part : parts) {
    std::byte* copy = static_cast<std::byte*>(start) + (part.address() - first);
    const std::uint64_t before = part.address() % page;
    require(::mprotect(copy - before, before + part.range.size, PROT_READ | PROT_WRITE) == 0);
    if (part.is_read) device.backend->read(copy, part.range);
  }
}

}  // namespace lanewise::analysis
