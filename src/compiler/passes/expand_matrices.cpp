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

}  // namespace

void expand_matrices(KernelForm& kernel, const Target& target) {
  for (CallInst* call : calls_to(kernel.entry(), Op::MatrixMultiply)) {
    const bool has_format = target.kind == TargetKind::Ptx || MatrixOperands(*call).format == MatrixFormat::Half;
    if (!target.has_matrix_units() || !has_format) replace(*call, Expander(*call).run());
  }
}

}  // namespace lanewise::compiler
