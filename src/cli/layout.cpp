#include "cli/layout.hpp"

#include <algorithm>

#include "cli/errors.hpp"

namespace lanewise::cli {
namespace {

/// The scalar that fills a type with no gap, if there is one.
std::optional<Scalar> filling_scalar(const Type& type) {
  if (type.kind == Type::Kind::Scalar) return type.scalar;
  if (type.members.empty()) return std::nullopt;
  const std::optional<Scalar> scalar = filling_scalar(type.members.front().type);
  std::uint64_t end = 0;
  for (const Member& member : type.members) {
    if (member.offset != end || filling_scalar(member.type) != scalar) return std::nullopt;
    end += member.type.size;
  }
  return end == (type.kind == Type::Kind::Array ? type.stride : type.size) ? scalar : std::nullopt;
}

void visit_runs(const Type& type, std::uint64_t offset, const std::function<void(Run)>& visit) {
  if (type.kind == Type::Kind::Scalar) {
    visit({offset, type.scalar, 1});
  } else if (type.kind == Type::Kind::Struct) {
    for (const Member& member : type.members) visit_runs(member.type, offset + member.offset, visit);
  } else if (const std::optional<Scalar> scalar = filling_scalar(type)) {
    if (type.count != 0) visit({offset, *scalar, type.count * type.stride / size_of(*scalar)});
  } else {
    for (std::uint64_t i = 0; i < type.count; ++i)
      visit_runs(type.members.front().type, offset + i * type.stride, visit);
  }
}

/// Pointers become their addresses, and opaque parts bytes.
Type as_numbers(Type type) {
  if (type.kind == Type::Kind::Scalar && type.scalar == Scalar::Pointer) return Type::of(Scalar::U64);
  if (type.kind == Type::Kind::Opaque) {
    if (type.size <= 1) return Type::of(Scalar::U8);
    Type bytes = Type::array_of(Type::of(Scalar::U8), 1);
    bytes.count = bytes.size = type.size;
    return bytes;
  }
  for (Member& member : type.members) member.type = as_numbers(std::move(member.type));
  if (type.kind == Type::Kind::Array && type.stride == 0) type.stride = type.members.front().type.size;
  return type;
}

/// The offset of the array of run-time length that a struct ends in.
std::optional<std::uint64_t> tail_offset(const Type& type) {
  if (type.kind != Type::Kind::Struct || type.members.empty()) return std::nullopt;
  const Member& last = type.members.back();
  return last.type.kind == Type::Kind::Array && last.type.count == 0 ? std::optional(last.offset) : std::nullopt;
}

}  // namespace

void for_each_run(const Type& type, const std::function<void(Run)>& visit) { visit_runs(type, 0, visit); }

std::uint64_t count_scalars(const Type& type) {
  if (type.kind == Type::Kind::Scalar) return 1;
  std::uint64_t count = 0;
  for (const Member& member : type.members) count += count_scalars(member.type);
  return type.kind == Type::Kind::Array ? count * type.count : count;
}

Layout::Layout(const Type& declared) : type_(as_numbers(declared)) {
  if (const std::optional<std::uint64_t> offset = tail_offset(type_)) {
    header_bytes_ = *offset;
  } else if (type_.kind != Type::Kind::Array) {
    type_ = Type::array_of(type_, type_.size);
  }
  set_length(0);
}

void Layout::set_length(std::uint64_t elements) {
  Type& array = type_.kind == Type::Kind::Struct ? type_.members.back().type : type_;
  if (__builtin_mul_overflow(elements, array.stride, &array.size) || array.size >> 62 != 0) {
    reject("{} elements are more than any device holds", elements);
  }
  array.count = elements;
}

void Layout::set_length_in_scalars(std::uint64_t scalars) {
  set_length(0);
  const std::uint64_t in_header = count_scalars(type_);
  const std::uint64_t each = std::max<std::uint64_t>(count_scalars(element()), 1);
  if (scalars < in_header || (scalars - in_header) % each != 0) {
    reject("{} numbers do not make whole elements: {}each {} takes {}", scalars,
           in_header != 0 ? fmt::format("the members before the array take {} and ", in_header) : "", element().name,
           each);
  }
  set_length((scalars - in_header) / each);
}

void Layout::set_length_in_bytes(std::uint64_t bytes) {
  set_length((std::max(bytes, header_bytes_) - header_bytes_) / std::max<std::uint64_t>(array().stride, 1));
}

std::optional<Scalar> Layout::only_scalar() const {
  return type_.kind == Type::Kind::Array ? filling_scalar(type_) : std::nullopt;
}

bool Layout::has_plain_elements() const { return filling_scalar(array()).has_value(); }

}  // namespace lanewise::cli
