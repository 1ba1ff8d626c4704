// The limits that docs/cuda.md states. Clang recurses on nested and chained constructs with no limit of its own.
#pragma once

#include <cstddef>

#include "compiler/cuda/tokens.hpp"

namespace clang {
class Preprocessor;
}

namespace lanewise::compiler::cuda {

inline constexpr std::size_t kMaxFileBytes = 16 << 20;
/// Counts each time that the preprocessor handles a token, so a macro's argument counts again at each level.
inline constexpr std::size_t kMaxTokens = 1'500'000;
inline constexpr std::size_t kMaxNesting = 256;
/// Tokens of unfinished expressions and statements, and links of `else if` chains.
inline constexpr std::size_t kMaxChain = 10'000;
inline constexpr std::size_t kMaxVariableBytes = 1 << 30;
/// Enough for Clang to parse and emit anything within those limits. Only the pages that it touches cost memory.
inline constexpr unsigned kStackBytes = 256 << 20;

/// Makes the preprocessor report an error, and come to a quick end, once it has passed a limit.
void limit_preprocessing(clang::Preprocessor& preprocessor);

/// Reports the first bracket that has no partner, or the first token past a limit.
void check_nesting(clang::Preprocessor& preprocessor, llvm::ArrayRef<Token> tokens);

}  // namespace lanewise::compiler::cuda
