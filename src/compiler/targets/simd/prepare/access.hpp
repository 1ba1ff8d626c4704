// A load, store or atomic once addresses are integers. Its pointer is an `inttoptr` of its own, under a `Guard` of its
// own or none: of an i64 for a buffer or a table, and of an i32 offset into the scratch memory for any variable.
#pragma once

#include "compiler/form/ops.hpp"

namespace lanewise::compiler::simd {

struct Access {
  llvm::Instruction* instruction = nullptr;
  /// The address is `base + offset`.
  llvm::Value* base = nullptr;
  std::int64_t offset = 0;
  llvm::Value* ok = nullptr;
  std::uint32_t site = 0;
  /// What is loaded or stored.
  llvm::Type* type = nullptr;

  /// Nothing if the instruction is no such access.
  static std::optional<Access> of(llvm::Instruction& instruction);

  /// Whether it reaches the scratch memory, which no other thread can see.
  bool is_local() const { return base->getType()->isIntegerTy(32); }
  bool is_load() const { return llvm::isa<llvm::LoadInst>(instruction); }
  /// Whether it must see, or be seen by, other invocations as they run.
  bool is_volatile() const { return instruction->isVolatile() || instruction->isAtomic(); }
  unsigned bytes() const { return type->getScalarSizeInBits() / 8; }
};

inline constexpr std::uint64_t kCacheLine = 64;

/// Whether the alias scopes of `specialize` keep two accesses apart.
bool are_apart(const llvm::Instruction& access, const llvm::Instruction& other);

/// Whether the value counts the invocations along a row: `LocalIndex`, or the `LocalId` on the x axis.
bool counts_lanes(const llvm::Value* value);

bool is_prefetch(const llvm::Value* value);
void emit_prefetch(llvm::IRBuilderBase& builder, llvm::Value* pointer);

/// The pointer for such an access.
llvm::Value* pointer_to(llvm::IRBuilderBase& builder, llvm::Value* base, std::int64_t offset);

}  // namespace lanewise::compiler::simd
