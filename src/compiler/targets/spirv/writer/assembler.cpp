#include "compiler/targets/spirv/writer/assembler.hpp"

#include <llvm/ADT/STLExtras.h>

#include <cstring>

namespace lanewise::compiler::spirv {
namespace {

constexpr std::uint32_t kVersion = 0x10500;

/// `before`, then the text with its terminator, then `after`.
Words with_text(Words before, llvm::StringRef text, const Words& after = {}) {
  const std::size_t start = before.size();
  before.resize(start + text.size() / 4 + 1);
  std::memcpy(&before[start], text.data(), text.size());
  before.append(after);
  return before;
}

}  // namespace

Assembler::Assembler() {
  for (const auto capability :
       {spv::CapabilityShader, spv::CapabilityInt64, spv::CapabilityPhysicalStorageBufferAddresses})
    require(capability);
}

void Assembler::append(Section& section, spv::Op opcode, llvm::ArrayRef<std::uint32_t> operands) {
  section.push_back((operands.size() + 1) << spv::WordCountShift | opcode);
  llvm::append_range(section, operands);
}

Id Assembler::define(Section& section, spv::Op opcode, Id type, const Words& operands) {
  const Id id = fresh();
  Words all = type != 0 ? Words{type, id} : Words{id};
  all.append(operands);
  append(section, opcode, all);
  return id;
}

void Assembler::set_mode(const Words& operands) {
  Words all{function_};
  all.append(operands);
  append(modes_, spv::OpExecutionMode, all);
}

Id Assembler::shared(spv::Op opcode, Id type, const Words& operands) {
  Words key{opcode, type};
  key.append(operands);
  Id& id = shared_[key];
  if (id == 0) id = distinct(opcode, type, operands);
  return id;
}

Id Assembler::distinct(spv::Op opcode, Id type, const Words& operands) {
  return define(globals_, opcode, type, operands);
}

Id Assembler::variable(spv::StorageClass storage, Id contents, Id initializer) {
  const Id type = pointer_type(storage, contents);
  const Words operands = initializer != 0 ? Words{storage, initializer} : Words{storage};
  if (storage == spv::StorageClassFunction) return define(locals_, spv::OpVariable, type, operands);
  return interface_.emplace_back(distinct(spv::OpVariable, type, operands));
}

Id Assembler::compute(spv::Op opcode, Id type, const Words& operands) { return define(code_, opcode, type, operands); }

Id Assembler::compute(GLSLstd450 function, Id type, Words operands) {
  operands.insert(operands.begin(), {library_, function});
  return compute(spv::OpExtInst, type, operands);
}

std::string Assembler::finish(spv::MemoryModel model) {
  const Id nothing = shared(spv::OpTypeVoid, 0);
  const Id signature = shared(spv::OpTypeFunction, 0, {nothing});
  const Id first_label = fresh();

  Section all{spv::MagicNumber, kVersion, 0, next_id_, 0};
  for (const std::uint32_t capability : capabilities_) append(all, spv::OpCapability, capability);
  for (const llvm::StringRef extension : extensions_) append(all, spv::OpExtension, with_text({}, extension));
  append(all, spv::OpExtInstImport, with_text({library_}, "GLSL.std.450"));
  append(all, spv::OpMemoryModel, {spv::AddressingModelPhysicalStorageBuffer64, model});
  append(all, spv::OpEntryPoint, with_text({spv::ExecutionModelGLCompute, function_}, "main", interface_));
  for (const Section* section : {&modes_, &decorations_, &globals_}) llvm::append_range(all, *section);
  append(all, spv::OpFunction, {nothing, function_, spv::FunctionControlMaskNone, signature});
  append(all, spv::OpLabel, first_label);
  for (const Section* section : {&locals_, &code_}) llvm::append_range(all, *section);
  append(all, spv::OpFunctionEnd, {});
  return {reinterpret_cast<const char*>(all.data()), all.size() * sizeof(std::uint32_t)};
}

}  // namespace lanewise::compiler::spirv
