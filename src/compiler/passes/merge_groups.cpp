// A short workgroup spends its life waiting: for one load, then at each barrier. When a thread does the work of several
// workgroups, their loads are in flight together, they share the barriers, and what they have in common is done once.
#include "compiler/passes/merge_groups.hpp"

#include <llvm/IR/ReplaceConstant.h>

#include "compiler/passes/arguments.hpp"
#include "compiler/passes/interleave.hpp"
#include "compiler/passes/steps.hpp"
#include "compiler/passes/uniformity.hpp"
#include "core/abi.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

constexpr std::uint32_t kMaxMerged = 4;
/// Of the merged code. Past these, registers or memory would limit how many threads a multiprocessor holds.
constexpr std::size_t kMaxInstructions = 1200;
constexpr std::uint64_t kMaxWorkgroupBytes = 16 << 10;
constexpr std::uint64_t kMaxWorkgroupBytesPerThread = 64;

/// Above this bit, a reported site says which of the merged workgroups failed.
constexpr unsigned kSiteBits = 28;

/// Workgroups that wait for each other must not be put in step.
bool may_merge(Instruction& instruction) {
  if (const std::optional<Op> op = op_of(&instruction))
    return *op <= Op::Opaque || is_contained({Op::Guard, Op::Report, Op::Argument}, *op);
  if (const auto* call = dyn_cast<CallInst>(&instruction)) return !call->isInlineAsm();
  const Use* pointer = pointer_operand(instruction);
  if (pointer == nullptr) return !isa<FenceInst, AllocaInst>(instruction);
  const bool listens = instruction.isAtomic() && !instruction.use_empty();
  return !instruction.isVolatile() && !(listens && (*pointer)->getType()->getPointerAddressSpace() == kBuffer);
}

/// Loops keep loads in flight by themselves, and merging them crowds the cache, unless the workgroups share loads.
bool gains_in_loops(const Sequence& sequence, const GroupDependence& dependence) {
  return all_of(sequence, [&](const Construct& construct) {
    if (construct.kind != Construct::Kind::Loop)
      return gains_in_loops(construct.body, dependence) && gains_in_loops(construct.otherwise, dependence);
    std::vector<Instruction*> loads = instructions_in(construct.body);
    std::erase_if(loads,
                  [](Instruction* load) { return !isa<LoadInst>(load) || getLoadStoreAddressSpace(load) != kBuffer; });
    return loads.empty() || any_of(loads, [&](const Instruction* load) { return !dependence.varies(load); });
  });
}

bool keeps_in_step(const Sequence& sequence, const GroupDependence& dependence, const Uniformity& uniformity) {
  return all_of(sequence, [&](const Construct& construct) {
    if (construct.kind == Construct::Kind::Block) return true;
    if (dependence.varies(construct) && (construct.kind == Construct::Kind::Loop || uniformity.has_barrier(construct)))
      return false;
    return keeps_in_step(construct.body, dependence, uniformity) &&
           keeps_in_step(construct.otherwise, dependence, uniformity);
  });
}

std::uint32_t most_that_fit(const KernelForm& kernel) {
  const KernelInterface& interface = kernel.program.interface;
  const std::uint64_t room =
      std::min(kMaxWorkgroupBytes, kMaxWorkgroupBytesPerThread * interface.workgroup_size->volume());
  std::uint32_t count = kMaxMerged;
  while (count > 1 &&
         (count * kernel.entry().getInstructionCount() > kMaxInstructions || count * interface.workgroup_bytes > room))
    count /= 2;
  return count;
}

std::vector<CallInst*> calls_along_x(Function& function, Op op) {
  std::vector<CallInst*> calls = calls_to(function, op);
  std::erase_if(calls, [](const CallInst* call) { return constant_operand(*call, 0) != 0; });
  return calls;
}

SmallVector<Constant*> workgroup_variables(Module& module) {
  SmallVector<Constant*> variables;
  for (GlobalVariable& global : module.globals()) {
    if (global.getAddressSpace() == kWorkgroup) variables.push_back(&global);
  }
  return variables;
}

/// The first group has the variable itself. The parts of dynamic memory lie one after another.
Value* own_variable(IRBuilder<>& builder, GlobalVariable& variable, std::uint32_t group) {
  if (group == 0) return &variable;
  if (variable.isDeclaration()) {
    Value* bytes = emit_at(builder, Op::Argument, offsetof(abi::Header, dynamic_shared_bytes), builder.getInt32Ty());
    Value* pitch = builder.CreateAnd(builder.CreateAdd(bytes, builder.getInt32(15)), ~15U);
    return builder.CreatePtrAdd(&variable, builder.CreateMul(pitch, builder.getInt32(group)));
  }
  auto* copy = new GlobalVariable(*variable.getParent(), variable.getValueType(), false, variable.getLinkage(),
                                  variable.getInitializer(), variable.getName(), nullptr, GlobalValue::NotThreadLocal,
                                  kWorkgroup);
  copy->setAlignment(variable.getAlign());
  return copy;
}

Value* true_width(IRBuilderBase& builder, const KernelForm& kernel) {
  return emit_at(builder, Op::Argument, kernel.program.layout.size - 8, builder.getInt32Ty());
}

/// The first workgroups of the dispatch run the merged code. Those that are left over run the kernel as it was.
void add_merged_code(KernelForm& kernel, Function& model, const Sequence& body, const GroupDependence& dependence,
                     std::uint32_t count) {
  Function& entry = kernel.entry();
  const std::vector<CallInst*> old_ids = calls_along_x(entry, Op::GroupId);
  BasicBlock* single = &entry.front();
  IRBuilder<> builder(BasicBlock::Create(entry.getContext(), "", &entry, single));
  kernel.program.layout.size += 8;
  Value* width = true_width(builder, kernel);
  Value* id = emit_at(builder, Op::GroupId, 0);
  Value* merged = builder.CreateUDiv(width, builder.getInt32(count));
  Value* single_id = builder.CreateNSWAdd(id, builder.CreateNSWMul(merged, builder.getInt32(count - 1)));
  for (CallInst* old : old_ids) replace(*old, single_id);
  BasicBlock* together = BasicBlock::Create(entry.getContext(), "", &entry);
  builder.CreateCondBr(builder.CreateICmpULT(id, merged), together, single);

  builder.SetInsertPoint(together);
  const SmallVector<Constant*> variables = workgroup_variables(*kernel.module);
  Value* first_id = builder.CreateMul(id, builder.getInt32(count), "", true, true);
  SmallVector<GroupValues> groups(count);
  for (const auto [index, group] : enumerate(groups)) {
    Value* own_id = builder.CreateAdd(first_id, builder.getInt32(index), "", true, true);
    group.site_tag = index << kSiteBits;
    for (CallInst* call : calls_along_x(model, Op::GroupId)) group[call] = own_id;
    for (Constant* variable : variables)
      group[variable] = own_variable(builder, *cast<GlobalVariable>(variable), index);
  }
  interleave(builder, body, dependence, groups);
  builder.CreateRetVoid();
  for (CallInst* call : calls_along_x(entry, Op::GridSize)) replace(*call, width);
}

}  // namespace

FaultOrigin origin_of_fault(IRBuilderBase& builder, const KernelForm& kernel, std::uint32_t count, Value* site) {
  Value* id = emit_at(builder, Op::GroupId, 0);
  if (count == 1) return {site, id};
  Value* merged = builder.CreateUDiv(true_width(builder, kernel), builder.getInt32(count));
  Value* skipped =
      builder.CreateMul(builder.CreateBinaryIntrinsic(Intrinsic::umin, id, merged), builder.getInt32(count - 1));
  return {builder.CreateAnd(site, (1U << kSiteBits) - 1),
          builder.CreateAdd(builder.CreateAdd(id, skipped), builder.CreateLShr(site, kSiteBits))};
}

void merge_groups(KernelForm& kernel, Binary& binary) {
  Function& entry = kernel.entry();
  const bool has_room = kernel.program.layout.size + 8 <= abi::kMaxArgumentBytes;
  if (!has_room || !kernel.program.interface.workgroup_size || !all_of(instructions(entry), may_merge)) return;
  const std::uint32_t count = most_that_fit(kernel);
  if (count == 1) return;

  convertUsersOfConstantsToInstructions(workgroup_variables(*kernel.module));
  ValueToValueMapTy copies;
  Function* model = CloneFunction(&entry, copies);
  for (Instruction& original : instructions(entry))
    cast<Instruction>(copies[&original])->setDebugLoc(original.getDebugLoc());
  const Sequence body = structurize(*model);
  const Uniformity uniformity(body);
  const GroupDependence dependence(body);
  const bool merges = !uniformity.has_divergent_barrier() && keeps_in_step(body, dependence, uniformity) &&
                      gains_in_loops(body, dependence);
  if (merges) add_merged_code(kernel, *model, body, dependence, count);
  model->eraseFromParent();
  if (!merges) return;
  run_llvm_passes(entry, "instsimplify,simplifycfg,early-cse");
  settle_guards(kernel);
  binary.merged_groups = count;
}

}  // namespace lanewise::compiler
