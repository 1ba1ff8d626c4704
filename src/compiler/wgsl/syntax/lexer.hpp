#pragma once

#include <llvm/ADT/StringRef.h>

#include <vector>

#include "compiler/wgsl/syntax/source_text.hpp"

namespace lanewise::compiler::wgsl {

enum class TokenKind : std::uint8_t { End, Word, Number, String, Symbol, TemplateOpen, TemplateClose };

struct Token {
  TokenKind kind;
  Offset at;
  llvm::StringRef text;
};

/// The tokens, then one `End`. The angle brackets of template lists are already told apart from operators.
std::vector<Token> tokenize(const SourceText& source);

bool is_keyword(llvm::StringRef word);
bool is_reserved(llvm::StringRef word);

}  // namespace lanewise::compiler::wgsl
