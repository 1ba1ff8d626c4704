#include "compiler/cuda/kernels.hpp"

#include <llvm/ADT/StringExtras.h>

#include "compiler/cuda/instances.hpp"
#include "compiler/cuda/problems.hpp"
#include "compiler/form/kernel.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::cuda {
namespace {

using llvm::StringRef;
constexpr std::size_t kNone = Declaration::kNone;

struct Kernel {
  const Declaration* declaration = nullptr;
  StringRef name;
  /// With its namespaces.
  std::string path;
  /// The path, and the parameters if it is overloaded.
  std::string title;
};

class Catalog {
 public:
  Catalog(const Outline& outline, const clang::Preprocessor& preprocessor)
      : outline_(outline), tokens_(outline.tokens()), preprocessor_(preprocessor) {
    llvm::StringMap<unsigned> overloads;
    for (const Declaration& declaration : outline.declarations()) {
      if (!declaration.is_kernel || declaration.body == kNone || declaration.is_specialization) continue;
      if (declaration.kind != Declaration::Kind::Function || declaration.is_operator) continue;
      const std::string path = path_of(declaration);
      kernels_.push_back({&declaration, name_of(tokens_[declaration.name]), path, path});
      if (!declaration.is_template) ++overloads[path];
    }
    if (kernels_.empty()) refuse_broken_headings();
    for (Kernel& kernel : kernels_) {
      if (!kernel.declaration->is_template && overloads[kernel.path] > 1) kernel.title += parameters_of(kernel);
    }
  }

  const std::vector<Kernel>& kernels() const { return kernels_; }

  /// The kernels that a path names in full, or else those that it names without their outer namespaces.
  std::vector<const Kernel*> find(StringRef path) const {
    std::vector<const Kernel*> exact;
    std::vector<const Kernel*> inner;
    for (const Kernel& kernel : kernels_) {
      if (kernel.path == path) exact.push_back(&kernel);
      if (StringRef(kernel.path).ends_with(("::" + path).str())) inner.push_back(&kernel);
    }
    return exact.empty() ? inner : exact;
  }

  /// The instances that launches, explicit instantiations and specializations name.
  std::vector<std::string> instances(const Kernel& kernel) const {
    std::vector<std::string> found;
    for (const std::string& arguments : template_arguments(outline_, preprocessor_, kernel.name))
      found.push_back(kernel.path + arguments);
    return found;
  }

  /// `<typename T, int N>`
  std::string template_parameters(const Kernel& kernel) const {
    std::size_t at = kernel.declaration->begin;
    while (tokens_[at].isNot(tok::kw_template)) ++at;
    return spell(at + 1, outline_.skip_angles(at + 1));
  }

  bool has_default_arguments(const Kernel& kernel) const {
    std::size_t at = kernel.declaration->begin;
    while (at < kernel.declaration->name && !tokens_[at].isOneOf(tok::equal, tok::comma, tok::greater))
      at = outline_.skip(at);
    return tokens_[at].is(tok::equal);
  }

  /// The parameters, if a prototype might declare an overload that the source never defines.
  std::string distinction(const Kernel& kernel) const {
    const auto is_prototype = [&](std::size_t index) {
      const Declaration& other = outline_.declarations()[index];
      return other.is_kernel && other.body == kNone;
    };
    const bool returns_nothing = std::any_of(&tokens_[kernel.declaration->begin], &tokens_[kernel.declaration->name],
                                             [](const Token& token) { return token.is(tok::kw_void); });
    return returns_nothing && llvm::any_of(outline_.named(kernel.name), is_prototype) ? parameters_of(kernel) : "";
  }

  /// `text`, within the kernel's namespaces, where its template arguments' names mean what they do at a launch.
  std::string beside(const Kernel& kernel, std::string text) const {
    for (const Declaration* scope : scopes_of(*kernel.declaration)) {
      if (tokens_[scope->begin].isNot(tok::kw_extern))
        text = fmt::format("{}\n{}\n}}", spell(scope->begin, scope->body + 1), text);
    }
    return text;
  }

 private:
  /// Clang would never see such a declaration, since it has no name by which to choose it.
  void refuse_broken_headings() const {
    for (const Declaration& declaration : outline_.declarations()) {
      if (!declaration.is_kernel || declaration.kind == Declaration::Kind::Function) continue;
      refuse_at(preprocessor_.getSourceManager(), tokens_[declaration.begin].getLocation(),
                "'__global__' must start a function, with its parameters in parentheses");
    }
  }

  /// Innermost first.
  std::vector<const Declaration*> scopes_of(const Declaration& declaration) const {
    std::vector<const Declaration*> scopes;
    for (std::size_t index = declaration.parent; index != kNone; index = scopes.back()->parent) {
      scopes.push_back(&outline_.declarations()[index]);
    }
    llvm::erase_if(scopes, [](const Declaration* scope) { return scope->kind != Declaration::Kind::Namespace; });
    return scopes;
  }

  std::string path_of(const Declaration& declaration) const {
    std::size_t first = declaration.name;
    while (first >= 2 && tokens_[first - 1].is(tok::coloncolon) && tokens_[first - 2].is(tok::identifier)) first -= 2;
    std::string path = spell(first, declaration.name + 1);
    for (const Declaration* scope : scopes_of(declaration)) {
      if (!scope->names.empty()) path = llvm::join(scope->names, "::") + "::" + path;
    }
    return path;
  }

  std::string parameters_of(const Kernel& kernel) const {
    const std::size_t open = kernel.declaration->parameters;
    const std::size_t close = outline_.skip(open) - 1;
    std::string text;
    // Default arguments are left out.
    for (std::size_t first = open, at = open + 1; at <= close; at = outline_.skip(at)) {
      if (at < close && tokens_[at].isNot(tok::equal)) continue;
      text += spell(first, at);
      while (at < close && tokens_[at].isNot(tok::comma)) at = outline_.skip(at);
      first = at;
    }
    return text + ")";
  }

  std::string spell(std::size_t first, std::size_t end) const {
    return cuda::spell(outline_, preprocessor_, first, end);
  }

  const Outline& outline_;
  const Tokens& tokens_;
  const clang::Preprocessor& preprocessor_;
  std::vector<Kernel> kernels_;
};

/// How to ask for each kernel.
std::vector<std::string> choices(const Catalog& catalog) {
  std::vector<std::string> titles;
  for (const Kernel& kernel : catalog.kernels())
    titles.push_back(kernel.title + (kernel.declaration->is_template ? "<...>" : ""));
  return titles;
}

[[noreturn]] void ask_for_instance(const Catalog& catalog, const Kernel& kernel, StringRef file) {
  const std::vector<std::string> instances = catalog.instances(kernel);
  fail(ErrorKind::EntryPoint, "{}: the entry point must give arguments for the template '{}{}'{}", file.str(),
       kernel.path, catalog.template_parameters(kernel),
       instances.empty() ? "" : ". The source names: " + llvm::join(instances, "; "));
}

/// `suffix` holds template arguments, parameters, both or neither. What the user wrote gets a line of its own, which is
/// all that a message quotes.
std::string finder_of(const Kernel& kernel, StringRef suffix) {
  const std::size_t list = !suffix.ends_with(")")    ? suffix.size()
                           : suffix.starts_with("(") ? 0
                                                     : suffix.rfind(">(") + 1;
  std::string address = fmt::format("&\n{}{}\n", kernel.path, suffix.take_front(list).str());
  if (list < suffix.size())
    address = fmt::format("static_cast<void (*)\n{}\n>({})", suffix.drop_front(list).str(), address);
  const std::string head = "__attribute__((__used__)) __device__ const void* __lw_entry()";
  return fmt::format("{0} asm(\"{1}\");\n{0} {{ return (const void*){2}; }}", head, kEntryName.str(), address);
}

}  // namespace

std::vector<std::string> plain_kernels(const Outline& outline, const clang::Preprocessor& preprocessor) {
  const Catalog catalog(outline, preprocessor);
  std::vector<std::string> titles;
  for (const Kernel& kernel : catalog.kernels()) {
    if (!kernel.declaration->is_template) titles.push_back(kernel.title);
  }
  return titles;
}

Entry choose_entry(const Outline& outline, const clang::Preprocessor& preprocessor, StringRef file, StringRef wanted) {
  const Catalog catalog(outline, preprocessor);
  const std::string request = wanted.empty() ? choose_entry_point(file, "", choices(catalog)) : wanted.trim().str();
  StringRef suffix = request;
  suffix.consume_back("<...>");
  suffix.consume_front("::");
  const StringRef path = suffix.take_front(suffix.find_first_of("<("));
  suffix = suffix.drop_front(path.size());

  std::vector<const Kernel*> found = catalog.find(path.trim());
  const auto is_plain = [](const Kernel* kernel) { return !kernel->declaration->is_template; };
  if (suffix.empty() && llvm::any_of(found, is_plain)) llvm::erase_if(found, std::not_fn(is_plain));
  const auto is_rival = [&](const Kernel* other) {
    return other->path != found[0]->path || (suffix.empty() && is_plain(other));
  };
  if (found.empty() || llvm::any_of(llvm::drop_begin(found), is_rival)) {
    fail(ErrorKind::EntryPoint, "{} has {} entry point '{}'; it has: {}", file.str(),
         found.empty() ? "no" : "more than one", request,
         catalog.kernels().empty() ? "no kernel" : llvm::join(choices(catalog), ", "));
  }
  const Kernel& kernel = *found.front();
  if (suffix.empty() && !is_plain(&kernel)) {
    if (!catalog.has_default_arguments(kernel)) ask_for_instance(catalog, kernel, file);
    suffix = "<>";
  }

  const std::string finder = finder_of(kernel, suffix.empty() ? catalog.distinction(kernel) : suffix.str());
  return {kernel.path + suffix.str(), kernel.name.str(), catalog.beside(kernel, finder)};
}

}  // namespace lanewise::compiler::cuda
