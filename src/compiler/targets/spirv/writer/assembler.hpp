#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>
#include <spirv/unified1/GLSL.std.450.h>

#include <cstdint>
#include <map>
#include <spirv/unified1/spirv.hpp>
#include <string>
#include <vector>

namespace lanewise::compiler::spirv {

using Id = std::uint32_t;
using Words = llvm::SmallVector<std::uint32_t, 8>;

/// The words of a SPIR-V 1.5 module with one function, which is a compute entry point. A `type` of 0 means that the
/// instruction has none.
class Assembler {
 public:
  Assembler();

  Id fresh() { return next_id_++; }

  void require(spv::Capability capability) { capabilities_.insert(capability); }
  void require(llvm::StringRef extension) { extensions_.insert(extension); }
  void set_mode(const Words& operands);
  void decorate(const Words& operands) { append(decorations_, spv::OpDecorate, operands); }
  void decorate_member(const Words& operands) { append(decorations_, spv::OpMemberDecorate, operands); }

  /// A type or constant that is written once however often it is asked for.
  Id shared(spv::Op opcode, Id type, const Words& operands = {});
  /// A type or constant that may get decorations of its own.
  Id distinct(spv::Op opcode, Id type, const Words& operands = {});
  Id variable(spv::StorageClass storage, Id contents, Id initializer = 0);

  Id unsigned_type(unsigned bits) { return shared(spv::OpTypeInt, 0, {bits, 0}); }
  Id pointer_type(spv::StorageClass storage, Id to) { return shared(spv::OpTypePointer, 0, {storage, to}); }
  Id word(std::uint32_t value) { return shared(spv::OpConstant, unsigned_type(32), {value}); }

  /// Adds an instruction with a result to the function.
  Id compute(spv::Op opcode, Id type, const Words& operands);
  Id compute(GLSLstd450 function, Id type, Words operands);
  void execute(spv::Op opcode, const Words& operands = {}) { append(code_, opcode, operands); }

  /// Where the function's next word will go, for `patch`.
  std::size_t position() const { return code_.size(); }
  void patch(std::size_t position, Id id) { code_[position] = id; }

  std::string finish(spv::MemoryModel model);

 private:
  using Section = std::vector<std::uint32_t>;

  static void append(Section& section, spv::Op opcode, llvm::ArrayRef<std::uint32_t> operands);
  Id define(Section& section, spv::Op opcode, Id type, const Words& operands);

  Id next_id_ = 1;
  Id function_ = fresh();
  Id library_ = fresh();
  llvm::SetVector<std::uint32_t> capabilities_;
  llvm::SetVector<llvm::StringRef> extensions_;
  std::map<Words, Id> shared_;
  Words interface_;
  Section modes_;
  Section decorations_;
  Section globals_;
  Section locals_;
  Section code_;
};

}  // namespace lanewise::compiler::spirv
