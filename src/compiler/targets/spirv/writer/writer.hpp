// Writes what the passes leave, an instruction at a time. Each group of members has a file of its own.
//
// An integer lives in an unsigned 32-bit or 64-bit value with zeros above its width, an `i1` in a bool, and a buffer
// pointer in a 64-bit address.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "compiler/targets/spirv/steps.hpp"
#include "compiler/targets/spirv/writer/assembler.hpp"

namespace lanewise::compiler::spirv {

class Writer {
 public:
  Writer(KernelForm& kernel, const Target& target, Binary& binary);

  void run(const Sequence& body);

 private:
  // ---- writer.cpp
  void set_modes();
  /// Refuses the current instruction unless the device has the feature.
  void need(Feature feature, llvm::StringRef what);
  Id type_of(llvm::Type* type);
  Id integer_type(unsigned bits) { return out_.unsigned_type(bits > 32 ? 64 : 32); }
  Id bool_type() { return out_.shared(spv::OpTypeBool, 0); }
  Id vector_type(Id element, unsigned count) { return out_.shared(spv::OpTypeVector, 0, {element, count}); }
  Id integer(unsigned bits, std::uint64_t value);
  Id constant(llvm::Constant* value);
  Id id(llvm::Value* value);
  /// Gives 0 for an instruction without a result.
  Id write(llvm::Instruction& instruction);
  Id write_call(llvm::CallInst& call);

  // ---- flow.cpp
  void write_sequence(const Sequence& sequence);
  void write_if(const Construct& construct, llvm::BasicBlock* after);
  void write_loop(const Construct& construct, llvm::BasicBlock* after);
  void write_phis(llvm::BasicBlock& block);
  Id phi_value(llvm::Value* value);
  void start_block(Id label);
  void complete_phis();

  // ---- arithmetic.cpp
  unsigned width_of(const llvm::Value* value) const;
  /// An `i1` as a number too. With `is_signed`, the sign fills the bits above the width.
  Id number(llvm::Value* value, bool is_signed = false);
  /// Takes a number with anything above `bits` to the form in which such an integer lives.
  Id wrap(Id value, unsigned bits);
  Id resize(Id value, unsigned from, unsigned to, bool is_signed = false);
  /// Forbids the driver to fuse or reorder a float operation.
  Id exactly(Id result);
  Id write_binary(llvm::BinaryOperator& operation);
  Id write_compare(llvm::CmpInst& compare);
  Id write_offset(llvm::GetElementPtrInst& offset);
  Id write_cast(llvm::CastInst& cast);
  Id write_bitcast(llvm::CastInst& cast);
  Id write_intrinsic(llvm::IntrinsicInst& call);
  Id write_math(llvm::CallInst& call, Math function);

  // ---- variables.cpp
  void survey_memory();
  Id stored_type(llvm::Type* type, unsigned space);
  /// A struct that holds only `member`, as explicitly laid out memory requires.
  Id block_type(Id member, std::optional<spv::Decoration> access = std::nullopt);
  Id strided_array(Id element, Id length, unsigned stride);
  Id buffer_pointer(Id address, Id type, std::optional<spv::Decoration> access);
  Id workgroup_length(llvm::GlobalVariable& array, unsigned element_bytes);
  Id array_variable(llvm::Value* array, llvm::Type* element);
  Id pointer_for(llvm::Instruction& access);

  // ---- memory.cpp
  Id scope_of(unsigned space);
  Id semantics(unsigned memories);
  Words memory_operands(llvm::Instruction& access);
  Words atomic_operands(llvm::Instruction& access);
  Id write_load(llvm::LoadInst& load);
  void write_store(llvm::StoreInst& store);
  Id write_update(llvm::AtomicRMWInst& update);
  Id write_swap(llvm::AtomicCmpXchgInst& swap);
  void write_barrier(spv::Scope scope, unsigned memories);
  void write_fence(llvm::FenceInst& fence);

  // ---- operations.cpp
  Id workgroup_size();
  Id builtin(spv::BuiltIn which, std::optional<unsigned> axis = std::nullopt);
  Id pushed(unsigned offset, unsigned bits);
  Id write_argument(llvm::CallInst& call);
  Id write_grid_value(Op op, unsigned axis);
  Id collective(spv::Op opcode, Id type, Words operands);
  Id ballot(Id predicate);
  Id write_reduction(llvm::CallInst& call, spv::GroupOperation extent);
  Id write_operation(llvm::CallInst& call, Op op);

  // ---- matrices.cpp
  Id write_matrix_multiply(llvm::CallInst& call);

  struct Break {
    llvm::BasicBlock* from;
    /// One for each phi of the block after the loop.
    llvm::SmallVector<llvm::Value*> values;
  };

  void divert_breaks(const Sequence& sequence, llvm::Value* condition, const llvm::Value* leaving,
                     llvm::ArrayRef<llvm::Value*> values, std::pair<llvm::BasicBlock*, Id> exit);

  struct PhiOperand {
    std::size_t position;
    llvm::Value* value;
    llvm::BasicBlock* from;
  };

  KernelForm& kernel_;
  const Target& target_;
  Binary& binary_;
  Assembler out_;
  llvm::Instruction* current_ = nullptr;
  llvm::DenseMap<llvm::Value*, Id> ids_;
  llvm::SmallSetVector<unsigned, 4> float_widths_;

  Id label_ = 0;
  /// The SPIR-V block through which control leaves each of LLVM's.
  llvm::DenseMap<llvm::BasicBlock*, Id> exits_;
  /// For the block after each loop, its ways in other than from the latch.
  llvm::DenseMap<const llvm::BasicBlock*, std::vector<Break>> breaks_;
  /// For the last block of an arm that breaks, and the block after its `If`: the label to go to instead.
  llvm::DenseMap<std::pair<llvm::BasicBlock*, llvm::BasicBlock*>, Id> diverted_;
  std::vector<PhiOperand> phi_operands_;

  /// Whether invocations hand each other data through buffers other than by atomics.
  bool shares_buffers_ = false;
  bool uses_memory_model_ = false;
  /// Whether workgroup memory is accessed as several types, through arrays that overlay each other.
  bool overlays_workgroup_ = false;
  std::map<std::pair<Id, std::optional<spv::Decoration>>, Id> blocks_;
  llvm::DenseMap<std::pair<llvm::Value*, llvm::Type*>, Id> arrays_;
  Id dynamic_bytes_ = 0;

  bool uses_collectives_ = false;
  std::map<spv::BuiltIn, Id> builtins_;
  Id push_constants_ = 0;
};

}  // namespace lanewise::compiler::spirv
