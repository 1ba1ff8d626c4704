#include "compiler/passes/steady_values.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/arguments.hpp"

namespace lanewise::compiler {

using namespace llvm;
using namespace llvm::PatternMatch;

LaunchInputs launch_inputs_of(const Program& program, Value* value) {
  constexpr std::size_t kMaxParts = 32;
  SmallSetVector<Value*, 8> parts;
  parts.insert(value);
  LaunchInputs inputs;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::optional<Op> op = op_of(parts[i]);
    auto* load = dyn_cast<LoadInst>(parts[i]);
    if (op == Op::Argument || (load != nullptr && inlined_place(program, *load))) {
      inputs.arguments.push_back(cast<Instruction>(parts[i]));
    } else if (op == Op::GridSize) {
      inputs.grid = true;
    } else if (i < kMaxParts && isa<BinaryOperator, CastInst, CmpInst, SelectInst, MinMaxIntrinsic, ExtractElementInst,
                                    InsertElementInst, ShuffleVectorInst>(parts[i])) {
      parts.insert_range(cast<Instruction>(parts[i])->operand_values());
    } else if (!isa<Constant>(parts[i]) && op != Op::GroupSize) {
      return {};
    }
  }
  return inputs;
}

Value* written_divisor(Value* divisor) {
  Value* unsafe = nullptr;
  Value* given = nullptr;
  if (!match(divisor, m_Select(m_Value(unsafe), m_One(), m_Value(given)))) return divisor;
  const auto is = [&](auto number) { return m_SpecificICmp(CmpInst::ICMP_EQ, m_Specific(given), number); };
  const bool guards =
      match(unsafe, m_CombineOr(is(m_Zero()), m_c_Or(is(m_Zero()), m_c_And(m_Value(), is(m_AllOnes())))));
  return guards ? given : divisor;
}

}  // namespace lanewise::compiler
