// Picks the user's declarations that one kernel may need, by following names, and drops those that prove to be host
// code.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/StringSet.h>

#include <map>

#include "compiler/cuda/outline.hpp"
#include "compiler/cuda/problems.hpp"

namespace lanewise::compiler::cuda {

/// What earlier attempts to parse the source have shown. It holds indexes, which are the same in each attempt.
///
/// An error is never ignored: the declaration that has it is left out of the next attempt, which must have no error at
/// all. Nor may leaving it out change what the kernel means, so unless device code could never have chosen it, every
/// declaration of that name goes too, and any use of the name fails. A function with an error in its body loses only
/// that, and the error comes back if the kernel calls it.
class Lessons {
 public:
  /// False if there was nothing new to learn, so that another attempt would end the same way.
  bool learn(const Outline& outline, const Problems& problems, llvm::StringRef kernel);

  /// The problems, with those that a banned name caused replaced by the reason for the ban.
  std::vector<Problem> root_causes(llvm::ArrayRef<Problem> problems) const;

  /// The errors that cost a function its body, if that function may be the one with this symbol.
  std::vector<Problem> errors_within(llvm::StringRef symbol) const;

  bool has_broken_body(std::size_t function) const { return broken_bodies_.contains(function); }
  bool is_dropped(std::size_t declaration) const { return dropped_.contains(declaration); }
  bool is_banned(llvm::StringRef name) const { return banned_.contains(name); }
  bool is_undefined_operator(std::size_t token) const { return undefined_operators_.contains(token); }
  /// For the name of a `__shared__` variable.
  bool has_constructor(std::size_t token) const { return constructed_.contains(token); }

 private:
  bool exclude(const Outline& outline, std::size_t token, const Problem& problem, llvm::StringRef kernel);

  llvm::DenseSet<std::size_t> dropped_;
  llvm::StringMap<Problem> banned_;
  /// With the function's name.
  std::map<std::size_t, std::pair<std::string, Problem>> broken_bodies_;
  llvm::DenseSet<std::size_t> undefined_operators_;
  llvm::DenseSet<std::size_t> constructed_;
};

struct Selection {
  /// Indexes of the tokens to parse, in order. `kNone` stands for a semicolon in place of a function's body.
  std::vector<std::size_t> tokens;
  /// Those of them that the kernel's names led to.
  std::vector<std::size_t> needed;
  /// The identifiers among all of them.
  llvm::StringSet<> names;
  /// The identifiers that follow `::` somewhere.
  llvm::StringSet<> qualified_names;
};

/// All that the identifiers of `roots` lead to. Of kernels, only those called `kernel` keep their bodies.
Selection select(const Outline& outline, const Lessons& lessons, llvm::ArrayRef<Token> roots, llvm::StringRef kernel);

/// Whether the source has a global type or variable of that name, with which the library's would clash.
bool declares_global(const Outline& outline, llvm::StringRef name);

}  // namespace lanewise::compiler::cuda
