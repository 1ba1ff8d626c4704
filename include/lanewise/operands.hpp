// What the library's algorithms take: data on the host or on a device, and a place to run.
#pragma once

#include <cstddef>
#include <optional>
#include <ranges>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "lanewise/device.hpp"

namespace lanewise {

/// Items to read: a buffer, a view of one, or contiguous host memory, which must last until the call returns.
class Input {
 public:
  /// No items, for an optional argument.
  Input() = default;
  Input(AnyBuffer buffer) : element_(buffer.element()), size_(buffer.size()), place_(std::move(buffer)) {}
  Input(Element element, const void* host, std::size_t size) : element_(element), size_(size), place_(host) {}
  template <PlainRange R>
  Input(const R& values)
      : Input(detail::kElementOf<std::ranges::range_value_t<R>>, std::ranges::data(values), std::ranges::size(values)) {
  }

  bool is_given() const { return !std::holds_alternative<std::monostate>(place_); }
  Element element() const { return element_; }
  std::size_t size() const { return size_; }
  /// Null unless the items are on a device.
  const AnyBuffer* buffer() const { return std::get_if<AnyBuffer>(&place_); }
  /// Null unless they are on the host.
  const void* host() const { return std::holds_alternative<const void*>(place_) ? std::get<2>(place_) : nullptr; }

 private:
  Element element_;
  std::size_t size_ = 0;
  std::variant<std::monostate, AnyBuffer, const void*> place_;
};

/// Items to write. Host memory holds its results when the call returns.
class Output : public Input {
 public:
  Output() = default;
  Output(AnyBuffer buffer) : Input(std::move(buffer)) {}
  Output(Element element, void* host, std::size_t size) : Input(element, host, size) {}
  template <PlainRange R>
    requires std::ranges::borrowed_range<R> && std::ranges::output_range<R, std::ranges::range_value_t<R>>
  Output(R&& values) : Input(values) {}
};

/// Where an algorithm runs. By default that is at once, on the device of its buffers, or on the CPU if all its data is
/// on the host. Given a device, host data is copied there and back. Given a batch, the work is recorded.
class On {
 public:
  On() = default;
  On(const Device& device) : device_(device) {}
  On(const Batch& batch) : device_(batch.device()), batch_(batch) {}

  const std::optional<Device>& device() const { return device_; }
  const std::optional<Batch>& batch() const { return batch_; }

 private:
  std::optional<Device> device_;
  std::optional<Batch> batch_;
};

namespace detail {

template <typename R>
struct Items {};

template <PlainRange R>
struct Items<R> {
  using Item = std::ranges::range_value_t<R>;

  template <typename U>
  static std::vector<U> make(const R& /*like*/, std::size_t size, bool /*zeroed*/) {
    return host_vector<U>(size);
  }
};

template <typename T>
struct Items<Buffer<T>> {
  using Item = T;

  template <typename U>
  static Buffer<U> make(const Buffer<T>& like, std::size_t size, bool zeroed) {
    return zeroed ? like.device().template zeros<U>(size) : like.device().template scratch<U>(size);
  }
};

/// The `T` of a `Buffer<T>` or of a host range.
template <typename R>
using ItemOf = typename Items<R>::Item;

/// `U`, or where that is `void` the items' own type.
template <typename U, typename R>
using ResultOf = std::conditional_t<std::is_void_v<U>, ItemOf<R>, U>;

/// Room for results: a buffer on the same device as `like`, or a vector if that is on the host.
template <typename U, typename R>
auto make_like(const R& like, std::size_t size, bool zeroed = true) {
  return Items<R>::template make<ResultOf<U, R>>(like, size, zeroed);
}

}  // namespace detail

/// A `Buffer<T>` or a contiguous host range.
template <typename R>
concept TypedItems = requires { typename detail::ItemOf<R>; };

}  // namespace lanewise
