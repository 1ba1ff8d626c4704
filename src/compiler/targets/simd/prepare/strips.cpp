#include "compiler/targets/simd/prepare/strips.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/cut_barriers.hpp"
#include "compiler/passes/guards.hpp"
#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/vectorize.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

/// A workgroup narrower than this, and tall, is likely to be the only one in its row of the grid.
constexpr std::uint32_t kMinRow = 4;

bool is_id(const Value* value, Op op, unsigned axis) {
  return op_of(value) == op && constant_operand(*cast<CallInst>(value), 0) == axis;
}

/// Whether invocations may share something through the instruction, or wait for each other.
bool can_meet(Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  if (call != nullptr) return op_of(call) && (call->isConvergent() || op_of(call) == Op::LocalIndex);
  const Use* pointer = pointer_operand(instruction);
  if (pointer != nullptr && (*pointer)->getType()->getPointerAddressSpace() == kWorkgroup) return true;
  const bool only_writes = isa<StoreInst, AtomicRMWInst>(instruction) && instruction.use_empty();
  return instruction.isVolatile() || (instruction.isAtomic() && !only_writes);
}

/// Whether the ids on the x axis appear only as `group * size + local`.
bool uses_only_global_x(Function& entry, std::uint32_t size) {
  const auto is_start = [&](Value* value) {
    Value* group = nullptr;
    return match(value, m_c_Mul(m_Value(group), m_SpecificInt(size))) && is_id(group, Op::GroupId, 0);
  };
  const auto is_global = [&](User* sum) {
    return isa<AddOperator>(sum) && any_of(sum->operand_values(), is_start) &&
           any_of(sum->operand_values(), [](Value* term) { return is_id(term, Op::LocalId, 0); });
  };
  return all_of(instructions(entry), [&](Instruction& value) {
    if (is_id(&value, Op::GroupId, 0)) return all_of(value.users(), is_start);
    return !(is_start(&value) || is_id(&value, Op::LocalId, 0)) || all_of(value.users(), is_global);
  });
}

CallInst* place_in_row(IRBuilderBase& builder) {
  CallInst* id = emit_at(builder, Op::LocalId, 0);
  id->addRangeRetAttr(ConstantRange(APInt(32, 0), APInt(32, kStripLength)));
  return id;
}

void rewrite_ids(Function& entry, Dim3 size) {
  for (CallInst* call : all_of_kind<CallInst>(entry)) {
    IRBuilder<> builder(call);
    if (is_id(call, Op::LocalId, 0)) {
      replace(*call, place_in_row(builder));
    } else if (is_id(call, Op::GroupId, 0) && size.x == 1) {
      Value* first = builder.Insert(call->clone());
      replace(*call, builder.CreateAdd(first, place_in_row(builder)));
    } else if (op_of(call) == Op::LocalId) {
      CallInst* row = emit_at(builder, Op::GroupId, kRowAxes + constant_operand(*call, 0));
      row->setAttributes(call->getAttributes());
      replace(*call, row);
    }
  }
}

/// Whether a loop reads what is the same for all rows, such as a matrix's columns. The rows should then run close
/// together in time, while that is in the cache.
bool rows_share_loads(Function& entry) {
  const ValueSet by_x = derived_from_ids(entry);
  SmallVector<Value*> rows;
  for (Instruction& value : instructions(entry)) {
    if (is_id(&value, Op::GroupId, kRowAxes + 1)) rows.push_back(&value);
  }
  const ValueSet by_y = derived_from(rows);
  const DominatorTree dominators(entry);
  const LoopInfo loops(dominators);
  return any_of(all_of_kind<LoadInst>(entry), [&](LoadInst* load) {
    return loops.getLoopFor(load->getParent()) != nullptr && by_x.contains(load) && !by_y.contains(load);
  });
}

}  // namespace

std::optional<Dim3> join_workgroups(KernelForm& kernel) {
  Function& entry = kernel.entry();
  const std::optional<Dim3> size = kernel.program.interface.workgroup_size;
  if (!size || size->x > kStripLength || !calls_to(entry, Op::Barrier).empty()) return std::nullopt;
  if (size->volume() == size->x ? size->x >= kSubgroupSize : size->x < kMinRow) return std::nullopt;

  pin_reported_loads(entry);
  run_llvm_passes(entry, "scalarizer,early-cse,adce");
  const bool moves_along_x = any_of(instructions(entry), [](Instruction& id) { return is_id(&id, Op::GroupId, 0); });
  if (!moves_along_x || any_of(instructions(entry), can_meet)) return std::nullopt;
  if (size->x != 1 && !uses_only_global_x(entry, size->x)) return std::nullopt;
  rewrite_ids(entry, *size);
  kernel.program.interface.workgroup_size = Dim3(kStripLength);
  return size;
}

Strips plan_strips(KernelForm& kernel, Dim3 size, unsigned width) {
  const std::uint32_t unit = std::max(width / size.x, 1U);
  const bool is_short = size.volume() != size.x && rows_share_loads(kernel.entry());
  return {size, unit, is_short ? unit : kStripLength / size.x / unit * unit};
}

}  // namespace lanewise::compiler::simd
