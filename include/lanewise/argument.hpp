#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "lanewise/buffer.hpp"
#include "lanewise/number.hpp"

namespace lanewise {

/// A copy of a struct or an array, already laid out as the kernel lays it out.
class Bytes {
 public:
  explicit Bytes(std::span<const std::byte> bytes, Element element = {}) : size_(bytes.size()), element_(element) {
    if (size_ > small_.size()) large_.resize(size_);
    std::ranges::copy(bytes, large_.empty() ? small_.data() : large_.data());
  }

  std::span<const std::byte> span() const { return {large_.empty() ? small_.data() : large_.data(), size_}; }
  Element element() const { return element_; }

 private:
  // Launching with a struct of ordinary size must not allocate.
  std::array<std::byte, 128> small_{};
  std::vector<std::byte> large_;
  std::size_t size_;
  Element element_;
};

/// A contiguous range of plain values, such as a `std::vector<float>`.
template <typename R>
concept PlainRange =
    std::ranges::contiguous_range<R> && std::ranges::sized_range<R> && Plain<std::ranges::range_value_t<R>>;

/// One argument of a launch. It owns what it holds.
class Argument {
 public:
  /// `nullptr` is a null pointer or an empty buffer. A list of numbers fills the scalars of a vector, matrix, array or
  /// struct in order, skipping padding.
  using Value = std::variant<std::nullptr_t, AnyBuffer, Number, std::vector<Number>, Bytes>;

  Argument(std::nullptr_t) {}
  Argument(AnyBuffer buffer) : value_(std::move(buffer)) {}
  Argument(Number number) : value_(number) {}
  Argument(std::vector<Number> numbers) : value_(std::move(numbers)) {}
  Argument(Bytes bytes) : value_(std::move(bytes)) {}

  template <Plain T>
    requires(!std::ranges::range<T>)
  Argument(const T& value) : value_(value_of(value)) {}

  template <PlainRange R>
    requires(!std::same_as<std::ranges::range_value_t<R>, Number>)
  Argument(const R& values)
      : value_(Bytes(std::as_bytes(std::span(values)), detail::kElementOf<std::ranges::range_value_t<R>>)) {}

  /// Empty for an argument given by position.
  const std::string& name() const { return name_; }
  const Value& value() const { return value_; }

 private:
  friend Argument arg(std::string name, Argument value);

  template <typename T>
  static Value value_of(const T& value) {
    if constexpr (Numeric<T>) {
      return Number(value);
    } else if constexpr (std::is_enum_v<T>) {
      return Number(static_cast<std::underlying_type_t<T>>(value));
    } else {
      return Bytes(std::as_bytes(std::span(&value, 1)), detail::kElementOf<T>);
    }
  }

  std::string name_;
  Value value_;
};

/// An argument by name: a parameter, a member (`params.scale`, `params.size.x`, `params.taps[2]`), a WGSL override, or
/// a CUDA `__device__` or `__constant__` variable.
inline Argument arg(std::string name, Argument value) {
  value.name_ = std::move(name);
  return value;
}

/// A list of arguments built at run time. Every call that takes arguments one by one takes this too.
using Arguments = std::span<const Argument>;

template <typename T>
concept ArgumentLike = std::convertible_to<const T&, Argument>;

namespace detail {

template <ArgumentLike... Args>
std::array<Argument, sizeof...(Args)> pack(const Args&... arguments) {
  return {Argument(arguments)...};
}

}  // namespace detail

}  // namespace lanewise
