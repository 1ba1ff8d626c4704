#pragma once

#include <string>

namespace lanewise::backend::cpu {

std::string processor_name();

/// The `Target::arch` of this processor, or the lower one that LANEWISE_CPU_ISA names.
std::string instruction_set();

/// While it lives, this thread rounds to nearest, keeps subnormals and traps nothing, whatever the program has set.
class DefaultFloatMode {
 public:
  DefaultFloatMode();
  ~DefaultFloatMode();
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
  unsigned long saved_;
};

}  // namespace lanewise::backend::cpu
