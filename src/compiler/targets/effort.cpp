#include "compiler/targets/effort.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/CodeGen/MachineDominators.h>
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Pass.h>
#include <llvm/PassInfo.h>

#include "compiler/passes/llvm_passes.hpp"
#include "compiler/passes/read_ahead.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

/// The most that one function has.
struct Bulk {
  std::size_t blocks = 0;
  std::size_t loops = 0;
  std::size_t block_length = 0;
  /// Scalar sums and products of integers, and addresses with a variable offset.
  std::size_t index_steps = 0;
};

constexpr std::size_t kLongBlock = 6000;
constexpr std::size_t kAny = SIZE_MAX;

/// The most of a measure for which a pass runs.
struct Limit {
  StringLiteral pass;
  std::size_t Bulk::* measure;
  std::size_t for_cpu;
  std::size_t for_ptx;
};

/// Each pass takes time as the square of its measure. Hoisting makes the register allocator do so, with many values
/// that live through many blocks.
constexpr Limit kLimits[] = {
    {"slsr", &Bulk::index_steps, kAny, 1500},
    {"loop-reduce", &Bulk::loops, 400, 400},
    {"codegenprepare", &Bulk::loops, 400, 400},
    {"early-machinelicm", &Bulk::blocks, 1500, 4000},
    {"early-machinelicm", &Bulk::block_length, kLongBlock, kAny},
    {"machine-sink", &Bulk::blocks, 1500, 4000},
    {"register-coalescer", &Bulk::blocks, kAny, 4000},
    {"wasm-reg-stackify", &Bulk::block_length, kLongBlock, kAny},
};

bool is_index_step(const Instruction& value) {
  if (const auto* address = dyn_cast<GetElementPtrInst>(&value)) return !address->hasAllConstantIndices();
  return value.getType()->isIntegerTy() && is_contained({Instruction::Add, Instruction::Mul}, value.getOpcode());
}

Bulk bulk_of(const Module& module) {
  Bulk bulk;
  for (const Function& function : module) {
    if (function.isDeclaration()) continue;
    SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> back_edges;
    FindFunctionBackedges(function, back_edges);
    std::size_t index_steps = 0;
    for (const BasicBlock& block : function) {
      bulk.block_length = std::max(bulk.block_length, block.size());
      index_steps += count_if(block, is_index_step);
    }
    bulk.blocks = std::max(bulk.blocks, function.size());
    bulk.loops = std::max(bulk.loops, back_edges.size());
    bulk.index_steps = std::max(bulk.index_steps, index_steps);
  }
  return bulk;
}

/// Instruction selection and scheduling take a block at a time.
class BlockCutter final : public FunctionPass {
 public:
  BlockCutter() : FunctionPass(id) {}

  bool runOnFunction(Function& function) override {
    cut_long_blocks(function, kLongBlock);
    return true;
  }

 private:
  static inline char id = 0;
};

bool is_reducible(MachineFunction& function) {
  const MachineDominatorTree dominators(function);
  SmallPtrSet<const MachineBasicBlock*, 32> seen;
  for (MachineBasicBlock* block : ReversePostOrderTraversal<MachineFunction*>(&function)) {
    seen.insert(block);
    const auto enters_midway = [&](auto* next) { return seen.contains(next) && !dominators.dominates(next, block); };
    if (any_of(block->successors(), enters_midway)) return false;
  }
  return true;
}

/// Runs a pass that needs no analyses, and only if some loop has two entries. WebAssembly's pass for those takes time
/// as the square of the blocks to find that there is none.
class IfIrreducible final : public MachineFunctionPass {
 public:
  explicit IfIrreducible(std::unique_ptr<Pass> pass) : MachineFunctionPass(id), pass_(std::move(pass)) {}

  bool runOnMachineFunction(MachineFunction& function) override {
    struct Opened : MachineFunctionPass {
      using MachineFunctionPass::runOnMachineFunction;
    };
    return !is_reducible(function) &&
           (static_cast<MachineFunctionPass&>(*pass_).*&Opened::runOnMachineFunction)(function);
  }

 private:
  static inline char id = 0;
  std::unique_ptr<Pass> pass_;
};

}  // namespace

AffordablePasses::AffordablePasses(const Module& module) {
  const Bulk bulk = bulk_of(module);
  const bool is_ptx = module.getTargetTriple().isNVPTX();
  for (const Limit& limit : kLimits) {
    if (bulk.*limit.measure > (is_ptx ? limit.for_ptx : limit.for_cpu)) skipped_.push_back(limit.pass);
  }
  // That pass gives each copy of a load counters of its own, which cost a GPU the registers that keep loads in flight.
  if (is_ptx && any_of(module, [](const Function& function) { return function.hasFnAttribute(kCopiedLoads); }))
    skipped_.push_back("loop-reduce");
  // PTX is scheduled by the driver, which needs its blocks whole.
  cuts_blocks_ = bulk.block_length > kLongBlock && !is_ptx;
}

void AffordablePasses::add(Pass* pass) {
  std::unique_ptr<Pass> owned(pass);
  const PassInfo* info = Pass::lookupPassInfo(pass->getPassID());
  const StringRef name = info != nullptr ? info->getPassArgument() : "";
  if (name == "wasm-fix-irreducible-control-flow") owned = std::make_unique<IfIrreducible>(std::move(owned));
  if (!is_contained(skipped_, name)) PassManager::add(owned.release());
  // That pass would join the pieces again.
  if (cuts_blocks_ && name == "codegenprepare") PassManager::add(std::make_unique<BlockCutter>().release());
}

}  // namespace lanewise::compiler
