// Changes the chosen tokens where Clang would refuse or misread what nvcc accepts.
#pragma once

#include <clang/Lex/Preprocessor.h>

#include "compiler/cuda/selection.hpp"

namespace lanewise::compiler::cuda {

/// The tokens to parse. The library's names that the changes use are added to the selection's.
Tokens rewrite(const Outline& outline, const Lessons& lessons, Selection& selection, clang::Preprocessor& preprocessor);

}  // namespace lanewise::compiler::cuda
