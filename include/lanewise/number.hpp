#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <variant>

#include "lanewise/export.hpp"
#include "lanewise/type.hpp"

namespace lanewise {

/// The bits of an `f16` and of a `bf16`. `Number` converts to and from them.
struct Half {
  std::uint16_t bits = 0;
  friend bool operator==(Half, Half) = default;
};

struct BFloat16 {
  std::uint16_t bits = 0;
  friend bool operator==(BFloat16, BFloat16) = default;
};

/// What the host knows about a buffer's elements. The default is plain bytes, which suit any parameter.
struct Element {
  std::uint32_t size = 1;
  /// Absent for a struct.
  std::optional<Scalar> scalar;

  static Element of(Scalar scalar) { return {size_of(scalar), scalar}; }
  friend bool operator==(const Element&, const Element&) = default;
};

namespace detail {

template <typename T>
inline constexpr std::optional<Scalar> kScalarOf = []() -> std::optional<Scalar> {
  if constexpr (std::is_same_v<T, bool>) {
    return Scalar::Bool;
  } else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
    constexpr Scalar kSigned[] = {Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I32, Scalar::I64};
    constexpr Scalar kUnsigned[] = {Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U32, Scalar::U64};
    return (std::is_signed_v<T> ? kSigned : kUnsigned)[sizeof(T) / 2];
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return sizeof(T) == 4 ? Scalar::F32 : Scalar::F64;
  } else if constexpr (std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>) {
    return std::is_same_v<T, Half> ? Scalar::F16 : Scalar::BF16;
  } else {
    return std::nullopt;
  }
}();

template <typename T>
inline constexpr Element kElementOf{sizeof(T), kScalarOf<T>};

template <typename T, std::size_t N>
inline constexpr Element kElementOf<std::array<T, N>>{sizeof(std::array<T, N>), kElementOf<T>.scalar};

}  // namespace detail

/// A C++ type that stands for a `Scalar`.
template <typename T>
concept Numeric = detail::kScalarOf<T>.has_value();

/// A type whose bytes mean the same on a device.
template <typename T>
concept Plain = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>;

/// A number of any type. It converts only to a type that it fits: an integer type must hold it exactly, and a float
/// type rounds it but must not overflow.
class LANEWISE_API Number {
 public:
  using Value = std::variant<std::int64_t, std::uint64_t, double>;

  Number() = default;
  template <std::signed_integral T>
  Number(T value) : value_(std::int64_t{value}) {}
  template <std::unsigned_integral T>
  Number(T value) : value_(std::uint64_t{value}) {}
  Number(float value) : value_(double{value}) {}
  Number(double value) : value_(value) {}
  Number(Half value) : Number(load(Scalar::F16, &value)) {}
  Number(BFloat16 value) : Number(load(Scalar::BF16, &value)) {}

  /// Reads one `type` at any alignment.
  static Number load(Scalar type, const void* from);
  /// Writes one `type` at any alignment. False, with nothing written, if the number does not fit.
  [[nodiscard]] bool store(Scalar type, void* to) const;

  /// Throws `ArgumentType` if the number does not fit.
  template <Numeric T>
  T as() const {
    T result{};
    store_or_throw(*detail::kScalarOf<T>, &result);
    return result;
  }

  const Value& value() const { return value_; }

 private:
  void store_or_throw(Scalar type, void* to) const;

  Value value_;
};

/// The shortest text that reads back as the same number.
LANEWISE_API std::string to_string(const Number& number);

}  // namespace lanewise
