#include "compiler/targets/simd/prepare/schedule.hpp"

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/lanes/shapes.hpp"
#include "compiler/targets/simd/prepare/access.hpp"
#include "compiler/targets/simd/prepare/prepare.hpp"
#include "compiler/targets/simd/prepare/sharing.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

/// Whether the piece does nothing but compute values that the workgroup shares.
bool only_shares(const Piece& piece, const Sequence& structure, const ValueSet& differing) {
  const Shapes shapes = Shapes::of_workgroup(structure, differing);
  return all_of(instructions(*piece.body), [&](Instruction& value) {
    auto* store = dyn_cast<StoreInst>(&value);
    if (store != nullptr && isa<GlobalVariable>(store->getPointerOperand()))
      return shapes.is_uniform(store->getValueOperand()) && !differing.contains(store->getPointerOperand());
    return !value.mayHaveSideEffects() && (value.isTerminator() || shapes.is_uniform(&value));
  });
}

/// Gives the variables places in scratch memory: one for each invocation if they are in `differing`, so that a gang's
/// copies make a vector, and otherwise one for each gang.
void move_to_scratch(const Pieces& cut, ArrayRef<GlobalVariable*> variables, const ValueSet& differing,
                     Scratch& scratch) {
  const auto bytes_of = [](GlobalVariable* variable) {
    return PowerOf2Ceil(divideCeil(variable->getValueType()->getScalarSizeInBits(), 8));
  };
  constexpr std::uint64_t kWord = 4;
  constexpr std::uint64_t kWidest = 8;
  std::uint64_t total = 0;
  for (GlobalVariable* variable : variables) total += alignTo(bytes_of(variable), kWord);
  const Scratch::Array array = scratch.add_per_thread(total);

  std::uint64_t start = 0;
  for (GlobalVariable* variable : variables) {
    llvm::Type* type = variable->getValueType();
    const std::uint64_t bytes = bytes_of(variable);
    const std::uint64_t unit = std::min(bytes, kWidest);
    for (User* user : make_early_inc_range(variable->users())) {
      auto* access = cast<Instruction>(user);
      const bool is_own = differing.contains(variable);
      // Some of a gang's lanes may store to its copy in one arm before others load from it in the next.
      IRBuilder<> builder(is_own || isa<StoreInst>(access) ? access : &access->getFunction()->front().front());
      Value* index = emit(builder, Op::LocalIndex);
      Value* base = scratch.gang_start(builder, array, index);
      if (is_own) {
        Value* lane = builder.CreateAnd(index, scratch.width() - 1);
        base = builder.CreateAdd(base, builder.CreateMul(lane, builder.getInt32(unit)));
      }
      llvm::Type* whole = type->isIntegerTy() ? builder.getIntNTy(8 * bytes) : type;
      llvm::Type* part = bytes == unit ? whole : builder.getIntNTy(8 * unit);
      Value* value = isa<StoreInst>(access) ? builder.CreateZExt(access->getOperand(0), whole) : nullptr;
      for (std::uint64_t offset = 0; offset < bytes; offset += unit) {
        Value* pointer = pointer_to(builder, base, (start + offset) * scratch.width());
        if (isa<StoreInst>(access)) {
          builder.CreateStore(builder.CreateTrunc(offset == 0 ? value : builder.CreateLShr(value, 8 * offset), part),
                              pointer);
        } else {
          Value* loaded = builder.CreateZExt(builder.CreateLoad(part, pointer), whole);
          value = offset == 0 ? loaded : builder.CreateOr(value, builder.CreateShl(loaded, 8 * offset));
        }
      }
      if (isa<LoadInst>(access)) access->replaceAllUsesWith(builder.CreateTrunc(value, type));
      access->eraseFromParent();
    }
    start += alignTo(bytes, kWord);
  }
  for (const Piece& piece : cut.pieces) merge_arithmetic(*piece.body);
}

bool has_effects(const Sequence& sequence) {
  return any_of(sequence, [](const Construct& construct) {
    if (construct.kind != Construct::Kind::Block)
      return has_effects(construct.body) || has_effects(construct.otherwise);
    return any_of(*construct.block, [](Instruction& value) {
      const auto* store = dyn_cast<StoreInst>(&value);
      return value.mayHaveSideEffects() && (store == nullptr || !isa<GlobalVariable>(store->getPointerOperand()));
    });
  });
}

/// The local index from which no invocation has an effect in an `If`, as in a tree of sums; null if there is none.
Value* limit_of(IRBuilderBase& builder, const Construct& choice, const Shapes& shapes) {
  const bool acts_if_true = has_effects(choice.body);
  if (acts_if_true && has_effects(choice.otherwise)) return nullptr;
  Value* condition = condition_of(choice);
  if (shapes.is_uniform(condition))
    return builder.CreateSExt(acts_if_true ? condition : builder.CreateNot(condition), builder.getInt32Ty());
  auto* test = dyn_cast<ICmpInst>(condition);
  if (test == nullptr) return nullptr;
  const unsigned side = counts_lanes(test->getOperand(0)) ? 0 : 1;
  Value* bound = test->getOperand(1 - side);
  if (!counts_lanes(test->getOperand(side)) || !shapes.is_uniform(bound)) return nullptr;
  CmpInst::Predicate predicate = side == 0 ? test->getPredicate() : test->getSwappedPredicate();
  if (!acts_if_true) predicate = CmpInst::getInversePredicate(predicate);
  if (ICmpInst::isLT(predicate)) return bound;
  if (!ICmpInst::isLE(predicate) && predicate != CmpInst::ICMP_EQ) return nullptr;
  return builder.CreateAdd(builder.CreateSelect(builder.CreateIsNeg(bound), builder.getInt32(INT32_MAX), bound),
                           builder.getInt32(1));
}

Value* limit_of(const Sequence& piece, const ValueSet& differing) {
  const Shapes shapes = Shapes::of_workgroup(piece, differing);
  IRBuilder<> builder(piece.back().block->getTerminator());
  Value* limit = nullptr;
  for (const Construct& construct : piece) {
    if (!has_effects({construct})) continue;
    Value* own = construct.kind == Construct::Kind::If ? limit_of(builder, construct, shapes) : nullptr;
    if (own == nullptr) return nullptr;
    limit = limit == nullptr ? own : builder.CreateSelect(builder.CreateICmpUGT(own, limit), own, limit);
  }
  return limit;
}

}  // namespace

void plan_turns(KernelForm&, Schedule& schedule, Scratch& scratch, unsigned registers) {
  Pieces& cut = schedule.cut;
  for (const Piece& piece : cut.pieces) {
    remove_dead_code(*piece.body);
    schedule.structures.push_back(structurize(*piece.body));
    order_chains(*piece.body, registers);
  }
  schedule.runs_once.resize(cut.pieces.size());
  schedule.limits.resize(cut.pieces.size());
  if (cut.pieces.size() == 1) return;

  const Sharing in_group = find_sharing(cut, schedule.structures, Shapes::of_workgroup);
  const Sharing in_gang = find_sharing(cut, schedule.structures, [&](const Sequence& piece, const ValueSet& differing) {
    return Shapes::of_gang(piece, scratch.width(), differing);
  });
  schedule.flow = in_group.goes_apart ? Flow::Apart : in_group.thins ? Flow::Thinning : Flow::Together;
  for (const auto& [index, piece] : enumerate(cut.pieces))
    schedule.runs_once[index] =
        !in_group.goes_apart && only_shares(piece, schedule.structures[index], in_group.differing);
  if (schedule.flow != Flow::Together) schedule.places = scratch.add_per_thread(sizeof(std::uint32_t));
  const auto differs = [&](GlobalVariable* variable) { return in_group.differing.contains(variable); };
  move_to_scratch(cut, to_vector(make_filter_range(cut.saved, differs)), in_gang.differing, scratch);
  erase_if(cut.saved, differs);
  if (schedule.flow != Flow::Together) return;
  for (auto [limit, structure] : zip_equal(schedule.limits, schedule.structures))
    limit = limit_of(structure, in_group.differing);
}

}  // namespace lanewise::compiler::simd
