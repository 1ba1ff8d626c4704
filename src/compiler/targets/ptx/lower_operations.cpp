#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>

#include <array>

#include "compiler/targets/ptx/steps.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::ptx {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

struct Approximation {
  Math function;
  Intrinsic::ID exact_range;
  /// Saves the steps that scale subnormals, which WGSL allows a device to flush.
  Intrinsic::ID flushing;
};

constexpr std::array kApproximations{
    Approximation{Math::fast_sin, Intrinsic::nvvm_sin_approx_f, Intrinsic::nvvm_sin_approx_ftz_f},
    Approximation{Math::fast_cos, Intrinsic::nvvm_cos_approx_f, Intrinsic::nvvm_cos_approx_ftz_f},
    Approximation{Math::fast_exp2, Intrinsic::nvvm_ex2_approx, Intrinsic::nvvm_ex2_approx_ftz},
    Approximation{Math::fast_log2, Intrinsic::nvvm_lg2_approx_f, Intrinsic::nvvm_lg2_approx_ftz_f},
    Approximation{Math::fast_sqrt, Intrinsic::nvvm_sqrt_approx_f, Intrinsic::nvvm_sqrt_approx_ftz_f},
    Approximation{Math::fast_divide, Intrinsic::nvvm_div_approx_f, Intrinsic::nvvm_div_approx_ftz_f},
    Approximation{Math::rsqrt, Intrinsic::nvvm_rsqrt_approx_f, Intrinsic::nvvm_rsqrt_approx_ftz_f},
};

/// By operation from `LocalId` on, then by axis.
constexpr Intrinsic::ID kRegisters[4][3] = {
    {Intrinsic::nvvm_read_ptx_sreg_tid_x, Intrinsic::nvvm_read_ptx_sreg_tid_y, Intrinsic::nvvm_read_ptx_sreg_tid_z},
    {Intrinsic::nvvm_read_ptx_sreg_ctaid_x, Intrinsic::nvvm_read_ptx_sreg_ctaid_y,
     Intrinsic::nvvm_read_ptx_sreg_ctaid_z},
    {Intrinsic::nvvm_read_ptx_sreg_ntid_x, Intrinsic::nvvm_read_ptx_sreg_ntid_y, Intrinsic::nvvm_read_ptx_sreg_ntid_z},
    {Intrinsic::nvvm_read_ptx_sreg_nctaid_x, Intrinsic::nvvm_read_ptx_sreg_nctaid_y,
     Intrinsic::nvvm_read_ptx_sreg_nctaid_z}};

/// By signedness, then whether the source is a double, then whether the result has 64 bits.
constexpr Intrinsic::ID kConversions[2][2][2] = {
    {{Intrinsic::nvvm_f2ui_rz, Intrinsic::nvvm_f2ull_rz}, {Intrinsic::nvvm_d2ui_rz, Intrinsic::nvvm_d2ull_rz}},
    {{Intrinsic::nvvm_f2i_rz, Intrinsic::nvvm_f2ll_rz}, {Intrinsic::nvvm_d2i_rz, Intrinsic::nvvm_d2ll_rz}}};

const Approximation* approximation_of(Math function) {
  const auto* found = find_if(kApproximations, [&](const Approximation& row) { return row.function == function; });
  return found != kApproximations.end() ? found : nullptr;
}

/// True of `2^x` for a positive x, and of `1 / (2^x + 1)`, as in `tanh` and the logistic function.
bool meets_no_subnormal(Math function, CallInst& call) {
  Value* first = call.getArgOperand(0);
  if (function == Math::fast_exp2) return cannotBeOrderedLessThanZero(first, SimplifyQuery(call.getDataLayout()));
  // A float plus one is never subnormal.
  return function == Math::fast_divide && match(first, m_FPOne()) &&
         match(call.getArgOperand(1), m_c_FAdd(m_Value(), m_FPOne()));
}

class Lowering {
 public:
  explicit Lowering(KernelForm& kernel) : interface_(kernel.program.interface), builder_(*kernel.context) {}

  void lower(CallInst& call) {
    builder_.SetInsertPoint(&call);
    if (Value* value = replacement(call)) replace(call, value);
  }

 private:
  Value* word(Intrinsic::ID id, ArrayRef<Value*> operands = {}) {
    return builder_.CreateIntrinsic(builder_.getInt32Ty(), id, operands);
  }

  Value* place(Op op, unsigned axis) {
    const std::optional<Dim3> size = interface_.workgroup_size;
    if (size && op == Op::GroupSize) return builder_.getInt32((*size)[axis]);
    if (size && op == Op::LocalId && (*size)[axis] == 1) return builder_.getInt32(0);
    return word(kRegisters[static_cast<int>(op) - static_cast<int>(Op::LocalId)][axis]);
  }

  Value* local_index() {
    Value* index = place(Op::LocalId, 2);
    for (const unsigned axis : {1U, 0U}) {
      Value* rows = builder_.CreateMul(index, place(Op::GroupSize, axis));
      index = builder_.CreateAdd(place(Op::LocalId, axis), rows);
    }
    return index;
  }

  /// LLVM spends seven instructions on a saturating conversion; `cvt.rzi` saturates by itself.
  Value* convert(Value* real, llvm::Type* type, bool is_signed) {
    if (auto* vector = dyn_cast<FixedVectorType>(type)) {
      Value* result = PoisonValue::get(type);
      for (unsigned i = 0; i < vector->getNumElements(); ++i) {
        result = builder_.CreateInsertElement(
            result, convert(builder_.CreateExtractElement(real, i), type->getScalarType(), is_signed), i);
      }
      return result;
    }
    if (real->getType()->isHalfTy()) real = builder_.CreateFPExt(real, builder_.getFloatTy());
    const bool from_double = real->getType()->isDoubleTy();
    const bool to_long = type->isIntegerTy(64);
    Value* whole = builder_.CreateIntrinsic(type, kConversions[is_signed][from_double][to_long], {real});
    return from_double || to_long
               ? builder_.CreateSelect(builder_.CreateFCmpUNO(real, real), Constant::getNullValue(type), whole)
               : whole;
  }

  Value* replacement(CallInst& call) {
    if (const std::optional<Math> function = math_of(&call)) {
      const Approximation& row = *approximation_of(*function);
      const SmallVector<Value*> operands(call.args());
      const bool flushes = interface_.language == Language::Wgsl || meets_no_subnormal(*function, call);
      return builder_.CreateIntrinsic(call.getType(), flushes ? row.flushing : row.exact_range, operands);
    }
    if (const Intrinsic::ID id = call.getIntrinsicID(); id == Intrinsic::fptosi_sat || id == Intrinsic::fptoui_sat) {
      const bool is_native = call.getType()->isIntOrIntVectorTy(32) || call.getType()->isIntOrIntVectorTy(64);
      return is_native ? convert(call.getArgOperand(0), call.getType(), id == Intrinsic::fptosi_sat) : nullptr;
    }
    const std::optional<Op> op = op_of(&call);
    if (!op) return nullptr;
    switch (*op) {
      case Op::LocalId:
      case Op::GroupId:
      case Op::GroupSize:
      case Op::GridSize:
        return place(*op, constant_operand(call, 0));
      case Op::LocalIndex:
        return local_index();
      case Op::LaneId:
        return word(Intrinsic::nvvm_read_ptx_sreg_laneid);
      case Op::Barrier:
        return builder_.CreateIntrinsic(call.getType(), Intrinsic::nvvm_barrier_cta_sync_aligned_all,
                                        {builder_.getInt32(0)});
      case Op::MatrixMultiply:
        return lower_matrix_multiply(builder_, call);
      case Op::Opaque:
        return call.getArgOperand(0);
      case Op::Argument:
        return nullptr;
      default:
        internal_error("the PTX target met " + call.getCalledFunction()->getName().str());
    }
  }

  const KernelInterface& interface_;
  IRBuilder<> builder_;
};

/// LLVM's default scope is the whole system, which costs far more than the device or the block.
void narrow_scope(Instruction& atomic) {
  LLVMContext& context = atomic.getContext();
  const Use* pointer = pointer_operand(atomic);
  const bool in_block = pointer != nullptr
                            ? (*pointer)->getType()->getPointerAddressSpace() == kWorkgroup
                            : getAtomicSyncScopeID(&atomic) == context.getOrInsertSyncScopeID("workgroup");
  setAtomicSyncScopeID(&atomic, context.getOrInsertSyncScopeID(in_block ? "block" : "device"));
}

}  // namespace

bool is_native(Math function, llvm::Type* type) { return type->isFloatTy() && approximation_of(function) != nullptr; }

void lower_operations(KernelForm& kernel) {
  Lowering lowering(kernel);
  for (Instruction* instruction : all_of_kind<Instruction>(kernel.entry())) {
    if (instruction->isAtomic()) narrow_scope(*instruction);
    if (auto* call = dyn_cast<CallInst>(instruction)) lowering.lower(*call);
  }
}

}  // namespace lanewise::compiler::ptx
