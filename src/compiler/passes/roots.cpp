#include "compiler/passes/roots.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Operator.h>
#include <llvm/Support/KnownBits.h>

#include "compiler/passes/steps.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

void merge(Origin& into, const Origin& other) {
  into.roots.append(other.roots);
  llvm::sort(into.roots);
  into.roots.erase(llvm::unique(into.roots), into.roots.end());
  into.step = std::min(into.step, other.step);
}

}  // namespace

std::string source_name(const Value& variable) {
  const std::string full = demangle(variable.getName());
  StringRef name = full;
  if (const std::size_t scope = name.rfind("::"); scope != StringRef::npos) name = name.drop_front(scope + 2);
  if (name == kDynamicSharedName) return "";
  name.consume_front("__const.");
  return (isa<AllocaInst>(variable) ? name.split('.').first : name.substr(name.rfind('.') + 1)).str();
}

Roots::Roots(KernelForm& kernel) {
  Function& entry = kernel.entry();
  const KernelInterface& interface = kernel.program.interface;
  add({.size = 0, .alignment = Align(256)});
  add({});
  for (Argument& argument : entry.args()) {
    Root root{.value = &argument, .alignment = Align(interface.result ? size_of(*interface.result) : 1)};
    if (argument.getArgNo() < interface.parameters.size()) {
      const Parameter& parameter = interface.parameters[argument.getArgNo()];
      if (parameter.kind == ParameterKind::Value) continue;
      root.alignment = Align(parameter.type.alignment);
      root.name = parameter.name;
    }
    add(std::move(root));
  }
  for (Instruction& instruction : instructions(entry)) {
    if (auto* variable = dyn_cast<AllocaInst>(&instruction)) {
      add({kPrivate, variable, *variable->getAllocationSize(entry.getDataLayout()), variable->getAlign(),
           source_name(*variable)});
    }
    for (Value* operand : instruction.operands()) {
      if (auto* global = dyn_cast<GlobalVariable>(operand)) add_global(*global, instruction);
    }
  }
  do {
    propagate(entry);
  } while (mark_escapes(entry));
}

void Roots::add(Root root) {
  if (root.value != nullptr) indices_[root.value] = size();
  roots_.push_back(std::move(root));
}

void Roots::add_global(GlobalVariable& global, const Instruction& user) {
  if (indices_.contains(&global)) return;
  const DataLayout& layout = global.getDataLayout();
  const bool shared = global.getAddressSpace() == kWorkgroup;
  if (!shared && !(global.isConstant() && global.hasInitializer())) {
    refuse(user, fmt::format("'{}' is not a variable that device code can use", source_name(global)),
           ErrorKind::Compile);
  }
  Root root{shared ? kWorkgroup : kConstant, &global, std::nullopt, layout.getPreferredAlign(&global),
            source_name(global)};
  if (!global.isDeclaration()) root.size = layout.getTypeAllocSize(global.getValueType());
  add(std::move(root));
  if (shared) return;

  // A table may hold the addresses of other tables.
  SmallVector<Constant*> pending{global.getInitializer()};
  while (!pending.empty()) {
    Constant* part = pending.pop_back_val();
    if (auto* other = dyn_cast<GlobalVariable>(part)) {
      add_global(*other, user);
      roots_[indices_[other]].escapes = true;
    } else if (isa<ConstantAggregate, ConstantExpr>(part)) {
      for (Value* operand : part->operands()) pending.push_back(cast<Constant>(operand));
    }
  }
}

std::optional<unsigned> Roots::index_of(Value* value) const {
  const auto found = indices_.find(value);
  return found != indices_.end() ? std::optional(found->second) : std::nullopt;
}

Origin Roots::origin(Value* pointer) const {
  if (const std::optional<unsigned> root = index_of(pointer)) return {{*root}};
  return isa<Constant>(pointer) ? Origin{{kNull}} : origins_.lookup(pointer);
}

Value* Roots::source_of_address(Value* integer, unsigned depth) {
  if (auto* cast = dyn_cast<PtrToIntInst>(integer))
    return cast->getType()->isIntegerTy(64) ? cast->getPointerOperand() : nullptr;
  auto* operation = dyn_cast<BinaryOperator>(integer);
  if (operation == nullptr || depth > 6) return nullptr;
  const unsigned opcode = operation->getOpcode();
  if (!is_contained<unsigned>({Instruction::Add, Instruction::Sub, Instruction::And, Instruction::Or}, opcode))
    return nullptr;
  // An address that is masked down to its low bits is an offset, and so is the difference of two addresses.
  auto* mask = opcode == Instruction::And ? dyn_cast<ConstantInt>(operation->getOperand(1)) : nullptr;
  if (opcode == Instruction::And && (mask == nullptr || !mask->isNegative())) return nullptr;
  Value* left = source_of_address(operation->getOperand(0), depth + 1);
  Value* right = source_of_address(operation->getOperand(1), depth + 1);
  // With an unknown 64-bit operand, the sum might be another pointer: `p + (q - p)`.
  Value* other = operation->getOperand(left != nullptr ? 1 : 0);
  if (ComputeMaxSignificantBits(other, operation->getDataLayout()) > 48) return nullptr;
  if (left != nullptr && right != nullptr) return nullptr;
  return left != nullptr || opcode == Instruction::Sub ? left : right;
}

Origin Roots::derive(Instruction& pointer) const {
  if (auto* step = dyn_cast<GEPOperator>(&pointer)) {
    Origin result = origin(step->getPointerOperand());
    SmallMapVector<Value*, APInt, 4> terms;
    APInt constant(64, 0);
    step->collectOffset(pointer.getDataLayout(), 64, terms, constant);
    result.step = commonAlignment(result.step, constant.getZExtValue());
    for (const auto& [index, scale] : terms) {
      const unsigned zeros = computeKnownBits(index, pointer.getDataLayout()).countMinTrailingZeros();
      result.step = commonAlignment(result.step, scale.getZExtValue() << std::min(zeros, 8U));
    }
    return result;
  }
  if (isa<AddrSpaceCastInst, FreezeInst, PHINode, SelectInst>(pointer) || op_of(&pointer) == Op::Guard) {
    Origin result;
    for (Value* operand : pointer.operands()) {
      if (operand->getType()->isPointerTy() && (!isa<CallInst>(pointer) || operand == pointer.getOperand(0)))
        merge(result, origin(operand));
    }
    return result;
  }
  Value* source = isa<IntToPtrInst>(pointer) ? source_of_address(pointer.getOperand(0)) : nullptr;
  Origin result = source != nullptr ? origin(source) : Origin{{kAnyBuffer}};
  result.step = Align(1);
  for (unsigned i = 0; source == nullptr && i < size(); ++i) {
    if (roots_[i].escapes && roots_[i].space != kBuffer) result.roots.push_back(i);
  }
  return result;
}

void Roots::propagate(Function& entry) {
  const ReversePostOrderTraversal<Function*> order(&entry);
  for (bool changed = true; changed;) {
    changed = false;
    for (BasicBlock* block : order) {
      for (Instruction& instruction : *block) {
        if (!instruction.getType()->isPointerTy() || isa<AllocaInst>(instruction)) continue;
        Origin derived = derive(instruction);
        Origin& known = origins_[&instruction];
        changed |= derived != known;
        known = std::move(derived);
      }
    }
  }
}

bool Roots::mark_escapes(Function& entry) {
  bool changed = false;
  for (Instruction& instruction : instructions(entry)) {
    const auto* call = dyn_cast<CallInst>(&instruction);
    const Use* accessed = pointer_operand(instruction);
    if (accessed == nullptr && !isa<PtrToIntInst>(instruction) && !(call != nullptr && call->isInlineAsm())) continue;
    for (const Use& use : instruction.operands()) {
      if (&use == accessed || !use->getType()->isPointerTy()) continue;
      for (const unsigned root : origin(use).roots) changed |= !std::exchange(roots_[root].escapes, true);
    }
  }
  return changed;
}

}  // namespace lanewise::compiler
