// Lists a source's kernels and chooses one, from its outline alone.
#pragma once

#include <clang/Lex/Preprocessor.h>

#include <string>
#include <vector>

#include "compiler/cuda/outline.hpp"

namespace lanewise::compiler::cuda {

struct Entry {
  /// As the user would name it: `ns::sum<float, 256>`.
  std::string title;
  /// Its own identifier: `sum`.
  std::string name;
  /// Text to compile after the source. It defines `kEntryName` as a function that returns the kernel's address.
  std::string code;
};

/// The kernels that are not templates. Overloads are told apart by their parameters, as in `fill(float* out)`.
std::vector<std::string> plain_kernels(const Outline& outline, const clang::Preprocessor& preprocessor);

/// Throws `EntryPoint`, with the choices and the instances that the source names.
Entry choose_entry(const Outline& outline, const clang::Preprocessor& preprocessor, llvm::StringRef file,
                   llvm::StringRef wanted);

}  // namespace lanewise::compiler::cuda
