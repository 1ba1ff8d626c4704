// V8 keeps memory accesses in order and puts arithmetic off until it is needed. In a long block that moves every load
// to the top, and so spills them all. A store of the results so far, which costs far less, holds the arithmetic in
// place.
#include <llvm/ADT/MapVector.h>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/wasm/steps.hpp"

namespace lanewise::compiler::wasm {
namespace {

using namespace llvm;

/// About half of the registers.
constexpr unsigned kMaxHeldLoads = 8;

void pin_block(BasicBlock& block, AllocaInst& sink) {
  // Results that rest on loads since the last pin, with the number of their uses that are still to come.
  MapVector<Value*, unsigned> open;
  unsigned loads = 0;
  for (Instruction& value : make_early_inc_range(make_range(block.getFirstNonPHIIt(), block.end()))) {
    const bool is_load = isa<LoadInst>(value);
    if (is_load && loads >= kMaxHeldLoads) {
      open.remove_if([](const auto& entry) { return entry.second == 0 || isa<LoadInst>(entry.first); });
      if (2 * open.size() <= loads) {
        for (Value* result : make_first_range(open)) IRBuilder<>(&value).CreateStore(result, &sink, true);
      }
      open.clear();
      loads = 0;
    }
    bool rests_on_load = is_load;
    for (Value* operand : value.operands()) {
      if (const auto found = open.find(operand); found != open.end()) {
        --found->second;
        rests_on_load = true;
      }
    }
    if (!rests_on_load || value.use_empty() || value.getType()->isIntOrIntVectorTy(1)) continue;
    open[&value] = value.getNumUses();
    loads += is_load;
  }
}

}  // namespace

void pin_arithmetic(KernelForm& kernel) {
  for (Function& function : *kernel.module) {
    if (function.isDeclaration()) continue;
    IRBuilder<> builder(&function.front().front());
    AllocaInst* sink = builder.CreateAlloca(FixedVectorType::get(builder.getInt64Ty(), 4));
    sink->setAlignment(Align(16));
    for (BasicBlock& block : function) pin_block(block, *sink);
    if (sink->use_empty()) sink->eraseFromParent();
  }
}

}  // namespace lanewise::compiler::wasm
