#include <llvm/Support/SaveAndRestore.h>

#include "compiler/wgsl/emit/emitter.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::wgsl {
namespace {

void append_lanes(llvm::IRBuilderBase& builder, Value* value, llvm::SmallVectorImpl<Value*>& scalars) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  if (vector == nullptr) return scalars.push_back(value);
  for (unsigned lane = 0; lane < vector->getNumElements(); ++lane)
    scalars.push_back(builder.CreateExtractElement(value, lane));
}

}  // namespace

Value* Emitter::value(const Expr& expr) {
  if (expr.value != nullptr) return constant(*expr.value);
  if (expr.kind == ExprKind::Use) return values_.at(expr.decl);
  if (expr.kind == ExprKind::ShortCircuit) return short_circuit(expr);
  llvm::SmallVector<Value*, 3> operands;
  for (const Expr* operand : expr.operands) operands.push_back(value(*operand));
  locate(expr.at);
  return operation(expr, operands);
}

Value* Emitter::operation(const Expr& expr, Values operands) {
  switch (expr.kind) {
    case ExprKind::Target:
      return target_;
    case ExprKind::View:
      return operands[0];
    case ExprKind::Load:
      return expr.operands[0]->type->access == Access::Read ? read(expr.type, operands[0])
                                                            : load(expr.type, operands[0]);
    case ExprKind::Index:
      return index(expr, operands[0], operands[1]);
    case ExprKind::Field:
      return field(expr, operands[0]);
    case ExprKind::Swizzle:
      return builder_.CreateShuffleVector(
          operands[0], llvm::SmallVector<int, 4>(llvm::ArrayRef(expr.swizzle).take_front(expr.type->count)));
    case ExprKind::Construct:
      return construct(expr.type, operands);
    case ExprKind::Convert:
      return convert(operands[0], expr.operands[0]->type, expr.type);
    case ExprKind::Bitcast:
      return builder_.CreateBitCast(operands[0], value_type(builder_, expr.type));
    case ExprKind::BufferView:
      return buffer_view(expr, operands);
    case ExprKind::Builtin:
      return builtin(expr, operands);
    case ExprKind::Call:
      return call(*expr.decl, operands);
    case ExprKind::Print:
      return print(expr, operands);
    default:
      internal_error("an expression was never checked");
  }
}

Value* Emitter::short_circuit(const Expr& expr) {
  Value* left = value(*expr.operands[0]);
  if (expr.short_circuits()) return left;
  llvm::BasicBlock* decided = builder_.GetInsertBlock();
  llvm::BasicBlock* end = block();
  branch_off(left, expr.text == "||", end);
  Value* right = value(*expr.operands[1]);
  llvm::BasicBlock* undecided = builder_.GetInsertBlock();
  jump(end);
  resume(end);
  llvm::PHINode* result = builder_.CreatePHI(builder_.getInt1Ty(), 2);
  result->addIncoming(builder_.getInt1(expr.text == "||"), decided);
  result->addIncoming(right, undecided);
  return result;
}

Value* Emitter::index(const Expr& expr, Value* base, Value* position) {
  const Type* from = expr.operands[0]->type;
  const Expr& subscript = *expr.operands[1];
  if (from->is(Kind::Vector)) {
    if (subscript.value != nullptr) return builder_.CreateExtractElement(base, position);
    Value* result = llvm::Constant::getNullValue(value_type(builder_, expr.type));
    for (std::uint32_t lane = 0; lane < from->count; ++lane) {
      Value* chosen = builder_.CreateICmpEQ(position, llvm::ConstantInt::get(position->getType(), lane));
      result = builder_.CreateSelect(chosen, builder_.CreateExtractElement(base, lane), result);
    }
    return result;
  }
  const Type* composite = from->is_view() ? from->element : from;
  Value* address = element(base, composite, position);
  if (subscript.value == nullptr || composite->runtime_sized) {
    Value* count = composite->runtime_sized ? length(base, composite) : builder_.getInt32(composite->count);
    // Taken as unsigned, a negative index could lie inside a buffer of more than 2^31 elements.
    if (subscript.type->is(Kind::I32) && composite->runtime_sized) {
      count = builder_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, count, builder_.getInt32(1U << 31));
    }
    Value* ok = builder_.CreateICmpULT(position, builder_.CreateZExt(count, position->getType()));
    address = emit(builder_, Op::Guard, {address, ok, builder_.getInt32(0)});
  }
  return from->is_view() ? address : read(expr.type, address);
}

Value* Emitter::field(const Expr& expr, Value* base) {
  const Type* from = expr.operands[0]->type;
  if (from->is(Kind::Vector)) return builder_.CreateExtractElement(base, expr.field);
  if (from->is_view()) return member(base, from->element, expr.field);
  return read(expr.type, offset(base, from->part_offset(expr.field)));
}

Value* Emitter::construct(const Type* type, Values operands) {
  if (lives_in_memory(type)) {
    Value* result = allocate(type);
    for (const auto [index, operand] : llvm::enumerate(operands)) {
      store(type->part(index), operand, offset(result, type->part_offset(index)));
    }
    return result;
  }
  llvm::SmallVector<Value*, 4> scalars;
  for (Value* operand : operands) append_lanes(builder_, operand, scalars);
  Value* result = llvm::PoisonValue::get(value_type(builder_, type));
  for (std::uint32_t lane = 0; lane < type->count; ++lane) {
    result = builder_.CreateInsertElement(result, scalars[lane % scalars.size()], lane);
  }
  return result;
}

Value* Emitter::convert(Value* value, const Type* from, const Type* to) {
  if (from == to) return value;
  if (from->is(Kind::Pointer)) return bounded(value, builder_.getTrue(), extent(value, from->element));
  if (!from->is(Kind::Matrix)) return emit_conversion(builder_, value, from, to);
  llvm::SmallVector<Value*, 4> columns;
  for (std::uint32_t column = 0; column < from->count; ++column) {
    columns.push_back(
        convert(read(from->element, offset(value, from->part_offset(column))), from->element, to->element));
  }
  return construct(to, columns);
}

Value* Emitter::builtin(const Expr& expr, Values operands) {
  if (const Formula* formula = expr.formula) {
    const llvm::SaveAndRestore inside(in_formula_, true);
    for (const auto [parameter, operand] : llvm::zip(formula->parameters, operands)) values_[parameter] = operand;
    for (const Decl* step : formula->steps) values_[step] = value(*step->initializer);
    return value(*formula->result);
  }
  if (!expr.builtin->has(kRuntime)) return emit_arithmetic(builder_, expr, operands, strict_float_);
  switch (expr.builtin->body.primitive) {
    case Primitive::ArrayLength:
    case Primitive::BufferLength:
      return length(operands[0], expr.operands[0]->type->element);
    case Primitive::UniformLoad: {
      emit_at(builder_, Op::Barrier, kWorkgroupMemory);
      Value* result = load(expr.type, operands[0]);
      emit_at(builder_, Op::Barrier, kWorkgroupMemory);
      return result;
    }
    case Primitive::AtomicCompareExchange: {
      Value* pair = emit_cooperation(builder_, expr, operands);
      return construct(expr.type, {builder_.CreateExtractValue(pair, 0), builder_.CreateExtractValue(pair, 1)});
    }
    default:
      return emit_cooperation(builder_, expr, operands);
  }
}

Value* Emitter::print(const Expr& expr, Values operands) {
  llvm::SmallVector<Value*> arguments = {table(llvm::ConstantDataArray::getString(output_.getContext(), expr.text), 1)};
  for (const auto [operand, source] : llvm::zip(operands, expr.operands)) {
    const Type* type = source->type;
    llvm::Type* wide = type->is_float() ? builder_.getDoubleTy() : builder_.getIntNTy(type->bits());
    wide = operand->getType()->getWithNewType(wide);
    append_lanes(builder_, type->is_float() ? builder_.CreateFPExt(operand, wide) : builder_.CreateZExt(operand, wide),
                 arguments);
  }
  return emit(builder_, Op::Print, arguments);
}

}  // namespace lanewise::compiler::wgsl
