#include "compiler/cuda/instances.hpp"

#include <llvm/ADT/StringExtras.h>

#include <optional>

namespace lanewise::compiler::cuda {
namespace {

using llvm::StringRef;
constexpr std::size_t kNone = Declaration::kNone;
constexpr std::size_t kMaxInstances = 12;
/// Of functions that pass template arguments on, and of constants that are defined by others.
constexpr unsigned kMaxDepth = 6;
/// Tokens looked at. Either chain could otherwise take exponential time.
constexpr std::ptrdiff_t kMaxWork = 20'000'000;
constexpr std::size_t kMaxValueBytes = 200;

struct Range {
  std::size_t first;
  std::size_t end;
};
using Arguments = std::vector<std::string>;
/// The values of a function's template parameters.
using Bindings = llvm::StringMap<std::string>;

bool needs_space(const Token& before, const Token& token) {
  const auto is_word = [](const Token& word) {
    return word.isLiteral() || word.is(tok::identifier) || tok::getKeywordSpelling(word.getKind()) != nullptr;
  };
  return before.is(tok::comma) || (is_word(token) && (is_word(before) || (before.is(tok::star) && !token.isLiteral())));
}

class Finder {
 public:
  Finder(const Outline& outline, const clang::Preprocessor& preprocessor)
      : outline_(outline), tokens_(outline.tokens()), preprocessor_(preprocessor) {}

  std::vector<Arguments> instances(StringRef name, unsigned depth) {
    std::vector<Arguments> found;
    for (std::size_t at = 0; at + 1 < tokens_.size() && found.size() < kMaxInstances && --work_ > 0; ++at) {
      if (tokens_[at + 1].isNot(tok::less) || name_of(tokens_[at]) != name) continue;
      const std::vector<Range> list = split_angles(at + 1);
      const std::size_t index = outline_.around(at);
      if (list.empty() || index == kNone) continue;
      const Declaration& user = outline_.declarations()[index];
      for (const Bindings& bindings : bindings_of(user, depth)) {
        Arguments arguments;
        for (const Range& argument : list) arguments.push_back(value_of(argument, user, bindings, 0));
        if (found.size() < kMaxInstances && !llvm::is_contained(found, arguments)) found.push_back(arguments);
      }
    }
    return found;
  }

 private:
  /// The items of the template list that opens at `open`. The `>>` that also ends an inner list stays in the last.
  std::vector<Range> split_angles(std::size_t open) const {
    const std::size_t end = outline_.skip_angles(open);
    std::vector<Range> items;
    for (std::size_t at = open + 1, first = at; at < end;) {
      if (tokens_[at].is(tok::comma) || at + 1 == end) {
        items.push_back({first, closed_angles(tokens_[at]) > 1 ? end : at});
        first = at + 1;
      }
      const std::size_t inner = tokens_[at].is(tok::identifier) ? outline_.skip_angles(at + 1) : 0;
      at = std::max(outline_.skip(at), std::min(inner, end - 1));
    }
    return items;
  }

  /// The last name before any default, or the one in `R (*name)(...)`.
  StringRef parameter_name(Range parameter) const {
    StringRef name;
    for (std::size_t at = parameter.first; at < parameter.end && tokens_[at].isNot(tok::equal);
         at = outline_.skip(at)) {
      if (tokens_[at].is(tok::l_paren) && tokens_[at + 1].is(tok::star)) return name_of(tokens_[at + 2]);
      if (tokens_[at].is(tok::identifier)) name = name_of(tokens_[at]);
    }
    return name;
  }

  /// One set for each instance of the function, or else of its class, that the source names, or else one that is empty.
  std::vector<Bindings> bindings_of(const Declaration& function, unsigned depth) {
    std::vector<Bindings> all;
    if (function.is_template && !function.is_operator && !function.names.empty() && depth < kMaxDepth) {
      const StringRef name = function.name != kNone ? name_of(tokens_[function.name]) : function.names.front();
      const std::vector<Range> parameters = split_angles(function.begin + 1);
      for (const Arguments& arguments : instances(name, depth + 1)) {
        Bindings& bindings = all.emplace_back();
        for (const auto& [parameter, argument] : llvm::zip(parameters, arguments))
          bindings[parameter_name(parameter)] = argument;
      }
    }
    if (all.empty() && outline_.is_member(function))
      return bindings_of(outline_.declarations()[function.parent], depth);
    return all.empty() ? std::vector<Bindings>(1) : all;
  }

  /// What the nearest `T name = ...`, `using name = ...` or `typedef ... name` before `use` gives that name.
  std::optional<Range> local_definition(std::size_t use, const Declaration& function) {
    for (std::size_t at = use - 1; function.body != kNone && at > function.body && --work_ > 0; --at) {
      if (name_of(tokens_[at]) != name_of(tokens_[use])) continue;
      if (tokens_[at + 1].is(tok::equal)) {
        std::size_t end = at + 2;
        while (!tokens_[end].isOneOf(tok::semi, tok::comma) && !closes_group(tokens_[end]))
          end = tokens_[end].is(tok::identifier) ? outline_.skip_angles(end + 1) : outline_.skip(end);
        return Range{at + 2, end};
      }
      std::size_t first = at;
      while (tokens_[at + 1].is(tok::semi) && !tokens_[first].isOneOf(tok::kw_typedef, tok::semi, tok::l_brace))
        --first;
      if (tokens_[first].is(tok::kw_typedef)) return Range{first + 1, at};
    }
    return std::nullopt;
  }

  std::string value_of(Range range, const Declaration& function, const Bindings& bindings, unsigned depth) {
    std::string text;
    for (std::size_t at = range.first; at < range.end && --work_ > 0; ++at) {
      std::string part = spell(outline_, preprocessor_, at, at + 1);
      bool is_expression = false;
      if (tokens_[at].is(tok::identifier) && tokens_[at - 1].isNot(tok::coloncolon) && depth < kMaxDepth) {
        const std::optional<Range> local = local_definition(at, function);
        const std::string value = local ? value_of(*local, function, bindings, depth + 1) : bindings.lookup(part);
        if (!value.empty() && value.size() <= kMaxValueBytes) part = value;
        is_expression = StringRef(part).find_first_of("+-*/%?&|") != StringRef::npos && !part.ends_with('*');
      }
      if (at > range.first && needs_space(tokens_[at - 1], tokens_[at])) text += ' ';
      text += is_expression && range.end - range.first > 1 ? "(" + part + ")" : part;
    }
    // See `split_angles`.
    if (text.ends_with(">>") && StringRef(text).count('>') > StringRef(text).count('<')) text.pop_back();
    return text;
  }

  const Outline& outline_;
  const Tokens& tokens_;
  const clang::Preprocessor& preprocessor_;
  std::ptrdiff_t work_ = kMaxWork;
};

}  // namespace

std::string spell(const Outline& outline, const clang::Preprocessor& preprocessor, std::size_t first, std::size_t end) {
  const Tokens& tokens = outline.tokens();
  std::string text;
  for (std::size_t at = first; at < end; ++at) {
    if (tokens[at].isAnnotation()) continue;
    text += (at > first && needs_space(tokens[at - 1], tokens[at]) ? " " : "") + preprocessor.getSpelling(tokens[at]);
  }
  return text;
}

std::vector<std::string> template_arguments(const Outline& outline, const clang::Preprocessor& preprocessor,
                                            StringRef name) {
  std::vector<std::string> lists;
  for (const Arguments& arguments : Finder(outline, preprocessor).instances(name, 0))
    lists.push_back("<" + llvm::join(arguments, ", ") + ">");
  return lists;
}

}  // namespace lanewise::compiler::cuda
