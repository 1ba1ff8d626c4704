#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "cli/npy.hpp"
#include "cli/transfer.hpp"
#include "lanewise/files.hpp"

namespace lanewise::cli {
namespace {

using Shape = std::vector<std::uint64_t>;

/// What a type is an array of, at any depth. The lengths go to `shape`.
Type peel_arrays(const Type& type, Shape& shape) {
  if (type.kind != Type::Kind::Array) return type;
  shape.push_back(type.count);
  return peel_arrays(type.members.front().type, shape);
}

std::string tuple_of(const Shape& shape) {
  std::string text;
  for (const std::uint64_t extent : shape) text += fmt::format("{}, ", extent);
  return "(" + text + ")";
}

std::string describe(const Type& type) {
  if (type.kind == Type::Kind::Scalar) {
    const Scalar scalar = type.scalar == Scalar::BF16 ? Scalar::F32 : type.scalar;
    return fmt::format("'{}{}{}'", size_of(scalar) == 1 ? '|' : '<', npy_kind(scalar), size_of(scalar));
  }
  std::string fields;
  for (const Member& member : type.members) {
    Shape shape;
    const std::string element = describe(peel_arrays(member.type, shape));
    const std::string name = member.name.empty() ? fmt::format("at{}", member.offset) : member.name;
    fields += fmt::format("('{}', {}{}), ", name, element, shape.empty() ? "" : ", " + tuple_of(shape));
  }
  return "[" + fields + "]";
}

std::string header_of(const Layout& layout, const Shape& wanted) {
  Shape shape;
  const Type record = peel_arrays(layout.type(), shape);
  const auto volume = [](const Shape& s) {
    return std::reduce(s.begin(), s.end(), std::uint64_t{1}, std::multiplies());
  };
  if (!wanted.empty() && volume(wanted) == volume(shape)) shape = wanted;
  std::string text =
      fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}", describe(record), tuple_of(shape));

  // Other readers know version 1 best; version 3 allows UTF-8 and a long header.
  const bool simple = text.size() < 65000 && std::ranges::all_of(text, [](unsigned char c) { return c < 128; });
  std::string start = std::string(kNpyMagic) + (simple ? '\1' : '\3') + '\0';
  const std::size_t length_bytes = simple ? 2 : 4;
  text.append(63 - (start.size() + length_bytes + text.size()) % 64, ' ') += '\n';
  for (std::size_t i = 0; i < length_bytes; ++i) start += static_cast<char>(text.size() >> 8 * i);
  return start + text;
}

}  // namespace

void write_npy(const std::string& path, const AnyBuffer& buffer, const Layout& layout, const Shape& shape) {
  std::string file = header_of(layout, shape);
  if (const std::optional<Scalar> scalar = layout.only_scalar(); scalar && scalar != Scalar::BF16) {
    const HostBytes whole(file.size() + layout.bytes());
    std::ranges::copy(file, whole.span().begin());
    buffer.view(0, layout.bytes()).read_bytes(std::as_writable_bytes(whole.span().subspan(file.size())));
    return write_file(path, {whole.span().data(), whole.span().size()});
  }
  for_each_downloaded(buffer, layout, [&](Scalar scalar, std::span<const std::byte> bytes) {
    const auto* text = reinterpret_cast<const char*>(bytes.data());
    if (scalar != Scalar::BF16) {
      file.append(text, bytes.size());
      return;
    }
    // A bf16 is the upper half of an f32.
    for (std::size_t i = 0; i < bytes.size(); i += 2) file.append(2, '\0').append(text + i, 2);
  });
  write_file(path, file);
}

}  // namespace lanewise::cli
