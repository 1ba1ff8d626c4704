#include <fmt/core.h>
#include <llvm/ADT/MapVector.h>

#include "compiler/targets/spirv/writer/writer.hpp"

namespace lanewise::compiler::spirv {
namespace {

using namespace llvm;

struct BinaryRow {
  spv::Op opcode;
  bool is_signed = false;
  /// Whether the result may have bits above the operands' width.
  bool spills = false;
  spv::Op on_bools = spv::OpNop;
};

const std::map<unsigned, BinaryRow> kBinary{
    {Instruction::Add, {spv::OpIAdd, false, true}},
    {Instruction::Sub, {spv::OpISub, false, true}},
    {Instruction::Mul, {spv::OpIMul, false, true}},
    {Instruction::UDiv, {spv::OpUDiv}},
    {Instruction::URem, {spv::OpUMod}},
    {Instruction::SDiv, {spv::OpSDiv, true, true}},
    {Instruction::SRem, {spv::OpSDiv, true, true}},
    {Instruction::Shl, {spv::OpShiftLeftLogical, false, true}},
    {Instruction::LShr, {spv::OpShiftRightLogical}},
    {Instruction::AShr, {spv::OpShiftRightArithmetic, true, true}},
    {Instruction::And, {.opcode = spv::OpBitwiseAnd, .on_bools = spv::OpLogicalAnd}},
    {Instruction::Or, {.opcode = spv::OpBitwiseOr, .on_bools = spv::OpLogicalOr}},
    {Instruction::Xor, {.opcode = spv::OpBitwiseXor, .on_bools = spv::OpLogicalNotEqual}},
    {Instruction::FAdd, {spv::OpFAdd}},
    {Instruction::FSub, {spv::OpFSub}},
    {Instruction::FMul, {spv::OpFMul}},
    {Instruction::FDiv, {spv::OpFDiv}},
};

const std::map<CmpInst::Predicate, spv::Op> kCompare{
    {CmpInst::ICMP_EQ, spv::OpIEqual},           {CmpInst::ICMP_NE, spv::OpINotEqual},
    {CmpInst::ICMP_ULT, spv::OpULessThan},       {CmpInst::ICMP_ULE, spv::OpULessThanEqual},
    {CmpInst::ICMP_UGT, spv::OpUGreaterThan},    {CmpInst::ICMP_UGE, spv::OpUGreaterThanEqual},
    {CmpInst::ICMP_SLT, spv::OpSLessThan},       {CmpInst::ICMP_SLE, spv::OpSLessThanEqual},
    {CmpInst::ICMP_SGT, spv::OpSGreaterThan},    {CmpInst::ICMP_SGE, spv::OpSGreaterThanEqual},
    {CmpInst::FCMP_OEQ, spv::OpFOrdEqual},       {CmpInst::FCMP_ONE, spv::OpFOrdNotEqual},
    {CmpInst::FCMP_OLT, spv::OpFOrdLessThan},    {CmpInst::FCMP_OLE, spv::OpFOrdLessThanEqual},
    {CmpInst::FCMP_OGT, spv::OpFOrdGreaterThan}, {CmpInst::FCMP_OGE, spv::OpFOrdGreaterThanEqual},
};

const std::map<Intrinsic::ID, GLSLstd450> kFloatIntrinsics{
    {Intrinsic::fabs, GLSLstd450FAbs},
    {Intrinsic::floor, GLSLstd450Floor},
    {Intrinsic::ceil, GLSLstd450Ceil},
    {Intrinsic::trunc, GLSLstd450Trunc},
    {Intrinsic::roundeven, GLSLstd450RoundEven},
    {Intrinsic::rint, GLSLstd450RoundEven},
    {Intrinsic::nearbyint, GLSLstd450RoundEven},
    {Intrinsic::sqrt, GLSLstd450Sqrt},
    {Intrinsic::fma, GLSLstd450Fma},
    {Intrinsic::minnum, GLSLstd450NMin},
    {Intrinsic::maxnum, GLSLstd450NMax},
    {Intrinsic::minimumnum, GLSLstd450NMin},
    {Intrinsic::maximumnum, GLSLstd450NMax},
};

const std::map<Math, GLSLstd450> kMath{
    {Math::fast_sin, GLSLstd450Sin},   {Math::fast_cos, GLSLstd450Cos},   {Math::fast_exp2, GLSLstd450Exp2},
    {Math::fast_log2, GLSLstd450Log2}, {Math::fast_sqrt, GLSLstd450Sqrt}, {Math::rsqrt, GLSLstd450InverseSqrt},
};

unsigned container_of(unsigned bits) { return bits > 32 ? 64 : 32; }

}  // namespace

unsigned Writer::width_of(const Value* value) const {
  return value->getType()->isPointerTy() ? 64 : value->getType()->getScalarSizeInBits();
}

Id Writer::number(Value* value, bool is_signed) {
  const unsigned bits = width_of(value);
  const Id type = integer_type(bits);
  if (bits == 1) return out_.compute(spv::OpSelect, type, {id(value), out_.word(is_signed ? ~0U : 1), out_.word(0)});
  if (!is_signed || bits == container_of(bits)) return id(value);
  const Id spare = out_.word(container_of(bits) - bits);
  const Id raised = out_.compute(spv::OpShiftLeftLogical, type, {id(value), spare});
  return out_.compute(spv::OpShiftRightArithmetic, type, {raised, spare});
}

Id Writer::wrap(Id value, unsigned bits) {
  if (bits == container_of(bits)) return value;
  const Id kept = out_.compute(spv::OpBitwiseAnd, integer_type(bits), {value, integer(bits, maxUIntN(bits))});
  return bits == 1 ? out_.compute(spv::OpINotEqual, bool_type(), {kept, out_.word(0)}) : kept;
}

Id Writer::resize(Id value, unsigned from, unsigned to, bool is_signed) {
  if (container_of(from) == container_of(to)) return value;
  return out_.compute(is_signed ? spv::OpSConvert : spv::OpUConvert, integer_type(to), {value});
}

Id Writer::exactly(Id result) {
  out_.decorate({result, spv::DecorationNoContraction});
  return result;
}

Id Writer::write_binary(BinaryOperator& operation) {
  const BinaryRow& row = kBinary.at(operation.getOpcode());
  Value* left = operation.getOperand(0);
  Value* right = operation.getOperand(1);
  const unsigned bits = width_of(&operation);
  if (operation.getType()->isFloatingPointTy()) {
    return exactly(out_.compute(row.opcode, type_of(operation.getType()), {id(left), id(right)}));
  }
  if (bits == 1 && row.on_bools != spv::OpNop) return out_.compute(row.on_bools, bool_type(), {id(left), id(right)});

  const Id type = integer_type(bits);
  const Id a = number(left, row.is_signed);
  const Id b = number(right, row.is_signed && !operation.isShift());
  Id result = out_.compute(row.opcode, type, {a, b});
  // Vulkan leaves OpSRem undefined for negative operands.
  if (operation.getOpcode() == Instruction::SRem) {
    result = out_.compute(spv::OpISub, type, {a, out_.compute(spv::OpIMul, type, {result, b})});
  }
  return row.spills || bits == 1 ? wrap(result, bits) : result;
}

Id Writer::write_compare(CmpInst& compare) {
  Value* a = compare.getOperand(0);
  Value* b = compare.getOperand(1);
  const auto test = [&](spv::Op opcode, const Words& operands) { return out_.compute(opcode, bool_type(), operands); };
  if (compare.isIntPredicate()) {
    return test(kCompare.at(compare.getPredicate()), {number(a, compare.isSigned()), number(b, compare.isSigned())});
  }
  // Each unordered comparison is the opposite of an ordered one, which drivers are less often wrong about.
  const bool unordered = CmpInst::isUnordered(compare.getPredicate()) || compare.getPredicate() == CmpInst::FCMP_TRUE;
  const CmpInst::Predicate ordered = unordered ? compare.getInversePredicate() : compare.getPredicate();
  Id result = 0;
  if (ordered == CmpInst::FCMP_FALSE) {
    result = out_.shared(spv::OpConstantFalse, bool_type());
  } else if (ordered == CmpInst::FCMP_ORD) {
    result =
        test(spv::OpLogicalNot, {test(spv::OpLogicalOr, {test(spv::OpIsNan, {id(a)}), test(spv::OpIsNan, {id(b)})})});
  } else {
    result = exactly(test(kCompare.at(ordered), {id(a), id(b)}));
  }
  return unordered ? test(spv::OpLogicalNot, {result}) : result;
}

Id Writer::write_offset(GetElementPtrInst& offset) {
  SmallMapVector<Value*, APInt, 4> terms;
  APInt fixed(64, 0);
  offset.collectOffset(offset.getDataLayout(), 64, terms, fixed);
  const Id type = integer_type(64);
  Id address = id(offset.getPointerOperand());
  for (const auto& [index, scale] : terms) {
    Id term = resize(number(index, true), width_of(index), 64, true);
    if (!scale.isOne()) term = out_.compute(spv::OpIMul, type, {term, integer(64, scale.getZExtValue())});
    address = out_.compute(spv::OpIAdd, type, {address, term});
  }
  return fixed.isZero() ? address : out_.compute(spv::OpIAdd, type, {address, integer(64, fixed.getZExtValue())});
}

Id Writer::write_cast(CastInst& cast) {
  Value* source = cast.getOperand(0);
  const unsigned from = width_of(source);
  const unsigned to = width_of(&cast);
  const bool is_signed = isa<SExtInst, SIToFPInst, FPToSIInst>(cast);
  if (isa<BitCastInst>(cast)) return write_bitcast(cast);
  if (isa<FPExtInst, FPTruncInst>(cast)) {
    return exactly(out_.compute(spv::OpFConvert, type_of(cast.getType()), {id(source)}));
  }
  if (isa<SIToFPInst, UIToFPInst>(cast)) {
    return out_.compute(is_signed ? spv::OpConvertSToF : spv::OpConvertUToF, type_of(cast.getType()),
                        {number(source, is_signed)});
  }
  if (isa<FPToSIInst, FPToUIInst>(cast)) {
    return wrap(out_.compute(is_signed ? spv::OpConvertFToS : spv::OpConvertFToU, integer_type(to), {id(source)}), to);
  }
  const Id result = resize(number(source, is_signed), from, to, is_signed);
  return to < from || is_signed ? wrap(result, to) : result;
}

/// A half's bits go through a pair of halves, since there is no 16-bit integer here.
Id Writer::write_bitcast(CastInst& cast) {
  const Id source = id(cast.getOperand(0));
  const Id type = type_of(cast.getType());
  if (width_of(&cast) != 16) return out_.compute(spv::OpBitcast, type, {source});
  llvm::Type* half = llvm::Type::getHalfTy(cast.getContext());
  const Id pair = vector_type(type_of(half), 2);
  if (cast.getType() == half) {
    return out_.compute(spv::OpCompositeExtract, type, {out_.compute(spv::OpBitcast, pair, {source}), 0});
  }
  const Id both = out_.compute(spv::OpCompositeConstruct, pair, {source, id(ConstantFP::getZero(half))});
  return out_.compute(spv::OpBitcast, type, {both});
}

Id Writer::write_intrinsic(IntrinsicInst& call) {
  const Intrinsic::ID which = call.getIntrinsicID();
  if (const auto found = kFloatIntrinsics.find(which); found != kFloatIntrinsics.end()) {
    Words operands;
    for (Value* operand : call.args()) operands.push_back(id(operand));
    return exactly(out_.compute(found->second, type_of(call.getType()), operands));
  }
  const unsigned bits = width_of(&call);
  const Id type = integer_type(bits);
  const auto operand = [&](unsigned index, bool is_signed = false) {
    return number(call.getArgOperand(index), is_signed);
  };
  const auto extreme = [&](GLSLstd450 function, bool is_signed) {
    return wrap(out_.compute(function, type, {operand(0, is_signed), operand(1, is_signed)}), bits);
  };
  switch (which) {
    case Intrinsic::smin:
      return extreme(GLSLstd450SMin, true);
    case Intrinsic::smax:
      return extreme(GLSLstd450SMax, true);
    case Intrinsic::umin:
      return extreme(GLSLstd450UMin, false);
    case Intrinsic::umax:
      return extreme(GLSLstd450UMax, false);
    case Intrinsic::abs:
      return wrap(out_.compute(GLSLstd450SAbs, type, {operand(0, true)}), bits);
    case Intrinsic::ctpop:
      return out_.compute(spv::OpBitCount, type, {operand(0)});
    case Intrinsic::bitreverse:
      return out_.compute(spv::OpBitReverse, type, {operand(0)});
    // Both searches give -1 for zero.
    case Intrinsic::ctlz:
      return out_.compute(spv::OpISub, type, {out_.word(31), out_.compute(GLSLstd450FindUMsb, type, {operand(0)})});
    case Intrinsic::cttz:
      return out_.compute(GLSLstd450UMin, type, {out_.word(32), out_.compute(GLSLstd450FindILsb, type, {operand(0)})});
    default:
      refuse(call, fmt::format("'{}' is not available on Vulkan", call.getCalledOperand()->getName().str()));
  }
}

Id Writer::write_math(CallInst& call, Math function) {
  const Id type = type_of(call.getType());
  const Id first = id(call.getArgOperand(0));
  if (function == Math::fast_divide)
    return exactly(out_.compute(spv::OpFDiv, type, {first, id(call.getArgOperand(1))}));
  return out_.compute(kMath.at(function), type, {first});
}

}  // namespace lanewise::compiler::spirv
