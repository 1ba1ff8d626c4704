#pragma once

namespace lanewise {

/// Clang assumes that a caller has widened a one-byte argument to 32 bits, but GCC leaves the other bits of a scoped
/// enumeration as they were. So each exported function passes such a parameter through this before it uses it.
template <typename Enum>
  requires(sizeof(Enum) == 1)
Enum from_caller(Enum value) {
  asm("" : "+r"(value));
  return value;
}

}  // namespace lanewise
