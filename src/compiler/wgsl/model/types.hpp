// WGSL's types and their layout. Each type exists once, so pointers compare them.
#pragma once

#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace lanewise::compiler::wgsl {

struct Decl;
struct Expr;
struct Type;

enum class Kind : std::uint8_t {
  Bool,
  AbstractInt,
  AbstractFloat,
  I32,
  U32,
  F32,
  F16,
  I64,
  U64,
  F64,
  Vector,
  Matrix,
  Array,
  Struct,
  Atomic,
  Buffer,
  Pointer,
  Reference,
  Texture,
  Sampler,
  Void,
};

inline constexpr unsigned kScalarKinds = static_cast<unsigned>(Kind::F64) + 1;

/// `@align` counts from the start of a variable, so no address needs more than a `vec4f` does.
inline constexpr std::uint32_t kLargestAlignment = 16;

enum class Space : std::uint8_t { Function, Private, Workgroup, Uniform, Storage, Immediate, Handle };
enum class Access : std::uint8_t { Read, Write, ReadWrite };

inline constexpr llvm::StringLiteral kSpaceNames[] = {"function", "private",   "workgroup", "uniform",
                                                      "storage",  "immediate", "handle"};
inline constexpr llvm::StringLiteral kAccessNames[] = {"read", "write", "read_write"};

inline std::string_view name_of(Space space) { return kSpaceNames[static_cast<unsigned>(space)]; }
inline std::string_view name_of(Access access) { return kAccessNames[static_cast<unsigned>(access)]; }
std::string_view name_of(Kind scalar);

struct Field {
  llvm::StringRef name;
  const Type* type = nullptr;
  std::uint64_t offset = 0;
  /// Null in the structures that built-in functions return.
  const Decl* decl = nullptr;
};

struct Type {
  Kind kind = Kind::Void;
  /// A vector's component, a matrix's column, what a pointer views, a texture's channel, or the argument type of the
  /// built-in function that returns this structure.
  const Type* element = nullptr;
  /// A buffer's counts bytes. It is 0 if the host's buffer decides it, and until overrides have values if `count_expr`
  /// does.
  std::uint32_t count = 0;
  Expr* count_expr = nullptr;
  Space space = Space::Function;
  Access access = Access::Read;
  /// Of a structure, a texture or a sampler.
  llvm::StringRef name;
  llvm::StringRef texel_format;
  std::vector<Field> fields;
  llvm::StringMap<std::uint32_t> field_indices;

  /// Without an array of run-time length at the end.
  std::uint64_t size = 0;
  std::uint32_t alignment = 1;
  std::uint32_t depth = 0;
  std::uint64_t parts = 1;
  bool constructible = false;
  bool host_shareable = false;
  bool has_atomic = false;
  bool has_array = false;
  bool runtime_sized = false;

  bool is(Kind wanted) const { return kind == wanted; }
  bool is_scalar() const { return kind <= Kind::F64; }
  bool is_scalar_or_vector() const { return kind <= Kind::Vector; }
  /// The types that memory can hold.
  bool is_plain() const { return kind <= Kind::Atomic; }
  bool is_handle() const { return kind == Kind::Texture || kind == Kind::Sampler; }
  bool is_view() const { return kind == Kind::Pointer || kind == Kind::Reference; }

  /// The end of the chain of elements. The four tests after it are about that type.
  const Type* leaf() const { return element != nullptr && is_plain() ? element->leaf() : this; }
  bool is_abstract() const;
  bool is_float() const;
  bool is_integer() const;
  bool is_signed() const;

  std::uint32_t lanes() const { return kind == Kind::Vector ? count : 1; }
  std::uint32_t bits() const { return leaf()->size * 8; }
  std::uint64_t stride() const;
  /// The array at the end of a `runtime_sized` type.
  const Type* tail() const { return kind == Kind::Struct ? fields.back().type : this; }
  /// With one element in that array.
  std::uint64_t least_size() const { return runtime_sized ? size + tail()->stride() : size; }

  /// The parts of a vector, a matrix, an array or a structure.
  std::uint32_t part_count() const { return kind == Kind::Struct ? fields.size() : count; }
  const Type* part(std::uint32_t index) const { return kind == Kind::Struct ? fields[index].type : element; }
  std::uint64_t part_offset(std::uint32_t index) const {
    return kind == Kind::Struct ? fields[index].offset : index * stride();
  }
};

/// As the source would spell it.
std::string to_string(const Type* type);

/// The specification's conversion rank: lower is preferred, and none means that no automatic conversion exists.
std::optional<unsigned> conversion_rank(Kind from, Kind to);
bool converts_to(const Type* from, const Type* to);

/// Adds a member at the end. `alignment` and `size` stand for the attributes; 0 means the type's own.
void append_field(Type& structure, Field field, std::uint32_t alignment = 0, std::uint64_t size = 0);
void finish_structure(Type& structure);

class Types {
 public:
  Types();
  Types(const Types&) = delete;
  Types& operator=(const Types&) = delete;

  const Type* scalar(Kind kind) const { return &types_[static_cast<unsigned>(kind)]; }
  const Type* nothing() const { return &types_[kScalarKinds]; }
  /// The scalar itself for one lane.
  const Type* vector(const Type* scalar, std::uint32_t lanes);
  const Type* matrix(const Type* column, std::uint32_t columns);
  const Type* array(const Type* element, std::uint32_t count);
  const Type* buffer(std::uint32_t bytes);
  /// An array or a buffer. Two are one type only if the same override, by name, sizes both.
  const Type* sized_by_override(Kind kind, const Type* element, Expr* count);
  const Type* atomic(const Type* scalar);
  const Type* view(Kind kind, Space space, const Type* element, Access access);
  const Type* handle(Kind kind, llvm::StringRef name, const Type* channel = nullptr, llvm::StringRef format = {},
                     Access access = Access::Read);
  /// What "frexp", "modf" or "exchange" returns for that argument type.
  const Type* result_of(llvm::StringRef function, const Type* argument);
  /// A new structure with no members yet.
  Type& structure(llvm::StringRef name);

  /// The same shape around another scalar.
  const Type* with_leaf(const Type* type, Kind leaf);
  const Type* concrete(const Type* type);

  /// Gives a type that is `sized_by_override` its length.
  static void set_count(const Type* array, std::uint32_t count);

 private:
  using Key =
      std::tuple<Kind, const Type*, std::uint32_t, const void*, Space, Access, llvm::StringRef, llvm::StringRef>;

  const Type* intern(Type type, const void* identity = nullptr);

  std::deque<Type> types_;
  std::map<Key, const Type*> known_;
};

}  // namespace lanewise::compiler::wgsl
