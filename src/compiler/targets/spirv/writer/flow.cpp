#include "compiler/targets/spirv/writer/writer.hpp"

namespace lanewise::compiler::spirv {

using namespace llvm;

void Writer::start_block(Id label) {
  out_.execute(spv::OpLabel, {label});
  label_ = label;
}

void Writer::write_sequence(const Sequence& sequence) {
  for (const Construct& construct : sequence) {
    if (construct.kind == Construct::Kind::If) {
      write_if(construct);
    } else if (construct.kind == Construct::Kind::Loop) {
      write_loop(construct);
    } else {
      BasicBlock& block = *construct.block;
      // Only a loop's header starts a sequence and has phis.
      if (&construct != &sequence.front()) write_phis(block);
      for (Instruction& instruction : make_range(block.getFirstNonPHIIt(), block.getTerminator()->getIterator())) {
        current_ = &instruction;
        const Id result = write(instruction);
        ids_[&instruction] = result;
      }
      exits_[&block] = label_;
    }
  }
}

void Writer::write_if(const Construct& construct) {
  const Id merge = out_.fresh();
  const std::pair<const Sequence&, Id> arms[] = {
      {construct.body, construct.body.empty() ? merge : out_.fresh()},
      {construct.otherwise, construct.otherwise.empty() ? merge : out_.fresh()}};
  const Id condition = id(cast<BranchInst>(construct.block->getTerminator())->getCondition());
  out_.execute(spv::OpSelectionMerge, {merge, spv::SelectionControlMaskNone});
  out_.execute(spv::OpBranchConditional, {condition, arms[0].second, arms[1].second});
  for (const auto& [arm, label] : arms) {
    if (arm.empty()) continue;
    start_block(label);
    write_sequence(arm);
    out_.execute(spv::OpBranch, {merge});
  }
  start_block(merge);
}

void Writer::write_loop(const Construct& construct) {
  const Id header = out_.fresh();
  const Id body = out_.fresh();
  const Id latch = out_.fresh();
  const Id merge = out_.fresh();
  BasicBlock* first = construct.body.front().block;
  out_.execute(spv::OpBranch, {header});
  start_block(header);
  write_phis(*first);
  out_.execute(spv::OpLoopMerge, {merge, latch, spv::LoopControlMaskNone});
  out_.execute(spv::OpBranch, {body});
  start_block(body);
  write_sequence(construct.body);
  out_.execute(spv::OpBranch, {latch});
  start_block(latch);
  exits_[construct.block] = latch;

  const auto* branch = cast<BranchInst>(construct.block->getTerminator());
  const auto label = [&](unsigned index) { return branch->getSuccessor(index) == first ? header : merge; };
  out_.execute(spv::OpBranchConditional, {id(branch->getCondition()), label(0), label(1)});
  start_block(merge);
}

void Writer::write_phis(BasicBlock& block) {
  for (PHINode& phi : block.phis()) {
    current_ = &phi;
    const unsigned count = phi.getNumIncomingValues();
    ids_[&phi] = out_.compute(spv::OpPhi, type_of(phi.getType()), Words(2 * count, 0));
    for (unsigned i = 0; i < count; ++i) {
      phi_operands_.push_back({out_.position() - 2 * (count - i), phi.getIncomingValue(i), phi.getIncomingBlock(i)});
    }
  }
}

void Writer::complete_phis() {
  for (const auto& [position, value, from] : phi_operands_) {
    // With OpUndef, lavapipe 22 loses values that other invocations carry round a loop. It gets zero.
    const bool is_open = isa<UndefValue>(value) && !target_.has(Feature::LimitedLoops);
    out_.patch(position, is_open ? out_.shared(spv::OpUndef, type_of(value->getType())) : id(value));
    out_.patch(position + 1, exits_.at(from));
  }
}

}  // namespace lanewise::compiler::spirv
