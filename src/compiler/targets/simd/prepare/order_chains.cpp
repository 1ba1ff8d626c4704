// A tile of a matrix product adds to each of its sums in turn. Where those outnumber the registers, each addition then
// costs a load and a store. Taking one sum through all its steps before the next costs only the load of a factor.
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/prepare/prepare.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;
using namespace PatternMatch;

constexpr std::size_t kLeastSteps = 4;

/// The one user of a value, if that is an instruction later in the same block.
Instruction* sole_user(Instruction& value) {
  auto* user = value.hasOneUse() ? cast<Instruction>(value.user_back()) : nullptr;
  return user != nullptr && user->getParent() == value.getParent() && !isa<PHINode>(user) ? user : nullptr;
}

/// What a step adds a product to; null if it is no such step.
Value* sum_before(Value* step) {
  Value* sum = nullptr;
  const bool adds = match(step, m_Intrinsic<Intrinsic::fma>(m_Value(), m_Value(), m_Value(sum))) ||
                    match(step, m_c_FAdd(m_OneUse(m_FMul(m_Value(), m_Value())), m_Value(sum)));
  return adds ? sum : nullptr;
}

/// The steps that lead to a store, last first.
SmallVector<Instruction*> chain_into(StoreInst& store) {
  SmallVector<Instruction*> chain;
  for (Value* sum = store.getValueOperand(); sum_before(sum) != nullptr; sum = sum_before(sum)) {
    if (sole_user(*cast<Instruction>(sum)) == nullptr) break;
    chain.push_back(cast<Instruction>(sum));
  }
  return chain;
}

void sink_to_user(Instruction& value) { value.moveBefore(sole_user(value)->getIterator()); }

void sink_chain(StoreInst& store, ArrayRef<Instruction*> chain) {
  for (Instruction* step : chain) {
    sink_to_user(*step);
    for (Value* operand : step->operand_values()) {
      auto* product = dyn_cast<BinaryOperator>(operand);
      if (product != nullptr && product->getOpcode() == Instruction::FMul && sole_user(*product) != nullptr)
        sink_to_user(*product);
    }
  }
  Value* variable = store.getPointerOperand();
  auto* start = dyn_cast<LoadInst>(sum_before(chain.back()));
  const auto is_other_store = [&](const User* user) {
    return user != &store && isa<StoreInst>(user) && cast<StoreInst>(user)->getParent() == store.getParent();
  };
  if (start != nullptr && start->getPointerOperand() == variable && sole_user(*start) != nullptr &&
      none_of(variable->users(), is_other_store))
    sink_to_user(*start);
}

}  // namespace

void order_chains(Function& piece, unsigned registers) {
  for (BasicBlock& block : piece) {
    SmallVector<std::pair<StoreInst*, SmallVector<Instruction*>>> chains;
    for (Instruction& value : block) {
      auto* store = dyn_cast<StoreInst>(&value);
      if (store == nullptr || !isa<GlobalVariable>(store->getPointerOperand())) continue;
      SmallVector<Instruction*> chain = chain_into(*store);
      if (chain.size() >= kLeastSteps) chains.emplace_back(store, std::move(chain));
    }
    if (chains.size() < registers) continue;
    for (const auto& [store, chain] : chains) sink_chain(*store, chain);
  }
}

}  // namespace lanewise::compiler::simd
