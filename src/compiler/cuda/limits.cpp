#include "compiler/cuda/limits.hpp"

#include <clang/Lex/Preprocessor.h>
#include <fmt/core.h>

namespace lanewise::compiler::cuda {
namespace {

void report(clang::Preprocessor& preprocessor, const Token& token, const std::string& message) {
  clang::DiagnosticsEngine& engine = preprocessor.getDiagnostics();
  engine.Report(token.getLocation(), engine.getCustomDiagID(clang::DiagnosticsEngine::Fatal, "%0")) << message;
}

std::string too_deep() { return fmt::format("brackets are nested more than {} deep, which is the limit", kMaxNesting); }

std::string too_long() {
  return fmt::format("this expression or chain of statements has more than {} parts, which is the limit", kMaxChain);
}

/// Sees every token that the preprocessor reads, in directives and macro arguments too.
class Watcher {
 public:
  explicit Watcher(clang::Preprocessor& preprocessor) : preprocessor_(preprocessor) {}

  void operator()(const Token& token) {
    if (token.isOneOf(tok::eof, tok::eod)) {
      directive_ = 0;
    } else if (stopped_ || (stopped_ = is_past_limit(token))) {
      // Clang has no way to abandon an expansion. A macro that expands to nothing starves the levels around it.
      auto& read = const_cast<Token&>(token);
      read.setKind(tok::identifier);
      read.setIdentifierInfo(preprocessor_.getIdentifierInfo("__lw_nothing"));
      read.clearFlag(Token::DisableExpand);
      if (!starved_) forget_macros();
    }
  }

 private:
  bool is_past_limit(const Token& token) {
    if (token.is(tok::l_paren)) ++depth_;
    if (token.is(tok::r_paren) && depth_ > 0) --depth_;
    if (preprocessor_.isParsingIfOrElifDirective()) ++directive_;
    const std::string problem =
        ++count_ > kMaxTokens ? fmt::format("the source expands to more than {} tokens, which is the limit", kMaxTokens)
        : depth_ > kMaxNesting   ? too_deep()
        : directive_ > kMaxChain ? too_long()
                                 : "";
    if (!problem.empty()) report(preprocessor_, token, problem);
    return !problem.empty();
  }

  void forget_macros() {
    starved_ = true;
    for (const auto& macro : preprocessor_.macros()) {
      const_cast<clang::IdentifierInfo*>(macro.first)->setHasMacroDefinition(macro.first->isStr("__lw_nothing"));
    }
  }

  clang::Preprocessor& preprocessor_;
  std::size_t count_ = 0;
  std::size_t depth_ = 0;
  std::size_t directive_ = 0;
  bool stopped_ = false;
  bool starved_ = false;
};

/// An open bracket, and how deep Clang's tree may have grown since.
struct Group {
  const Token* opener = nullptr;
  /// In a list, commas separate; elsewhere they may be operators.
  bool is_list = false;
  std::size_t outer = 0;
  std::size_t links = 0;
  std::size_t parts = 0;

  std::size_t depth() const { return outer + links + parts; }

  void add(const Token& token, bool before_else) {
    ++parts;
    if (token.isOneOf(tok::semi, tok::r_brace) && before_else) {
      parts = 0;
      ++links;
    } else if (token.is(tok::semi) || token.is(tok::r_brace)) {
      parts = links = 0;
    } else if (token.is(tok::comma)) {
      parts = 0;
      links += is_list ? 0 : 1;
    }
  }
};

}  // namespace

void limit_preprocessing(clang::Preprocessor& preprocessor) {
  preprocessor.setPreprocessToken(true);
  preprocessor.setTokenWatcher(Watcher(preprocessor));
}

void check_nesting(clang::Preprocessor& preprocessor, llvm::ArrayRef<Token> tokens) {
  std::vector<Group> groups(1);
  for (const Token& token : tokens) {
    if (closes_group(token)) {
      const Token* opener = groups.back().opener;
      // Each closing bracket's kind follows that of its opener.
      if (opener == nullptr || opener->getKind() + 1 != token.getKind()) {
        const Token& lone = opener == nullptr || opener->is(tok::l_brace) ? token : *opener;
        return report(preprocessor, lone,
                      fmt::format("'{}' has no partner", tok::getPunctuatorSpelling(lone.getKind())));
      }
      groups.pop_back();
    }
    Group& group = groups.back();
    group.add(token, &token != &tokens.back() && (&token)[1].is(tok::kw_else));
    if (group.depth() > kMaxChain) return report(preprocessor, token, too_long());
    if (!opens_group(token)) continue;
    if (groups.size() > kMaxNesting) return report(preprocessor, token, too_deep());
    const bool after_name =
        &token != &tokens.front() && (&token)[-1].isOneOf(tok::equal, tok::identifier, tok::r_square);
    const bool in_list = group.is_list && (&token)[-1].isOneOf(tok::comma, tok::l_brace);
    groups.push_back({&token, token.is(tok::l_brace) && (after_name || in_list), group.depth()});
  }
  if (const Token* opener = groups.back().opener) {
    report(preprocessor, *opener, fmt::format("'{}' is never closed", tok::getPunctuatorSpelling(opener->getKind())));
  }
}

}  // namespace lanewise::compiler::cuda
