#include "compiler/wgsl/model/types.hpp"

#include <fmt/core.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>

#include "compiler/wgsl/model/tree.hpp"

namespace lanewise::compiler::wgsl {
namespace {

struct ScalarInfo {
  std::string_view name;
  std::uint32_t size;
  /// b bool, i signed, u unsigned, f float.
  char sort;
  /// The conversion ranks from the two abstract types; 0 where there is no conversion.
  unsigned from_int;
  unsigned from_float;
};

constexpr ScalarInfo kScalars[kScalarKinds] = {
    {"bool", 4, 'b', 0, 0}, {"abstract-int", 8, 'i', 0, 0}, {"abstract-float", 8, 'f', 8, 0}, {"i32", 4, 'i', 4, 0},
    {"u32", 4, 'u', 5, 0},  {"f32", 4, 'f', 9, 1},          {"f16", 2, 'f', 10, 2},           {"i64", 8, 'i', 6, 0},
    {"u64", 8, 'u', 7, 0},  {"f64", 8, 'f', 11, 3},
};

const ScalarInfo& info_of(Kind scalar) { return kScalars[static_cast<unsigned>(scalar)]; }

char sort_of(const Type* type) {
  const Type* leaf = type->leaf();
  return leaf->is_scalar() ? info_of(leaf->kind).sort : '\0';
}

/// Derives the layout and the properties of a type that has an element.
void lay_out(Type& type) {
  const Type& element = *type.element;
  const bool is_array = type.is(Kind::Array);
  type.alignment = type.is(Kind::Vector) ? element.alignment * llvm::PowerOf2Ceil(type.count) : element.alignment;
  type.size = type.is(Kind::Atomic) ? element.size : type.count * type.stride();
  type.depth = element.depth + 1;
  type.parts = element.parts + (is_array ? 1 : 0);
  type.constructible = element.constructible && type.count != 0;
  type.host_shareable = element.host_shareable;
  type.has_atomic = element.has_atomic || type.is(Kind::Atomic);
  type.has_array = is_array;
  type.runtime_sized = is_array && type.count == 0 && type.count_expr == nullptr;
}

void lay_out_buffer(Type& type) {
  type.size = type.count;
  type.alignment = kLargestAlignment;
  type.host_shareable = true;
  type.runtime_sized = type.count == 0 && type.count_expr == nullptr;
}

/// A pointer to a buffer may stand for one to a smaller buffer, or to one of any size.
bool shrinks_to(const Type* from, const Type* to) {
  if (!from->is(Kind::Pointer) || !to->is(Kind::Pointer) || from->space != to->space || from->access != to->access) {
    return false;
  }
  const Type* wanted = to->element;
  return from->element->is(Kind::Buffer) && wanted->is(Kind::Buffer) && wanted->count_expr == nullptr &&
         wanted->count <= from->element->count;
}

}  // namespace

std::string_view name_of(Kind scalar) { return info_of(scalar).name; }

bool Type::is_abstract() const { return leaf()->is(Kind::AbstractInt) || leaf()->is(Kind::AbstractFloat); }
bool Type::is_float() const { return sort_of(this) == 'f'; }
bool Type::is_integer() const { return sort_of(this) == 'i' || sort_of(this) == 'u'; }
bool Type::is_signed() const { return sort_of(this) == 'i'; }

std::uint64_t Type::stride() const { return llvm::alignTo(element->size, element->alignment); }

std::string to_string(const Type* type) {
  std::string element = type->element != nullptr ? to_string(type->element) : "";
  switch (type->kind) {
    case Kind::Vector:
      return fmt::format("vec{}<{}>", type->count, element);
    case Kind::Matrix:
      return fmt::format("mat{}x{}<{}>", type->count, type->element->count, name_of(type->leaf()->kind));
    case Kind::Array:
      if (type->count_expr != nullptr) return fmt::format("array<{}, (override)>", element);
      return type->count == 0 ? fmt::format("array<{}>", element) : fmt::format("array<{}, {}>", element, type->count);
    case Kind::Struct:
      return type->element != nullptr ? fmt::format("__{}_result<{}>", type->name.str(), element) : type->name.str();
    case Kind::Atomic:
      return fmt::format("atomic<{}>", element);
    case Kind::Buffer:
      if (type->count_expr != nullptr) return "buffer<(override)>";
      return type->count == 0 ? "buffer" : fmt::format("buffer<{}>", type->count);
    case Kind::Pointer:
      return fmt::format("ptr<{}, {}, {}>", name_of(type->space), element, name_of(type->access));
    case Kind::Reference:
      return element;
    case Kind::Texture:
    case Kind::Sampler:
      return type->name.str();
    case Kind::Void:
      return "no value";
    default:
      return std::string(name_of(type->kind));
  }
}

std::optional<unsigned> conversion_rank(Kind from, Kind to) {
  if (from == to) return 0;
  if (to > Kind::F64) return std::nullopt;
  const unsigned rank = from == Kind::AbstractInt     ? info_of(to).from_int
                        : from == Kind::AbstractFloat ? info_of(to).from_float
                                                      : 0;
  return rank != 0 ? std::optional(rank) : std::nullopt;
}

bool converts_to(const Type* from, const Type* to) {
  if (from == to || shrinks_to(from, to)) return true;
  if (from->is_scalar()) return conversion_rank(from->kind, to->kind).has_value();
  return from->is_abstract() && from->kind == to->kind && from->count == to->count && from->name == to->name &&
         to->element != nullptr && converts_to(from->element, to->element);
}

void append_field(Type& structure, Field field, std::uint32_t alignment, std::uint64_t size) {
  const Type& type = *field.type;
  if (alignment == 0) alignment = type.alignment;
  // The size stays unrounded until the last member is in: see `finish_structure`.
  field.offset = llvm::alignTo(structure.size, alignment);
  structure.size = field.offset + (size != 0 ? size : type.size);
  structure.alignment = std::max(structure.alignment, alignment);
  structure.depth = std::max(structure.depth, type.depth + 1);
  structure.parts += type.parts;
  structure.constructible &= type.constructible;
  structure.host_shareable &= type.host_shareable;
  structure.has_atomic |= type.has_atomic;
  structure.has_array |= type.has_array;
  structure.runtime_sized |= type.runtime_sized;
  structure.field_indices[field.name] = structure.fields.size();
  structure.fields.push_back(field);
}

void finish_structure(Type& structure) {
  if (!structure.runtime_sized) structure.size = llvm::alignTo(structure.size, structure.alignment);
}

Types::Types() {
  for (unsigned index = 0; index < kScalarKinds; ++index) {
    const auto kind = static_cast<Kind>(index);
    const std::uint32_t size = info_of(kind).size;
    types_.push_back(
        {.kind = kind, .size = size, .alignment = size, .constructible = true, .host_shareable = kind >= Kind::I32});
  }
  types_.emplace_back();
}

const Type* Types::intern(Type type, const void* identity) {
  const Type*& known =
      known_[{type.kind, type.element, type.count, identity, type.space, type.access, type.name, type.texel_format}];
  if (known != nullptr) return known;
  if (type.is_plain() && !type.is(Kind::Struct)) lay_out(type);
  if (type.is(Kind::Buffer)) lay_out_buffer(type);
  return known = &types_.emplace_back(std::move(type));
}

const Type* Types::vector(const Type* scalar, std::uint32_t lanes) {
  return lanes == 1 ? scalar : intern({.kind = Kind::Vector, .element = scalar, .count = lanes});
}

const Type* Types::matrix(const Type* column, std::uint32_t columns) {
  return intern({.kind = Kind::Matrix, .element = column, .count = columns});
}

const Type* Types::array(const Type* element, std::uint32_t count) {
  return intern({.kind = Kind::Array, .element = element, .count = count});
}

const Type* Types::buffer(std::uint32_t bytes) { return intern({.kind = Kind::Buffer, .count = bytes}); }

const Type* Types::sized_by_override(Kind kind, const Type* element, Expr* count) {
  const void* identity = count->kind == ExprKind::Use ? static_cast<void*>(count->decl) : count;
  return intern({.kind = kind, .element = element, .count_expr = count}, identity);
}

const Type* Types::atomic(const Type* scalar) { return intern({.kind = Kind::Atomic, .element = scalar}); }

const Type* Types::view(Kind kind, Space space, const Type* element, Access access) {
  return intern({.kind = kind, .element = element, .space = space, .access = access});
}

const Type* Types::handle(Kind kind, llvm::StringRef name, const Type* channel, llvm::StringRef format, Access access) {
  return intern({.kind = kind, .element = channel, .access = access, .name = name, .texel_format = format});
}

const Type* Types::result_of(llvm::StringRef function, const Type* argument) {
  Type result{.kind = Kind::Struct, .element = argument, .name = function, .constructible = true};
  if (function == "exchange") {
    append_field(result, {"old_value", argument});
    append_field(result, {"exchanged", scalar(Kind::Bool)});
  } else {
    append_field(result, {"fract", argument});
    const Type* exponent = with_leaf(argument, argument->is_abstract() ? Kind::AbstractInt : Kind::I32);
    append_field(result, function == "modf" ? Field{"whole", argument} : Field{"exp", exponent});
  }
  finish_structure(result);
  return intern(std::move(result));
}

Type& Types::structure(llvm::StringRef name) {
  return types_.emplace_back(Type{.kind = Kind::Struct, .name = name, .constructible = true, .host_shareable = true});
}

const Type* Types::with_leaf(const Type* type, Kind leaf) {
  if (type->is_scalar()) return scalar(leaf);
  const Type* element = with_leaf(type->element, leaf);
  if (type->is(Kind::Struct)) return result_of(type->name, element);
  return intern({.kind = type->kind, .element = element, .count = type->count});
}

const Type* Types::concrete(const Type* type) {
  return type->is_abstract() ? with_leaf(type, type->is_float() ? Kind::F32 : Kind::I32) : type;
}

void Types::set_count(const Type* array, std::uint32_t count) {
  Type& type = const_cast<Type&>(*array);
  type.count = count;
  type.size = type.is(Kind::Buffer) ? count : count * type.stride();
}

}  // namespace lanewise::compiler::wgsl
