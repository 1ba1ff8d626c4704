// The writer of LLVM IR, whose parts are the files named below.
//
// Scalars and vectors are LLVM values. A matrix, an array or a structure is the address of memory that no longer
// changes, so no aggregate is ever a value. A function takes the address for such a result first, then its parameters,
// then the address of each module-scope variable that it needs, unless that is in workgroup memory, and last the
// extent of each parameter that points to something of run-time size.
#pragma once

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "compiler/form/ops.hpp"
#include "compiler/wgsl/check/check.hpp"
#include "compiler/wgsl/model/builtins.hpp"

namespace lanewise::compiler::wgsl {

using llvm::Value;
using Values = llvm::ArrayRef<Value*>;

inline bool lives_in_memory(const Type* type) { return type->kind >= Kind::Matrix && type->kind <= Kind::Struct; }

/// Applies `scalar` to each component of the operands, which are all scalars or all vectors.
Value* each_lane(llvm::IRBuilderBase& builder, Values operands, llvm::function_ref<Value*(Values)> scalar);

/// A call that has a primitive body: one of those that work on components, or one of those that only run.
Value* emit_arithmetic(llvm::IRBuilderBase& builder, const Expr& call, Values operands, bool strict_float);
Value* emit_cooperation(llvm::IRBuilderBase& builder, const Expr& call, Values operands);
Value* emit_conversion(llvm::IRBuilderBase& builder, Value* value, const Type* from, const Type* to);

llvm::Type* value_type(llvm::IRBuilderBase& builder, const Type* type);

class Emitter {
 public:
  Emitter(const Module& module, const Pipeline& pipeline, bool strict_float, llvm::Module& output);

  void run();

 private:
  struct Emitted {
    llvm::Function* function = nullptr;
    /// Its instructions, once its calls are inlined.
    std::uint64_t weight = 0;
  };

  /// A loop or a switch.
  struct Enclosing {
    const Stmt* stmt = nullptr;
    llvm::BasicBlock* end = nullptr;
    llvm::BasicBlock* next = nullptr;
    /// In a loop with subgroup operations, whether the trip that reaches the latch is the last.
    llvm::PHINode* leaving = nullptr;
    bool returns = false;
  };

  // functions.cpp
  llvm::Function* begin_function(const Decl& decl, const llvm::Twine& name, llvm::FunctionType* type);
  void function(const Decl& decl);
  void kernel();
  Value* input(const Decl& decl);
  Value* builtin_value(llvm::StringRef name);
  llvm::SmallVector<const Decl*> passed_variables(const Decl& function) const;
  Value* call(const Decl& callee, Values arguments);
  void locate(Offset at);

  // statements.cpp
  llvm::BasicBlock* block();
  bool reachable() const { return builder_.GetInsertBlock() != nullptr; }
  void jump(llvm::BasicBlock* target);
  /// Goes on in the block, or drops it if nothing leads there.
  void resume(llvm::BasicBlock* block);
  /// Goes to `target` if the condition is `when`, and otherwise on.
  void branch_off(Value* condition, bool when, llvm::BasicBlock* target);
  void statement(const Stmt& stmt);
  void sequence(const Stmt& block);
  void assignment(const Stmt& stmt);
  void branches(const Stmt& stmt);
  void switch_statement(const Stmt& stmt);
  void loop(const Stmt& stmt);
  void break_from(Enclosing& target);
  void leave_function();

  // expressions.cpp
  Value* value(const Expr& expr);
  Value* operation(const Expr& expr, Values operands);
  Value* short_circuit(const Expr& expr);
  Value* index(const Expr& expr, Value* base, Value* position);
  Value* field(const Expr& expr, Value* base);
  Value* construct(const Type* type, Values operands);
  Value* convert(Value* value, const Type* from, const Type* to);
  Value* builtin(const Expr& expr, Values operands);
  Value* print(const Expr& expr, Values operands);

  // memory.cpp
  Value* allocate(const Type* type);
  void declare(const Decl& variable);
  Value* workgroup_variable(const Decl& variable);
  Value* constant(const Constant& value);
  Value* table(llvm::Constant* contents, std::uint32_t alignment);
  Value* offset(Value* address, std::uint64_t bytes);
  Value* element(Value* address, const Type* composite, Value* position);
  Value* member(Value* address, const Type* composite, std::uint32_t index);
  /// The bytes that a memory view covers, as an i64.
  Value* extent(Value* address, const Type* type);
  /// An array's elements or a buffer's bytes, as a u32.
  Value* length(Value* address, const Type* type);
  /// A new view of that many bytes, or of nothing unless `ok`.
  Value* bounded(Value* address, Value* ok, Value* bytes);
  Value* buffer_view(const Expr& view, Values operands);
  /// For a composite, `read` gives the address itself, and `load` that of a copy.
  Value* read(const Type* type, Value* address);
  Value* load(const Type* type, Value* address);
  void store(const Type* type, Value* value, Value* address);
  void copy_array(const Type* type, Value* from, Value* to);

  const Module& module_;
  const Pipeline& pipeline_;
  bool strict_float_;
  llvm::Module& output_;
  llvm::IRBuilder<llvm::ConstantFolder, llvm::IRBuilderCallbackInserter> builder_;
  llvm::DIBuilder debug_;
  llvm::DIFile* file_;

  llvm::DenseMap<const Decl*, Emitted> functions_;
  llvm::DenseMap<const Decl*, Value*> values_;
  llvm::DenseMap<std::pair<const Constant* const*, const Type*>, Value*> tables_;
  /// For views of run-time size that may end before their variable does.
  llvm::DenseMap<const Value*, Value*> extents_;
  std::uint64_t table_bytes_ = 0;
  std::uint64_t instructions_ = 0;

  // The function being written.
  const Decl* current_ = nullptr;
  Emitted emitted_;
  Offset at_ = 0;
  bool in_formula_ = false;
  Value* result_ = nullptr;
  Value* returning_ = nullptr;
  Value* target_ = nullptr;
  llvm::BasicBlock* exit_ = nullptr;
  std::vector<Enclosing> enclosing_;
};

}  // namespace lanewise::compiler::wgsl
