#include "lanewise/type.hpp"

#include <array>
#include <utility>

namespace lanewise {
namespace {

struct ScalarInfo {
  std::string_view name;
  std::uint32_t size;
};

constexpr auto kScalars = std::to_array<ScalarInfo>({{"bool", 1},
                                                     {"i8", 1},
                                                     {"u8", 1},
                                                     {"i16", 2},
                                                     {"u16", 2},
                                                     {"i32", 4},
                                                     {"u32", 4},
                                                     {"i64", 8},
                                                     {"u64", 8},
                                                     {"f16", 2},
                                                     {"bf16", 2},
                                                     {"f32", 4},
                                                     {"f64", 8},
                                                     {"pointer", 8}});
static_assert(kScalars.size() == static_cast<std::size_t>(Scalar::Pointer) + 1);

}  // namespace

std::string_view to_string(Scalar scalar) { return kScalars[static_cast<std::size_t>(scalar)].name; }

std::uint32_t size_of(Scalar scalar) { return kScalars[static_cast<std::size_t>(scalar)].size; }

bool is_float(Scalar scalar) { return scalar >= Scalar::F16 && scalar <= Scalar::F64; }

Type Type::of(Scalar scalar) {
  Type type;
  type.kind = Kind::Scalar;
  type.name = to_string(scalar);
  type.size = type.alignment = size_of(scalar);
  type.scalar = scalar;
  return type;
}

Type Type::array_of(Type element, std::uint64_t stride) {
  Type type;
  type.kind = Kind::Array;
  type.name = "array<" + element.name + ">";
  type.alignment = element.alignment;
  type.stride = stride;
  type.members.push_back({"", 0, std::move(element)});
  return type;
}

}  // namespace lanewise
