#include "compiler/cuda/rewrite.hpp"

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>

namespace lanewise::compiler::cuda {
namespace {

/// nvcc takes `%laneid` or `%r1` in assembly as a register, and Clang wants `%%` there.
std::string escape_registers(llvm::StringRef literal) {
  std::string escaped;
  for (std::size_t at = 0; at < literal.size(); ++at) {
    escaped += literal[at];
    if (literal[at] != '%') continue;
    const char next = literal[at + 1];
    if (next == '%' || next == '_' || llvm::isAlpha(next)) escaped += '%';
    if (next == '%') ++at;
  }
  return escaped;
}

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
    if (token.is(tok::kw_asm)) note_assembly(at);
    // nvcc needs no commas between operands.
    if (missing_commas_.contains(at)) add(tok::comma, token);
    if (at < assembly_end_ && token.is(tok::string_literal)) {
      preprocessor_.CreateString(escape_registers(preprocessor_.getSpelling(token)), out_.emplace_back(token),
                                 token.getLocation(), token.getLocation());
    } else if (lessons_.has_constructor(at) && skip_construction(at)) {
      return;
    } else if (name_of(token) == "__global__") {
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

  /// Only assembly with operands gives `%` a meaning.
  void note_assembly(std::size_t at) {
    while (!source_[at].isOneOf(tok::l_paren, tok::eof)) ++at;
    std::size_t end = at + (source_[at].is(tok::eof) ? 0 : 1);
    while (source_[end].is(tok::string_literal)) ++end;
    if (source_[end].isOneOf(tok::colon, tok::coloncolon)) assembly_end_ = end;
    for (; end < outline_.skip(at) - 1; end = outline_.skip(end)) {
      if (source_[end].is(tok::string_literal) && source_[end - 1].is(tok::r_paren)) missing_commas_.insert(end);
    }
  }

  /// `__shared__ T a[4];` becomes
  /// `typedef T __lw_type_a[4]; __shared__ __lw::unconstructed<__lw_type_a> __lw_room_a;
  /// static auto& a = __lw_room_a.value;`
  /// and so for each declarator. False if one has an initializer, which is an error for nvcc too.
  bool skip_construction(std::size_t first_name) {
    std::size_t end = first_name;
    while (source_[end].isOneOf(tok::identifier, tok::l_square, tok::comma, tok::kw___attribute)) {
      end = outline_.skip(source_[end].is(tok::kw___attribute) ? end + 1 : end);
    }
    if (source_[end].isNot(tok::semi)) return false;

    const Tokens attributes = make_typedef();
    Tokens names;
    for (std::size_t at = first_name; at <= end; at = outline_.skip(at)) {
      if (source_[at].is(tok::identifier)) {
        names.push_back(source_[at]);
        add(("__lw_type_" + name_of(source_[at])).str(), source_[at]);
      } else {
        out_.insert(out_.end(), &source_[at], &source_[outline_.skip(at)]);
      }
    }
    for (const Token& name : names) {
      llvm::append_range(out_, attributes);
      add_words(
          fmt::format(
              "__lw :: unconstructed < __lw_type_{0} > __lw_room_{0} ; static auto & {0} = __lw_room_{0} . value ;",
              name_of(name).str()),
          name);
    }
    resume_ = end + 1;
    return true;
  }

  /// Turns the declaration that has been begun into a typedef, and gives the attributes that it had.
  Tokens make_typedef() {
    auto first = out_.end();
    while (first != out_.begin() && !first[-1].isOneOf(tok::semi, tok::l_brace, tok::r_brace)) --first;
    const Tokens specifiers(first, out_.end());
    out_.erase(first, out_.end());
    add_words("typedef", specifiers.front());
    Tokens attributes;
    bool in_attribute = false;
    for (int depth = 0; const Token& token : specifiers) {
      in_attribute |= token.isOneOf(tok::kw___attribute, tok::kw_alignas);
      if (token.isNot(tok::kw_static)) (in_attribute ? attributes : out_).push_back(token);
      depth += (opens_group(token) ? 1 : 0) - (closes_group(token) ? 1 : 0);
      in_attribute &= depth > 0 || !closes_group(token);
    }
    return attributes;
  }

  /// Adds the names, keywords and punctuators that spaces separate.
  void add_words(llvm::StringRef text, const Token& beside) {
    static constexpr std::pair<llvm::StringRef, tok::TokenKind> kPunctuators[] = {
        {"::", tok::coloncolon}, {"<", tok::less},  {">", tok::greater}, {";", tok::semi},
        {"&", tok::amp},         {"=", tok::equal}, {".", tok::period}};
    for (const llvm::StringRef word : llvm::split(text, ' ')) {
      const auto* found = std::ranges::find(kPunctuators, word, [](const auto& entry) { return entry.first; });
      if (found != std::end(kPunctuators)) {
        add(found->second, beside);
      } else {
        add(word, beside);
      }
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
    clang::IdentifierInfo* identifier = preprocessor_.getIdentifierInfo(name);
    add(identifier->getTokenID(), beside).setIdentifierInfo(identifier);
    selection_.names.insert(name);
  }

  const Outline& outline_;
  const Tokens& source_;
  const Lessons& lessons_;
  Selection& selection_;
  clang::Preprocessor& preprocessor_;
  Tokens out_;
  std::size_t resume_ = 0;
  std::size_t assembly_end_ = 0;
  llvm::DenseSet<std::size_t> missing_commas_;
};

}  // namespace

Tokens rewrite(const Outline& outline, const Lessons& lessons, Selection& selection,
               clang::Preprocessor& preprocessor) {
  return Rewriter(outline, lessons, selection, preprocessor).run();
}

}  // namespace lanewise::compiler::cuda
