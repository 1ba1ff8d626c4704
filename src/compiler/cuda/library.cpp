#include "compiler/cuda/library.hpp"

#include <clang/Basic/LangOptions.h>
#include <clang/Lex/Lexer.h>
#include <llvm/ADT/BitVector.h>
#include <llvm/TargetParser/Triple.h>

#include <array>
#include <mutex>
#include <optional>

#include "compiler/cuda/files.hpp"
#include "compiler/cuda/outline.hpp"

namespace lanewise::compiler::cuda {
namespace {

using llvm::StringRef;

struct Topic {
  StringRef file;
  /// The namespaces that hold all of it, if any do. Until a kernel names one, the file is not even read.
  std::array<StringRef, 3> spaces;
};

/// Each uses only those before it.
constexpr auto kTopics = std::to_array<Topic>({
    {"base"},
    {"vectors"},
    {"threads"},
    {"integers"},
    {"math"},
    {"bessel"},
    {"rounding"},
    {"memory"},
    {"atomics"},
    {"warps"},
    {"narrow_floats"},
    {"narrow_math"},
    {"eight_bit_floats"},
    {"complex"},
    {"random"},
    {"refused"},
    {"std_traits", {"std"}},
    {"std_numbers", {"std"}},
    {"std_utilities", {"std"}},
    {"std_tuple", {"std"}},
    {"std_complex", {"std"}},
    {"cooperative_groups", {"cooperative_groups"}},
    {"cooperative_algorithms", {"cooperative_groups"}},
    {"libcu", {"cuda"}},
    {"wmma", {"nvcuda"}},
    {"cub_warp", {"cub"}},
    {"cub_block", {"cub"}},
    {"thrust", {"thrust"}},
    {"torch", {"c10", "at", "torch"}},
});

/// A topic's text, split once for the whole process.
class Shelf {
 public:
  explicit Shelf(StringRef text) : text_(text), identifiers_(language()), outline_(lex()) {}

  const Outline& outline() const { return outline_; }

  StringRef text(std::size_t first, std::size_t last) const {
    const Tokens& tokens = outline_.tokens();
    return text_.slice(offset(tokens[first]), offset(tokens[last]) + tokens[last].getLength());
  }

 private:
  static const clang::LangOptions& language() {
    static const clang::LangOptions kLanguage = [] {
      clang::LangOptions options;
      std::vector<std::string> includes;
      clang::LangOptions::setLangDefaults(options, clang::Language::CXX, {}, includes, clang::LangStandard::lang_cxx20);
      return options;
    }();
    return kLanguage;
  }

  static std::size_t offset(const Token& token) { return token.getLocation().getRawEncoding() - 1; }

  Tokens lex() {
    clang::Lexer lexer(clang::SourceLocation::getFromRawEncoding(1), language(), text_.begin(), text_.begin(),
                       text_.end());
    Tokens tokens;
    for (Token token; lexer.LexFromRawLexer(token), token.isNot(tok::eof); tokens.push_back(token)) {
      if (token.isNot(tok::raw_identifier)) continue;
      clang::IdentifierInfo& identifier = identifiers_.get(token.getRawIdentifier());
      token.setIdentifierInfo(&identifier);
      token.setKind(identifier.getTokenID());
    }
    return tokens;
  }

  StringRef text_;
  clang::IdentifierTable identifiers_;
  Outline outline_;
};

const Shelf& shelf_of(std::size_t topic) {
  static std::array<std::once_flag, kTopics.size()> once;
  static std::array<std::optional<Shelf>, kTopics.size()> shelves;
  std::call_once(once[topic],
                 [&] { shelves[topic].emplace(builtin_file(("library/" + kTopics[topic].file + ".cuh").str())); });
  return *shelves[topic];
}

class Reader {
 public:
  explicit Reader(llvm::function_ref<bool(StringRef)> taken) : taken_(taken) {}

  void want(StringRef name) {
    if (wanted_.insert(name).second) names_.push_back(name);
  }

  /// Takes declarations until none of them uses a new name.
  void close() {
    for (std::size_t known = 0; known != names_.size();) {
      known = names_.size();
      for (std::size_t topic = kTopics.size(); topic-- > 0;) {
        const auto& spaces = kTopics[topic].spaces;
        const auto is_named = [&](StringRef space) { return is_open(space); };
        if (spaces.front().empty() || llvm::any_of(spaces, is_named)) catch_up(topic);
      }
    }
  }

  std::string text() const {
    std::string text;
    for (const Choice& choice : choices_) {
      if (choice.shelf != nullptr) append(text, choice, 0, choice.kept.size());
    }
    return text;
  }

 private:
  struct Choice {
    const Shelf* shelf = nullptr;
    llvm::BitVector kept;
    std::size_t names_seen = 0;
  };

  bool is_open(StringRef space) const { return wanted_.contains(space) && !taken_(space); }

  void catch_up(std::size_t topic) {
    Choice& choice = choices_[topic];
    if (choice.shelf == nullptr) {
      choice.shelf = &shelf_of(topic);
      const std::vector<Declaration>& all = choice.shelf->outline().declarations();
      choice.kept.resize(all.size());
      for (std::size_t index = 0; index < all.size(); ++index) {
        if (all[index].kind == Declaration::Kind::Directive) keep(choice, index);
      }
    }
    while (choice.names_seen < names_.size()) {
      const StringRef name = names_[choice.names_seen++];
      for (const std::size_t index : choice.shelf->outline().named(name)) {
        const bool is_global = choice.shelf->outline().declarations()[index].parent == Declaration::kNone;
        if (!is_global || !taken_(name)) keep(choice, index);
      }
    }
  }

  void keep(Choice& choice, std::size_t index) {
    const Outline& outline = choice.shelf->outline();
    const Declaration& declaration = outline.declarations()[index];
    if (choice.kept[index] || declaration.kind == Declaration::Kind::Namespace) return;
    choice.kept.set(index);
    for (std::size_t at = declaration.begin; at < declaration.end; ++at) {
      if (outline.tokens()[at].is(tok::identifier)) want(name_of(outline.tokens()[at]));
    }
  }

  void append(std::string& text, const Choice& choice, std::size_t first, std::size_t end) const {
    const std::vector<Declaration>& all = choice.shelf->outline().declarations();
    for (std::size_t index = first; index < end; index = all[index].members_end) {
      const Declaration& declaration = all[index];
      if (declaration.kind == Declaration::Kind::Namespace) {
        if (declaration.parent == Declaration::kNone && !is_open(declaration.names.front())) continue;
        text += choice.shelf->text(declaration.begin, declaration.body).str() + "\n";
        append(text, choice, index + 1, declaration.members_end);
        text += "}\n";
      } else if (choice.kept[index]) {
        text += choice.shelf->text(declaration.begin, declaration.end - 1).str() + "\n";
      }
    }
  }

  llvm::function_ref<bool(StringRef)> taken_;
  llvm::StringSet<> wanted_;
  std::vector<StringRef> names_;
  std::array<Choice, kTopics.size()> choices_;
};

}  // namespace

bool is_library_namespace(StringRef name) {
  return !name.empty() &&
         llvm::any_of(kTopics, [&](const Topic& topic) { return llvm::is_contained(topic.spaces, name); });
}

std::string library_text(const llvm::StringSet<>& wanted, llvm::function_ref<bool(StringRef)> taken) {
  Reader reader(taken);
  for (const StringRef name : wanted.keys()) reader.want(name);
  reader.close();
  return reader.text();
}

}  // namespace lanewise::compiler::cuda
