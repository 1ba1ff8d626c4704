#include "lanewise/number.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "core/diagnostics.hpp"

namespace lanewise {
namespace {

/// A 16-bit float format.
struct ShortFloat {
  int mantissa_bits;
  int bias;

  constexpr unsigned infinity() const { return 0x7fffU >> mantissa_bits << mantissa_bits; }
};

constexpr ShortFloat kHalf{10, 15};
constexpr ShortFloat kBFloat16{7, 127};

template <typename T>
T read(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
bool write(T value, void* to) {
  std::memcpy(to, &value, sizeof value);
  return true;
}

double widen(ShortFloat format, unsigned bits) {
  const unsigned magnitude = bits & 0x7fffU;
  const int exponent = std::max(static_cast<int>(magnitude >> format.mantissa_bits), 1);
  const unsigned significand = magnitude - (static_cast<unsigned>(exponent - 1) << format.mantissa_bits);
  double value = std::ldexp(significand, exponent - format.bias - format.mantissa_bits);
  if (magnitude >= format.infinity()) value = magnitude == format.infinity() ? INFINITY : NAN;
  return bits == magnitude ? value : -value;
}

/// Rounds once, to even. Going through `float` would round twice.
bool store_short(ShortFloat format, double value, void* to) {
  unsigned magnitude = format.infinity() | unsigned{std::isnan(value)} << (format.mantissa_bits - 1);
  if (std::isfinite(value)) {
    const int exponent = std::clamp(std::ilogb(value), 1 - format.bias, format.bias);
    const double significand = std::nearbyint(std::ldexp(std::fabs(value), format.mantissa_bits - exponent));
    const double encoded = std::ldexp(exponent + format.bias - 1, format.mantissa_bits) + significand;
    if (encoded >= format.infinity()) return false;
    magnitude = static_cast<unsigned>(encoded);
  }
  return write(static_cast<std::uint16_t>(magnitude | (std::signbit(value) ? 0x8000U : 0U)), to);
}

template <typename T, typename From>
bool store_integer(From value, void* to, T most = std::numeric_limits<T>::max()) {
  if constexpr (std::is_floating_point_v<From>) {
    const bool in_range =
        value >= static_cast<double>(std::numeric_limits<T>::min()) && value < static_cast<double>(most) + 1;
    return in_range && std::trunc(value) == value && write(static_cast<T>(value), to);
  } else {
    return std::in_range<T>(value) && static_cast<T>(value) <= most && write(static_cast<T>(value), to);
  }
}

template <typename From>
bool store_as(Scalar type, From value, void* to) {
  switch (type) {
    case Scalar::Bool:
      return store_integer<std::uint8_t>(value, to, 1);
    case Scalar::I8:
      return store_integer<std::int8_t>(value, to);
    case Scalar::U8:
      return store_integer<std::uint8_t>(value, to);
    case Scalar::I16:
      return store_integer<std::int16_t>(value, to);
    case Scalar::U16:
      return store_integer<std::uint16_t>(value, to);
    case Scalar::I32:
      return store_integer<std::int32_t>(value, to);
    case Scalar::U32:
      return store_integer<std::uint32_t>(value, to);
    case Scalar::I64:
      return store_integer<std::int64_t>(value, to);
    case Scalar::U64:
    case Scalar::Pointer:
      return store_integer<std::uint64_t>(value, to);
    case Scalar::F16:
      return store_short(kHalf, static_cast<double>(value), to);
    case Scalar::BF16:
      return store_short(kBFloat16, static_cast<double>(value), to);
    case Scalar::F32: {
      const auto rounded = static_cast<float>(value);
      return std::isinf(rounded) == std::isinf(static_cast<double>(value)) && write(rounded, to);
    }
    case Scalar::F64:
      return write(static_cast<double>(value), to);
  }
  return false;
}

}  // namespace

Number Number::load(Scalar type, const void* from) {
  switch (type) {
    case Scalar::Bool:
      return read<std::uint8_t>(from) != 0;
    case Scalar::I8:
      return read<std::int8_t>(from);
    case Scalar::U8:
      return read<std::uint8_t>(from);
    case Scalar::I16:
      return read<std::int16_t>(from);
    case Scalar::U16:
      return read<std::uint16_t>(from);
    case Scalar::I32:
      return read<std::int32_t>(from);
    case Scalar::U32:
      return read<std::uint32_t>(from);
    case Scalar::I64:
      return read<std::int64_t>(from);
    case Scalar::U64:
    case Scalar::Pointer:
      return read<std::uint64_t>(from);
    case Scalar::F16:
      return widen(kHalf, read<std::uint16_t>(from));
    case Scalar::BF16:
      return widen(kBFloat16, read<std::uint16_t>(from));
    case Scalar::F32:
      return read<float>(from);
    case Scalar::F64:
      return read<double>(from);
  }
  internal_error("unknown scalar type");
}

bool Number::store(Scalar type, void* to) const {
  return std::visit([&](auto value) { return store_as(type, value, to); }, value_);
}

void Number::store_or_throw(Scalar type, void* to) const {
  if (!store(type, to)) fail(ErrorKind::ArgumentType, "{} does not fit in {}", to_string(*this), to_string(type));
}

std::string to_string(const Number& number) {
  return std::visit([](auto value) { return fmt::format("{}", value); }, number.value());
}

}  // namespace lanewise
