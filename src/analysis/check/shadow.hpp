// What is remembered about memory. Its unit is the granule: the most bytes that no access of a variable splits.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include "analysis/check/order.hpp"
#include "devices/cpu/memory.hpp"

namespace lanewise::analysis {

/// Hands out zeros, which are valid cells and lines. Large amounts come in huge pages, since a kernel that streams
/// through a buffer would otherwise spend most of its check in page faults.
class Arena {
 public:
  template <typename T>
  T* make() {
    static_assert(std::is_trivially_destructible_v<T> && sizeof(T) % alignof(std::max_align_t) == 0);
    if (left_ < sizeof(T)) grow();
    left_ -= sizeof(T);
    return reinterpret_cast<T*>(std::exchange(next_, next_ + sizeof(T)));
  }

 private:
  void grow() {
    constexpr std::size_t kFirstBytes = 64 << 10;
    constexpr std::size_t kDoublings = 6;
    left_ = kFirstBytes << std::min(blocks_.size(), kDoublings);
    next_ = blocks_.emplace_back(backend::cpu::allocate_zeros(left_))->host;
  }

  std::vector<std::unique_ptr<backend::Memory>> blocks_;
  std::byte* next_ = nullptr;
  std::size_t left_ = 0;
};

struct Cell {
  /// The last plain write.
  Stamp write;
  /// Reads and atomics since then. Of many, two are kept that are as far apart as may be.
  std::array<Stamp, 2> others;
};

/// Neighbouring granules. While each has only been used by the thread after its neighbour's, which is the usual way,
/// the first cell tells all.
class Line {
 public:
  static constexpr std::uint32_t kGranules = 16;

  bool is_regular() const { return !is_spread_; }
  Cell& first() { return first_; }

  /// Ends the line's being regular.
  Cell& at(std::uint32_t granule, Arena& arena) {
    if (!is_spread_) spread(arena);
    return (*cells_)[granule];
  }

  void forget() {
    first_ = {};
    is_spread_ = false;
  }

 private:
  using Cells = std::array<Cell, kGranules>;

  void spread(Arena& arena) {
    if (cells_ == nullptr) cells_ = arena.make<Cells>();
    cells_->fill(first_);
    for (std::uint32_t granule = 0; Cell& cell : *cells_) {
      cell.write.thread += granule;
      for (Stamp& other : cell.others) other.thread += granule;
      ++granule;
    }
    is_spread_ = true;
  }

  Cell first_;
  bool is_spread_ = false;
  Cells* cells_ = nullptr;
};

/// The lines of all buffers, made as they are touched, for any number of threads.
class BufferShadow {
  static constexpr std::uint64_t kPageLines = 64;
  using Page = std::array<Line, kPageLines>;

 public:
  /// One thread's way in. It keeps its last page locked until it is released.
  class Cursor {
   public:
    /// The arena must last as long as the shadow.
    Cursor(BufferShadow& shadow, Arena& arena) : shadow_(shadow), arena_(arena) {}

    Line& operator[](std::uint64_t line) {
      if (!lock_ || line / kPageLines != number_) move_to(line / kPageLines);
      return (*page_)[line % kPageLines];
    }
    void release() { lock_ = {}; }

   private:
    void move_to(std::uint64_t number) {
      release();
      Shard& shard = shadow_.shards_[number % shadow_.shards_.size()];
      lock_ = std::unique_lock(shard.mutex);
      Page*& page = shard.pages[number];
      if (page == nullptr) page = arena_.make<Page>();
      page_ = page;
      number_ = number;
    }

    BufferShadow& shadow_;
    Arena& arena_;
    std::unique_lock<std::mutex> lock_;
    std::uint64_t number_ = 0;
    Page* page_ = nullptr;
  };

 private:
  struct Shard {
    std::mutex mutex;
    std::unordered_map<std::uint64_t, Page*> pages;
  };

  std::array<Shard, 251> shards_;
};

}  // namespace lanewise::analysis
