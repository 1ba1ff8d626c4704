// A pointer that carries its root with it, as plain values beside the kernel's own pointers.
#pragma once

#include "compiler/passes/roots.hpp"

namespace lanewise::compiler {

/// A byte offset, kept as a sum for as long as possible: a single 32-bit index has a much cheaper check.
struct Offset {
  struct Term {
    /// An i64.
    llvm::Value* index;
    std::uint64_t scale;
  };

  llvm::SmallVector<Term, 2> terms;
  std::uint64_t constant = 0;

  llvm::Value* emit(llvm::IRBuilderBase& builder) const;
};

struct FatPointer {
  /// The root's index, as an i32.
  llvm::Value* root = nullptr;
  /// The start and size of the buffer, where the root is one.
  llvm::Value* buffer = nullptr;
  llvm::Value* buffer_size = nullptr;
  Offset offset;
  /// Whether all the guards on its way have passed.
  llvm::Value* ok = nullptr;
};

class FatPointers {
 public:
  /// Makes the resolved form's variables, and the fat twin of every pointer in the kernel.
  FatPointers(KernelForm& kernel, const Roots& roots);

  FatPointer operator[](llvm::Value* pointer) const;

  /// The start of a root in its own address space, and its size as an i64.
  llvm::Value* start_of(unsigned root) const { return starts_[root]; }
  llvm::Value* size_of(unsigned root) const { return sizes_[root]; }

  /// The pointer as a number.
  llvm::Value* address_of(llvm::IRBuilderBase& builder, llvm::Value* pointer) const;

  /// Inline assembly needs the hardware's addresses. Without it, variables get made-up ones that suit any target.
  bool has_assembly() const { return has_assembly_; }

 private:
  void place_roots();
  llvm::Value* place_global(unsigned root);
  void write_bytes(llvm::Constant* value, std::uint8_t* out) const;
  llvm::Value* address_of_variable(llvm::IRBuilderBase& builder, unsigned root) const;
  llvm::Value* address_of_root(llvm::IRBuilderBase& builder, const FatPointer& fat, const Origin& origin) const;
  FatPointer at_root(unsigned root) const;
  FatPointer derive(llvm::IRBuilderBase& builder, llvm::Instruction& pointer);
  FatPointer from_address(llvm::IRBuilderBase& builder, llvm::Value* address, const Origin& origin);
  FatPointer combine(const Origin& origin, llvm::function_ref<llvm::Value*(unsigned, llvm::Type*)> make) const;
  void connect(llvm::PHINode& phi);

  KernelForm& kernel_;
  const Roots& roots_;
  bool has_assembly_ = false;
  std::vector<llvm::Value*> starts_;
  std::vector<llvm::Value*> sizes_;
  llvm::DenseMap<llvm::Value*, FatPointer> twins_;
  llvm::DenseMap<llvm::PHINode*, llvm::SmallVector<std::pair<unsigned, llvm::PHINode*>, 5>> open_phis_;
};

}  // namespace lanewise::compiler
