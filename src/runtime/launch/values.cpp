#include "runtime/launch/values.hpp"

#include <algorithm>
#include <charconv>

#include "core/diagnostics.hpp"
#include "runtime/text.hpp"

namespace lanewise::detail {
namespace {

using Kind = Type::Kind;

const Type& element_of(const Type& array) { return array.members.front().type; }

/// Hosts have no single type for these, so the one that holds their bits will do.
Scalar storage_of(Scalar scalar) {
  switch (scalar) {
    case Scalar::Bool:
    case Scalar::I8:
      return Scalar::U8;
    case Scalar::F16:
    case Scalar::BF16:
      return Scalar::U16;
    case Scalar::Pointer:
      return Scalar::U64;
    default:
      return scalar;
  }
}

bool holds(const Type& type, Scalar scalar) {
  if (type.kind == Kind::Scalar) {
    return scalar == type.scalar || scalar == storage_of(type.scalar) || storage_of(scalar) == type.scalar;
  }
  return type.kind == Kind::Opaque ||
         std::ranges::any_of(type.members, [&](const Member& member) { return holds(member.type, scalar); });
}

bool is_unsized(const Type& type) { return type.kind == Kind::Array && type.count == 0; }

/// The array that a struct is only a wrapper or a header for, or null.
const Type* array_inside(const Type& type) {
  if (type.kind != Kind::Struct || type.members.empty()) return nullptr;
  const Type& last = type.members.back().type;
  return is_unsized(last) || (type.members.size() == 1 && last.kind == Kind::Array) ? &last : nullptr;
}

/// Whether a host's struct of this size can be the type, or what the type repeats.
bool has_unit_of(const Type& type, std::uint64_t size) {
  if (type.kind == Kind::Opaque || size == type.size) return true;
  if (type.kind == Kind::Array) {
    const Type& element = element_of(type);
    return size == type.stride || (element.size == type.stride && has_unit_of(element, size)) ||
           element.kind == Kind::Opaque || (element.kind == Kind::Array && size == element.stride);
  }
  const Type* array = array_inside(type);
  if (array == nullptr) return false;
  const bool has_header = type.size != 0 && is_unsized(*array) && array->stride != 0;
  return has_unit_of(*array, size) || (has_header && size > type.size && (size - type.size) % array->stride == 0);
}

/// "P has 32 bytes (a: f32 at 0, b: vec3<f32> at 16)", for the type or what it repeats.
std::string layout_text(const Type& type) {
  if (type.kind == Kind::Array) {
    const Type& element = element_of(type);
    const std::string repeats = fmt::format("{} repeats every {}", type.name, counted(type.stride, "byte"));
    return element.kind == Kind::Struct ? repeats + "; " + layout_text(element) : repeats;
  }
  std::string text = fmt::format("{} has {}", type.name, counted(type.size, "byte"));
  if (type.kind != Kind::Struct) return text;
  text += fmt::format(" ({})", join(type.members, [](const Member& member) {
                        return fmt::format("{}: {} at {}", member.name, member.type.name, member.offset);
                      }));
  const Type* array = array_inside(type);
  return array == nullptr ? text : text + "; " + layout_text(*array);
}

std::optional<Place> step_into(const Type& type, std::string_view step) {
  if (type.kind == Kind::Struct && step.starts_with('.')) {
    const auto member = std::ranges::find(type.members, step.substr(1), &Member::name);
    return member == type.members.end() ? std::nullopt : std::optional(Place{&member->type, member->offset});
  }
  if (type.kind != Kind::Array) return std::nullopt;
  std::uint64_t index = type.count;
  if (step.starts_with('.')) {
    if (step.size() == 2 && type.count <= 4) index = std::string_view("xyzw").find(step[1]);
  } else if (!step.ends_with(']') || std::from_chars(step.begin() + 1, step.end(), index).ptr != step.end() - 1) {
    return std::nullopt;
  }
  return index < type.count ? std::optional(Place{&element_of(type), index * type.stride}) : std::nullopt;
}

std::uint64_t scalar_count(const Type& type) {
  if (type.kind == Kind::Array) return type.count * scalar_count(element_of(type));
  std::uint64_t count = type.kind == Kind::Scalar ? 1 : 0;
  for (const Member& member : type.members) count += scalar_count(member.type);
  return count;
}

/// Stores numbers into a type's scalars, in order, until they run out.
struct NumberWriter {
  std::span<const Number> numbers;
  std::span<std::byte> to;
  Subject subject;
  std::uint64_t end = 0;

  void write(const Type& type, std::uint64_t offset) {
    if (numbers.empty()) return;
    if (type.kind == Kind::Scalar) {
      end = offset + size_of(type.scalar);
      if (offset > to.size() || end > to.size()) internal_error("a member lies outside its type");
      if (!numbers.front().store(type.scalar, &to[offset])) {
        fail(ErrorKind::ArgumentType, "{} is {}, and {} does not fit in that", subject.text(), to_string(type.scalar),
             to_string(numbers.front()));
      }
      numbers = numbers.subspan(1);
    } else if (type.kind == Kind::Array) {
      for (std::uint64_t index = 0; index < type.count && !numbers.empty(); ++index) {
        write(element_of(type), offset + index * type.stride);
      }
    } else {
      for (const Member& member : type.members) write(member.type, offset + member.offset);
    }
  }
};

std::uint64_t encode_numbers(std::span<const Number> numbers, const Type& type, std::span<std::byte> to,
                             Subject subject, bool may_be_short) {
  const std::uint64_t wanted = scalar_count(type);
  if (numbers.size() > wanted || (numbers.size() < wanted && !may_be_short)) {
    fail(ErrorKind::ArgumentType, "{} takes {} but was given {}: {}", subject.text(), counted(wanted, "number"),
         numbers.size(), layout_text(type));
  }
  NumberWriter writer{numbers, to, subject};
  writer.write(type, 0);
  return numbers.size() == wanted ? type.size : writer.end;
}

}  // namespace

std::string_view root_of(std::string_view name) {
  return {name.begin(), std::ranges::find_if(name, [](char letter) { return letter == '.' || letter == '['; })};
}

Place locate(const Type& type, Subject subject) {
  Place place{&type, 0};
  for (std::string_view rest = subject.name.substr(root_of(subject.name).size()); !rest.empty();) {
    const std::string_view step = rest.substr(0, 1 + root_of(rest.substr(1)).size());
    const std::optional<Place> inner = step_into(*place.type, step);
    if (!inner) {
      fail(ErrorKind::ArgumentCount, "kernel '{}' has no argument '{}': {}", subject.kernel, subject.name,
           layout_text(*place.type));
    }
    place = {inner->type, place.offset + inner->offset};
    rest.remove_prefix(step.size());
  }
  if (place.offset > type.size || place.type->size > type.size - place.offset) {
    internal_error("a member lies outside its type");
  }
  return place;
}

void require_elements(const Type& type, Element element, Subject subject) {
  if (element.scalar && !holds(type, *element.scalar)) {
    fail(ErrorKind::ArgumentType, "{} is {}, but was given {}; as<T>() views a buffer's bytes as another type",
         subject.text(), type.name, element_text(element));
  }
  const std::uint32_t plain_size = element.scalar ? size_of(*element.scalar) : 1;
  if (element.size != plain_size && !has_unit_of(type, element.size)) {
    fail(ErrorKind::ArgumentType, "{} was given elements of {}, but in the kernel {}", subject.text(),
         counted(element.size, "byte"), layout_text(type));
  }
}

std::uint64_t encode(const Argument::Value& value, const Type& type, std::span<std::byte> to, Subject subject,
                     bool may_be_short) {
  may_be_short = may_be_short && type.kind == Kind::Array;
  if (const auto* number = std::get_if<Number>(&value)) return encode_numbers({number, 1}, type, to, subject, false);
  if (const auto* numbers = std::get_if<std::vector<Number>>(&value)) {
    return encode_numbers(*numbers, type, to, subject, may_be_short);
  }
  const auto* bytes = std::get_if<Bytes>(&value);
  if (bytes == nullptr) {
    fail(ErrorKind::ArgumentType, "{} is a value of type {}, but was given a {}", subject.text(), type.name,
         std::holds_alternative<AnyBuffer>(value) ? "buffer" : "null pointer");
  }
  const std::size_t size = bytes->span().size();
  if (size > type.size || (size < type.size && !may_be_short)) {
    fail(ErrorKind::ArgumentType, "{} was given {}, but in the kernel {}", subject.text(), counted(size, "byte"),
         type.kind == Kind::Array ? fmt::format("{} has {}", type.name, type.size) : layout_text(type));
  }
  if (const std::optional<Scalar> scalar = bytes->element().scalar; scalar && !holds(type, *scalar)) {
    fail(ErrorKind::ArgumentType, "{} is {}, but was given {}", subject.text(), type.name, to_string(*scalar));
  }
  std::ranges::copy(bytes->span(), to.begin());
  return size;
}

std::optional<Scalar> only_scalar(const Type& type) {
  if (type.kind == Kind::Scalar) return type.scalar;
  std::optional<Scalar> found;
  for (const Member& member : type.members) {
    const std::optional<Scalar> scalar = only_scalar(member.type);
    if (!scalar || (found && found != scalar)) return std::nullopt;
    found = scalar;
  }
  return found;
}

}  // namespace lanewise::detail
