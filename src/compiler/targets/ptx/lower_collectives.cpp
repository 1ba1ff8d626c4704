// Lanes that part need not meet again by themselves, so `activemask` may name fewer than WGSL counts as active. For
// WGSL the active lanes are therefore worked out, with a vote at each branch that may part them.
#include <llvm/IR/IntrinsicsNVPTX.h>

#include <array>

#include "compiler/passes/uniformity.hpp"
#include "compiler/targets/ptx/steps.hpp"

namespace lanewise::compiler::ptx {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

constexpr unsigned kLanes = 32;

/// In the order of `Reduction`.
constexpr std::array<Intrinsic::ID, 9> kReductions{
    Intrinsic::nvvm_redux_sync_add, Intrinsic::not_intrinsic,        Intrinsic::nvvm_redux_sync_min,
    Intrinsic::nvvm_redux_sync_max, Intrinsic::nvvm_redux_sync_umin, Intrinsic::nvvm_redux_sync_umax,
    Intrinsic::nvvm_redux_sync_and, Intrinsic::nvvm_redux_sync_or,   Intrinsic::nvvm_redux_sync_xor};

bool is_collective(const Instruction& instruction) {
  return is_contained({Op::SubgroupBarrier, Op::Ballot, Op::Shuffle, Op::FirstLane, Op::Reduce}, op_of(&instruction));
}

bool has_collective(const Sequence& sequence) {
  return any_of(sequence, [](const Construct& construct) {
    if (construct.kind == Construct::Kind::Block) return any_of(*construct.block, is_collective);
    return has_collective(construct.body) || has_collective(construct.otherwise);
  });
}

Value* word(IRBuilder<>& builder, Intrinsic::ID id, ArrayRef<Value*> operands = {}) {
  return builder.CreateIntrinsic(builder.getInt32Ty(), id, operands);
}

/// Reading from the lane whose number differs in fixed bits needs no register for that number.
Value* shuffle(IRBuilder<>& builder, Value* members, Value* value, Value* lane) {
  Value* own = nullptr;
  ConstantInt* bits = nullptr;
  const bool flips = match(lane, m_Xor(m_Value(own), m_ConstantInt(bits))) && op_of(own) == Op::LaneId;
  return word(builder, flips ? Intrinsic::nvvm_shfl_sync_bfly_i32 : Intrinsic::nvvm_shfl_sync_idx_i32,
              {members, value, flips ? bits : lane, builder.getInt32(kLanes - 1)});
}

/// Without `known_active`, the lanes that happen to be together are the active ones.
Value* lowered(CallInst& call, Value* known_active) {
  IRBuilder<> builder(&call);
  const auto active = [&] {
    return known_active != nullptr ? known_active : word(builder, Intrinsic::nvvm_activemask);
  };
  const auto members = [&] { return match(call.getArgOperand(0), m_Zero()) ? active() : call.getArgOperand(0); };
  switch (*op_of(&call)) {
    case Op::SubgroupBarrier:
      return builder.CreateIntrinsic(call.getType(), Intrinsic::nvvm_bar_warp_sync, {members()});
    case Op::Ballot:
      if (constant_operand(call, 2) != 0) return builder.getInt32(0);
      if (match(call.getArgOperand(0), m_Zero()) && match(call.getArgOperand(1), m_One())) return active();
      return word(builder, Intrinsic::nvvm_vote_ballot_sync, {members(), call.getArgOperand(1)});
    case Op::Shuffle:
      return shuffle(builder, members(), call.getArgOperand(1), call.getArgOperand(2));
    case Op::FirstLane:
      return builder.CreateBinaryIntrinsic(Intrinsic::cttz, active(), builder.getTrue());
    default:
      return word(builder, kReductions[constant_operand(call, 1)], {call.getArgOperand(0), active()});
  }
}

void lower_block(BasicBlock& block, Value* active) {
  for (Instruction& instruction : make_early_inc_range(block)) {
    if (is_collective(instruction)) replace(instruction, lowered(cast<CallInst>(instruction), active));
  }
}

/// The lanes of `active` that take the block's branch to `target`.
Value* lanes_taking(BasicBlock& block, const BasicBlock* target, Value* active) {
  auto* branch = cast<BranchInst>(block.getTerminator());
  IRBuilder<> builder(branch);
  Value* taken = word(builder, Intrinsic::nvvm_vote_ballot_sync, {active, branch->getCondition()});
  return branch->getSuccessor(0) == target ? taken : builder.CreateXor(taken, active);
}

void lower_sequence(const Sequence& sequence, const Uniformity& uniformity, Value* active) {
  for (const auto [index, construct] : enumerate(sequence)) {
    if (construct.kind == Construct::Kind::Block) lower_block(*construct.block, active);
    for (const Sequence* inside : {&construct.body, &construct.otherwise}) {
      if (!has_collective(*inside)) continue;
      BasicBlock* first = inside->front().block;
      Value* lanes = active;
      if (uniformity.is_divergent(construct) && construct.kind == Construct::Kind::If) {
        lanes = lanes_taking(*construct.block, first, active);
      } else if (uniformity.is_divergent(construct)) {
        PHINode* staying = PHINode::Create(active->getType(), 2, "", first->begin());
        staying->addIncoming(active, sequence[index - 1].block);
        staying->addIncoming(lanes_taking(*construct.block, first, staying), construct.block);
        lanes = staying;
      }
      lower_sequence(*inside, uniformity, lanes);
    }
  }
}

/// The last subgroup may be short.
Value* present_lanes(Function& entry, std::uint32_t threads) {
  IRBuilder<> builder(&entry.front(), entry.front().getFirstNonPHIOrDbgOrAlloca());
  if (threads % kLanes == 0) return builder.getInt32(~0U);
  Value* is_full = builder.CreateICmpULT(emit(builder, Op::LocalIndex), builder.getInt32(threads - threads % kLanes));
  return builder.CreateSelect(is_full, builder.getInt32(~0U), builder.getInt32((1U << threads % kLanes) - 1));
}

}  // namespace

bool is_native(const CallInst& reduction, unsigned sm) {
  return sm >= 80 && op_of(&reduction) == Op::Reduce && reduction.getType()->isIntegerTy(32) &&
         kReductions[constant_operand(reduction, 1)] != Intrinsic::not_intrinsic;
}

void lower_collectives(KernelForm& kernel) {
  Function& entry = kernel.entry();
  const KernelInterface& interface = kernel.program.interface;
  if (interface.language == Language::Cuda || none_of(instructions(entry), is_collective)) {
    for (BasicBlock& block : entry) lower_block(block, nullptr);
    return;
  }
  const Sequence body = structurize(entry);
  lower_sequence(body, Uniformity(body), present_lanes(entry, interface.workgroup_size->volume()));
  run_llvm_passes(entry, "instsimplify,simplifycfg");
}

}  // namespace lanewise::compiler::ptx
