#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "lanewise/type.hpp"

namespace lanewise::cli {

/// Scalars of one type that lie side by side.
struct Run {
  std::uint64_t offset = 0;
  Scalar scalar = Scalar::U8;
  std::uint64_t count = 0;

  std::uint64_t bytes() const { return count * size_of(scalar); }
};

/// Visits the scalars of a value in order. An array of no length has none.
void for_each_run(const Type& type, const std::function<void(Run)>& visit);

std::uint64_t count_scalars(const Type& type);

/// How a buffer of some length is laid out: an optional header, then elements. It has no pointers and no opaque parts.
class Layout {
 public:
  /// The elements are those of the array that `declared` is or ends in. Any other type is itself the element.
  explicit Layout(const Type& declared);
  explicit Layout(Scalar scalar) : Layout(Type::of(scalar)) {}

  /// Throws if the size overflows.
  void set_length(std::uint64_t elements);
  /// Throws unless that many scalars end with a whole element.
  void set_length_in_scalars(std::uint64_t scalars);
  /// As many elements as fit.
  void set_length_in_bytes(std::uint64_t bytes);

  const Type& type() const { return type_; }
  const Type& element() const { return array().members.front().type; }
  std::uint64_t length() const { return array().count; }
  std::uint64_t bytes() const { return header_bytes_ + length() * array().stride; }
  /// Whether the elements are all of one scalar type, with no padding.
  bool has_plain_elements() const;
  /// The scalar of such elements, if there is no header either.
  std::optional<Scalar> only_scalar() const;

 private:
  const Type& array() const { return type_.kind == Type::Kind::Struct ? type_.members.back().type : type_; }

  Type type_;
  std::uint64_t header_bytes_ = 0;
};

}  // namespace lanewise::cli
