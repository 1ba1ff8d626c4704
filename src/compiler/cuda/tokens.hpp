// The front end chooses and rewrites declarations as preprocessed tokens, before Clang's parser sees any.
#pragma once

#include <clang/Basic/IdentifierTable.h>
#include <clang/Lex/Token.h>
#include <llvm/ADT/ArrayRef.h>

#include <vector>

namespace lanewise::compiler::cuda {

namespace tok = clang::tok;
using clang::Token;
using Tokens = std::vector<Token>;

/// An identifier's text; empty for any other token.
inline llvm::StringRef name_of(const Token& token) {
  return token.is(tok::identifier) ? token.getIdentifierInfo()->getName() : "";
}

inline bool opens_group(const Token& token) { return token.isOneOf(tok::l_paren, tok::l_square, tok::l_brace); }
inline bool closes_group(const Token& token) { return token.isOneOf(tok::r_paren, tok::r_square, tok::r_brace); }

/// How many template argument lists the token can end.
inline int closed_angles(const Token& token) {
  return token.is(tok::greater) ? 1 : token.is(tok::greatergreater) ? 2 : token.is(tok::greatergreatergreater) ? 3 : 0;
}

}  // namespace lanewise::compiler::cuda
