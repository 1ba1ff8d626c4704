#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lanewise/export.hpp"

namespace lanewise {

enum class Scalar : std::uint32_t { Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32, F64, Pointer };

/// "f32", "u8", "bool" and so on.
LANEWISE_API std::string_view to_string(Scalar scalar);
LANEWISE_API std::uint32_t size_of(Scalar scalar);
LANEWISE_API bool is_float(Scalar scalar);

struct Member;

/// How a kernel lays out a value in memory.
struct Type {
  enum class Kind : std::uint32_t {
    Scalar,  ///< Atomics and enumerations too.
    Array,   ///< Vectors and matrices too. `members[0]` is the element.
    Struct,
    Opaque,  ///< `void`, unions and incomplete types: any bytes will do.
  };

  Kind kind = Kind::Opaque;
  /// As the source spells it.
  std::string name;
  /// In bytes. For a type that ends in an array of run-time length, the bytes before that array.
  std::uint64_t size = 0;
  std::uint32_t alignment = 1;
  Scalar scalar = Scalar::U8;
  /// An array's length; 0 where the buffer decides it.
  std::uint64_t count = 0;
  std::uint64_t stride = 0;
  std::vector<Member> members;

  LANEWISE_API static Type of(Scalar scalar);
  /// An array whose length the buffer decides.
  LANEWISE_API static Type array_of(Type element, std::uint64_t stride);
};

struct Member {
  std::string name;
  std::uint64_t offset = 0;
  Type type;
};

}  // namespace lanewise
