#include "primitives/common/checks.hpp"

#include <array>

namespace lanewise::primitives {
namespace {

struct TypeRule {
  bool integers;
  bool floats;
  std::uint32_t least_bytes;
  std::string_view text;
};

/// By `Types`.
constexpr auto kTypeRules = std::to_array<TypeRule>({
    {true, true, 1, "integers, f32 or f64"},
    {true, true, 4, "integers or floats of 32 or 64 bits"},
    {true, false, 1, "integers or bools"},
    {true, false, 4, "integers of 32 or 64 bits"},
    {false, true, 4, "f32 or f64"},
});

std::string text_of(Element element) {
  if (!element.scalar) return fmt::format("items of {} bytes with no type", element.size);
  const std::uint32_t parts = element.size / size_of(*element.scalar);
  return parts == 1 ? std::string(to_string(*element.scalar))
                    : fmt::format("arrays of {} {}", parts, to_string(*element.scalar));
}

struct Extent {
  std::uint64_t first;
  std::uint64_t end;
};

Extent extent_of(const Input& operand) {
  const AnyBuffer* buffer = operand.buffer();
  const std::uint64_t first = buffer != nullptr ? buffer->address() : reinterpret_cast<std::uint64_t>(operand.host());
  return {first, first + operand.size() * operand.element().size};
}

bool overlap(const Call& call, const Input& a, const Input& b) {
  if (!call.on_cpu() && (a.buffer() == nullptr) != (b.buffer() == nullptr)) return false;
  const Extent first = extent_of(a);
  const Extent second = extent_of(b);
  return std::max(first.first, second.first) < std::min(first.end, second.end);
}

/// A GPU gets a copy of host data, which is aligned.
void require_aligned(const Call& call, Named argument) {
  const std::uint32_t size = argument.operand.element().size;
  const bool is_copied = !call.on_cpu() && argument.operand.buffer() == nullptr;
  if (is_copied || argument.operand.size() == 0 || extent_of(argument.operand).first % size == 0) return;
  call.refuse(ErrorKind::Argument, "'{}' is misaligned: it must start at a multiple of {} bytes", argument.name, size);
}

}  // namespace

bool is_signed(Scalar scalar) {
  return scalar == Scalar::I8 || scalar == Scalar::I16 || scalar == Scalar::I32 || scalar == Scalar::I64;
}

Scalar word_of(std::uint32_t bytes) {
  return bytes == 1 ? Scalar::U8 : bytes == 2 ? Scalar::U16 : bytes == 4 ? Scalar::U32 : Scalar::U64;
}

Scalar require_type(const Call& call, Named argument, Types types) {
  if (!argument.operand.is_given()) call.refuse(ErrorKind::Argument, "'{}' is missing", argument.name);
  const TypeRule& rule = kTypeRules[static_cast<std::size_t>(types)];
  const Element element = argument.operand.element();
  const Scalar scalar = element.scalar.value_or(Scalar::Pointer);
  const bool is_of_kind = is_float(scalar) ? rule.floats && element.size >= 4 : rule.integers;
  if (scalar == Scalar::Pointer || element.size != size_of(scalar) || element.size < rule.least_bytes || !is_of_kind) {
    call.refuse(ErrorKind::ArgumentType, "'{}' holds {}, but must hold {}", argument.name, text_of(element), rule.text);
  }
  require_aligned(call, argument);
  return scalar;
}

Scalar require_index_type(const Call& call, Named argument, std::uint64_t largest) {
  const Scalar scalar = require_type(call, argument, Types::WideIntegers);
  if (std::uint64_t bits = 0; !Number(largest).store(scalar, &bits)) {
    call.refuse(ErrorKind::ArgumentType, "'{}' holds {}, which cannot count to {}; use 64-bit integers", argument.name,
                to_string(scalar), largest);
  }
  return scalar;
}

Scalar require_words(const Call& call, Named argument) {
  if (!argument.operand.is_given()) call.refuse(ErrorKind::Argument, "'{}' is missing", argument.name);
  const Element element = argument.operand.element();
  if (element.size != 4 && element.size != 8) {
    call.refuse(ErrorKind::ArgumentType,
                "'{}' holds {}, but its items must have 4 or 8 bytes; move indices, and gather", argument.name,
                text_of(element));
  }
  require_aligned(call, argument);
  return word_of(element.size);
}

void require_same_type(const Call& call, Named a, Named b) {
  if (a.operand.element() == b.operand.element()) return;
  call.refuse(ErrorKind::ArgumentType, "'{}' holds {} and '{}' holds {}, but they must have one type", a.name,
              text_of(a.operand.element()), b.name, text_of(b.operand.element()));
}

void require_same_size(const Call& call, Named a, Named b) {
  if (a.operand.size() == b.operand.size()) return;
  call.refuse(ErrorKind::Argument, "'{}' has {} items and '{}' has {}, but they must have one length", a.name,
              a.operand.size(), b.name, b.operand.size());
}

void require_disjoint(const Call& call, Named a, Named b) {
  if (!overlap(call, a.operand, b.operand)) return;
  call.refuse(ErrorKind::Argument, "'{}' and '{}' overlap; give each its own memory", a.name, b.name);
}

void require_apart(const Call& call, std::initializer_list<Named> inputs, std::initializer_list<Named> outputs) {
  for (const Named& out : outputs) {
    for (const Named& in : inputs) require_disjoint(call, in, out);
    for (const Named* other = outputs.begin(); other != &out; ++other) require_disjoint(call, *other, out);
  }
}

bool is_in_place(const Call& call, Named in, Named out) {
  if (!overlap(call, in.operand, out.operand)) return false;
  if (extent_of(in.operand).first != extent_of(out.operand).first ||
      in.operand.element().size != out.operand.element().size) {
    call.refuse(ErrorKind::Argument, "'{}' and '{}' overlap in part; they must be the same items, or separate", in.name,
                out.name);
  }
  return true;
}

std::uint64_t bits_of(const Call& call, std::string_view name, Number number, Scalar type) {
  std::uint64_t bits = 0;
  if (!number.store(type, &bits)) {
    call.refuse(ErrorKind::ArgumentType, "'{}' is {}, which does not fit {}", name, to_string(number), to_string(type));
  }
  return bits;
}

}  // namespace lanewise::primitives
