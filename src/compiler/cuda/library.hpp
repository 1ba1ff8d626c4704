// Lanewise's own CUDA and standard library, in the folder `library`. A kernel is compiled with just the declarations
// that its names lead to, so the library can grow at no cost to kernels that do not use it.
//
// Its only directive outside functions is `#define`. A macro that declares names takes them as its first arguments, and
// the argument after them must not be a lone identifier. Macros are not shared with the user's code.
#pragma once

#include <llvm/ADT/StringSet.h>

#include <string>

namespace lanewise::compiler::cuda {

bool is_library_namespace(llvm::StringRef name);

/// The declarations of the `wanted` names, and all that those need. A global name that is `taken` is left to the user.
std::string library_text(const llvm::StringSet<>& wanted, llvm::function_ref<bool(llvm::StringRef)> taken);

}  // namespace lanewise::compiler::cuda
