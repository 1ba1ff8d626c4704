// Running LLD, which reads and writes only paths, without a writable folder.
#pragma once

#include <lld/Common/Driver.h>

#include <string>
#include <string_view>
#include <vector>

namespace lanewise::compiler::simd {

/// Links one object with one of LLD's drivers, and returns the output. `arguments` start with the linker's name, and
/// name no file. Any number of threads may call this.
std::string run_linker(lld::Driver driver, std::vector<const char*> arguments, std::string_view object);

}  // namespace lanewise::compiler::simd
