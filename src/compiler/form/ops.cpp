#include "compiler/form/ops.hpp"

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include "core/diagnostics.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

enum class Effect : std::uint8_t { Pure, Collective, Effect, Synchronizing };

struct Row {
  StringLiteral symbol;
  StringLiteral signature;
  Effect effect;
  Spread spread;
};

constexpr Row kOps[] = {
#define LW_OP(name, symbol, signature, effect, spread) {"lw." symbol, signature, Effect::effect, Spread::spread},
#include "compiler/form/ops.def"
};

constexpr StringLiteral kMathPrefix = "lw.math.";
constexpr Row kMath[] = {
#define LW_MATH(name, signature) {"lw.math." #name, signature, Effect::Pure, Spread::Operands},
#include "compiler/form/math.def"
};

const Row* row_of(const Function* function) {
  static const StringMap<const Row*> kRows = [] {
    StringMap<const Row*> rows;
    for (const Row& row : kOps) rows[row.symbol] = &row;
    for (const Row& row : kMath) rows[row.symbol] = &row;
    return rows;
  }();
  if (function == nullptr || !function->isDeclaration() || !function->getName().starts_with("lw.")) return nullptr;
  const Row* plain = kRows.lookup(function->getName());
  return plain != nullptr ? plain : kRows.lookup(function->getName().rsplit('.').first);
}

const Row* row_called_by(const Value* value) {
  const auto* call = dyn_cast<CallInst>(value);
  return call != nullptr ? row_of(call->getCalledFunction()) : nullptr;
}

void set_attributes(Function& function, const Row& row) {
  function.setAttributes({});
  function.setDoesNotThrow();
  function.setWillReturn();
  function.addFnAttr(Attribute::NoCallback);
  switch (row.effect) {
    case Effect::Pure:
      function.setDoesNotAccessMemory();
      function.setSpeculatable();
      function.setNoSync();
      break;
    case Effect::Collective:
      // Claiming an effect keeps two equal calls, made by different sets of lanes, from being merged.
      function.setConvergent();
      [[fallthrough]];
    case Effect::Effect:
      function.setOnlyAccessesInaccessibleMemory();
      break;
    case Effect::Synchronizing:
      function.setConvergent();
      break;
  }
}

llvm::Type* type_of(char letter, llvm::Type* overload, LLVMContext& context) {
  switch (letter) {
    case 'v':
      return llvm::Type::getVoidTy(context);
    case 'b':
      return llvm::Type::getInt1Ty(context);
    case 'i':
      return llvm::Type::getInt32Ty(context);
    case 'l':
      return llvm::Type::getInt64Ty(context);
    case 'f':
      return llvm::Type::getFloatTy(context);
    case 'p':
      return PointerType::get(context, 0);
    default:
      return overload;
  }
}

std::string suffix_of(llvm::Type* type) {
  if (type->isPointerTy()) return fmt::format(".p{}", type->getPointerAddressSpace());
  const auto* vector = dyn_cast<FixedVectorType>(type);
  return fmt::format(".{}{}{}", vector != nullptr ? fmt::format("v{}", vector->getNumElements()) : "",
                     type->isIntOrIntVectorTy()            ? "i"
                     : type->getScalarType()->isBFloatTy() ? "bf"
                                                           : "f",
                     type->getScalarSizeInBits());
}

CallInst* emit_row(IRBuilderBase& builder, const Row& row, ArrayRef<Value*> operands, llvm::Type* overload) {
  StringRef letters = row.signature.drop_front(2);
  const bool variadic = letters.consume_back("*");
  if (const std::size_t at = letters.find('T'); at != StringRef::npos) overload = operands[at]->getType();
  if (overload == nullptr && row.signature.contains('T')) internal_error(row.symbol.str() + " needs a type");

  Module& module = *builder.GetInsertBlock()->getModule();
  const std::string name = row.symbol.str() + (overload != nullptr ? suffix_of(overload) : "");
  Function* function = module.getFunction(name);
  if (function == nullptr) {
    SmallVector<llvm::Type*> types;
    for (const char letter : letters) types.push_back(type_of(letter, overload, module.getContext()));
    auto* type = FunctionType::get(type_of(row.signature.front(), overload, module.getContext()), types, variadic);
    function = Function::Create(type, Function::ExternalLinkage, name, module);
    set_attributes(*function, row);
  }
  return builder.CreateCall(function, operands);
}

}  // namespace

Spread spread_of(Op op) { return kOps[static_cast<std::size_t>(op)].spread; }

StringRef name_of(Math function) {
  return kMath[static_cast<std::size_t>(function)].symbol.drop_front(kMathPrefix.size());
}

CallInst* emit(IRBuilderBase& builder, Op op, ArrayRef<Value*> operands, llvm::Type* overload) {
  return emit_row(builder, kOps[static_cast<std::size_t>(op)], operands, overload);
}

CallInst* emit_at(IRBuilderBase& builder, Op op, std::uint32_t constant, llvm::Type* overload) {
  return emit(builder, op, {builder.getInt32(constant)}, overload);
}

CallInst* emit(IRBuilderBase& builder, Math function, ArrayRef<Value*> operands) {
  return emit_row(builder, kMath[static_cast<std::size_t>(function)], operands, nullptr);
}

Value* emit_shuffle(IRBuilderBase& builder, Value* members, Value* value, Value* lane) {
  llvm::Type* type = value->getType();
  if (auto* vector = dyn_cast<FixedVectorType>(type)) {
    Value* result = PoisonValue::get(type);
    for (unsigned i = 0; i < vector->getNumElements(); ++i) {
      Value* element = emit_shuffle(builder, members, builder.CreateExtractElement(value, i), lane);
      result = builder.CreateInsertElement(result, element, i);
    }
    return result;
  }
  IntegerType* whole = builder.getIntNTy(type->getScalarSizeInBits());
  Value* bits = builder.CreateBitCast(value, whole);
  Value* result = nullptr;
  for (unsigned shift = 0; shift < whole->getBitWidth(); shift += 32) {
    Value* word = builder.CreateZExtOrTrunc(shift == 0 ? bits : builder.CreateLShr(bits, shift), builder.getInt32Ty());
    Value* moved = builder.CreateZExtOrTrunc(emit(builder, Op::Shuffle, {members, word, lane}), whole);
    result = shift == 0 ? moved : builder.CreateOr(result, builder.CreateShl(moved, shift));
  }
  return builder.CreateBitCast(result, type);
}

Value* emit_reduction(IRBuilderBase& builder, Reduction reduction, Value* a, Value* b) {
  const bool real = a->getType()->isFPOrFPVectorTy();
  switch (reduction) {
    case Reduction::Add:
      return real ? builder.CreateFAdd(a, b) : builder.CreateAdd(a, b);
    case Reduction::Multiply:
      return real ? builder.CreateFMul(a, b) : builder.CreateMul(a, b);
    case Reduction::Min:
      return builder.CreateBinaryIntrinsic(real ? Intrinsic::minnum : Intrinsic::smin, a, b);
    case Reduction::Max:
      return builder.CreateBinaryIntrinsic(real ? Intrinsic::maxnum : Intrinsic::smax, a, b);
    case Reduction::UnsignedMin:
      return builder.CreateBinaryIntrinsic(Intrinsic::umin, a, b);
    case Reduction::UnsignedMax:
      return builder.CreateBinaryIntrinsic(Intrinsic::umax, a, b);
    case Reduction::And:
      return builder.CreateAnd(a, b);
    case Reduction::Or:
      return builder.CreateOr(a, b);
    case Reduction::Xor:
      return builder.CreateXor(a, b);
  }
  internal_error("unknown reduction");
}

Constant* identity_of(Reduction reduction, llvm::Type* type) {
  const bool real = type->isFPOrFPVectorTy();
  const unsigned bits = type->getScalarSizeInBits();
  switch (reduction) {
    case Reduction::Multiply:
      return real ? ConstantFP::get(type, 1.0) : ConstantInt::get(type, 1);
    case Reduction::Min:
      return real ? ConstantFP::getInfinity(type) : ConstantInt::get(type, APInt::getSignedMaxValue(bits));
    case Reduction::Max:
      return real ? ConstantFP::getInfinity(type, true) : ConstantInt::get(type, APInt::getSignedMinValue(bits));
    case Reduction::UnsignedMin:
    case Reduction::And:
      return Constant::getAllOnesValue(type);
    default:
      return Constant::getNullValue(type);
  }
}

std::optional<Op> op_of(const Value* value) {
  const Row* row = row_called_by(value);
  if (row == nullptr || row->symbol.starts_with(kMathPrefix)) return std::nullopt;
  return static_cast<Op>(row - kOps);
}

std::optional<Math> math_of(const Value* value) {
  const Row* row = row_called_by(value);
  if (row == nullptr || !row->symbol.starts_with(kMathPrefix)) return std::nullopt;
  return static_cast<Math>(row - kMath);
}

CallInst* as_op(Value* value, Op op) { return op_of(value) == op ? cast<CallInst>(value) : nullptr; }

std::uint32_t constant_operand(const CallInst& call, unsigned index) {
  const auto* constant = dyn_cast<ConstantInt>(call.getArgOperand(index));
  if (constant == nullptr) internal_error(call.getCalledFunction()->getName().str() + " needs a constant operand");
  return static_cast<std::uint32_t>(constant->getZExtValue());
}

std::vector<CallInst*> calls_to(Function& function, Op op) {
  std::vector<CallInst*> calls;
  for (Instruction& instruction : instructions(function)) {
    if (CallInst* call = as_op(&instruction, op)) calls.push_back(call);
  }
  return calls;
}

void adopt_declarations(Module& module) {
  for (Function& function : module) {
    const Row* row = row_of(&function);
    if (row == nullptr) continue;
    set_attributes(function, *row);
    for (User* user : function.users()) {
      // The return attributes stay: they hold an id's range.
      if (auto* call = dyn_cast<CallInst>(user))
        call->setAttributes(AttributeList::get(module.getContext(), AttributeSet(), call->getRetAttributes(), {}));
    }
  }
}

}  // namespace lanewise::compiler
