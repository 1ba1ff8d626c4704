// Splits a file's tokens into declarations without understanding them, so that those a kernel does not need, which
// may use any header at all, are never parsed.
#pragma once

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringMap.h>

#include <cstddef>
#include <cstdint>

#include "compiler/cuda/tokens.hpp"

namespace lanewise::compiler::cuda {

struct Declaration {
  enum class Kind : std::uint8_t {
    Namespace,  ///< `extern "C" { }` too.
    Function,
    Data,   ///< Types, variables and aliases.
    Macro,  ///< A definition or a use. Only the library still has macros; in the user's code these are unknown ones.
    Directive,  ///< Needed without being named: `using namespace`, `static_assert` and pragmas.
    Instantiation,
  };
  static constexpr std::size_t kNone = -1;

  Kind kind = Kind::Data;
  /// The names whose use may need it. For `A::f` that is `A`.
  llvm::SmallVector<llvm::StringRef, 1> names;
  std::size_t parent = kNone;
  /// The declarations up to this one are within it. Of a class's members, only functions and classes are listed.
  std::size_t members_end = 0;

  // Indexes of tokens.
  std::size_t begin = 0;
  std::size_t end = 0;
  /// A function's own name.
  std::size_t name = kNone;
  std::size_t parameters = kNone;
  /// A namespace's brace, or where a function's initializers or body start.
  std::size_t body = kNone;

  /// Whether a function is `__device__`, `__global__` or `constexpr`.
  bool on_device = false;
  bool is_kernel = false;
  bool is_operator = false;
  bool is_qualified = false;
  bool is_template = false;
  /// `template <>`, which `is_template` does not cover.
  bool is_specialization = false;

  bool is_host_function() const { return kind == Kind::Function && !on_device; }
};

class Outline {
 public:
  /// Brackets must be balanced, and within the limit on nesting.
  explicit Outline(Tokens tokens);

  const Tokens& tokens() const { return tokens_; }
  /// In the order of the source.
  const std::vector<Declaration>& declarations() const { return declarations_; }
  /// The declarations outside classes that have this among their names.
  llvm::ArrayRef<std::size_t> named(llvm::StringRef name) const;
  bool is_member(const Declaration& declaration) const;
  /// The innermost declaration that holds a token, or `kNone`.
  std::size_t around(std::size_t token) const;

  /// The token after `at`, or after the bracketed group that it opens.
  std::size_t skip(std::size_t at) const { return after_[at]; }
  /// The token after the template arguments that start at `at`; `at` itself where none do.
  std::size_t skip_angles(std::size_t at) const;

 private:
  friend class Splitter;

  Tokens tokens_;
  std::vector<std::size_t> after_;
  std::vector<Declaration> declarations_;
  llvm::StringMap<llvm::SmallVector<std::size_t, 2>> by_name_;
};

}  // namespace lanewise::compiler::cuda
