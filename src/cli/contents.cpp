#include "cli/contents.hpp"

#include <cstring>
#include <memory>
#include <numeric>

#include "cli/errors.hpp"
#include "cli/extension.hpp"
#include "cli/npy.hpp"
#include "cli/numbers.hpp"

namespace lanewise::cli {
namespace {

/// A generator's `index`th number, as an integer that wraps and as a real.
struct Ones {
  std::uint64_t integer(std::uint64_t /*index*/) const { return 1; }
  double real(std::uint64_t /*index*/, int /*precision*/) const { return 1; }
};

struct Iota {
  std::uint64_t integer(std::uint64_t index) const { return index; }
  double real(std::uint64_t index, int /*precision*/) const { return static_cast<double>(index); }
};

/// SplitMix64.
struct Random {
  std::uint64_t seed;

  std::uint64_t integer(std::uint64_t index) const {
    std::uint64_t x = seed + (index + 1) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
  }

  /// It has no more bits than the type, so rounding cannot take it to 1.
  double real(std::uint64_t index, int precision) const {
    return static_cast<double>(integer(index) >> (64 - precision)) / static_cast<double>(std::uint64_t{1} << precision);
  }
};

template <typename T>
void write_each(std::uint64_t first, std::uint64_t count, std::byte* to, auto number) {
  for (std::uint64_t i = 0; i < count; ++i) {
    const auto value = static_cast<T>(number(first + i));
    std::memcpy(to + i * sizeof(T), &value, sizeof(T));
  }
}

template <typename Generator>
void generate(Generator generator, std::uint64_t first, Scalar scalar, std::uint64_t count, std::byte* to) {
  const auto integer = [=](std::uint64_t i) { return generator.integer(i); };
  const auto narrow_real = [=](std::uint64_t i) {
    std::uint16_t bits = 0;
    constexpr std::uint16_t kHalfInfinity = 0x7c00;
    return Number(generator.real(i, scalar == Scalar::F16 ? 11 : 8)).store(scalar, &bits) ? bits : kHalfInfinity;
  };
  if (scalar == Scalar::F64) return write_each<double>(first, count, to, [=](auto i) { return generator.real(i, 53); });
  if (scalar == Scalar::F32) return write_each<float>(first, count, to, [=](auto i) { return generator.real(i, 24); });
  if (is_float(scalar)) return write_each<std::uint16_t>(first, count, to, narrow_real);
  if (scalar == Scalar::Bool) return write_each<std::uint8_t>(first, count, to, [=](auto i) { return integer(i) & 1; });
  if (size_of(scalar) == 1) return write_each<std::uint8_t>(first, count, to, integer);
  if (size_of(scalar) == 2) return write_each<std::uint16_t>(first, count, to, integer);
  if (size_of(scalar) == 4) return write_each<std::uint32_t>(first, count, to, integer);
  write_each<std::uint64_t>(first, count, to, integer);
}

template <typename Generator>
Filler filler_of(Generator generator) {
  return [generator, next = std::uint64_t{0}](Scalar scalar, std::uint64_t count, std::byte* to) mutable {
    generate(generator, next, scalar, count, to);
    next += count;
  };
}

/// Removes `word:` from the front.
bool consume_word(std::string_view& text, std::string_view word) {
  if (!text.starts_with(word) || !text.substr(word.size()).starts_with(':')) return false;
  text.remove_prefix(word.size() + 1);
  return true;
}

std::optional<Scalar> consume_prefix(std::string_view& text) {
  for (auto i = static_cast<int>(Scalar::Bool); i <= static_cast<int>(Scalar::F64); ++i) {
    if (consume_word(text, to_string(static_cast<Scalar>(i)))) return static_cast<Scalar>(i);
  }
  return std::nullopt;
}

std::optional<Filler> consume_generator(std::string_view& text, std::string_view name) {
  if (consume_word(text, "zeros")) return Filler();
  if (consume_word(text, "ones")) return filler_of(Ones{});
  if (consume_word(text, "iota")) return filler_of(Iota{});
  if (!consume_word(text, "random")) return std::nullopt;
  const auto mix = [](std::uint64_t seed, unsigned char letter) { return Random{seed}.integer(letter); };
  return filler_of(Random{std::accumulate(name.begin(), name.end(), std::uint64_t{0}, mix)});
}

Contents from_list(Layout layout, std::vector<Number> numbers) {
  layout.set_length_in_scalars(numbers.size());
  return {layout, [numbers = std::move(numbers), next = std::size_t{0}](Scalar scalar, std::uint64_t count,
                                                                        std::byte* to) mutable {
            for (std::uint64_t i = 0; i < count; ++i) store(numbers[next++], scalar, to + i * size_of(scalar));
          }};
}

/// Padding in a file's rows would otherwise slide, unnoticed, into the next element.
void check_rows(const NpyArray& array, const Layout& layout) {
  const std::uint64_t wanted = count_scalars(layout.element());
  std::uint64_t row = count_scalars(array.record);
  if (layout.has_plain_elements() || layout.type().kind != Type::Kind::Array || (row == 1 && array.shape.size() < 2)) {
    return;
  }
  for (auto size = array.shape.rbegin(); size + 1 < array.shape.rend() && row < wanted; ++size) row *= *size;
  if (row != wanted) {
    reject("the file has rows of {} numbers, and each {} takes {}; with a prefix such as f32: padding is filled too",
           row, layout.element().name, wanted);
  }
}

/// The type that takes text or raw bytes as they are. Converting their codes, as if they were numbers, is never meant.
Scalar unit_for_raw(const NpyArray& array, const Type& element) {
  const std::uint64_t unit = array.record.members.front().type.size;
  const bool is_integer = element.kind == Type::Kind::Scalar && !is_float(element.scalar);
  if (array.record.kind == Type::Kind::Array && is_integer && element.size == unit) return element.scalar;
  reject(
      "the file holds text or raw bytes, not numbers; convert it with astype(), or give a prefix such as bf16: to "
      "take its bytes as they are");
}

bool names_file(std::string_view text) { return extension_of(text) == ".npy" || extension_of(text) == ".npz"; }

Contents from_file(const std::string& path, const Type& declared, std::optional<Scalar> prefix) {
  const auto array = std::make_shared<NpyArray>(read_npy(path));
  const Type& pointee = declared.kind == Type::Kind::Array ? declared.members.front().type : declared;
  const bool any_bytes = pointee.kind == Type::Kind::Opaque;
  Layout layout = prefix ? Layout(*prefix) : Layout(any_bytes ? array->record : declared);
  if (prefix && (array->has_raw || array->record.kind == Type::Kind::Struct)) {
    array->reinterpret(*prefix);
  } else if (array->has_raw && !any_bytes && layout.has_plain_elements()) {
    array->reinterpret(unit_for_raw(*array, layout.element()));
  }
  check_rows(*array, layout);
  layout.set_length_in_scalars(array->count() * count_scalars(array->record));
  if (const std::optional<Scalar> scalar = layout.only_scalar();
      scalar && scalar == Layout(Type::array_of(array->record, array->record.size)).only_scalar()) {
    return {layout, {}, array->shape, array->data.buffer};
  }
  return {layout, [array, reader = NpyReader(*array)](auto... arguments) mutable { reader.read(arguments...); },
          array->shape};
}

}  // namespace

Contents parse_contents(std::string_view text, const Type& declared, std::string_view name) {
  const std::optional<Scalar> prefix = consume_prefix(text);
  if (names_file(text)) return from_file(std::string(text), declared, prefix);
  Layout layout = prefix ? Layout(*prefix) : Layout(declared);
  if (const std::optional<Filler> filler = consume_generator(text, name)) {
    std::uint64_t length = 0;
    if (!parse_number(text).store(Scalar::U64, &length)) reject("{} is not a length", text);
    layout.set_length(length);
    return {layout, *filler};
  }
  if (text.find(':') != std::string_view::npos || !is_number(text.substr(0, text.find(',')))) {
    reject("'{}' is not a list of numbers such as 1,2,3, nor zeros:N, ones:N, iota:N, random:N or a .npy file", text);
  }
  return from_list(layout, parse_numbers(text));
}

bool is_number_list(std::string_view text) { return text.find(':') == std::string_view::npos && !names_file(text); }

}  // namespace lanewise::cli
