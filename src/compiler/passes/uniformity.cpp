#include "compiler/passes/uniformity.hpp"

#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

/// Whether invocations may get different results from equal operands.
bool is_source(const Instruction& instruction, bool some_idle) {
  const std::optional<Op> op = op_of(&instruction);
  if (op && (spread_of(*op) == Spread::Subgroup || spread_of(*op) == Spread::Invocation)) return true;
  if (!instruction.mayReadOrWriteMemory()) return false;
  const auto* load = dyn_cast<LoadInst>(&instruction);
  if (some_idle || load == nullptr || !load->isSimple()) return true;
  // Another workgroup may change a buffer between two invocations' reads, as in `if (*found) return;`.
  return !is_steady(*load) && load->getPointerAddressSpace() != kWorkgroup;
}

}  // namespace

Uniformity::Uniformity(const Sequence& body) {
  find_barriers(body);
  for (std::size_t known = SIZE_MAX; known != varying_.size() + divergent_.size();) {
    known = varying_.size() + divergent_.size();
    visit(body, false);
  }
}

bool Uniformity::has_divergent_barrier() const {
  return any_of(divergent_, [&](const Construct* construct) { return has_barrier(*construct); });
}

bool Uniformity::repeats_barrier(const Sequence& sequence) const {
  return any_of(sequence, [&](const Construct& construct) {
    return has_barrier(construct) && (construct.kind == Construct::Kind::Loop || repeats_barrier(construct.body) ||
                                      repeats_barrier(construct.otherwise));
  });
}

bool Uniformity::find_barriers(const Sequence& sequence) {
  bool any = false;
  for (const Construct& construct : sequence) {
    bool found = construct.kind == Construct::Kind::Block &&
                 any_of(*construct.block, [](Instruction& step) { return op_of(&step) == Op::Barrier; });
    found |= find_barriers(construct.body);
    found |= find_barriers(construct.otherwise);
    if (found) with_barrier_.insert(&construct);
    any |= found;
  }
  return any;
}

void Uniformity::visit(const Sequence& sequence, bool some_idle) {
  bool phis_vary = false;
  for (const Construct& construct : sequence) {
    if (construct.kind == Construct::Kind::Block) {
      visit(*construct.block, phis_vary, some_idle);
      continue;
    }
    if (!is_uniform(cast<BranchInst>(construct.block->getTerminator())->getCondition())) divergent_.insert(&construct);
    const bool idle_inside = some_idle || is_divergent(construct);
    phis_vary = has_barrier(construct) ? is_divergent(construct) : idle_inside;
    visit(construct.body, idle_inside);
    visit(construct.otherwise, idle_inside);
  }
}

void Uniformity::visit(BasicBlock& block, bool phis_vary, bool some_idle) {
  for (const Instruction& instruction : block) {
    if ((isa<PHINode>(instruction) ? phis_vary : is_source(instruction, some_idle)) ||
        any_of(instruction.operand_values(), [&](const Value* operand) { return !is_uniform(operand); })) {
      varying_.insert(&instruction);
    }
  }
}

}  // namespace lanewise::compiler
