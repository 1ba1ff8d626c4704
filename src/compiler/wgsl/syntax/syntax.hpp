// From text to a tree whose names are bound.
#pragma once

#include "compiler/wgsl/model/tree.hpp"

namespace lanewise::compiler::wgsl {

/// Fills in the module's directives and declarations.
void parse(Module& module);

/// Reads `name = expression;` any number of times, then the result.
void parse_formula(Module& module, llvm::StringRef text, Formula& formula);

/// The value of a `Number` expression.
Constant parse_number(const Module& module, const Expr& number);

/// Links each name to its declaration, and sorts the declarations so that each follows those it depends on.
void bind_names(Module& module);

/// Links a formula's names to its parameters, its steps and `extra`, and never to the module's declarations.
void bind_formula(const Module& module, Formula& formula, llvm::ArrayRef<Decl*> extra);

}  // namespace lanewise::compiler::wgsl
