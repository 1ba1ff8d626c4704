// A claim is something that would make a kernel faster, and that may be true of a given launch: that a check passes, or
// that an index does not wrap, or that rows are aligned. `state_claims` numbers them and writes their proof, and
// `assume_facts` cashes them in.
#include "compiler/passes/arguments.hpp"
#include "compiler/passes/counted_loops.hpp"
#include "compiler/passes/marks.hpp"
#include "compiler/passes/narrow_checks.hpp"
#include "compiler/passes/range_steps.hpp"
#include "compiler/passes/reciprocals.hpp"
#include "compiler/passes/steady_values.hpp"
#include "compiler/passes/steps.hpp"
#include "core/abi.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

/// The marks. Each holds the number of its claim.
constexpr StringLiteral kClaim = "lw.claim";
/// A guard's `WideCheck` can be narrowed.
constexpr StringLiteral kNarrow = "lw.narrow";
/// A pitch or a buffer's address is a multiple of `round_step`.
constexpr StringLiteral kRound = "lw.round";
/// The test of a `CountedLoop` fails the second time.
constexpr StringLiteral kOnce = "lw.once";
/// A buffer's size is under 4 GiB.
constexpr StringLiteral kShort = "lw.short";
/// A divisor has one value. The claim that the dividend is small follows, and then the reciprocal's offset.
constexpr StringLiteral kSteady = "lw.steady";
/// An argument that decides a loop's length is 1. The claims that it is 2, and so on to `kMaxLength`, follow.
constexpr StringLiteral kLength = "lw.length";

constexpr std::uint32_t kMaxLength = 9;
constexpr std::size_t kMaxDivisors = 8;
/// What Vulkan's usual 256 bytes of push constants leave. A longer block costs each launch a copy.
constexpr std::uint32_t kShortBlockBytes = 240;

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

/// The arguments that an index is multiplied by, or their quotients, and the buffers. Where they are round, so is the
/// start of each row.
SetVector<Instruction*> pitches_and_buffers(KernelForm& kernel, const SetVector<Instruction*>& arithmetic) {
  SetVector<Instruction*> found;
  for (Instruction* product : arithmetic) {
    if (product->getOpcode() != Instruction::Mul) continue;
    for (Value* factor : product->operands()) {
      if (isa<SExtInst, ZExtInst>(factor)) factor = cast<Instruction>(factor)->getOperand(0);
      // LLVM can tell for itself whether a sum or a product is round.
      const bool is_opaque = isa<CallInst, LoadInst>(factor) ||
                             match(factor, m_CombineOr(m_IDiv(m_Value(), m_Value()), m_Shr(m_Value(), m_Value())));
      const bool is_given = is_opaque && !launch_inputs_of(kernel.program, factor).arguments.empty();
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

bool is_buffer_size(const Program& program, const CallInst& argument) {
  return any_of(zip(program.interface.parameters, program.layout.slots), [&](const auto& pair) {
    const auto& [parameter, slot] = pair;
    return parameter.kind == ParameterKind::Buffer &&
           constant_operand(argument, 0) == slot.offset + offsetof(abi::BufferSlot, size);
  });
}

/// Four words make the widest access.
unsigned round_step(const Instruction& argument) { return argument.getType()->isPointerTy() ? 16 : 4; }

class Claims {
 public:
  /// The analysis knows only scalars, so it reads a copy in which vectors are split.
  explicit Claims(KernelForm& kernel)
      : kernel_(kernel),
        proof_(kernel.program.proof),
        copy_(scalar_copy(kernel.entry())),
        steps_(*copy_, kernel.program) {}
  Claims(const Claims&) = delete;
  ~Claims() { copy_->eraseFromParent(); }

  void state(Instruction& instruction) {
    const std::optional<Step> truth = steps_.is_full() ? std::nullopt : claim_of(instruction);
    if (truth) set_numbers(instruction, kClaim, number(*truth));
  }

  void state_narrow(const WideCheck& check) {
    if (steps_.is_full()) return;
    const auto range = [&](Value* value) { return range_at(value, *check.guard); };
    const auto wide = [&](std::uint64_t value) { return steps_.constant(static_cast<std::int64_t>(value), 64); };
    Step index = wide(check.first + (1ULL << 31));
    for (const WideCheck::Term& term : check.terms)
      index = steps_.apply(RangeOp::Add, index, steps_.apply(RangeOp::Multiply, range(term.value), wide(term.factor)));
    Step truth = below(index, 3ULL << 31);
    truth = both(truth, below(range(check.test->getOperand(1)), check.scale << 31));
    if (check.whole_size != nullptr)
      truth = both(truth, below(steps_.apply(RangeOp::Remainder, range(check.whole_size), wide(check.scale)), 1));
    set_numbers(*check.guard, kNarrow, number(truth));
  }

  void state_round(Instruction& pitch) {
    Value* copy = copies_.lookup(&pitch);
    if (steps_.is_full() || copy == nullptr) return;
    const Step value = steps_.in_block(copy, &copy_->front());
    const Step rest = steps_.apply(RangeOp::And, value, steps_.constant(round_step(pitch) - 1, 32));
    set_numbers(pitch, kRound, number(below(rest, 1)));
  }

  void state_once(const CountedLoop& loop) {
    if (steps_.is_full()) return;
    const Step next = range_at(loop.next, *loop.latch->getTerminator());
    const Step bound = range_at(loop.bound, *loop.test);
    set_numbers(*loop.test, kOnce, number(steps_.compare(next, CmpInst::getInversePredicate(loop.predicate), bound)));
  }

  void state_short(CallInst& size) {
    if (!steps_.is_full()) set_numbers(size, kShort, number(below(range_at(&size, size), 1ULL << 32)));
  }

  void state_steady(Instruction& division, Value* steady) {
    if (steps_.is_full()) return;
    const Step divisor = range_at(steady, kernel_.entry().front().front());
    const std::optional<std::uint32_t> offset = reciprocal_of(divisor);
    if (!offset) return;
    const unsigned bits = division.getType()->getIntegerBitWidth();
    const Step is_small = below(range_of(division.getOperandUse(0)), 1ULL << 31);
    Step truth = steps_.compare(divisor, CmpInst::ICMP_EQ, divisor);
    truth = both(truth, below(steps_.apply(RangeOp::Subtract, divisor, steps_.constant(1, bits)), INT32_MAX));
    set_numbers(division, kSteady, {number(bits == 32 ? truth : both(truth, is_small)), number(is_small), *offset});
  }

  /// Each length is another variant, which only a large launch repays.
  void state_length(Instruction& argument) {
    // A claim that fails takes with it the others that share its bit.
    if (steps_.is_full() || !argument.getType()->isIntegerTy(32) || proof_.claims.size() + kMaxLength > Facts::kBits)
      return;
    const Step value = range_at(&argument, kernel_.entry().front().front());
    const Step is_large = steps_.compare(steps_.threads(), CmpInst::ICMP_UGE, steps_.constant(kLargeLaunchThreads, 64));
    SmallVector<std::uint32_t> numbers;
    for (std::uint32_t length = 1; length <= kMaxLength; ++length)
      numbers.push_back(number(both(is_large, steps_.compare(value, CmpInst::ICMP_EQ, steps_.constant(length, 32)))));
    set_numbers(argument, kLength, numbers);
  }

 private:
  using Step = RangeSteps::Step;

  std::uint32_t number(Step truth) {
    const auto [place, is_new] = numbers_.try_emplace(truth, proof_.claims.size());
    if (is_new) proof_.claims.push_back(truth);
    return place->second;
  }

  /// True is -1.
  Step both(Step a, Step b) { return steps_.apply(RangeOp::Maximum, a, b); }

  Step below(Step value, std::uint64_t end) {
    const Step last = steps_.constant(static_cast<std::int64_t>(end - 1), proof_.steps[value].bits);
    return steps_.compare(value, CmpInst::ICMP_ULE, last);
  }

  std::optional<std::uint32_t> reciprocal_of(Step divisor) {
    const auto found = std::ranges::find(proof_.divisors, divisor, &Divisor::step);
    if (found != proof_.divisors.end()) return found->offset;
    const std::uint32_t used = kernel_.program.layout.size;
    const std::uint32_t room = used <= kShortBlockBytes ? kShortBlockBytes : abi::kMaxArgumentBytes / 2;
    if (proof_.divisors.size() == kMaxDivisors || used + sizeof(Reciprocal) > room) return std::nullopt;
    proof_.divisors.push_back({divisor, add_slot(kernel_, sizeof(Reciprocal), alignof(Reciprocal))});
    return proof_.divisors.back().offset;
  }

  Function* scalar_copy(Function& entry) {
    Function* copy = CloneFunction(&entry, copies_);
    run_llvm_passes(*copy, "scalarizer<load-store>,early-cse");
    return copy;
  }

  Step range_at(Value* value, const Instruction& user) {
    Value* copy = isa<Constant>(value) ? value : static_cast<Value*>(copies_.lookup(value));
    if (copy == nullptr) return steps_.unknown(value->getType()->getIntegerBitWidth());
    return steps_.in_block(copy, cast<BasicBlock>(copies_[user.getParent()]));
  }

  Step range_of(const Use& use) { return range_at(use, *cast<Instruction>(use.getUser())); }

  std::optional<Step> claim_of(Instruction& instruction) {
    if (const Use* test = test_of(instruction)) {
      const Step value = range_of(*test);
      return op_of(&instruction) == Op::Guard ? value : steps_.compare(value, CmpInst::ICMP_EQ, steps_.constant(0, 1));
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

  KernelForm& kernel_;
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
    if (!isa<Constant>(test->get())) replace_in_block(*test->get(), passed, *instruction.getParent());
  } else if (isa<ZExtInst>(instruction)) {
    instruction.setNonNeg();
  } else {
    instruction.setHasNoSignedWrap();
  }
}

void assume_round(Instruction& pitch) {
  if (pitch.getType()->isPointerTy()) {
    cast<CallInst>(pitch).addRetAttr(Attribute::getWithAlignment(pitch.getContext(), Align(round_step(pitch))));
    return;
  }
  Value* round = IRBuilder<>(pitch.getNextNode()).CreateAnd(&pitch, 0U - round_step(pitch));
  pitch.replaceUsesWithIf(round, [&](Use& use) { return use.getUser() != round; });
}

/// Removes a mark. Gives its numbers if its claim holds, and otherwise none.
SmallVector<std::uint32_t> take_mark(Instruction& instruction, StringRef kind, const Facts& facts) {
  SmallVector<std::uint32_t> numbers = numbers_of(instruction, kind);
  if (numbers.empty()) return numbers;
  instruction.setMetadata(kind, nullptr);
  if (!facts.has(numbers[0])) numbers.clear();
  return numbers;
}

void assume_length(Instruction& argument, const Facts& facts) {
  if (!argument.hasMetadataOtherThanDebugLoc()) return;
  const SmallVector<std::uint32_t> claims = numbers_of(argument, kLength);
  argument.setMetadata(kLength, nullptr);
  const auto* holds = find_if(claims, [&](std::uint32_t claim) { return facts.has(claim); });
  if (holds != claims.end())
    argument.replaceAllUsesWith(ConstantInt::get(argument.getType(), holds - claims.begin() + 1));
}

/// Narrowing one check hides the form of the others that share its test, so all are found first.
std::vector<WideCheck> checks_to_narrow(Function& entry, const Facts& facts) {
  std::vector<WideCheck> checks;
  for (CallInst* guard : calls_to(entry, Op::Guard)) {
    if (take_mark(*guard, kNarrow, facts).empty()) continue;
    if (std::optional<WideCheck> check = WideCheck::of(*guard)) checks.push_back(std::move(*check));
  }
  return checks;
}

}  // namespace

void state_claims(KernelForm& kernel) {
  Function& entry = kernel.entry();
  Claims claims(kernel);
  for (CallInst* call : all_of_kind<CallInst>(entry)) {
    if (test_of(*call) != nullptr) claims.state(*call);
  }
  const SetVector<Instruction*> arithmetic = index_arithmetic(entry);
  for (Instruction* instruction : arithmetic) claims.state(*instruction);
  for (Instruction* argument : pitches_and_buffers(kernel, arithmetic)) claims.state_round(*argument);
  const std::vector<CountedLoop> loops = counted_loops(entry);
  for (const CountedLoop& loop : loops) {
    if (strides_by_grid(kernel.program, loop)) claims.state_once(loop);
  }
  for (Instruction& instruction : instructions(entry)) {
    if (Value* divisor = steady_divisor(kernel.program, instruction)) claims.state_steady(instruction, divisor);
    auto* call = dyn_cast<CallInst>(&instruction);
    if (call == nullptr) continue;
    if (op_of(call) == Op::Argument && is_buffer_size(kernel.program, *call)) claims.state_short(*call);
    if (const std::optional<WideCheck> check = WideCheck::of(*call)) claims.state_narrow(*check);
  }
  for (const CountedLoop& loop : loops) {
    for (Instruction* argument : arguments_of_length(kernel.program, loop)) claims.state_length(*argument);
  }
}

void assume_facts(KernelForm& kernel, const Facts& facts) {
  SmallVector<BranchInst*> single_trips;
  for (Instruction& instruction : instructions(kernel.entry())) {
    if (!instruction.hasMetadataOtherThanDebugLoc()) continue;
    if (!take_mark(instruction, kClaim, facts).empty()) assume(instruction);
    if (!take_mark(instruction, kRound, facts).empty()) assume_round(instruction);
    if (!take_mark(instruction, kOnce, facts).empty()) single_trips.push_back(cast<BranchInst>(&instruction));
    if (!take_mark(instruction, kShort, facts).empty())
      cast<CallInst>(instruction).addRangeRetAttr(ConstantRange(APInt(64, 0), APInt(64, 1ULL << 32)));
    if (const auto steady = take_mark(instruction, kSteady, facts); !steady.empty())
      note_reciprocal(instruction, steady[2], facts.has(steady[1]));
  }
  leave_after_one_trip(single_trips);
  for (const WideCheck& check : checks_to_narrow(kernel.entry(), facts)) check.narrow();
  for (Instruction& instruction : instructions(kernel.entry())) assume_length(instruction, facts);
  fold_guards(kernel.entry());
}

}  // namespace lanewise::compiler
