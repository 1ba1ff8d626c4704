// The CPU device, as its own algorithms see it: threads, a vector width and arrays of any type.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <thread>

#include "lanewise/type.hpp"

namespace lanewise::primitives::cpu {

struct Items {
  Scalar type;
  void* data = nullptr;
  std::size_t size = 0;

  template <typename T>
  T* as() const {
    return static_cast<T*>(data);
  }
  /// At most `count` items, from `first` on.
  Items slice(std::size_t first, std::size_t count) const {
    return {type, as<std::byte>() + first * size_of(type), std::min(count, size - first)};
  }
};

/// Calls `function` with a value of the C++ type of an integer or float of 32 or 64 bits.
template <typename Function>
decltype(auto) visit_wide_type(Scalar type, const Function& function) {
  switch (type) {
    case Scalar::I32:
      return function(std::int32_t{});
    case Scalar::U32:
      return function(std::uint32_t{});
    case Scalar::I64:
      return function(std::int64_t{});
    case Scalar::U64:
      return function(std::uint64_t{});
    case Scalar::F32:
      return function(float{});
    default:
      return function(double{});
  }
}

/// Likewise for narrower integers too, and for a bool as a byte.
template <typename Function>
decltype(auto) visit_type(Scalar type, const Function& function) {
  switch (type) {
    case Scalar::Bool:
    case Scalar::U8:
      return function(std::uint8_t{});
    case Scalar::I8:
      return function(std::int8_t{});
    case Scalar::I16:
      return function(std::int16_t{});
    case Scalar::U16:
      return function(std::uint16_t{});
    default:
      return visit_wide_type(type, function);
  }
}

/// Likewise, with the unsigned integer of 4 or 8 bytes.
template <typename Function>
decltype(auto) visit_word(std::size_t bytes, const Function& function) {
  return bytes == 4 ? function(std::uint32_t{}) : function(std::uint64_t{});
}

constexpr std::size_t divide_up(std::size_t size, std::size_t part) { return (size + part - 1) / part; }

/// 512, 256 or 128.
unsigned vector_bits();
std::size_t thread_count();

/// Calls `body(unit)` for each unit below `count`, on the device's threads.
void for_each_unit(std::size_t count, const std::function<void(std::size_t)>& body);

/// Waits for another running thread, which is usually quick. Yielding on a busy machine would cost a time slice.
template <typename IsDone>
void poll_until(const IsDone& is_done) {
  constexpr unsigned kEagerPolls = 1 << 18;
  for (std::uint64_t polls = 0; !is_done(); ++polls) {
    if (polls >= kEagerPolls) std::this_thread::yield();
  }
}

/// Hands out units one at a time, in rising order.
class Units {
 public:
  explicit Units(std::size_t count) : count_(count) {}

  std::optional<std::size_t> take() {
    const std::size_t unit = next_.fetch_add(1, std::memory_order_relaxed);
    return unit < count_ ? std::optional(unit) : std::nullopt;
  }

 private:
  const std::size_t count_;
  alignas(64) std::atomic<std::size_t> next_ = 0;
};

/// Calls `worker` on up to `most_workers` threads, for work that keeps something from one unit to the next.
void share_units(std::size_t count, const std::function<void(Units&)>& worker, std::size_t most_workers = SIZE_MAX);

}  // namespace lanewise::primitives::cpu
