// The memories that a kernel's pointers can lead to, and which of them each pointer can.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SmallVector.h>

#include <optional>
#include <string>
#include <vector>

#include "compiler/form/kernel.hpp"
#include "compiler/form/ops.hpp"

namespace lanewise::compiler {

/// A buffer or variable: what an access is checked against.
struct Root {
  AddressSpace space = kBuffer;
  /// A parameter of the entry function, an alloca or a global. Null for `kNull` and `kAnyBuffer`.
  llvm::Value* value = nullptr;
  /// Unknown for buffers and dynamic shared memory.
  std::optional<std::uint64_t> size;
  llvm::Align alignment;
  std::string name;
  /// Whether its address is stored or becomes an integer, so that a pointer from memory may lead to it.
  bool escapes = false;
};

/// "tile" for `_ZZ6matmulE4tile`; nothing for the compiler's own names.
std::string source_name(const llvm::Value& variable);

struct Origin {
  /// Indices of roots, sorted.
  llvm::SmallVector<unsigned, 2> roots;
  /// Divides the offset from the root.
  llvm::Align step = llvm::Align(256);

  friend bool operator==(const Origin&, const Origin&) = default;
};

class Roots {
 public:
  static constexpr unsigned kNull = 0;
  /// Stands for every live buffer, where a pointer came from memory or from an integer.
  static constexpr unsigned kAnyBuffer = 1;

  /// The function must hold no constant expression that involves a pointer.
  explicit Roots(KernelForm& kernel);

  unsigned size() const { return static_cast<unsigned>(roots_.size()); }
  const Root& operator[](unsigned index) const { return roots_[index]; }
  std::optional<unsigned> index_of(llvm::Value* value) const;
  Origin origin(llvm::Value* pointer) const;

  /// The pointer that an integer was made from by adding and masking, or null.
  static llvm::Value* source_of_address(llvm::Value* integer, unsigned depth = 0);

 private:
  void add(Root root);
  void add_global(llvm::GlobalVariable& global, const llvm::Instruction& user);
  Origin derive(llvm::Instruction& pointer) const;
  void propagate(llvm::Function& entry);
  bool mark_escapes(llvm::Function& entry);

  std::vector<Root> roots_;
  llvm::DenseMap<llvm::Value*, unsigned> indices_;
  llvm::DenseMap<llvm::Value*, Origin> origins_;
};

}  // namespace lanewise::compiler
