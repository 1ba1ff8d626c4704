#include "compiler/form/matrices.hpp"
#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

using Line = SmallVector<Value*, 16>;

class Expander : IRBuilder<> {
 public:
  explicit Expander(CallInst& call) : IRBuilder<>(&call), operands_(call), result_type_(call.getType()) {}

  Value* run() {
    Value* lane = emit(*this, Op::LaneId);
    Value* row_holders = CreateAnd(lane, 28);
    Value* column_holders = CreateShl(CreateAnd(lane, 3), 3);
    const auto& [format, a, b, c] = operands_;
    const Line rows[] = {gather({a[0], a[2]}, row_holders), gather({a[1], a[3]}, row_holders)};
    const Line columns[] = {gather(b, column_holders), gather(b, CreateOr(column_holders, 4))};

    // The products are exact, so fusing them changes nothing.
    FastMathFlags flags;
    flags.setAllowContract();
    setFastMathFlags(flags);
    Value* result = PoisonValue::get(result_type_);
    for (unsigned i = 0; i < c.size(); ++i) {
      Value* sum = c[i];
      for (const auto [x, y] : zip(rows[i / 2], columns[i % 2])) sum = CreateFAdd(CreateFMul(x, y), sum);
      result = CreateInsertElement(result, sum, i);
    }
    return result;
  }

 private:
  /// The floats of a row or column, whose words are in the four lanes from `first` on.
  Line gather(ArrayRef<Value*> words, Value* first) {
    Line line;
    for (Value* word : words) {
      for (unsigned holder = 0; holder < 4; ++holder) {
        widen(emit(*this, Op::Shuffle, {getInt32(~0U), word, CreateOr(first, holder)}), line);
      }
    }
    return line;
  }

  void widen(Value* word, Line& line) {
    switch (operands_.format) {
      case MatrixFormat::Half:
        for (Value* bits : {word, CreateLShr(word, 16)}) {
          line.push_back(CreateFPExt(CreateBitCast(CreateTrunc(bits, getInt16Ty()), getHalfTy()), getFloatTy()));
        }
        break;
      case MatrixFormat::Bfloat16:
        for (Value* bits : {CreateShl(word, 16), CreateAnd(word, 0xffff0000)}) {
          line.push_back(CreateBitCast(bits, getFloatTy()));
        }
        break;
      case MatrixFormat::Tf32:
        line.push_back(CreateBitCast(CreateAnd(word, 0xffffe000), getFloatTy()));
        break;
    }
  }

  MatrixOperands operands_;
  llvm::Type* result_type_;
};

/// Vulkan does not promise which lane holds which element, so a driver that came to hold them otherwise would give
/// wrong products in silence. The kernel first multiplies A[r][k] = r + 16k by B[k][c] = c + k, and reports any other
/// answer.
void check_order(KernelForm& kernel, CallInst& product) {
  IRBuilder<> builder(&*kernel.entry().front().getFirstNonPHIOrDbgOrAlloca());
  builder.SetCurrentDebugLocation(product.getDebugLoc());
  Value* lane = emit(builder, Op::LaneId);
  Value* line = builder.CreateLShr(lane, 2);
  Value* pair = builder.CreateShl(builder.CreateAnd(lane, 3), 1);
  const auto plus = [&](Value* value, unsigned more) { return builder.CreateAdd(value, builder.getInt32(more)); };
  const auto times = [&](Value* value, unsigned factor) { return builder.CreateMul(value, builder.getInt32(factor)); };
  const auto half = [&](Value* number) {
    Value* real = builder.CreateFPTrunc(builder.CreateSIToFP(number, builder.getFloatTy()), builder.getHalfTy());
    return builder.CreateZExt(builder.CreateBitCast(real, builder.getInt16Ty()), builder.getInt32Ty());
  };
  const auto word = [&](Value* first, unsigned step) {
    return builder.CreateOr(half(first), builder.CreateShl(half(plus(first, step)), 16));
  };
  const auto a = [&](unsigned down, unsigned on) {
    return word(builder.CreateAdd(plus(line, down), times(plus(pair, on), 16)), 16);
  };
  const auto b = [&](unsigned on) { return word(builder.CreateAdd(line, plus(pair, on)), 1); };
  Value* zero = ConstantFP::getZero(builder.getFloatTy());
  Value* sums = emit(builder, Op::MatrixMultiply,
                     {builder.getInt32(0), a(0, 0), a(8, 0), a(0, 8), a(8, 8), b(0), b(8), zero, zero, zero, zero},
                     product.getType());

  Value* wrong = builder.getFalse();
  for (unsigned i = 0; i < 4; ++i) {
    Value* r = plus(line, i / 2 * 8);
    Value* c = plus(pair, i % 2);
    // The sums of k and of its square are 120 and 1240.
    Value* linear = builder.CreateAdd(times(r, 120), times(c, 16 * 120));
    Value* expected = plus(builder.CreateAdd(times(builder.CreateMul(r, c), 16), linear), 16 * 1240);
    Value* result = builder.CreateExtractElement(sums, i);
    wrong = builder.CreateOr(wrong, builder.CreateFCmpUNE(result, builder.CreateSIToFP(expected, result->getType())));
  }
  const std::uint32_t site = kernel.site(FaultKind::Assertion, product,
                                         "this Vulkan driver holds matrices in the order that Lanewise knows; "
                                         "use the CUDA device, or matmul's option 'plain'");
  emit(builder, Op::Report, {wrong, builder.getInt32(site)});
}

}  // namespace

void expand_matrices(KernelForm& kernel, const Target& target) {
  for (CallInst* call : calls_to(kernel.entry(), Op::MatrixMultiply)) {
    const bool has_format = target.kind == TargetKind::Ptx || MatrixOperands(*call).format == MatrixFormat::Half;
    if (!target.has_matrix_units() || !has_format) replace(*call, Expander(*call).run());
  }
  const std::vector<CallInst*> products = calls_to(kernel.entry(), Op::MatrixMultiply);
  const std::optional<Dim3> size = kernel.program.interface.workgroup_size;
  // A part of a subgroup cannot multiply. The check costs a kernel that is all products about a sixth of its speed.
  const bool can_check = kernel.module->getModuleFlag("lw.unchecked") == nullptr && size && size->volume() % 32 == 0;
  if (target.kind == TargetKind::Spirv && !products.empty() && can_check) check_order(kernel, *products[0]);
}

}  // namespace lanewise::compiler
