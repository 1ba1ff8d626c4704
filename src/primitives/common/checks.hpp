// Checks of arguments that several algorithms share. Each refuses with the argument's name.
#pragma once

#include "primitives/common/call.hpp"

namespace lanewise::primitives {

/// The types that an argument may have.
enum class Types : std::uint8_t {
  Numbers,       ///< bool, integers of 8 to 64 bits, f32 and f64.
  WideNumbers,   ///< Integers and floats of 32 or 64 bits.
  Integers,      ///< bool, and integers of 8 to 64 bits.
  WideIntegers,  ///< Integers of 32 or 64 bits.
  Floats,        ///< f32 and f64.
};

bool is_signed(Scalar scalar);
/// The unsigned integer of 1, 2, 4 or 8 bytes.
Scalar word_of(std::uint32_t bytes);

/// The argument's type, if it is one of those.
Scalar require_type(const Call& call, Named argument, Types types);
/// Likewise for 32- or 64-bit integers that must be able to hold `largest`.
Scalar require_index_type(const Call& call, Named argument, std::uint64_t largest);
/// For items of 4 or 8 bytes that are only moved. Gives the unsigned integer of that size.
Scalar require_words(const Call& call, Named argument);
void require_same_type(const Call& call, Named a, Named b);
void require_same_size(const Call& call, Named a, Named b);
void require_disjoint(const Call& call, Named a, Named b);
/// No output may overlap an input, or another output.
void require_apart(const Call& call, std::initializer_list<Named> inputs, std::initializer_list<Named> outputs);
/// Whether the two are the same items. Refuses any other overlap.
bool is_in_place(const Call& call, Named in, Named out);

/// The bits of `number` as a `type`, in the low bytes. Refuses a number that does not fit.
std::uint64_t bits_of(const Call& call, std::string_view name, Number number, Scalar type);

}  // namespace lanewise::primitives
