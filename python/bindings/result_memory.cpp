#include "result_memory.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "lanewise/buffer.hpp"

namespace lanewise::python::result_memory {
namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::uintptr_t kHugePage = 2 << 20;
/// `malloc` reuses smaller blocks well enough.
constexpr std::size_t kLeastKeptBytes = 1 << 20;
/// The system may take back the pages of a larger block. Telling it so would show in the time of a smaller one.
constexpr std::size_t kMostPinnedBytes = 16 << 20;
constexpr std::uint64_t kMostKeptBytes = 1 << 30;
constexpr std::uint64_t kKeptShareOfHost = 16;

/// Newest first. The rest are empty.
std::array<std::span<std::byte>, 8> kept;
std::size_t limit = 0;

void advise_whole_pages(std::span<std::byte> bytes, int advice) {
  const auto start = reinterpret_cast<std::uintptr_t>(bytes.data());
  const std::uintptr_t first = (start + kHugePage - 1) / kHugePage * kHugePage;
  const std::uintptr_t end = (start + bytes.size()) / kHugePage * kHugePage;
  if (first < end) madvise(reinterpret_cast<void*>(first), end - first, advice);
}

void keep_only(std::size_t bytes) {
  std::size_t total = 0;
  for (std::span<std::byte>& block : kept) {
    if ((total += block.size()) > bytes) std::free(std::exchange(block, {}).data());
  }
}

}  // namespace

void* take(std::size_t bytes) noexcept {
  const auto fits = [&](auto block) { return block.size() >= bytes && block.size() - bytes <= bytes / 8; };
  if (auto* const found = std::ranges::find_if(kept, fits); found != kept.end()) {
    std::rotate(found, found + 1, kept.end());
    return std::exchange(kept.back(), {}).data();
  }
  void* block = nullptr;
  if (posix_memalign(&block, kCacheLine, bytes) != 0) {
    trim();
    if (posix_memalign(&block, kCacheLine, bytes) != 0) return nullptr;
  }
  detail::ask_for_huge_pages(block, bytes);
  return block;
}

void give_back(void* block) noexcept {
  const std::span bytes(static_cast<std::byte*>(block), malloc_usable_size(block));
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(block) % kCacheLine == 0;
  if (bytes.size() < kLeastKeptBytes || bytes.size() > limit || !is_aligned) return std::free(block);
  if (bytes.size() > kMostPinnedBytes) advise_whole_pages(bytes, MADV_FREE);
  std::free(kept.back().data());
  std::shift_right(kept.begin(), kept.end(), 1);
  kept.front() = bytes;
  keep_only(limit);
}

void trim() noexcept { keep_only(0); }

void discard(std::span<std::byte> unused) noexcept { advise_whole_pages(unused, MADV_DONTNEED); }

void limit_for(std::uint64_t host_bytes) noexcept { limit = std::min(kMostKeptBytes, host_bytes / kKeptShareOfHost); }

}  // namespace lanewise::python::result_memory
