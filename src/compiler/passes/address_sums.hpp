// Addresses as polynomials, whose differences show however they were computed.
#pragma once

#include <llvm/IR/Instructions.h>

#include <map>

namespace lanewise::compiler {

/// A polynomial modulo 2^bits. A term is a product of two values, or one value and null.
struct Sum {
  using Term = std::pair<llvm::Value*, llvm::Value*>;

  std::map<Term, std::uint64_t> terms;
  std::uint64_t constant = 0;

  void add(const Sum& other, std::uint64_t factor, unsigned bits);
  bool is_linear() const;
  /// A power of two that divides it.
  llvm::Align alignment(const llvm::DataLayout& layout) const;
};

/// `root + bytes + scale * index`, where the 32-bit index is not negative.
struct Address {
  explicit Address(llvm::Value* place);

  llvm::Align alignment(const llvm::DataLayout& layout) const;
  /// The bytes from `other`, where only their constants differ.
  std::int64_t distance_from(const Address& other) const;

  llvm::Value* pointer;
  llvm::Value* root;
  Sum bytes;
  std::uint64_t scale = 0;
  /// Null if the scale is 0.
  llvm::Value* index_value = nullptr;
  Sum index;
};

/// Derives from one address those that lie a constant apart in different branches, as a stencil's taps do.
void join_taps(llvm::Function& function, llvm::ArrayRef<Address> addresses);

}  // namespace lanewise::compiler
