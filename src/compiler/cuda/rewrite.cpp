#include "compiler/cuda/rewrite.hpp"

namespace lanewise::compiler::cuda {
namespace {

class Rewriter {
 public:
  Rewriter(const Outline& outline, const Lessons& lessons, Selection& selection, clang::Preprocessor& preprocessor)
      : outline_(outline),
        source_(outline.tokens()),
        lessons_(lessons),
        selection_(selection),
        preprocessor_(preprocessor) {}

  Tokens run() && {
    for (const std::size_t at : selection_.tokens) {
      if (at == Declaration::kNone) {
        add(tok::semi, out_.back());
      } else if (at >= resume_) {
        rewrite(at);
      }
    }
    return std::move(out_);
  }

 private:
  void rewrite(std::size_t at) {
    const Token& token = source_[at];
    if (token.is(tok::kw_new)) selection_.names.insert("__lw_new");
    if (name_of(token) == "__global__") {
      // As a device function, a kernel may return a value and be called by the entry function.
      add("__device__", token);
    } else if (token.is(tok::lesslessless) && !out_.empty() && out_.back().isNot(tok::kw_operator)) {
      replace_launch(at);
    } else if (lessons_.is_undefined_operator(at)) {
      // Clang would fold `a << b` to poison. `a << __lw_defined << b` groups the same way, and calls the library.
      out_.push_back(token);
      add("__lw_defined", token);
      out_.push_back(token);
    } else if (token.isNot(tok::annot_pragma_loop_hint) || starts_loop(at + 1)) {
      out_.push_back(token);
    }
  }

  /// nvcc ignores a `#pragma unroll` that is not right before a loop.
  bool starts_loop(std::size_t at) const { return source_[at].isOneOf(tok::kw_for, tok::kw_while, tok::kw_do); }

  /// `ns::kernel<T><<<grid, block>>>` becomes a function that refuses the kernel that reaches it.
  void replace_launch(std::size_t at) {
    Token first = source_[at];
    for (int angles = 0, parentheses = 0; out_.size() > 1;) {
      const Token& last = out_.back();
      if (angles <= 0 && closed_angles(last) == 0 && !last.isOneOf(tok::identifier, tok::coloncolon)) break;
      parentheses += (closes_group(last) ? 1 : 0) - (opens_group(last) ? 1 : 0);
      if (parentheses == 0) angles += closed_angles(last) - (last.is(tok::less) ? 1 : 0);
      first = last;
      out_.pop_back();
    }
    add("__lw_launch", first);
    while (!source_[at].isOneOf(tok::greatergreatergreater, tok::semi, tok::eof)) at = outline_.skip(at);
    resume_ = at + 1;
  }

  Token& add(tok::TokenKind kind, const Token& beside) {
    Token token;
    token.startToken();
    token.setKind(kind);
    token.setLocation(beside.getLocation());
    return out_.emplace_back(token);
  }

  void add(llvm::StringRef name, const Token& beside) {
    add(tok::identifier, beside).setIdentifierInfo(preprocessor_.getIdentifierInfo(name));
    selection_.names.insert(name);
  }

  const Outline& outline_;
  const Tokens& source_;
  const Lessons& lessons_;
  Selection& selection_;
  clang::Preprocessor& preprocessor_;
  Tokens out_;
  std::size_t resume_ = 0;
};

}  // namespace

Tokens rewrite(const Outline& outline, const Lessons& lessons, Selection& selection,
               clang::Preprocessor& preprocessor) {
  return Rewriter(outline, lessons, selection, preprocessor).run();
}

}  // namespace lanewise::compiler::cuda
