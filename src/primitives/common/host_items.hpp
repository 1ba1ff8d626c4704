#pragma once

#include "primitives/common/call.hpp"
#include "primitives/common/checks.hpp"
#include "primitives/cpu/algorithms.hpp"

namespace lanewise::primitives {

/// The first `size` numbers of a buffer on the CPU.
inline cpu::Items host_items(const AnyBuffer& buffer, std::size_t size) {
  const Scalar type = *buffer.element().scalar;
  return {type == Scalar::Bool ? Scalar::U8 : type, data_of(buffer), size};
}

/// The same bytes as unsigned integers.
inline cpu::Items host_words(const AnyBuffer& buffer, std::size_t size) {
  return {word_of(buffer.element().size), data_of(buffer), size};
}

}  // namespace lanewise::primitives
