#include "cli/print.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/transfer.hpp"

namespace lanewise::cli {
namespace {

constexpr std::uint64_t kWholeUpTo = 32;
constexpr std::uint64_t kFirstShown = 8;
constexpr std::uint64_t kLastShown = 3;

/// Reads only what it shows.
std::string value_text(const AnyBuffer& buffer, const Type& type, std::uint64_t offset) {
  if (type.kind == Type::Kind::Scalar) {
    std::array<std::byte, 8> bytes{};
    buffer.view(offset, type.size).read_bytes(std::span(bytes).first(type.size));
    return to_text(Number::load(type.scalar, bytes.data()), type.scalar);
  }
  std::string text;
  const auto add = [&](const std::string& item) { text += (text.empty() ? "" : ", ") + item; };
  if (type.kind == Type::Kind::Struct) {
    for (const Member& member : type.members) {
      add((member.name.empty() ? "" : member.name + ": ") + value_text(buffer, member.type, offset + member.offset));
    }
    return "{" + text + "}";
  }
  for (std::uint64_t i = 0; i < type.count; ++i) {
    if (type.count > kWholeUpTo && i == kFirstShown) {
      add(fmt::format("... {} more ...", type.count - kFirstShown - kLastShown));
      i = type.count - kLastShown;
    }
    add(value_text(buffer, type.members.front().type, offset + i * type.stride));
  }
  return "[" + text + "]";
}

}  // namespace

std::string abridged(const AnyBuffer& buffer, const Layout& layout) { return value_text(buffer, layout.type(), 0); }

std::string to_text(const Number& number, Scalar scalar) {
  if (!is_float(scalar)) return to_string(number);
  const auto real = number.as<double>();
  if (std::isnan(real)) return "nan";
  return scalar == Scalar::F64 ? fmt::format("{}", real) : fmt::format("{}", static_cast<float>(real));
}

std::string to_json(const Number& number) {
  const auto* real = std::get_if<double>(&number.value());
  if (real == nullptr) return to_string(number);
  std::string text = to_text(number, Scalar::F64);
  if (!std::isfinite(*real)) return '"' + text + '"';
  // Without a point, a reader takes -0 for the integer.
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string to_json(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void print_json_array(const AnyBuffer& buffer, const Layout& layout) {
  const char* separator = "";
  std::string text;
  fmt::print("[");
  for_each_downloaded(buffer, layout, [&](Scalar scalar, std::span<const std::byte> bytes) {
    text.clear();
    for (std::size_t at = 0; at < bytes.size(); at += size_of(scalar)) {
      text.append(std::exchange(separator, ", ")).append(to_json(Number::load(scalar, &bytes[at])));
    }
    fmt::print("{}", text);
  });
  fmt::print("]");
}

std::string bytes_text(std::uint64_t bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB"};
  std::size_t unit = 0;
  auto amount = static_cast<double>(bytes);
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
  return fmt::format("{:.{}g} {}", amount, amount < 999.5 ? 3 : 4, kUnits[unit]);
}

}  // namespace lanewise::cli
