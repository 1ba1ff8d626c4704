#include "compiler/cuda/outline.hpp"

#include <algorithm>

#include "compiler/cuda/limits.hpp"

namespace lanewise::compiler::cuda {

using Kind = Declaration::Kind;
constexpr std::size_t kNone = Declaration::kNone;

/// Finds the declarations of one scope. Where it cannot tell, it gives a declaration too many names, never too few.
class Splitter {
 public:
  Splitter(Outline& outline, std::size_t parent, std::size_t begin, std::size_t end)
      : outline_(outline), all_(outline.declarations_), parent_(parent), at_(begin), end_(end) {}

  void split() {
    const bool in_class = parent_ != kNone && all_[parent_].kind != Kind::Namespace;
    while (at_ < end_) {
      if (peek().isOneOf(tok::semi, tok::colon, tok::kw_public, tok::kw_protected, tok::kw_private)) {
        ++at_;
        continue;
      }
      index_ = all_.size();
      all_.push_back({.parent = parent_, .begin = at_});
      if (in_class || !(read_namespace() || read_directive() || read_macro())) read_declaration();
      current().end = at_ = std::min(at_, end_);
      current().members_end = all_.size();
      if (in_class && current().kind != Kind::Function && all_.size() == index_ + 1) all_.pop_back();
    }
  }

 private:
  Declaration& current() { return all_[index_]; }
  const Token& token(std::size_t at) const { return at < end_ ? outline_.tokens_[at] : outline_.tokens_.back(); }
  const Token& peek(std::size_t ahead = 0) const { return token(at_ + ahead); }
  void step() { at_ = at_ < end_ ? outline_.skip(at_) : end_; }

  template <typename... Kinds>
  void step_to(Kinds... kinds) {
    while (!peek().isOneOf(tok::eof, kinds...)) step();
  }

  void declare(std::size_t at) {
    if (token(at).is(tok::identifier)) current().names.push_back(name_of(token(at)));
  }

  void read_members() {
    Splitter(outline_, index_, at_ + 1, outline_.skip(at_) - 1).split();
    step();
  }

  bool read_namespace() {
    const bool linkage = peek().is(tok::kw_extern) && peek(1).is(tok::string_literal) && peek(2).is(tok::l_brace);
    if (!linkage && peek(peek().is(tok::kw_inline) ? 1 : 0).isNot(tok::kw_namespace)) return false;
    for (; !peek().isOneOf(tok::l_brace, tok::equal, tok::semi, tok::eof); step()) declare(at_);
    if (peek().is(tok::l_brace)) {
      current().kind = Kind::Namespace;
      current().body = at_;
      read_members();
    } else {
      step_to(tok::semi);
      step();
    }
    return true;
  }

  bool read_directive() {
    const std::size_t first = peek().is(tok::kw_extern) ? 1 : 0;
    const bool instantiates = peek(first).is(tok::kw_template) && peek(first + 1).isNot(tok::less);
    const bool uses = peek().is(tok::kw_using) && peek(1).isOneOf(tok::kw_namespace, tok::kw_enum);
    if (instantiates || uses || peek().is(tok::kw_static_assert)) {
      step_to(tok::semi);
    } else if (!peek().isAnnotation()) {
      return false;
    }
    current().kind = instantiates ? Kind::Instantiation : Kind::Directive;
    step();
    return true;
  }

  /// A use of a macro declares its leading arguments, as far as each is one identifier.
  bool read_macro() {
    if (peek().is(tok::hash)) {
      declare(at_ + 2);
      for (++at_; at_ < end_ && !peek().isAtStartOfLine();) ++at_;
    } else {
      if (peek().isNot(tok::identifier) || peek(1).isNot(tok::l_paren)) return false;
      const std::size_t after = outline_.skip(at_ + 1);
      if (token(after).isOneOf(tok::l_brace, tok::arrow)) return false;
      for (at_ += 2; peek().is(tok::identifier) && peek(1).isOneOf(tok::comma, tok::r_paren); at_ += 2) {
        if (at_ < after) declare(at_);
      }
      at_ = after;
    }
    current().kind = Kind::Macro;
    return true;
  }

  void read_declaration() {
    last_name_ = kNone;
    while (at_ < end_ && read_part()) {
    }
  }

  /// Reads one specifier, declarator or initializer. False once the declaration has ended.
  bool read_part() {
    switch (peek().getKind()) {
      case tok::kw_template:
        (peek(2).is(tok::greater) ? current().is_specialization : current().is_template) = true;
        at_ = outline_.skip_angles(at_ + 1);
        return true;
      case tok::kw_constexpr:
      case tok::kw_consteval:
        current().on_device = true;
        break;
      case tok::kw_struct:
      case tok::kw_class:
      case tok::kw_union:
      case tok::kw_enum:
        read_class();
        return true;
      case tok::identifier:
        last_name_ = at_;
        at_ = outline_.skip_angles(at_ + 1);
        qualifier_ = peek().is(tok::coloncolon) ? last_name_ : is_scoped(last_name_) ? qualifier_ : kNone;
        return true;
      case tok::kw_operator:
        return read_operator();
      case tok::l_paren:
        return read_parentheses();
      case tok::equal:
        declare_last();
        for (step(); !peek().isOneOf(tok::comma, tok::semi, tok::eof);) step_over_name();
        return true;
      case tok::comma:
      case tok::l_brace:
        declare_last();
        break;
      case tok::semi:
        declare_last();
        step();
        return false;
      default:
        if (read_attribute()) return true;
    }
    step();
    return true;
  }

  bool is_scoped(std::size_t at) const {
    if (at > 0 && token(at - 1).is(tok::tilde)) --at;
    return at > all_[index_].begin && token(at - 1).is(tok::coloncolon) && qualifier_ != kNone;
  }

  void declare_last() {
    if (last_name_ == kNone) return;
    current().is_qualified = is_scoped(last_name_) && token(current().begin).isNot(tok::kw_using);
    declare(current().is_qualified ? qualifier_ : last_name_);
    last_name_ = kNone;
  }

  void step_over_name() {
    const bool is_name = peek().is(tok::identifier);
    step();
    if (is_name) at_ = outline_.skip_angles(at_);
  }

  /// Reads a keyword whose parentheses declare nothing.
  bool read_attribute() {
    if (!peek().isOneOf(tok::kw___attribute, tok::kw_alignas, tok::kw_decltype, tok::kw_typeof, tok::kw_explicit,
                        tok::kw_noexcept, tok::kw_requires, tok::kw_asm) ||
        peek(1).isNot(tok::l_paren)) {
      return false;
    }
    const llvm::StringRef attribute = name_of(peek(3));
    current().is_kernel |= attribute == "__global__";
    current().on_device |= attribute == "__global__" || attribute == "__device__";
    at_ = outline_.skip(at_ + 1);
    return true;
  }

  void read_class() {
    const bool is_enum = peek().is(tok::kw_enum);
    for (step(); read_attribute() || peek().isOneOf(tok::kw_class, tok::kw_struct, tok::l_square);) {
      if (peek().isOneOf(tok::kw_class, tok::kw_struct, tok::l_square)) step();
    }
    const std::size_t name = at_;
    if (peek().is(tok::identifier)) step_over_name();
    while (peek().is(tok::coloncolon)) {
      step();
      step_over_name();
    }
    if (name_of(peek()) == "final") step();
    if (peek().is(tok::colon)) step_to(tok::l_brace, tok::semi);
    if (peek().isOneOf(tok::l_brace, tok::semi)) declare(name);
    if (peek().isNot(tok::l_brace)) return;
    if (!is_enum) return read_members();

    const std::size_t end = outline_.skip(at_);
    for (std::size_t at = at_ + 1; at < end; at = outline_.skip(at)) {
      if (token(at - 1).isOneOf(tok::l_brace, tok::comma)) declare(at);
    }
    step();
  }

  bool read_operator() {
    current().is_operator = true;
    last_name_ = at_;
    step();
    step();
    step_to(tok::l_paren, tok::semi);
    return peek().isNot(tok::l_paren) || read_function();
  }

  bool read_parentheses() {
    const bool wraps_name = peek(1).isOneOf(tok::star, tok::amp) ||
                            (peek(2).is(tok::coloncolon) && peek(3).is(tok::star)) ||
                            token(outline_.skip(at_)).is(tok::l_paren);
    if (wraps_name) {
      const std::size_t end = outline_.skip(at_);
      for (++at_; at_ < end; step()) {
        if (peek().is(tok::identifier)) last_name_ = at_;
      }
      if (token(end - 3).is(tok::l_paren) && peek().is(tok::l_paren)) return read_function();
    } else if (token(current().begin).isNot(tok::kw_typedef) && !peek(1).isLiteral() && last_name_ != kNone) {
      return read_function();
    }
    declare_last();
    if (peek().is(tok::l_paren)) step();
    return true;
  }

  bool read_function() {
    current().kind = Kind::Function;
    current().name = last_name_;
    current().parameters = at_;
    declare_last();
    while (!peek().isOneOf(tok::l_brace, tok::colon, tok::kw_try, tok::comma, tok::equal, tok::semi, tok::eof)) {
      if (!read_attribute()) step_over_name();
    }
    if (!peek().isOneOf(tok::l_brace, tok::colon, tok::kw_try)) return true;

    current().body = at_;
    // A member's initializer may be in braces too, but those follow its name.
    for (step_to(tok::l_brace); token(current().body).is(tok::colon) && follows_name(); step_to(tok::l_brace)) step();
    step();
    while (peek().is(tok::kw_catch)) {
      step_to(tok::l_brace);
      step();
    }
    return false;
  }

  bool follows_name() const {
    return at_ < end_ && (token(at_ - 1).is(tok::identifier) || closed_angles(token(at_ - 1)) > 0);
  }

  Outline& outline_;
  std::vector<Declaration>& all_;
  std::size_t parent_;
  std::size_t at_;
  std::size_t end_;
  std::size_t index_ = 0;
  std::size_t last_name_ = kNone;
  /// The latest name that `::` followed.
  std::size_t qualifier_ = kNone;
};

Outline::Outline(Tokens tokens) : tokens_(std::move(tokens)) {
  const std::size_t count = tokens_.size();
  tokens_.emplace_back().startToken();
  tokens_.back().setKind(tok::eof);

  std::vector<std::size_t> open;
  for (std::size_t at = 0; at <= count; ++at) {
    after_.push_back(at + 1);
    if (opens_group(tokens_[at])) open.push_back(at);
    if (closes_group(tokens_[at])) {
      after_[open.back()] = at + 1;
      open.pop_back();
    }
  }

  Splitter(*this, kNone, 0, count).split();
  for (std::size_t index = 0; index < declarations_.size(); ++index) {
    if (is_member(declarations_[index])) continue;
    for (const llvm::StringRef name : declarations_[index].names) by_name_[name].push_back(index);
  }
}

llvm::ArrayRef<std::size_t> Outline::named(llvm::StringRef name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? llvm::ArrayRef(found->second) : llvm::ArrayRef<std::size_t>();
}

bool Outline::is_member(const Declaration& declaration) const {
  return declaration.parent != kNone && declarations_[declaration.parent].kind != Kind::Namespace;
}

std::size_t Outline::around(std::size_t token) const {
  const auto next = std::ranges::upper_bound(declarations_, token, {}, &Declaration::begin);
  std::size_t index = next - declarations_.begin() - 1;
  while (index != kNone && declarations_[index].end <= token) index = declarations_[index].parent;
  return index;
}

std::size_t Outline::skip_angles(std::size_t at) const {
  if (tokens_[at].isNot(tok::less)) return at;
  int depth = 1;
  for (std::size_t next = at + 1; depth <= static_cast<int>(kMaxNesting); next = skip(next)) {
    const Token& token = tokens_[next];
    if (token.isOneOf(tok::semi, tok::eof) || closes_group(token)) break;
    if (token.is(tok::less) && tokens_[next - 1].isOneOf(tok::identifier, tok::kw_template, tok::kw_static_cast))
      ++depth;
    depth -= closed_angles(token);
    if (depth <= 0) return next + 1;
  }
  return at;
}

}  // namespace lanewise::compiler::cuda
