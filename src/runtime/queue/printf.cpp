#include "runtime/queue/printf.hpp"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <utility>

#include "core/abi.hpp"

namespace lanewise::detail {
namespace {

/// Widths come from the kernel's data, and must not be able to exhaust the host.
constexpr long kMaxWidth = 4096;

bool is_one_of(char letter, std::string_view letters) { return letters.find(letter) != std::string_view::npos; }

/// Agrees with the compiler on which character ends a conversion, and so on the number of words.
bool ends_conversion(char letter) {
  const bool is_letter = (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z';
  return letter == '%' || (is_letter && !is_one_of(letter, "hljztL"));
}

/// One conversion. It is rebuilt from these parts, so no text of the kernel's reaches the C library as a format.
struct Conversion {
  std::string flags;
  long width = 0;
  std::optional<long> precision;
  int bits = 32;

  void add(char letter) {
    long& number = precision ? *precision : width;
    if (letter == '.') {
      precision = 0;
    } else if (letter == 'h') {
      bits = std::max(bits / 2, 8);
    } else if (is_one_of(letter, "ljztL")) {
      bits = 64;
    } else if (is_one_of(letter, "-+ #") || (letter == '0' && !precision && width == 0)) {
      flags += letter;
    } else if (letter >= '0' && letter <= '9') {
      number = std::min(number * 10 + (letter - '0'), kMaxWidth);
    }
  }

  void add_star(std::uint64_t word) {
    (precision ? *precision : width) = std::clamp<long>(static_cast<int>(word), -kMaxWidth, kMaxWidth);
  }

  template <typename T>
  std::string print(const std::string& type, T value) const {
    const std::string format = '%' + flags + "*.*" + type;
    const auto into = [&](char* to, std::size_t room) {
      return std::snprintf(to, room, format.c_str(), static_cast<int>(width), static_cast<int>(precision.value_or(-1)),
                           value);
    };
    std::string text(static_cast<std::size_t>(std::max(into(nullptr, 0), 0)), '\0');
    into(text.data(), text.size() + 1);
    return text;
  }

  std::string convert(char letter, std::uint64_t word, std::span<const std::string> strings) const {
    const int spare = 64 - bits;
    if (is_one_of(letter, "di")) return print("lld", static_cast<long long>(word << spare) >> spare);
    if (is_one_of(letter, "uoxX")) return print({'l', 'l', letter}, 0ULL + (word << spare >> spare));
    if (is_one_of(letter, "fFeEgGaA")) return print({letter}, std::bit_cast<double>(word));
    if (letter == 'c') return print("c", static_cast<int>(word & 0xff));
    if (letter == 'p') return print("p", reinterpret_cast<void*>(word));
    if (letter == 's' && word < strings.size()) return print("s", strings[word].c_str());
    return {'%', letter};
  }
};

}  // namespace

std::optional<std::string> format_record(std::string_view format, std::span<const std::uint64_t>& words,
                                         std::span<const std::string> strings) {
  std::string text;
  std::optional<Conversion> open;
  for (const char letter : format) {
    if (!open && letter == '%') {
      open.emplace();
    } else if (!open || letter == '%') {
      text += letter;
      open.reset();
    } else if (letter != '*' && !ends_conversion(letter)) {
      open->add(letter);
    } else if (words.empty()) {
      return std::nullopt;
    } else if (letter == '*') {
      open->add_star(words.front());
      words = words.subspan(1);
    } else if (letter == 's' && words.front() == abi::kPrintText) {
      if (words.size_bytes() < 8 + abi::kPrintTextBytes) return std::nullopt;
      std::string start(reinterpret_cast<const char*>(&words[1]), abi::kPrintTextBytes);
      // This shows only where the string did not end among those bytes.
      text += std::exchange(open, std::nullopt)->print("s", start.append("...").c_str());
      words = words.subspan(1 + abi::kPrintTextBytes / 8);
    } else {
      text += open->convert(letter, words.front(), strings);
      words = words.subspan(1);
      open.reset();
    }
  }
  return text;
}

}  // namespace lanewise::detail
