// A cooperative matrix exists only for the length of one product: it is filled from the lane's values, and emptied
// again. The driver keeps both in the same registers.
#include "compiler/form/matrices.hpp"

#include "compiler/targets/spirv/writer/writer.hpp"

namespace lanewise::compiler::spirv {
namespace {

using namespace llvm;

// From SPV_KHR_cooperative_matrix, which is newer than Debian 12's headers.
constexpr auto kCapability = static_cast<spv::Capability>(6022);
constexpr auto kOpType = static_cast<spv::Op>(4456);
constexpr auto kOpMulAdd = static_cast<spv::Op>(4459);

struct Role {
  std::uint32_t rows;
  std::uint32_t columns;
  std::uint32_t use;
};
constexpr Role kLeft{16, 16, 0};
constexpr Role kRight{16, 8, 1};
constexpr Role kSum{16, 8, 2};

}  // namespace

Id Writer::write_matrix_multiply(CallInst& call) {
  uses_collectives_ = true;
  out_.require("SPV_KHR_cooperative_matrix");
  out_.require(kCapability);
  const Id half = type_of(llvm::Type::getHalfTy(call.getContext()));
  const Id single = type_of(call.getType()->getScalarType());

  const auto type_for = [&](const Role& role, Id element) {
    return out_.shared(
        kOpType, 0,
        {element, out_.word(spv::ScopeSubgroup), out_.word(role.rows), out_.word(role.columns), out_.word(role.use)});
  };
  const auto elements_of = [&](ArrayRef<Value*> values) {
    Words elements;
    for (Value* value : values) {
      if (value->getType()->isFloatTy()) {
        elements.push_back(id(value));
        continue;
      }
      const Id pair = out_.compute(spv::OpBitcast, vector_type(half, 2), {id(value)});
      for (const std::uint32_t i : {0, 1}) elements.push_back(out_.compute(spv::OpCompositeExtract, half, {pair, i}));
    }
    return elements;
  };
  const auto fill = [&](Id type, ArrayRef<Value*> values) {
    const Words elements = elements_of(values);
    Id matrix = out_.compute(spv::OpCompositeConstruct, type, {elements[0]});
    for (std::uint32_t i = 1; i < elements.size(); ++i) {
      matrix = out_.compute(spv::OpCompositeInsert, type, {elements[i], matrix, i});
    }
    return matrix;
  };

  const MatrixOperands operands(call);
  // The driver numbers a lane's elements row by row.
  const Id left = fill(type_for(kLeft, half), {operands.a[0], operands.a[2], operands.a[1], operands.a[3]});
  const Id sum_type = type_for(kSum, single);
  const Id sum =
      out_.compute(kOpMulAdd, sum_type, {left, fill(type_for(kRight, half), operands.b), fill(sum_type, operands.c)});
  Words sums;
  for (std::uint32_t i = 0; i < operands.c.size(); ++i) {
    sums.push_back(out_.compute(spv::OpCompositeExtract, single, {sum, i}));
  }
  return out_.compute(spv::OpCompositeConstruct, type_of(call.getType()), sums);
}

}  // namespace lanewise::compiler::spirv
