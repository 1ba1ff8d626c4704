#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

constexpr unsigned kLanes = 32;

class Expansion {
 public:
  explicit Expansion(CallInst& call)
      : call_(call),
        op_(*op_of(&call)),
        reduction_(static_cast<Reduction>(constant_operand(call, 1))),
        builder_(&call) {}

  void run() {
    lane_ = emit(builder_, Op::LaneId);
    active_ = emit(builder_, Op::Ballot, {builder_.getInt32(0), builder_.getTrue(), builder_.getInt32(0)});
    Instruction* if_full = nullptr;
    Instruction* if_not = nullptr;
    SplitBlockAndInsertIfThenElse(builder_.CreateICmpEQ(active_, builder_.getInt32(~0U)), &call_, &if_full, &if_not);
    builder_.SetInsertPoint(if_full);
    Value* full = by_doubling();
    Value* partial = lane_by_lane(*if_not);
    builder_.SetInsertPoint(&call_);
    PHINode* result = builder_.CreatePHI(call_.getType(), 2);
    result->addIncoming(full, if_full->getParent());
    result->addIncoming(partial, if_not->getParent());
    replace(call_, result);
  }

 private:
  Value* combine(Value* a, Value* b) { return emit_reduction(builder_, reduction_, a, b); }

  Value* by_doubling() {
    const auto from = [&](Value* value, Value* lane) {
      return emit_shuffle(builder_, builder_.getInt32(~0U), value, lane);
    };
    const auto from_below = [&](Value* value, unsigned gap) {
      return from(value, builder_.CreateSub(lane_, builder_.getInt32(gap)));
    };
    Value* value = call_.getArgOperand(0);
    for (unsigned gap = 1; gap < kLanes; gap *= 2) {
      if (op_ == Op::Reduce) {
        value = combine(value, from(value, builder_.CreateXor(lane_, gap)));
      } else {
        Value* longer = combine(from_below(value, gap), value);
        value = builder_.CreateSelect(builder_.CreateICmpUGE(lane_, builder_.getInt32(gap)), longer, value);
      }
    }
    if (op_ != Op::ExclusiveScan) return value;
    Value* shifted = from_below(value, 1);
    return builder_.CreateSelect(builder_.CreateIsNull(lane_), identity_of(reduction_, value->getType()), shifted);
  }

  Value* lane_by_lane(Instruction& place) {
    BasicBlock* before = place.getParent();
    BasicBlock* loop = SplitBlock(before, &place);
    BasicBlock* after = SplitBlock(loop, &place);
    loop->getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(loop);
    PHINode* left = builder_.CreatePHI(builder_.getInt32Ty(), 2);
    PHINode* total = builder_.CreatePHI(call_.getType(), 2);
    Value* source = builder_.CreateBinaryIntrinsic(Intrinsic::cttz, left, builder_.getTrue());
    Value* next = combine(total, emit_shuffle(builder_, active_, call_.getArgOperand(0), source));
    if (op_ != Op::Reduce) {
      next = builder_.CreateSelect(
          builder_.CreateICmp(op_ == Op::InclusiveScan ? CmpInst::ICMP_ULE : CmpInst::ICMP_ULT, source, lane_), next,
          total);
    }
    Value* rest = builder_.CreateAnd(left, builder_.CreateSub(left, builder_.getInt32(1)));
    builder_.CreateCondBr(builder_.CreateIsNotNull(rest), loop, after);
    left->addIncoming(active_, before);
    left->addIncoming(rest, loop);
    total->addIncoming(identity_of(reduction_, call_.getType()), before);
    total->addIncoming(next, loop);
    return next;
  }

  CallInst& call_;
  Op op_;
  Reduction reduction_;
  IRBuilder<> builder_;
  Value* lane_ = nullptr;
  Value* active_ = nullptr;
};

}  // namespace

void expand_reductions(KernelForm& kernel, function_ref<bool(const CallInst&)> is_native) {
  for (CallInst* call : all_of_kind<CallInst>(kernel.entry())) {
    const std::optional<Op> op = op_of(call);
    if ((op == Op::Reduce || op == Op::InclusiveScan || op == Op::ExclusiveScan) && !is_native(*call))
      Expansion(*call).run();
  }
}

}  // namespace lanewise::compiler
