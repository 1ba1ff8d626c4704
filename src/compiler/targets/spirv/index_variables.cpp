// Outside buffers, SPIR-V has arrays and indices but no addresses. Each variable gets a 32-bit address here, so that
// its pointers can be compared, chosen and moved as numbers, and each access gets an index into the array that holds
// it.
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/Utils/Local.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/targets/spirv/steps.hpp"

namespace lanewise::compiler::spirv {
namespace {

using namespace llvm;

/// Keeps every variable's address away from null.
constexpr std::uint32_t kFirstAddress = 4096;
constexpr Align kDynamicAlign = Align::Constant<16>();
/// What one SPIR-V instruction can list.
constexpr std::uint64_t kMaxTableWords = 65532;

bool is_variable_pointer(const Value* value) { return value->getType()->isPointerTy() && space_of(value) != kBuffer; }

/// Variables that share one array, because some pointer may lead to any of them.
struct Region {
  SmallSetVector<Value*, 4> variables;
  std::uint32_t start = 0;
  Value* array = nullptr;
  Instruction* user = nullptr;
};

/// An address as `variable + constant`, modulo 2^32.
struct Sum {
  Value* variable;
  std::uint32_t constant;
};

class Indexer : IRBuilder<> {
 public:
  Indexer(KernelForm& kernel, const MemoryRules& rules)
      : IRBuilder<>(*kernel.context), kernel_(kernel), rules_(rules), layout_(kernel.module->getDataLayout()) {}

  std::uint64_t run() {
    Function& entry = kernel_.entry();
    EliminateUnreachableBlocks(entry);
    convertUsersOfConstantsToInstructions(SmallVector<Constant*>(make_pointer_range(kernel_.module->globals())));
    std::vector<Instruction*> code;
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&entry))
      append_range(code, make_pointer_range(*block));

    find_regions(code);
    for (auto& [key, region] : regions_) lay_out(region);
    std::vector<Instruction*> dead;
    for (Instruction* step : code) {
      SetInsertPoint(step);
      if (rewrite(*step)) dead.push_back(step);
    }
    for (Instruction* step : dead) {
      if (auto* phi = dyn_cast<PHINode>(step)) {
        for (BasicBlock* from : phi->blocks()) {
          cast<PHINode>(address(phi))->addIncoming(address(phi->getIncomingValueForBlock(from)), from);
        }
      }
    }
    for (Instruction* step : dead) {
      step->replaceAllUsesWith(PoisonValue::get(step->getType()));
      step->eraseFromParent();
    }
    return workgroup_bytes_;
  }

 private:
  /// A variable with an array to itself is that region's key. Each address space has one more for the others.
  using Key = PointerUnion<Value*, llvm::Type*>;

  void find_regions(ArrayRef<Instruction*> code) {
    std::vector<std::pair<Instruction*, SmallVector<Value*, 2>>> accesses;
    SmallPtrSet<Value*, 8> pooled;
    for (Instruction* access : code) {
      const Use* pointer = pointer_operand(*access);
      if (pointer == nullptr || !is_variable_pointer(*pointer)) continue;
      SmallVector<const Value*, 2> roots;
      getUnderlyingObjects(*pointer, roots, nullptr, 0);
      auto& variables = accesses.emplace_back(access, SmallVector<Value*, 2>()).second;
      for (const Value* root : roots) {
        if (isa<AllocaInst, GlobalVariable>(root)) variables.push_back(const_cast<Value*>(root));
      }
      if (variables.size() > 1 || space_of(*pointer) == kWorkgroup) pooled.insert_range(variables);
    }
    for (const auto& [access, variables] : accesses) {
      for (Value* variable : variables) {
        const Key key = pooled.contains(variable) ? Key(variable->getType()) : Key(variable);
        regions_[key].variables.insert(variable);
        regions_[key].user = access;
        region_of_[access] = key;
      }
    }
  }

  std::uint64_t size_of(Value* variable) const {
    const auto* global = dyn_cast<GlobalVariable>(variable);
    return global != nullptr ? layout_.getTypeAllocSize(global->getValueType())
                             : *cast<AllocaInst>(variable)->getAllocationSize(layout_);
  }

  void lay_out(Region& region) {
    const unsigned space = space_of(region.variables.front());
    const auto align_of = [&](Value* variable) { return std::max(variable->getPointerAlignment(layout_), Align(4)); };
    SmallVector<Value*> variables(region.variables.getArrayRef());
    sort(variables, [&](Value* a, Value* b) { return align_of(a) > align_of(b); });
    region.start = alignTo(next_address_, std::max(align_of(variables.front()), kDynamicAlign));

    std::uint64_t size = 0;
    Value* dynamic = kernel_.module->getNamedGlobal(kDynamicSharedName);
    for (Value* variable : variables) {
      if (variable == dynamic) continue;
      size = alignTo(size, align_of(variable));
      addresses_[variable] = getInt32(region.start + size);
      size += size_of(variable);
    }
    const bool grows = region.variables.contains(dynamic);
    size = alignTo(size, grows ? kDynamicAlign : Align(rules_.of(space).word));
    if (grows) addresses_[dynamic] = getInt32(region.start + size);
    if (space == kWorkgroup) workgroup_bytes_ = size;
    next_address_ = region.start + size;
    region.array = make_array(region, variables, std::max<std::uint64_t>(size / 4, 1), grows);
  }

  /// The workgroup's array has no initializer if dynamic memory follows it.
  Value* make_array(const Region& region, ArrayRef<Value*> variables, std::uint64_t words, bool grows) {
    const unsigned space = space_of(variables.front());
    ArrayType* type = ArrayType::get(getInt32Ty(), words);
    if (space == kPrivate) return new AllocaInst(type, kPrivate, "", kernel_.entry().front().begin());
    Constant* contents = grows ? nullptr : UndefValue::get(type);
    if (space == kConstant) {
      if (words > kMaxTableWords) refuse(*region.user, "Vulkan cannot hold a table of constants of 256 KiB or more");
      std::vector<Constant*> table(words, getInt32(0));
      for (Value* variable : variables) {
        const std::uint64_t first = (cast<ConstantInt>(addresses_[variable])->getZExtValue() - region.start) / 4;
        for (std::uint64_t at = 0; at < size_of(variable); at += 4) {
          table[first + at / 4] = ConstantFoldLoadFromConst(cast<GlobalVariable>(variable)->getInitializer(),
                                                            getInt32Ty(), APInt(64, at), layout_);
        }
      }
      contents = ConstantArray::get(type, table);
    }
    return new GlobalVariable(*kernel_.module, type, space == kConstant, GlobalValue::ExternalLinkage, contents, "",
                              nullptr, GlobalValue::NotThreadLocal, space);
  }

  Value* address(Value* pointer) {
    Value*& known = addresses_[pointer];
    // A variable that is never accessed still differs from the others.
    if (known == nullptr) known = getInt32(isa<AllocaInst, GlobalVariable>(pointer) ? next_address_ += 16 : 0);
    return known;
  }

  /// Returns whether the instruction is now unused.
  bool rewrite(Instruction& step) {
    if (Use* pointer = pointer_operand(step); pointer != nullptr && is_variable_pointer(*pointer)) {
      if (!region_of_.contains(&step)) return true;
      pointer->set(element(regions_[region_of_[&step]], *pointer, accessed_type(step)));
      return false;
    }
    if (is_variable_pointer(&step)) {
      Value* number = address_made_by(step);
      addresses_[&step] = number;
      return true;
    }
    if (!isa<ICmpInst, PtrToIntInst>(step) || !is_variable_pointer(step.getOperand(0))) return false;
    Value* first = address(step.getOperand(0));
    step.replaceAllUsesWith(isa<ICmpInst>(step)
                                ? CreateICmp(cast<ICmpInst>(step).getPredicate(), first, address(step.getOperand(1)))
                                : CreateZExtOrTrunc(first, step.getType()));
    return true;
  }

  Value* address_made_by(Instruction& step) {
    switch (step.getOpcode()) {
      case Instruction::Alloca:
        return address(&step);
      case Instruction::PHI:
        return CreatePHI(getInt32Ty(), step.getNumOperands());
      case Instruction::Freeze:
        return address(step.getOperand(0));
      case Instruction::Select:
        return CreateSelect(step.getOperand(0), address(step.getOperand(1)), address(step.getOperand(2)));
      case Instruction::GetElementPtr:
        return CreateAdd(address(step.getOperand(0)),
                         CreateTrunc(emitGEPOffset(this, layout_, &step, true), getInt32Ty()));
      default:
        refuse(step, "Vulkan cannot make such a pointer to private or workgroup memory");
    }
  }

  /// Pulls the constant out of an integer, so that neighbouring accesses share all of their index but that.
  Sum split(Value* value, unsigned depth) {
    using namespace PatternMatch;
    const APInt* number = nullptr;
    Value* a = nullptr;
    Value* b = nullptr;
    const auto low_word = [&] { return static_cast<std::uint32_t>(number->zextOrTrunc(32).getZExtValue()); };
    if (match(value, m_APInt(number))) return {nullptr, low_word()};
    if (depth-- == 0) return {CreateTrunc(value, getInt32Ty()), 0};
    if (match(value, m_CombineOr(m_ZExtOrSExt(m_Value(a)), m_Trunc(m_Value(a)))) &&
        a->getType()->getIntegerBitWidth() >= 32) {
      return split(a, depth);
    }
    if (match(value, m_AddLike(m_Value(a), m_Value(b)))) {
      const Sum left = split(a, depth);
      const Sum right = split(b, depth);
      Value* either = left.variable != nullptr ? left.variable : right.variable;
      return {left.variable && right.variable ? CreateAdd(left.variable, right.variable) : either,
              left.constant + right.constant};
    }
    const bool shifts = match(value, m_Shl(m_Value(a), m_APInt(number))) && number->ult(32);
    if (shifts || match(value, m_Mul(m_Value(a), m_APInt(number)))) {
      const std::uint32_t factor = shifts ? 1U << low_word() : low_word();
      const Sum sum = split(a, depth);
      return {sum.variable != nullptr ? CreateMul(sum.variable, getInt32(factor)) : nullptr, sum.constant * factor};
    }
    return {CreateTrunc(value, getInt32Ty()), 0};
  }

  Value* element(const Region& region, Value* pointer, llvm::Type* type) {
    constexpr unsigned kDepth = 12;
    constexpr std::int32_t kMaxConstant = 1 << 24;
    const auto size = static_cast<std::int32_t>(layout_.getTypeStoreSize(type).getFixedValue());
    const Sum sum = split(address(pointer), kDepth);
    const auto offset = static_cast<std::int32_t>(sum.constant - region.start);
    // The rest is then a small multiple of the size, though perhaps negative.
    const std::int32_t apart = offset > -kMaxConstant && offset < kMaxConstant ? offset / size : 0;
    Value* rest = getInt32(offset - apart * size);
    if (sum.variable != nullptr) rest = CreateAdd(sum.variable, rest);
    Value* index = CreateAdd(CreateAShr(rest, Log2_32(size)), getInt32(apart));

    const std::string name = (kElementName + "." + Twine(space_of(pointer))).str();
    return CreateCall(kernel_.module->getOrInsertFunction(name, pointer->getType(), pointer->getType(), getInt32Ty()),
                      {region.array, index});
  }

  KernelForm& kernel_;
  const MemoryRules& rules_;
  const DataLayout& layout_;
  MapVector<Key, Region> regions_;
  DenseMap<Instruction*, Key> region_of_;
  DenseMap<Value*, Value*> addresses_;
  std::uint32_t next_address_ = kFirstAddress;
  std::uint64_t workgroup_bytes_ = 0;
};

}  // namespace

std::uint64_t index_variables(KernelForm& kernel, const MemoryRules& rules) { return Indexer(kernel, rules).run(); }

}  // namespace lanewise::compiler::spirv
