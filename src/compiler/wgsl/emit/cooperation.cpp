// The primitives through which invocations meet: atomics, barriers and subgroup operations.
#include "compiler/wgsl/emit/emitter.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::wgsl {
namespace {

using llvm::AtomicRMWInst;

constexpr llvm::AtomicOrdering kRelaxed = llvm::AtomicOrdering::Monotonic;

Reduction reduction_of(const Expr& call) {
  const Reduction reduction = call.builtin->body.reduction;
  if (call.type->is_float() || call.type->is_signed()) return reduction;
  return reduction == Reduction::Min   ? Reduction::UnsignedMin
         : reduction == Reduction::Max ? Reduction::UnsignedMax
                                       : reduction;
}

AtomicRMWInst::BinOp update_of(const Expr& call) {
  // By `Reduction`.
  static constexpr AtomicRMWInst::BinOp kUpdates[] = {AtomicRMWInst::Add, AtomicRMWInst::BAD_BINOP, AtomicRMWInst::Min,
                                                      AtomicRMWInst::Max, AtomicRMWInst::UMin,      AtomicRMWInst::UMax,
                                                      AtomicRMWInst::And, AtomicRMWInst::Or,        AtomicRMWInst::Xor};
  return call.type->is_float() ? AtomicRMWInst::FAdd : kUpdates[static_cast<unsigned>(reduction_of(call))];
}

Value* emit_atomic(llvm::IRBuilderBase& builder, const Expr& call, Values operands) {
  const Type* type = call.operands[0]->type->element->element;
  const llvm::Align alignment(type->size);
  // Only addition needs to know that the bits are a float's.
  llvm::Type* word = builder.getIntNTy(type->bits());
  const auto as_word = [&] { return builder.CreateBitCast(operands[1], word); };
  const auto update = [&](AtomicRMWInst::BinOp operation, Value* operand) {
    return builder.CreateBitCast(builder.CreateAtomicRMW(operation, operands[0], operand, alignment, kRelaxed),
                                 value_type(builder, type));
  };
  switch (call.builtin->body.primitive) {
    case Primitive::AtomicLoad: {
      llvm::LoadInst* load = builder.CreateAlignedLoad(word, operands[0], alignment);
      load->setAtomic(kRelaxed);
      return builder.CreateBitCast(load, value_type(builder, type));
    }
    case Primitive::AtomicStore: {
      llvm::StoreInst* store = builder.CreateAlignedStore(as_word(), operands[0], alignment);
      store->setAtomic(kRelaxed);
      return store;
    }
    case Primitive::AtomicSubtract:
      return update(update_of(call),
                    type->is_float() ? builder.CreateFNeg(operands[1]) : builder.CreateNeg(operands[1]));
    case Primitive::AtomicExchange:
      return update(AtomicRMWInst::Xchg, as_word());
    case Primitive::AtomicCompareExchange:
      return builder.CreateAtomicCmpXchg(operands[0], operands[1], operands[2], alignment, kRelaxed, kRelaxed);
    default:
      return update(update_of(call), operands[1]);
  }
}

}  // namespace

Value* emit_cooperation(llvm::IRBuilderBase& builder, const Expr& call, Values operands) {
  if (call.builtin->has(kReads) || call.builtin->has(kWrites)) return emit_atomic(builder, call, operands);
  Value* active_lanes = builder.getInt32(0);
  const auto reduce = [&](Op op) {
    Value* reduction = builder.getInt32(static_cast<std::uint32_t>(reduction_of(call)));
    return each_lane(builder, operands, [&](Values scalar) { return emit(builder, op, {scalar[0], reduction}); });
  };
  switch (call.builtin->body.primitive) {
    case Primitive::WorkgroupBarrier:
      return emit_at(builder, Op::Barrier, kWorkgroupMemory);
    case Primitive::StorageBarrier:
      return emit_at(builder, Op::Barrier, kBufferMemory);
    case Primitive::SubgroupBarrier:
      return emit(builder, Op::SubgroupBarrier, {active_lanes});
    case Primitive::Lane:
      return emit(builder, Op::LaneId);
    case Primitive::FirstLane:
      return emit(builder, Op::FirstLane);
    case Primitive::Ballot: {
      Value* words = llvm::ConstantDataVector::get(builder.getContext(), llvm::ArrayRef<std::uint32_t>{0, 1, 2, 3});
      return each_lane(builder, {words},
                       [&](Values word) { return emit(builder, Op::Ballot, {active_lanes, operands[0], word[0]}); });
    }
    case Primitive::Shuffle:
      return emit_shuffle(builder, active_lanes, operands[0], operands[1]);
    case Primitive::Reduce:
      return reduce(Op::Reduce);
    case Primitive::InclusiveScan:
      return reduce(Op::InclusiveScan);
    case Primitive::ExclusiveScan:
      return reduce(Op::ExclusiveScan);
    default:
      internal_error("a built-in function has no code");
  }
}

}  // namespace lanewise::compiler::wgsl
