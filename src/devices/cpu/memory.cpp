#include "devices/cpu/memory.hpp"

#include <sys/mman.h>

#include <atomic>
#include <cstdlib>

#include "core/diagnostics.hpp"
#include "devices/common/commands.hpp"

namespace lanewise::backend::cpu {
namespace {

constexpr std::uint64_t kAlignment = 256;
constexpr std::uint64_t kHugePage = 2 << 20;

/// Large buffers that all began on a huge page would put the same index of each into the same cache set.
std::uint64_t next_stagger() {
  static std::atomic<std::uint64_t> count = 0;
  return count++ % 16 * (4096 + kAlignment);
}

[[noreturn]] void no_room(std::uint64_t size) {
  fail(ErrorKind::OutOfMemory, "the host has no room for {} bytes", size);
}

void place(Memory& memory, void* start, std::uint64_t alignment, std::uint64_t offset, std::uint64_t size) {
  memory.address = round_up(reinterpret_cast<std::uintptr_t>(start), alignment) + offset;
  memory.host = reinterpret_cast<std::byte*>(memory.address);
  memory.size = size;
}

class HeapMemory final : public Memory {
 public:
  explicit HeapMemory(std::uint64_t bytes) : block_(std::calloc(bytes + kAlignment, 1)) {
    if (!block_) no_room(bytes);
    place(*this, block_, kAlignment, 0, bytes);
    zeroed = true;
  }
  ~HeapMemory() override { std::free(block_); }

 private:
  void* block_;
};

/// The system supplies zeroed pages when they are first touched, by whichever thread touches them.
class MappedMemory final : public Memory {
 public:
  explicit MappedMemory(std::uint64_t bytes) {
    const std::uint64_t stagger = next_stagger();
    if (__builtin_add_overflow(bytes, stagger + kHugePage, &length_)) no_room(bytes);
    mapping_ = mmap(nullptr, length_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping_ == MAP_FAILED) no_room(bytes);
    place(*this, mapping_, kHugePage, stagger, bytes);
    madvise(host - stagger, stagger + bytes, MADV_HUGEPAGE);
    zeroed = true;
  }
  ~MappedMemory() override { munmap(mapping_, length_); }

 private:
  void* mapping_ = nullptr;
  std::size_t length_ = 0;
};

}  // namespace

std::unique_ptr<Memory> allocate_zeros(std::uint64_t size) {
  if (size < kHugePage) return std::make_unique<HeapMemory>(size);
  return std::make_unique<MappedMemory>(size);
}

std::unique_ptr<Memory> borrow(void* pointer, std::uint64_t size) {
  auto memory = std::make_unique<Memory>();
  place(*memory, pointer, 1, 0, size);
  return memory;
}

}  // namespace lanewise::backend::cpu
