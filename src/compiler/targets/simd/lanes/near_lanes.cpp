#include "compiler/targets/simd/lanes/near_lanes.hpp"

#include <llvm/IR/IntrinsicInst.h>

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

/// How many instructions of an address are looked at.
constexpr unsigned kMaxSteps = 96;
constexpr unsigned kWordBytes = 4;

/// What an address is made of, where its shape is lost.
struct Makeup {
  /// Nothing but arithmetic on ids and shared values.
  bool is_computed = true;
  /// Products with strides that are known only at run time. A tensor's innermost one is most often 1.
  unsigned strides = 0;
  /// The shared operand of an `xor`, as in a sorting network or a butterfly; may be null.
  Value* flip = nullptr;
};

Makeup makeup_of(const Shapes& shapes, Value* address) {
  Makeup makeup;
  SmallPtrSet<Value*, 32> seen;
  for (SmallVector<Value*> pending{address}; !pending.empty();) {
    auto* step = dyn_cast<Instruction>(pending.pop_back_val());
    if (step == nullptr || shapes[step].is_known() || !seen.insert(step).second) continue;
    if (isa<PHINode>(step) || step->mayReadOrWriteMemory() || seen.size() > kMaxSteps) {
      makeup.is_computed = false;
      continue;
    }
    for (Value* operand : step->operand_values()) {
      if (!shapes.is_uniform(operand) || !step->getType()->isIntegerTy() || step->getType()->isIntegerTy(1)) continue;
      makeup.strides += step->getOpcode() == Instruction::Mul && !isa<Constant>(operand);
      if (step->getOpcode() == Instruction::Xor) makeup.flip = operand;
    }
    append_range(pending, inputs_of(*step));
  }
  return makeup;
}

class NearLanes {
 public:
  NearLanes(Gang& gang, Values& values, const Access& access, Value* lanes)
      : gang_(gang),
        builder_(gang.builder),
        values_(values),
        access_(access),
        places_(gang, values, access),
        lanes_(lanes) {}

  bool can_permute() const {
    return gang_.isa.permute != nullptr && access_.bytes() == kWordBytes &&
           is_contained({1U, 2U, 4U, 8U}, places_.scale);
  }

  /// Tests whether lane `i` of each vector reaches element `i ^ flip` from some start. Without a `flip`, that is `i`.
  ValueList if_consecutive(Value* flip, Gang::Branch otherwise) {
    if (access_.bytes() % places_.scale != 0) return otherwise();
    const unsigned count = flip != nullptr ? gang_.isa.words() : gang_.width;
    llvm::Type* type = FixedVectorType::get(places_.indices->getType()->getScalarType(), count);
    Value* order = builder_.CreateStepVector(FixedVectorType::get(builder_.getInt32Ty(), count));
    if (flip != nullptr) {
      Value* low =
          builder_.CreateAnd(builder_.CreateZExtOrTrunc(values_.lane(flip, 0), builder_.getInt32Ty()), count - 1);
      order = builder_.CreateXor(order, builder_.CreateVectorSplat(count, low));
    }
    Value* steps =
        builder_.CreateMul(builder_.CreateZExt(order, type), ConstantInt::get(type, access_.bytes() / places_.scale));
    Value* fits = builder_.getTrue();
    ValueList starts;
    for (unsigned first = 0; first < gang_.width; first += count) {
      Value* implied = builder_.CreateSub(gang_.slice(places_.indices, first, count), steps);
      Value* start = starts.emplace_back(builder_.CreateExtractElement(implied, std::uint64_t{0}));
      Value* agree = builder_.CreateICmpEQ(implied, builder_.CreateVectorSplat(count, start));
      fits = gang_.both(fits, holds_in(gang_.slice(lanes_, first, count), agree));
      // No index may wrap round on the way.
      fits = gang_.both(fits,
                        builder_.CreateICmpSLT(start, ConstantInt::get(start->getType(), INT32_MAX - 8 * kMaxWidth)));
    }
    return gang_.branch(fits, [&] { return move_vectors(starts, flip != nullptr ? order : nullptr); }, otherwise);
  }

  /// Two loads and a permutation for each vector.
  ValueList load_if_in_windows(Gang::Branch otherwise) {
    SmallVector<Window> windows;
    Value* fit = builder_.getTrue();
    for (unsigned first = 0; first < gang_.width; first += gang_.isa.words())
      fit = gang_.both(fit, windows.emplace_back(find_window(first)).fits);
    const auto permuted = [&] {
      ValueList parts;
      for (const Window& window : windows) {
        llvm::Type* type = window.words->getType();
        // Only a vector that some lane reads from is sure to be in memory.
        Value* is_low =
            holds_in(window.lanes, builder_.CreateICmpULT(window.words, ConstantInt::get(type, gang_.isa.words())));
        Value* high = builder_.CreatePtrAdd(
            window.start,
            builder_.CreateSelect(is_low, builder_.getInt32(0), builder_.getInt32(gang_.isa.vector_bytes)));
        Value* low = builder_.CreateAlignedLoad(type, window.start, Align(1));
        Value* picked =
            gang_.isa.permute(builder_, low, builder_.CreateAlignedLoad(type, high, Align(1)), window.words);
        parts.push_back(builder_.CreateSelect(window.lanes, picked, Constant::getNullValue(type)));
      }
      return ValueList{builder_.CreateBitCast(gang_.concatenate(parts), gang_.vector_of(access_.type))};
    };
    return gang_.branch(fit, permuted, otherwise);
  }

 private:
  /// The aligned memory round the first active lane of one vector.
  struct Window {
    Value* lanes;
    /// The scratch memory's margin if no lane is active.
    Value* start;
    /// Each lane's word, counted from there.
    Value* words;
    /// Whether all active lanes reach whole words of the two vectors from there.
    Value* fits;
  };

  Value* holds_in(Value* lanes, Value* condition) {
    return builder_.CreateNot(gang_.any(gang_.both(lanes, builder_.CreateNot(condition))));
  }

  /// `order` may be null. It is its own inverse, so it takes lanes to elements and elements to lanes.
  ValueList move_vectors(ArrayRef<Value*> starts, Value* order) {
    const unsigned count = gang_.width / starts.size();
    const auto reordered = [&](Value* vector) {
      if (order == nullptr) return vector;
      Value* words = builder_.CreateSExtOrBitCast(vector, order->getType());
      words = gang_.isa.permute(builder_, words, words, order);
      return vector->getType()->isIntOrIntVectorTy(1) ? builder_.CreateIsNeg(words)
                                                      : builder_.CreateBitCast(words, vector->getType());
    };
    llvm::Type* type = FixedVectorType::get(access_.type, count);
    ValueList loaded;
    for (const auto [index, start] : enumerate(starts)) {
      Value* pointer = places_.pointer(builder_, start);
      Value* mask = reordered(gang_.slice(lanes_, index * count, count));
      if (access_.is_load()) {
        loaded.push_back(
            reordered(builder_.CreateMaskedLoad(type, pointer, Align(1), mask, Constant::getNullValue(type))));
      } else {
        Value* stored = values_.vector(access_.instruction->getOperand(0));
        builder_.CreateMaskedStore(reordered(gang_.slice(stored, index * count, count)), pointer, Align(1), mask);
      }
    }
    return access_.is_load() ? ValueList{gang_.concatenate(loaded)} : ValueList();
  }

  Window find_window(unsigned first) {
    const unsigned count = gang_.isa.words();
    const auto splat = [&](Value* scalar) { return builder_.CreateVectorSplat(count, scalar); };
    Value* lanes = gang_.slice(lanes_, first, count);
    Value* indices = gang_.slice(places_.indices, first, count);
    Value* lead = builder_.CreateAnd(gang_.first_lane(lanes), count - 1);
    Value* index = builder_.CreateExtractElement(indices, lead);
    Value* address = builder_.CreatePtrToInt(places_.pointer(builder_, index), builder_.getInt64Ty());
    Value* skew = builder_.CreateAnd(builder_.CreateTrunc(address, builder_.getInt32Ty()), gang_.isa.vector_bytes - 1);

    const auto bound = [&](Intrinsic::ID step, Value* bytes) {
      Value* elements = builder_.CreateZExt(builder_.CreateLShr(bytes, Log2_64(places_.scale)), index->getType());
      return splat(builder_.CreateBinaryIntrinsic(step, index, elements));
    };
    Value* room = builder_.CreateSub(builder_.getInt32(2 * gang_.isa.vector_bytes - 1), skew);
    Value* inside = builder_.CreateICmpSGE(indices, bound(Intrinsic::ssub_sat, skew));
    inside = gang_.both(inside, builder_.CreateICmpSLE(indices, bound(Intrinsic::sadd_sat, room)));
    Value* steps = builder_.CreateTrunc(builder_.CreateSub(indices, splat(index)),
                                        FixedVectorType::get(builder_.getInt32Ty(), count));
    Value* bytes = builder_.CreateAdd(builder_.CreateShl(steps, Log2_64(places_.scale)), splat(skew));
    inside = gang_.both(inside, builder_.CreateIsNull(builder_.CreateAnd(bytes, kWordBytes - 1)));

    Value* start = pointer_at(gang_, builder_.CreateAnd(address, ~std::uint64_t{gang_.isa.vector_bytes - 1}), 0);
    return {lanes, builder_.CreateSelect(gang_.any(lanes), start, gang_.scratch()), builder_.CreateLShr(bytes, 2),
            holds_in(lanes, inside)};
  }

  Gang& gang_;
  IRBuilderBase& builder_;
  Values& values_;
  const Access& access_;
  const Scattered places_;
  Value* lanes_;
};

}  // namespace

ValueList write_if_near(Gang& gang, Values& values, const Access& access, Value* lanes, Gang::Branch otherwise) {
  if (gang.is_cold() || !gang.isa.can_mask(access.bytes()) || values.shapes()[access.base].is_known())
    return otherwise();
  const Makeup makeup = makeup_of(values.shapes(), access.base);
  NearLanes near(gang, values, access, lanes);
  if (near.can_permute() && makeup.is_computed) {
    if (makeup.flip != nullptr) return near.if_consecutive(makeup.flip, otherwise);
    if (access.is_load() && makeup.strides <= 1) return near.load_if_in_windows(otherwise);
  }
  return makeup.strides != 0 ? near.if_consecutive(nullptr, otherwise) : otherwise();
}

}  // namespace lanewise::compiler::simd
