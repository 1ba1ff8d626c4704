#include "compiler/wgsl/syntax/lexer.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Support/ConvertUTF.h>

#include <algorithm>
#include <span>

namespace lanewise::compiler::wgsl {
namespace {

using llvm::StringRef;

#include "compiler/wgsl/syntax/identifier_ranges.inc"

constexpr char32_t kInvalid = 0xffffffff;

bool in_ranges(std::span<const char32_t> edges, char32_t code) {
  return (std::ranges::upper_bound(edges, code) - edges.begin()) % 2 == 1;
}

bool starts_word(char32_t code) {
  return code < 0x80 ? llvm::isAlpha(static_cast<char>(code)) || code == '_' : in_ranges(kIdentifierStart, code);
}

bool continues_word(char32_t code) {
  return code < 0x80 ? llvm::isAlnum(static_cast<char>(code)) || code == '_' : in_ranges(kIdentifierContinue, code);
}

bool is_line_break(char32_t code) {
  return (code >= '\n' && code <= '\r') || code == 0x85 || code == 0x2028 || code == 0x2029;
}

bool is_blank(char32_t code) {
  return code == ' ' || code == '\t' || code == 0x200e || code == 0x200f || is_line_break(code);
}

class Lexer {
 public:
  explicit Lexer(const SourceText& source) : source_(source), text_(source.text()) {}

  std::vector<Token> run() {
    if (const std::size_t null = text_.find('\0'); null != StringRef::npos) {
      source_.fail(null, "the source holds a null character; if the file is UTF-16, save it as UTF-8");
    }
    for (skip_blanks(); at_ < text_.size(); skip_blanks()) read_token();
    add(TokenKind::End, 0);
    return std::move(tokens_);
  }

 private:
  struct Character {
    char32_t code;
    Offset size;
  };

  /// A `<` after a name, which opens a template list if a `>` follows at the same depth.
  struct Candidate {
    std::size_t token;
    unsigned depth;
  };

  char byte(Offset at) const { return at < text_.size() ? text_[at] : '\0'; }
  StringRef rest() const { return text_.substr(at_); }

  Character character(Offset at) const {
    if (llvm::isASCII(byte(at))) return {static_cast<char32_t>(byte(at)), 1};
    const llvm::UTF8* next = text_.bytes_begin() + at;
    llvm::UTF32 code = 0;
    if (llvm::convertUTF8Sequence(&next, text_.bytes_end(), &code, llvm::strictConversion) != llvm::conversionOK) {
      return {kInvalid, 1};
    }
    return {code, static_cast<Offset>(next - text_.bytes_begin() - at)};
  }

  template <typename Predicate>
  Offset skip_while(Offset at, Predicate predicate) const {
    while (at < text_.size()) {
      const Character next = character(at);
      if (!predicate(next.code)) break;
      at += next.size;
    }
    return at;
  }

  void add(TokenKind kind, Offset size) {
    tokens_.push_back({kind, at_, text_.substr(at_, size)});
    at_ += size;
  }

  void skip_blanks() {
    while (true) {
      at_ = skip_while(at_, is_blank);
      if (rest().starts_with("//")) {
        at_ = skip_while(at_, [](char32_t code) { return !is_line_break(code); });
      } else if (rest().starts_with("/*")) {
        skip_block_comment();
      } else {
        return;
      }
    }
  }

  void skip_block_comment() {
    const Offset start = at_;
    int depth = 0;
    do {
      if (at_ >= text_.size()) source_.fail(start, "this comment is never closed; note that /* */ comments nest");
      const int change = rest().starts_with("/*") ? 1 : rest().starts_with("*/") ? -1 : 0;
      depth += change;
      at_ += change != 0 ? 2 : 1;
    } while (depth > 0);
  }

  void read_token() {
    const char first = byte(at_);
    if (llvm::isDigit(first) || (first == '.' && llvm::isDigit(byte(at_ + 1)))) return read_number();
    if (first == '"') return read_string();
    if (starts_word(character(at_).code)) return add(TokenKind::Word, skip_while(at_, continues_word) - at_);
    read_symbol();
  }

  /// Takes all that could belong to a number; `parse_number` judges it.
  void read_number() {
    const char exponent = rest().starts_with_insensitive("0x") ? 'p' : 'e';
    bool has_point = false;
    Offset end = at_;
    for (;; ++end) {
      const char next = byte(end);
      const bool sign = (next == '+' || next == '-') && llvm::toLower(byte(end - 1)) == exponent;
      if (!llvm::isAlnum(next) && !sign && (next != '.' || std::exchange(has_point, true))) break;
    }
    add(TokenKind::Number, end - at_);
  }

  void read_string() {
    Offset end = at_ + 1;
    for (; byte(end) != '"'; end += byte(end) == '\\' ? 2 : 1) {
      if (end >= text_.size() || byte(end) == '\n') source_.fail(at_, "this string is never closed");
    }
    add(TokenKind::String, end + 1 - at_);
  }

  void read_symbol() {
    if (byte(at_) == '>' && !candidates_.empty() && candidates_.back().depth == depth_) {
      tokens_[candidates_.back().token].kind = TokenKind::TemplateOpen;
      candidates_.pop_back();
      return add(TokenKind::TemplateClose, 1);
    }
    const bool after_word = !tokens_.empty() && tokens_.back().kind == TokenKind::Word;
    add(TokenKind::Symbol, symbol_size());
    track_templates(tokens_.back().text, after_word);
  }

  Offset symbol_size() const {
    const char first = byte(at_);
    const char second = byte(at_ + 1);
    if (!StringRef("(){}[],;:.@~+-*/%&|^<>=!").contains(first)) reject_character();
    if (second == first && (first == '<' || first == '>')) return byte(at_ + 2) == '=' ? 3 : 2;
    if (second == first && StringRef("+-&|").contains(first)) return 2;
    if (second == '=' && StringRef("+-*/%&|^<>=!").contains(first)) return 2;
    return first == '-' && second == '>' ? 2 : 1;
  }

  [[noreturn]] void reject_character() const {
    const char32_t code = character(at_).code;
    if (code == kInvalid) source_.fail(at_, "the source is not UTF-8; save it in that encoding");
    if (code == 0xfeff) source_.fail(at_, "WGSL does not allow a byte order mark here");
    if (code == '#') source_.fail(at_, "unexpected '#'; WGSL has no preprocessor");
    if (code == '?') source_.fail(at_, "unexpected '?'; write select(if_false, if_true, condition)");
    if (code > ' ' && code < 0x7f) source_.fail(at_, "unexpected '{}'", byte(at_));
    source_.fail(at_, "unexpected character U+{:04X}", static_cast<std::uint32_t>(code));
  }

  /// The specification's template list discovery.
  void track_templates(StringRef symbol, bool after_word) {
    const bool closes = symbol == ")" || symbol == "]";
    const bool assigns = symbol.back() == '=' && symbol != "==" && symbol != "!=" && symbol != "<=" && symbol != ">=";
    if (symbol == "<" && after_word) {
      candidates_.push_back({tokens_.size() - 1, depth_});
    } else if (symbol == "(" || symbol == "[") {
      ++depth_;
    } else if (closes || symbol == "&&" || symbol == "||") {
      while (!candidates_.empty() && candidates_.back().depth >= depth_) candidates_.pop_back();
      if (closes && depth_ > 0) --depth_;
    } else if (assigns || symbol == ";" || symbol == "{" || symbol == ":") {
      candidates_.clear();
      depth_ = 0;
    }
  }

  const SourceText& source_;
  StringRef text_;
  Offset at_ = 0;
  std::vector<Token> tokens_;
  std::vector<Candidate> candidates_;
  unsigned depth_ = 0;
};

llvm::StringSet<> set_of(StringRef words) {
  llvm::StringSet<> set;
  for (const StringRef word : llvm::split(words.trim(), ' ')) set.insert(word);
  return set;
}

}  // namespace

std::vector<Token> tokenize(const SourceText& source) { return Lexer(source).run(); }

bool is_keyword(StringRef word) {
  static const llvm::StringSet<> kWords = set_of(
      "alias break case const const_assert continue continuing default diagnostic discard else enable false fn for if "
      "let loop override requires return struct switch true var while");
  return kWords.contains(word);
}

bool is_reserved(StringRef word) {
  static const llvm::StringSet<> kWords = set_of(
      "NULL Self abstract active alignas alignof as asm asm_fragment async attribute auto await become cast catch "
      "class co_await co_return co_yield coherent column_major common compile compile_fragment concept const_cast "
      "consteval constexpr constinit crate debugger decltype delete demote demote_to_helper do dynamic_cast enum "
      "explicit export extends extern external fallthrough filter final finally friend from fxgroup get goto "
      "groupshared highp impl implements import inline instanceof interface layout lowp macro macro_rules match "
      "mediump meta mod module move mut mutable namespace new nil noexcept noinline nointerpolation non_coherent "
      "noncoherent noperspective null nullptr of operator package packoffset partition pass patch pixelfragment "
      "precise precision premerge priv protected pub public readonly ref regardless register reinterpret_cast "
      "require resource restrict self set shared sizeof smooth snorm static static_assert static_cast std "
      "subroutine super target template this thread_local throw trait try type typedef typeid typename typeof union "
      "unless unorm unsafe unsized use using varying virtual volatile wgsl where with writeonly yield ");
  return kWords.contains(word);
}

}  // namespace lanewise::compiler::wgsl
