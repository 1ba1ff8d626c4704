#include "compiler/targets/simd/lanes/costs.hpp"

#include <llvm/IR/IntrinsicInst.h>

#include "compiler/form/ops.hpp"
#include "compiler/targets/simd/lanes/blocks.hpp"
#include "compiler/targets/simd/lanes/rows.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

// Roughly, in cycles.
constexpr double kScalarStep = 0.25;
constexpr double kVectorStep = 0.5;
constexpr double kSlowStep = 4;
constexpr double kTrip = 0.75;
constexpr double kLaneLoad = 1;
constexpr double kLaneStore = 1.25;
/// Scalar code must be this much cheaper, because it loses the prefetches and the estimates are rough.
constexpr double kMargin = 1.25;

/// Whether an addition only gives accesses their constant offsets.
bool is_offset(const Instruction& value) {
  return value.getOpcode() == Instruction::Add && isa<Constant>(value.getOperand(1)) &&
         all_of(value.users(), IsaPred<IntToPtrInst>);
}

bool is_slow(const Instruction& value) {
  return value.getOpcode() == Instruction::FDiv || (isa<IntrinsicInst>(value) && !isa<MinMaxIntrinsic>(value) &&
                                                    cast<IntrinsicInst>(value).getIntrinsicID() != Intrinsic::fma);
}

class Estimate {
 public:
  Estimate(Gang& gang, const Sequence& piece)
      : gang_(gang),
        shapes_(Shapes::of_gang(piece, gang.width, false)),
        values_(gang, shapes_),
        vectors_(divideCeil(gang.width, gang.isa.words())) {}

  /// Returns false if the code must, or surely should, stay vector code.
  bool add(const Sequence& sequence) {
    return all_of(sequence, [&](const Construct& construct) {
      if (construct.kind == Construct::Kind::Block) return add(*construct.block);
      // Each invocation would walk through memory alone, or guess its branches wrongly.
      if (construct.kind == Construct::Kind::Loop || loaded_.contains(condition_of(construct))) return false;
      return add(construct.body) && add(construct.otherwise);
    });
  }

  double for_gang = 0;
  double for_invocation = kTrip;

 private:
  bool add(BasicBlock& block) {
    const DenseMap<Instruction*, Bundle> bundles = bundle_accesses(block, shapes_, gang_.width);
    for (Instruction& value : block) {
      if (value.getType()->isPointerTy() || is_prefetch(&value) || is_offset(value)) continue;
      const bool is_shared = value.getType()->isVoidTy() ? !bundles.contains(&value) : shapes_.is_uniform(&value);
      const auto is_loaded = [&](const Value* operand) { return loaded_.contains(operand); };
      if (!is_shared && (isa<LoadInst>(value) || any_of(value.operand_values(), is_loaded))) loaded_.insert(&value);

      if (const auto found = bundles.find(&value); found != bundles.end()) {
        for_invocation += kScalarStep;
        if (!found->second.empty() && !add(found->second)) return false;
      } else if (const auto* call = dyn_cast<CallInst>(&value); call != nullptr && call->isConvergent()) {
        return false;
      } else if (value.mayReadOrWriteMemory() && !isa<LoadInst, StoreInst>(value)) {
        return false;
      } else if (!is_shared) {
        const double weight = is_slow(value) ? kSlowStep : 1;
        // Much of the work on indices becomes counters.
        const bool is_index = shapes_[&value].is_known();
        for_invocation += (is_index ? 0.5 : weight) * kScalarStep;
        if (!is_index) for_gang += weight * kVectorStep * vectors_;
      }
    }
    return true;
  }

  bool add(const Bundle& bundle) {
    const Access& lead = bundle[0];
    if (lead.is_volatile()) return false;
    // It may be a gang's saved value, which all its invocations must read before one of them replaces it.
    if (shapes_.is_uniform(lead.base)) return lead.is_load();
    const double each_lane = gang_.width * (lead.is_load() ? kLaneLoad : kLaneStore);
    if (const std::optional<Blocks> blocks = Blocks::plan(gang_, values_, bundle, Path::Usual)) {
      for_gang += static_cast<double>(blocks->accesses());
    } else if (Rows::plan(gang_, values_, bundle)) {
      for_gang += each_lane + static_cast<double>(bundle.size() * vectors_);
    } else {
      // Lanes whose pattern is unknown may still turn out to lie together.
      const bool may_be_near = !shapes_[lead.base].is_known() && !loaded_.contains(lead.base);
      for_gang +=
          each_lane * static_cast<double>(bundle.size()) / (may_be_near && gang_.isa.permute != nullptr ? 2 : 1);
    }
    return true;
  }

  Gang& gang_;
  const Shapes shapes_;
  Values values_;
  unsigned vectors_;
  /// What rests on each invocation's own data.
  SmallPtrSet<const Value*, 32> loaded_;
};

}  // namespace

bool runs_better_singly(Gang& gang, const Sequence& piece, double share) {
  Estimate estimate(gang, piece);
  return estimate.add(piece) && kMargin * estimate.for_invocation * gang.width * share < estimate.for_gang;
}

}  // namespace lanewise::compiler::simd
