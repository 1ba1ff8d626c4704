#include "compiler/targets/spirv/writer/writer.hpp"

namespace lanewise::compiler::spirv {

using namespace llvm;

namespace {

/// The block from which an arm reaches the block after its `If`.
BasicBlock* last_of(const Construct& choice, const Sequence& arm) {
  return arm.empty() ? choice.block : arm.back().block;
}

}  // namespace

void Writer::start_block(Id label) {
  out_.execute(spv::OpLabel, {label});
  label_ = label;
}

void Writer::write_sequence(const Sequence& sequence) {
  for (const auto [index, construct] : enumerate(sequence)) {
    if (construct.kind == Construct::Kind::If) {
      write_if(construct, sequence[index + 1].block);
    } else if (construct.kind == Construct::Kind::Loop) {
      write_loop(construct, sequence[index + 1].block);
    } else {
      BasicBlock& block = *construct.block;
      // Only a loop's header starts a sequence and has phis.
      if (index != 0) write_phis(block);
      for (Instruction& instruction : make_range(block.getFirstNonPHIIt(), block.getTerminator()->getIterator())) {
        current_ = &instruction;
        const Id result = write(instruction);
        ids_[&instruction] = result;
      }
      exits_[&block] = label_;
    }
  }
}

void Writer::write_if(const Construct& construct, BasicBlock* after) {
  const Id merge = out_.fresh();
  const auto end_of = [&](const Sequence& arm) { return diverted_.lookup_or({last_of(construct, arm), after}, merge); };
  const auto start_of = [&](const Sequence& arm) { return arm.empty() ? end_of(arm) : out_.fresh(); };
  const std::pair<const Sequence&, Id> arms[] = {{construct.body, start_of(construct.body)},
                                                 {construct.otherwise, start_of(construct.otherwise)}};
  const Id condition = id(cast<BranchInst>(construct.block->getTerminator())->getCondition());
  out_.execute(spv::OpSelectionMerge, {merge, spv::SelectionControlMaskNone});
  out_.execute(spv::OpBranchConditional, {condition, arms[0].second, arms[1].second});
  for (const auto& [arm, label] : arms) {
    if (arm.empty()) continue;
    start_block(label);
    write_sequence(arm);
    out_.execute(spv::OpBranch, {end_of(arm)});
  }
  start_block(merge);
}

/// Structured code leaves a loop only at its latch, with a flag. Where nothing but phis stands between an arm that sets
/// the flag and the latch, the arm can leave at once, which saves the lanes meeting again on every trip.
void Writer::divert_breaks(const Sequence& sequence, Value* condition, const Value* leaving, ArrayRef<Value*> values,
                           std::pair<BasicBlock*, Id> exit) {
  if (sequence.size() < 3) return;
  BasicBlock* after = sequence.back().block;
  const Construct& choice = sequence[sequence.size() - 2];
  if (choice.kind != Construct::Kind::If || !after->getFirstNonPHIIt()->isTerminator()) return;
  bool may_break = true;
  for (const Sequence* arm : {&choice.body, &choice.otherwise}) {
    BasicBlock* from = last_of(choice, *arm);
    const auto on_arm = [&](Value* value) { return value->DoPHITranslation(after, from); };
    const SmallVector<Value*> results(map_range(values, on_arm));
    if (on_arm(condition) == leaving && std::exchange(may_break, false)) {
      diverted_[{from, after}] = exit.second;
      breaks_[exit.first].push_back({from, results});
    } else {
      divert_breaks(*arm, on_arm(condition), leaving, results, exit);
    }
  }
}

void Writer::write_loop(const Construct& construct, BasicBlock* after) {
  const Id header = out_.fresh();
  const Id body = out_.fresh();
  const Id latch = out_.fresh();
  const Id merge = out_.fresh();
  BasicBlock* first = construct.body.front().block;
  const auto* branch = cast<BranchInst>(construct.block->getTerminator());
  const SmallVector<Value*> results(map_range(after->phis(), [](PHINode& phi) { return phi.getIncomingValue(0); }));
  // A driver might move an arm that breaks, and its subgroup operations, out of the loop.
  if (binary_.subgroup_size == 0 && !target_.has(Feature::LimitedLoops)) {
    const Value* leaving = ConstantInt::getBool(after->getContext(), branch->getSuccessor(0) == after);
    divert_breaks(construct.body, branch->getCondition(), leaving, results, {after, merge});
  }

  out_.execute(spv::OpBranch, {header});
  start_block(header);
  write_phis(*first);
  out_.execute(spv::OpLoopMerge, {merge, latch, spv::LoopControlMaskNone});
  out_.execute(spv::OpBranch, {body});
  start_block(body);
  write_sequence(construct.body);
  if (target_.has(Feature::LimitedLoops)) {
    // Lavapipe 22 goes on computing for the invocations that have left a loop, and keeps only what a phi has chosen. So
    // the loop gets a second exit, which is never taken and comes from none of LLVM's blocks.
    const Id never = out_.compute(spv::OpIEqual, bool_type(), {builtin(spv::BuiltInNumWorkgroups, 1), out_.word(0)});
    out_.execute(spv::OpBranchConditional, {never, merge, latch});
    exits_[nullptr] = label_;
    const auto zero = [](Value* value) -> Value* { return Constant::getNullValue(value->getType()); };
    breaks_[after].push_back({nullptr, SmallVector<Value*>(map_range(results, zero))});
  } else {
    out_.execute(spv::OpBranch, {latch});
  }
  start_block(latch);
  exits_[construct.block] = latch;

  const auto label = [&](unsigned index) { return branch->getSuccessor(index) == first ? header : merge; };
  out_.execute(spv::OpBranchConditional, {id(branch->getCondition()), label(0), label(1)});
  start_block(merge);
}

void Writer::write_phis(BasicBlock& block) {
  for (const auto [index, phi] : enumerate(block.phis())) {
    current_ = &phi;
    Words operands;
    for (const Break& way : breaks_.lookup(&block))
      operands.append({phi_value(way.values[index]), exits_.at(way.from)});
    const auto ways = to_vector(
        make_filter_range(phi.blocks(), [&](BasicBlock* from) { return !diverted_.contains({from, &block}); }));
    operands.append(2 * ways.size(), 0);
    ids_[&phi] = out_.compute(spv::OpPhi, type_of(phi.getType()), operands);
    for (const auto [at, from] : enumerate(ways))
      phi_operands_.push_back({out_.position() - 2 * (ways.size() - at), phi.getIncomingValueForBlock(from), from});
  }
}

Id Writer::phi_value(Value* value) {
  return isa<UndefValue>(value) ? out_.shared(spv::OpUndef, type_of(value->getType())) : id(value);
}

void Writer::complete_phis() {
  for (const auto& [position, value, from] : phi_operands_) {
    out_.patch(position, phi_value(value));
    out_.patch(position + 1, exits_.at(from));
  }
}

}  // namespace lanewise::compiler::spirv
