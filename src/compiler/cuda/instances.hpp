// Reads, from host code that is never parsed, which instances of a kernel template it launches.
#pragma once

#include <clang/Lex/Preprocessor.h>

#include <string>
#include <vector>

#include "compiler/cuda/outline.hpp"

namespace lanewise::compiler::cuda {

/// The tokens from `first` up to `end`, as text.
std::string spell(const Outline& outline, const clang::Preprocessor& preprocessor, std::size_t first, std::size_t end);

/// The first few argument lists, such as `<float, 256>`, that follow `name` in the source. A launching function's
/// constants and template parameters are replaced by their values, where the source shows those.
std::vector<std::string> template_arguments(const Outline& outline, const clang::Preprocessor& preprocessor,
                                            llvm::StringRef name);

}  // namespace lanewise::compiler::cuda
