#include "devices/common/staging.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "devices/common/commands.hpp"
#include "devices/common/host.hpp"

namespace lanewise::backend {
namespace {

constexpr std::uint64_t kSmallRingBytes = 1 << 20;
constexpr std::uint64_t kSmallestChunk = 256 << 10;
constexpr std::uint64_t kLargestChunk = 8 << 20;
constexpr std::uint64_t kChunksInFlight = 3;
/// More threads than this add nothing to what the bus can carry.
constexpr std::uint32_t kMaxThreads = 8;
constexpr std::uint64_t kAlignment = 256;

/// Nothing overlaps the first and last chunk, so a transfer has several.
std::uint64_t chunk_size(std::uint64_t size) {
  return std::clamp(size / 8 / kSmallestChunk * kSmallestChunk, kSmallestChunk, kLargestChunk);
}

Range part_of(Range whole, std::uint64_t offset, std::uint64_t size) {
  return {whole.memory, whole.offset + offset, std::min(size, whole.size - offset)};
}

}  // namespace

Range Staging::Ring::take(std::uint64_t size) {
  if (!memory_) memory_ = device_.allocate(capacity_, Placement::Host);
  start_ = round_up(end_, kAlignment);
  if (start_ % capacity_ + size > capacity_) start_ = round_up(start_, capacity_);
  end_ = start_ + size;
  for (; !held_.empty() && held_.front().start + capacity_ < end_; held_.pop_front())
    device_.wait(held_.front().serial);
  held_.push_back({start_, 0});
  return {memory_.get(), start_ % capacity_, size};
}

// The large ring has room for one chunk more than are in flight, which going round may skip.
Staging::Staging(Backend& device)
    : device_(device),
      small_(device, kSmallRingBytes),
      large_(device, (kChunksInFlight + 1) * kLargestChunk),
      threads_(std::min(host_threads(), kMaxThreads)) {
  small_.take(0);
}

Serial Staging::write(Range to, const std::byte* from, Serial last) {
  if (to.memory->host && (to.size > kSmallestChunk || device_.completed() >= last)) {
    device_.wait(last);
    copy(host_bytes(to), from, to.size, caching_for(to.size));
    return last;
  }
  Ring& ring = ring_for(to.size);
  const std::uint64_t chunk = chunk_size(to.size);
  for (std::uint64_t offset = 0; offset < to.size; offset += chunk) {
    const Range part = part_of(to, offset, chunk);
    const Range staged = ring.take(part.size);
    copy(host_bytes(staged), from + offset, part.size, Caching::Bypass);
    last = send(ring, part, staged);
  }
  return last;
}

void Staging::read(std::byte* to, Range from, Serial last) {
  if (from.memory->host || from.size == 0) {
    device_.wait(last);
    copy(to, host_bytes(from), from.size, caching_for(from.size));
    return;
  }
  Ring& ring = ring_for(from.size);
  const std::uint64_t chunk = chunk_size(from.size);
  const std::uint64_t count = round_up(from.size, chunk) / chunk;
  std::array<std::pair<Range, Serial>, kChunksInFlight> in_flight;
  for (std::uint64_t asked = 0, done = 0; done < count; ++done) {
    for (; asked < std::min(count, done + kChunksInFlight); ++asked) {
      const Range part = part_of(from, asked * chunk, chunk);
      const Range staged = ring.take(part.size);
      in_flight[asked % kChunksInFlight] = {staged, send(ring, staged, part)};
    }
    const auto [staged, serial] = in_flight[done % kChunksInFlight];
    device_.wait(serial);
    copy(to + done * chunk, host_bytes(staged), staged.size, caching_for(from.size));
  }
}

Staging::Ring& Staging::ring_for(std::uint64_t size) { return size <= kSmallestChunk ? small_ : large_; }

Serial Staging::send(Ring& ring, Range to, Range from) {
  const Command command{Copy{to, from}};
  const Serial serial = device_.submit({&command, 1});
  ring.hold(serial);
  return serial;
}

void Staging::copy(void* to, const void* from, std::uint64_t size, Caching caching) {
  if (size > kMemoryUnitBytes) {
    threads_.wait(threads_.submit(copy_task(to, from, size, caching)));
  } else if (size != 0) {
    std::memcpy(to, from, size);
  }
}

}  // namespace lanewise::backend
