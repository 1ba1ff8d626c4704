#include "devices/common/memory_tasks.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

namespace lanewise::backend {
namespace {

constexpr std::uint64_t kCacheBytes = 32 << 20;
constexpr float kFirstUnitCostNs = 4000;

/// `memcpy` sees one thread's piece, and cannot know that the whole is too large for the cache.
void copy_past_cache(std::byte* to, const std::byte* from, std::size_t size) {
  std::size_t done = 0;
#if defined(__x86_64__)
  constexpr std::size_t kLine = 64;
  done = std::min(size, -reinterpret_cast<std::uintptr_t>(to) % kLine);
  std::memcpy(to, from, done);
  for (; size - done >= kLine; done += kLine) {
    for (std::size_t part = 0; part < kLine / sizeof(__m128i); ++part) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + done) + part,
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done) + part));
    }
  }
  _mm_sfence();
#endif
  std::memcpy(to + done, from + done, size - done);
}

void fill(std::byte* to, std::uint64_t pattern, std::size_t size) {
  if (pattern == pattern % 256 * 0x0101010101010101) {
    std::memset(to, static_cast<unsigned char>(pattern), size);
    return;
  }
  std::array<std::uint64_t, 8> line;
  line.fill(pattern);
  for (; size >= sizeof line; to += sizeof line, size -= sizeof line) std::memcpy(to, line.data(), sizeof line);
  std::memcpy(to, line.data(), size);
}

/// Calls `body(offset, size)` for pieces of a range.
template <typename Body>
class RangeTask final : public Task {
 public:
  RangeTask(std::uint64_t size, bool barrier, Body body)
      : Task(size < kMemoryUnitBytes ? partial_cost : whole_cost, barrier), size_(size), body_(body) {}

 private:
  std::uint64_t prepare() override { return (size_ + kMemoryUnitBytes - 1) / kMemoryUnitBytes; }
  void run(std::uint64_t first, std::uint64_t end) override {
    body_(first * kMemoryUnitBytes, std::min(end * kMemoryUnitBytes, size_) - first * kMemoryUnitBytes);
  }

  static inline UnitCost whole_cost = kFirstUnitCostNs;
  static inline UnitCost partial_cost = 0;
  std::uint64_t size_;
  Body body_;
};

template <typename Body>
std::unique_ptr<Task> range_task(std::uint64_t size, bool barrier, Body body) {
  return std::make_unique<RangeTask<Body>>(size, barrier, body);
}

}  // namespace

Caching caching_for(std::uint64_t size) { return size >= kCacheBytes ? Caching::Bypass : Caching::Keep; }

std::unique_ptr<Task> copy_task(void* to, const void* from, std::uint64_t size, Caching caching, bool barrier) {
  return range_task(size, barrier, [=](std::uint64_t offset, std::uint64_t bytes) {
    std::byte* target = static_cast<std::byte*>(to) + offset;
    const std::byte* source = static_cast<const std::byte*>(from) + offset;
    if (caching == Caching::Bypass) {
      copy_past_cache(target, source, bytes);
    } else {
      std::memcpy(target, source, bytes);
    }
  });
}

std::unique_ptr<Task> fill_task(void* to, std::uint64_t pattern, std::uint64_t size, bool barrier) {
  return range_task(size, barrier, [=](std::uint64_t offset, std::uint64_t bytes) {
    fill(static_cast<std::byte*>(to) + offset, pattern, bytes);
  });
}

}  // namespace lanewise::backend
