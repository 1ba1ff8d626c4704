// Describes C++ types, as Clang lays them out, for a kernel's interface.
#pragma once

#include <clang/AST/ASTContext.h>

#include "lanewise/interface.hpp"

namespace lanewise::compiler::cuda {

Type describe(const clang::ASTContext& ast, clang::QualType type);

/// The parameters, launch bounds and result. A result that is no scalar is left out.
KernelInterface describe(const clang::FunctionDecl& kernel);

}  // namespace lanewise::compiler::cuda
