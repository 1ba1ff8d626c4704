#include "compiler/cuda/limits.hpp"

#include <clang/Lex/PPCallbacks.h>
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
class Watcher final : public clang::PPCallbacks {
 public:
  explicit Watcher(clang::Preprocessor& preprocessor) : preprocessor_(preprocessor) {}

  /// Macros that all come to nothing would never show a token.
  void MacroExpands(const Token& name, const clang::MacroDefinition& /*macro*/, clang::SourceRange /*range*/,
                    const clang::MacroArgs* /*arguments*/) override {
    if (stopped_ || ++expansions_ <= kMaxTokens) return;
    report(preprocessor_, name, fmt::format("macros are expanded more than {} times, which is the limit", kMaxTokens));
    stopped_ = true;
    forget_macros();
  }

  void see(const Token& token) {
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
  /// `#` and `##` can double one token's length at each level, so a long token counts as many.
  std::size_t weight(const Token& token) const {
    constexpr std::size_t kCharactersPerToken = 32;
    if (token.isAnnotation() || token.getLength() < kCharactersPerToken) return 1;
    const std::size_t length = token.getLength();
    const clang::SourceManager& sources = preprocessor_.getSourceManager();
    const bool is_made =
        token.isLiteral() && sources.isWrittenInScratchSpace(sources.getSpellingLoc(token.getLocation()));
    // To quote a string again, Clang moves the rest of it for each backslash.
    constexpr std::size_t kMovesPerToken = 4096;
    const std::size_t moves = is_made ? length * llvm::StringRef(token.getLiteralData(), length).count('\\') : 0;
    return 1 + length / kCharactersPerToken + moves / kMovesPerToken;
  }

  bool is_past_limit(const Token& token) {
    if (token.is(tok::l_paren)) ++depth_;
    if (token.is(tok::r_paren) && depth_ > 0) --depth_;
    if (preprocessor_.isParsingIfOrElifDirective()) ++directive_;
    count_ += weight(token);
    const std::string problem =
        count_ > kMaxTokens ? fmt::format("the source expands to more than {} tokens, which is the limit", kMaxTokens)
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
  std::size_t expansions_ = 0;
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
  auto watcher = std::make_unique<Watcher>(preprocessor);
  preprocessor.setTokenWatcher([seer = watcher.get()](const Token& token) { seer->see(token); });
  preprocessor.addPPCallbacks(std::move(watcher));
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
