#include "compiler/cuda/selection.hpp"

#include <clang/Basic/DiagnosticSema.h>
#include <llvm/ADT/BitVector.h>

#include "compiler/cuda/library.hpp"

namespace lanewise::compiler::cuda {
namespace {

using llvm::StringRef;
using Kind = Declaration::Kind;
constexpr std::size_t kNone = Declaration::kNone;

/// The token at a place, or just before it.
std::size_t token_at(const Outline& outline, clang::SourceLocation place) {
  std::size_t best = kNone;
  const Tokens& tokens = outline.tokens();
  for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
    const clang::SourceLocation start = tokens[at].getLocation();
    if (start == place) return at;
    if (!tokens[at].isAnnotation() && start < place && place <= tokens[at].getEndLoc()) best = at;
  }
  return best;
}

class Selector {
 public:
  Selector(const Outline& outline, const Lessons& lessons, StringRef kernel)
      : outline_(outline), all_(outline.declarations()), lessons_(lessons), kernel_(kernel), kept_(all_.size()) {}

  Selection run(llvm::ArrayRef<Token> roots) && {
    for (const Token& token : roots) {
      want(token);
      selection_.qualified_names.insert(name_of(token));
    }
    for (std::size_t index = 0; index < all_.size(); ++index) {
      if (is_needed_unnamed(all_[index])) keep(index);
    }
    while (!pending_.empty()) {
      for (const std::size_t index : outline_.named(pending_.pop_back_val())) keep(index);
    }
    visit_scope(0, all_.size());
    return std::move(selection_);
  }

 private:
  bool is_needed_unnamed(const Declaration& declaration) const {
    if (outline_.is_member(declaration)) return false;
    if (declaration.is_operator) return declaration.on_device && !declaration.is_qualified;
    if (declaration.kind != Kind::Directive) return false;
    const Tokens& tokens = outline_.tokens();
    if (tokens[declaration.begin].isNot(tok::kw_using)) return true;
    // Host libraries' namespaces do not exist here.
    const StringRef first =
        name_of(tokens[declaration.begin + (tokens[declaration.begin + 2].is(tok::coloncolon) ? 3 : 2)]);
    return is_library_namespace(first) || !outline_.named(first).empty();
  }

  void want(const Token& token) {
    if (token.is(tok::annot_pragma_loop_hint)) {
      for (const Token& part : static_cast<const clang::PragmaLoopHintInfo*>(token.getAnnotationValue())->Toks)
        want(part);
    }
    const StringRef name = name_of(token);
    if (!name.empty() && selection_.names.insert(name).second && !lessons_.is_banned(name)) pending_.push_back(name);
  }

  void keep(std::size_t index) {
    const Kind kind = all_[index].kind;
    if (kept_[index] || kind == Kind::Namespace || kind == Kind::Macro) return;
    kept_.set(index);
    visit(index, [&](std::size_t at) {
      if (at == kNone) return;
      const Token& token = outline_.tokens()[at];
      want(token);
      if (token.is(tok::coloncolon)) selection_.qualified_names.insert(name_of((&token)[1]));
      if (kind != Kind::Directive) selection_.needed.push_back(at);
    });
  }

  bool keeps_body(const Declaration& function) const {
    return function.is_kernel ? name_of(outline_.tokens()[function.name]) == kernel_ : function.on_device;
  }

  /// Visits the tokens of a declaration, less the bodies and members that are left out.
  void visit(std::size_t index, llvm::function_ref<void(std::size_t)> visitor) const {
    const Declaration& declaration = all_[index];
    const bool loses_body = declaration.body != kNone && (!keeps_body(declaration) || lessons_.has_broken_body(index));
    // A member cannot be declared again outside its class.
    if (lessons_.is_dropped(index) || (loses_body && declaration.is_qualified)) return;

    std::size_t at = declaration.begin;
    for (std::size_t member = index + 1; member < declaration.members_end; member = all_[member].members_end) {
      while (at < all_[member].begin) visitor(at++);
      visit(member, visitor);
      at = all_[member].end;
    }
    while (at < (loses_body ? declaration.body : declaration.end)) visitor(at++);
    if (loses_body) visitor(kNone);
  }

  void visit_scope(std::size_t first, std::size_t end) {
    const auto add = [&](std::size_t at) { selection_.tokens.push_back(at); };
    for (std::size_t index = first; index < end; index = all_[index].members_end) {
      const Declaration& declaration = all_[index];
      if (kept_[index]) visit(index, add);
      if (declaration.kind != Kind::Namespace) continue;
      for (std::size_t at = declaration.begin; at <= declaration.body; ++at) add(at);
      visit_scope(index + 1, declaration.members_end);
      add(declaration.end - 1);
    }
  }

  const Outline& outline_;
  const std::vector<Declaration>& all_;
  const Lessons& lessons_;
  StringRef kernel_;
  llvm::BitVector kept_;
  llvm::SmallVector<StringRef> pending_;
  Selection selection_;
};

}  // namespace

bool Lessons::learn(const Outline& outline, const Problems& problems, StringRef kernel) {
  bool learned = false;
  for (const clang::SourceLocation place : problems.undefined_operators) {
    const std::size_t at = token_at(outline, place);
    if (at != kNone && outline.tokens()[at].isOneOf(tok::lessless, tok::greatergreater, tok::slash, tok::percent)) {
      learned |= undefined_operators_.insert(at).second;
    }
  }
  for (const Problem& problem : problems.errors) {
    const std::size_t at = problem.id == clang::diag::err_shared_var_init ? token_at(outline, problem.place) : kNone;
    if (at != kNone) learned |= constructed_.insert(at).second;
  }
  if (learned) return true;
  for (const Problem& problem : problems.errors) {
    const std::size_t at = problem.place.isValid() ? token_at(outline, problem.place) : kNone;
    if (at != kNone) learned |= exclude(outline, at, problem, kernel);
  }
  return learned;
}

bool Lessons::exclude(const Outline& outline, std::size_t token, const Problem& problem, StringRef kernel) {
  std::size_t index = outline.around(token);
  const bool is_false_assertion = problem.id == clang::diag::err_static_assert_failed ||
                                  problem.id == clang::diag::err_static_assert_requirement_failed;
  if (index == kNone || is_false_assertion) return false;
  const std::vector<Declaration>& all = outline.declarations();
  const Declaration& holder = all[index];
  const bool is_chosen = holder.is_kernel && name_of(outline.tokens()[holder.name]) == kernel;
  if (holder.kind == Kind::Namespace || is_chosen) return false;
  if (holder.body != kNone && token >= holder.body) {
    // Types and constants may depend on the body of such a function.
    const auto shows_body = [](const Token& word) {
      return word.isOneOf(tok::kw_auto, tok::kw_constexpr, tok::kw_consteval);
    };
    if (std::any_of(&outline.tokens()[holder.begin], &outline.tokens()[holder.body], shows_body)) return false;
    return broken_bodies_.try_emplace(index, name_of(outline.tokens()[holder.name]), root_causes(problem).front())
        .second;
  }
  // Device code cannot call a host function, nor have an operand of the unknown type that an operator asks for.
  if (holder.is_host_function() || holder.is_operator || holder.kind == Kind::Directive) {
    return dropped_.insert(index).second;
  }

  while (outline.is_member(all[index])) index = all[index].parent;
  const Problem cause = root_causes(problem).front();
  bool learned = dropped_.insert(index).second;
  for (const StringRef name : all[index].names) learned |= banned_.try_emplace(name, cause).second;
  return learned;
}

std::vector<Problem> Lessons::errors_within(StringRef symbol) const {
  std::vector<Problem> errors;
  for (const auto& [name, problem] : llvm::make_second_range(broken_bodies_)) {
    if (symbol.contains(name)) errors.push_back(problem);
  }
  return errors;
}

std::vector<Problem> Lessons::root_causes(llvm::ArrayRef<Problem> problems) const {
  std::vector<Problem> causes;
  for (const Problem& problem : problems) {
    const auto ban = llvm::find_if(banned_, [&](const auto& entry) {
      return StringRef(problem.message).contains(("'" + entry.first() + "'").str());
    });
    if (ban != banned_.end()) causes.push_back(ban->second);
  }
  return causes.empty() ? problems.vec() : causes;
}

Selection select(const Outline& outline, const Lessons& lessons, llvm::ArrayRef<Token> roots, StringRef kernel) {
  return Selector(outline, lessons, kernel).run(roots);
}

bool declares_global(const Outline& outline, StringRef name) {
  return llvm::any_of(outline.named(name), [&](std::size_t index) {
    const Declaration& declaration = outline.declarations()[index];
    const bool is_global = declaration.parent == kNone || outline.declarations()[declaration.parent].names.empty();
    // `struct __half;` and `using std::min;` mean the library's.
    const Token& first = outline.tokens()[declaration.begin];
    const bool only_refers =
        (first.isOneOf(tok::kw_struct, tok::kw_class) && declaration.end == declaration.begin + 3) ||
        (first.is(tok::kw_using) && (&first)[2].isNot(tok::equal));
    // A function overloads the library's, but cannot share a namespace's name.
    const bool clashes =
        declaration.kind == Kind::Data || (declaration.kind == Kind::Function && is_library_namespace(name));
    return is_global && clashes && !declaration.is_qualified && !only_refers;
  });
}

}  // namespace lanewise::compiler::cuda
