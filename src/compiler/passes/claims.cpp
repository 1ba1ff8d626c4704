// A claim is something that would make a kernel faster, and that may be true of a given launch: that a check passes, or
// that an index does not wrap, or that rows are aligned. `state_claims` numbers them and writes their proof, and
// `assume_facts` cashes them in.
#include "compiler/passes/arguments.hpp"
#include "compiler/passes/range_steps.hpp"
#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

constexpr StringLiteral kClaim = "lw.claim";

/// The condition of a guard or a report; null for any other instruction.
Use* test_of(Instruction& check) {
  const std::optional<Op> op = op_of(&check);
  return op == Op::Guard ? &check.getOperandUse(1) : op == Op::Report ? &check.getOperandUse(0) : nullptr;
}

/// What addresses are computed from. Once LLVM knows that this arithmetic does not wrap, it can move constants into the
/// accesses and step pointers through loops, as it does for C++'s signed integers.
SetVector<Instruction*> index_arithmetic(Function& entry) {
  SetVector<Instruction*> found;
  const auto add_operands = [&](Instruction& user) {
    for (Value* operand : user.operands()) {
      const bool is_index = operand->getType()->isIntegerTy(32) || operand->getType()->isIntegerTy(64);
      if (is_index && isa<BinaryOperator, CastInst, PHINode, SelectInst>(operand))
        found.insert(cast<Instruction>(operand));
    }
  };
  for (GetElementPtrInst* offset : all_of_kind<GetElementPtrInst>(entry)) add_operands(*offset);
  for (std::size_t i = 0; i < found.size(); ++i) add_operands(*found[i]);
  return found;
}

/// The arguments that an index is multiplied by, and the buffers. Where they are round, so is the start of each row.
SetVector<Instruction*> pitches_and_buffers(KernelForm& kernel, const SetVector<Instruction*>& arithmetic) {
  SetVector<Instruction*> found;
  for (Instruction* product : arithmetic) {
    if (product->getOpcode() != Instruction::Mul) continue;
    for (Value* factor : product->operands()) {
      if (isa<SExtInst, ZExtInst>(factor)) factor = cast<Instruction>(factor)->getOperand(0);
      auto* load = dyn_cast<LoadInst>(factor);
      const bool is_given = as_op(factor, Op::Argument) || (load != nullptr && inlined_place(kernel.program, *load));
      if (is_given && factor->getType()->isIntegerTy(32)) found.insert(cast<Instruction>(factor));
    }
  }
  for (CallInst* argument : calls_to(kernel.entry(), Op::Argument)) {
    const std::optional<unsigned> parameter = parameter_at(kernel.program, argument);
    if (parameter && argument->getType()->isPointerTy() && !kernel.program.layout.slots[*parameter].can_inline)
      found.insert(argument);
  }
  return found;
}

/// Four words make the widest access.
unsigned round_step(const Instruction& argument) { return argument.getType()->isPointerTy() ? 16 : 4; }

class Claims {
 public:
  /// The analysis knows only scalars, so it reads a copy in which vectors are split.
  explicit Claims(KernelForm& kernel)
      : proof_(kernel.program.proof), copy_(scalar_copy(kernel.entry())), steps_(*copy_, kernel.program) {}
  Claims(const Claims&) = delete;
  ~Claims() { copy_->eraseFromParent(); }

  void state(Instruction& instruction) {
    const std::optional<Step> truth = steps_.is_full() ? std::nullopt : claim_of(instruction);
    if (!truth) return;
    const auto [place, is_new] = numbers_.try_emplace(*truth, proof_.claims.size());
    if (is_new) proof_.claims.push_back(*truth);
    Constant* number = IRBuilder<>(&instruction).getInt32(place->second);
    instruction.setMetadata(kClaim, MDNode::get(instruction.getContext(), ConstantAsMetadata::get(number)));
  }

 private:
  using Step = RangeSteps::Step;

  Function* scalar_copy(Function& entry) {
    Function* copy = CloneFunction(&entry, copies_);
    run_llvm_passes(*copy, "scalarizer<load-store>,early-cse");
    return copy;
  }

  Step range_of(const Use& use) {
    Value* copy = isa<Constant>(use) ? use.get() : static_cast<Value*>(copies_.lookup(use));
    if (copy == nullptr) return steps_.unknown(use->getType()->getIntegerBitWidth());
    return steps_.in_block(copy, cast<BasicBlock>(copies_[cast<Instruction>(use.getUser())->getParent()]));
  }

  std::optional<Step> claim_of(Instruction& instruction) {
    if (const Use* test = test_of(instruction)) {
      const Step value = range_of(*test);
      return op_of(&instruction) == Op::Guard ? value : steps_.compare(value, CmpInst::ICMP_EQ, steps_.constant(0, 1));
    }
    if (isa<CallInst, LoadInst>(instruction)) {
      Value* copy = copies_.lookup(&instruction);
      if (copy == nullptr) return std::nullopt;
      const Step value = steps_.in_block(copy, &copy_->front());
      const Step rest = steps_.apply(RangeOp::And, value, steps_.constant(round_step(instruction) - 1, 32));
      return steps_.compare(rest, CmpInst::ICMP_EQ, steps_.constant(0, 32));
    }
    if (!instruction.getOperand(0)->getType()->isIntegerTy(32)) return std::nullopt;
    if (isa<ZExtInst>(instruction)) {
      const Step value = range_of(instruction.getOperandUse(0));
      return steps_.compare(value, CmpInst::ICMP_SGE, steps_.constant(0, 32));
    }
    static const std::map<unsigned, RangeOp> kWrapping{{Instruction::Add, RangeOp::Add},
                                                       {Instruction::Sub, RangeOp::Subtract},
                                                       {Instruction::Mul, RangeOp::Multiply},
                                                       {Instruction::Shl, RangeOp::ShiftLeft}};
    const auto found = kWrapping.find(instruction.getOpcode());
    if (found == kWrapping.end()) return std::nullopt;
    const Step left = range_of(instruction.getOperandUse(0));
    return steps_.fits(found->second, left, range_of(instruction.getOperandUse(1)));
  }

  RangeProof& proof_;
  ValueToValueMapTy copies_;
  Function* copy_;
  RangeSteps steps_;
  DenseMap<Step, std::uint32_t> numbers_;
};

void assume(Instruction& instruction) {
  if (const Use* test = test_of(instruction)) {
    // The proof holds throughout the block, and the select after a guarded load has the same condition.
    Constant* passed = ConstantInt::getBool(instruction.getContext(), op_of(&instruction) == Op::Guard);
    if (!isa<Constant>(test->get())) {
      test->get()->replaceUsesWithIf(passed, [&](Use& use) {
        return !isa<PHINode>(use.getUser()) && cast<Instruction>(use.getUser())->getParent() == instruction.getParent();
      });
    }
  } else if (instruction.getType()->isPointerTy()) {
    cast<CallInst>(instruction)
        .addRetAttr(Attribute::getWithAlignment(instruction.getContext(), Align(round_step(instruction))));
  } else if (isa<CallInst, LoadInst>(instruction)) {
    Value* round = IRBuilder<>(instruction.getNextNode()).CreateAnd(&instruction, 0U - round_step(instruction));
    instruction.replaceUsesWithIf(round, [&](Use& use) { return use.getUser() != round; });
  } else if (isa<ZExtInst>(instruction)) {
    instruction.setNonNeg();
  } else {
    instruction.setHasNoSignedWrap();
  }
}

}  // namespace

void state_claims(KernelForm& kernel) {
  Claims claims(kernel);
  for (CallInst* call : all_of_kind<CallInst>(kernel.entry())) {
    if (test_of(*call) != nullptr) claims.state(*call);
  }
  const SetVector<Instruction*> arithmetic = index_arithmetic(kernel.entry());
  for (Instruction* instruction : arithmetic) claims.state(*instruction);
  for (Instruction* argument : pitches_and_buffers(kernel, arithmetic)) claims.state(*argument);
}

void assume_facts(KernelForm& kernel, const Facts& facts) {
  for (Instruction& instruction : instructions(kernel.entry())) {
    const MDNode* claim = instruction.getMetadata(kClaim);
    if (claim == nullptr) continue;
    if (facts.has(mdconst::extract<ConstantInt>(claim->getOperand(0))->getZExtValue())) assume(instruction);
    instruction.setMetadata(kClaim, nullptr);
  }
  fold_guards(kernel.entry());
}

}  // namespace lanewise::compiler
