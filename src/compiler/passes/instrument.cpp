#include "compiler/passes/instrument.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Operator.h>

#include "compiler/passes/arguments.hpp"
#include "compiler/passes/roots.hpp"
#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

constexpr StringLiteral kProbePrefix = "lanewise.probe.";
/// The most that a GPU moves for one thread at once.
constexpr std::uint64_t kWidestAccess = 16;

/// A pointer as a base, plus scaled terms, plus a constant.
struct Address {
  explicit Address(Value* pointer, const DataLayout& layout) : base(base_of(pointer)) {
    for (; pointer != base; pointer = cast<User>(pointer)->getOperand(0)) {
      auto* step = dyn_cast<GEPOperator>(pointer);
      if (step == nullptr) continue;
      SmallMapVector<Value*, APInt, 4> scaled;
      APInt fixed(64, 0);
      step->collectOffset(layout, 64, scaled, fixed);
      constant += fixed.getSExtValue();
      for (const auto& [term, scale] : scaled) add(term, scale.getSExtValue());
    }
  }

  void add(Value* term, std::int64_t scale) {
    auto* sum = dyn_cast<BinaryOperator>(term);
    auto* either = dyn_cast<PossiblyDisjointInst>(term);
    const bool adds = sum != nullptr && sum->getType()->isIntegerTy(64) &&
                      (sum->getOpcode() == Instruction::Add || (either != nullptr && either->isDisjoint()));
    auto* fixed = adds ? dyn_cast<ConstantInt>(sum->getOperand(1)) : nullptr;
    if (fixed != nullptr) constant += scale * fixed->getSExtValue();
    terms.emplace_back(fixed != nullptr ? sum->getOperand(0) : term, scale);
  }

  Value* offset(IRBuilderBase& builder) const {
    Value* sum = builder.getInt64(constant);
    for (const auto& [term, scale] : terms) {
      Value* wide = builder.CreateSExtOrTrunc(term, builder.getInt64Ty());
      sum = builder.CreateAdd(builder.CreateMul(wide, builder.getInt64(scale)), sum);
    }
    return sum;
  }

  Value* base;
  SmallVector<std::pair<Value*, std::int64_t>, 2> terms;
  std::int64_t constant = 0;
};

ProbeKind kind_of(const Instruction& access) {
  const bool is_plain = !access.isAtomic() && !access.isVolatile();
  if (isa<LoadInst>(access)) return is_plain ? ProbeKind::Read : ProbeKind::AtomicRead;
  if (isa<StoreInst>(access)) return is_plain ? ProbeKind::Write : ProbeKind::AtomicWrite;
  return access.use_empty() ? ProbeKind::AtomicUpdate : ProbeKind::AtomicExchange;
}

bool decides_a_branch(const Instruction& value) {
  SetVector<const User*> reached;
  reached.insert(&value);
  for (std::size_t next = 0; next < reached.size(); ++next) reached.insert_range(reached[next]->users());
  return any_of(reached, [](const User* user) { return isa<BranchInst, SwitchInst>(user); });
}

Tally tally_of(const Instruction& access, const LoopInfo& loops) {
  if (const auto* update = dyn_cast<AtomicRMWInst>(&access)) {
    const bool adds =
        is_contained({AtomicRMWInst::Add, AtomicRMWInst::Sub, AtomicRMWInst::FAdd}, update->getOperation());
    return adds && access.use_empty() ? Tally::Adds : Tally::None;
  }
  if (!access.isAtomic() || !isa<LoadInst, StoreInst>(access)) return Tally::None;
  return loops.getLoopFor(access.getParent()) != nullptr && decides_a_branch(access) ? Tally::None : Tally::Settles;
}

/// A load, a store or an atomic, or several neighbours that a GPU makes as one.
struct Access {
  Access(Instruction& instruction, Value* pointer)
      : first(&instruction),
        guard(as_op(pointer, Op::Guard)),
        address(pointer, instruction.getDataLayout()),
        kind(kind_of(instruction)) {
    const bool is_simple = isa<LoadInst, StoreInst>(instruction);
    llvm::Type* type = is_simple ? getLoadStoreType(&instruction) : instruction.getOperand(1)->getType();
    bytes = instruction.getDataLayout().getTypeStoreSize(type);
    alignment = is_simple ? getLoadStoreAlignment(&instruction).value() : bytes;
  }

  Value* ok() const { return guard != nullptr ? guard->getArgOperand(1) : ConstantInt::getTrue(first->getContext()); }

  /// Whether `next` is on the same line, and starts so many bytes further on.
  bool is_followed_by(const Access& next, std::int64_t distance) const {
    return address.base == next.address.base && address.terms == next.address.terms && ok() == next.ok() &&
           next.address.constant == address.constant + distance &&
           location_of(*first).line == location_of(*next.first).line;
  }

  bool is_continued_by(const Access& next) const {
    return kind == next.kind && kind <= ProbeKind::Write && bytes + next.bytes <= std::min(alignment, kWidestAccess) &&
           is_followed_by(next, static_cast<std::int64_t>(bytes));
  }

  bool is_updated_by(const Access& next) const {
    return kind == ProbeKind::Read && next.kind == ProbeKind::Write && bytes == next.bytes && is_followed_by(next, 0);
  }

  Instruction* first;
  CallInst* guard;
  Address address;
  ProbeKind kind;
  std::uint64_t bytes = 0;
  std::uint64_t alignment = 1;
};

/// Whatever races with the read of an update races with its write too, so for the checker one access serves.
std::vector<Access> find_accesses(Function& entry, Probing probing) {
  constexpr std::size_t kReach = 8;
  std::vector<Access> accesses;
  std::size_t open = 0;
  for (Instruction& instruction : instructions(entry)) {
    const auto* call = dyn_cast<CallInst>(&instruction);
    if (instruction.isTerminator() || instruction.isAtomic() || (call != nullptr && call->isConvergent())) open = 0;
    const Use* pointer = pointer_operand(instruction);
    if (pointer == nullptr) continue;
    const Access next(instruction, *pointer);
    const auto recent = MutableArrayRef(accesses).take_back(std::min(open, kReach));
    auto* const earlier = find_if(recent, [&](const Access& access) { return access.is_continued_by(next); });
    auto* const read = find_if(recent, [&](const Access& access) { return access.is_updated_by(next); });
    if (earlier != recent.end()) {
      earlier->bytes += next.bytes;
    } else if (read != recent.end() && probing == Probing::Check) {
      read->kind = ProbeKind::Update;
    } else {
      accesses.push_back(next);
      ++open;
    }
  }
  return accesses;
}

/// For one lane and one element of a vector. Comparisons, conversions and changes of sign count for nothing.
unsigned operations_in(const Instruction& instruction) {
  if (isa<BinaryOperator>(instruction)) return instruction.getType()->isIntOrIntVectorTy(1) ? 0 : 1;
  const auto* call = dyn_cast<IntrinsicInst>(&instruction);
  if (call == nullptr) return math_of(&instruction) ? 1 : 0;
  if (is_contained({Intrinsic::fma, Intrinsic::fmuladd}, call->getIntrinsicID())) return 2;
  const bool is_free = is_contained({Intrinsic::fabs, Intrinsic::copysign}, call->getIntrinsicID());
  return is_free || call->getType()->isVoidTy() ? 0 : 1;
}

/// They change no result, so the CPU need not refuse them.
void drop_prefetch_assembly(Function& entry) {
  for (CallInst* call : all_of_kind<CallInst>(entry)) {
    const auto* assembly = dyn_cast<InlineAsm>(call->getCalledOperand());
    const StringRef text = assembly != nullptr ? assembly->getAsmString().trim() : "";
    const bool prefetches = text.starts_with("prefetch") || text.starts_with("cp.async.bulk.prefetch");
    if (prefetches && text.count(';') == 1) call->eraseFromParent();
  }
}

class Instrumenter {
 public:
  explicit Instrumenter(KernelForm& kernel) : kernel_(kernel), entry_(kernel.entry()), builder_(*kernel.context) {}

  /// Its being convergent and using the local index keeps the target from regrouping invocations.
  void probe_start() {
    builder_.SetInsertPoint(entry_.front().getFirstNonPHIOrDbgOrAlloca());
    add({.kind = ProbeKind::Start}, builder_.getTrue(), emit(builder_, Op::LocalIndex));
  }

  void probe_synchronization() {
    for (Instruction* instruction : all_of_kind<Instruction>(entry_)) {
      builder_.SetInsertPoint(instruction);
      if (const auto* fence = dyn_cast<FenceInst>(instruction)) {
        add({.kind = ProbeKind::Fence, .scope = fence->getSyncScopeID() == SyncScope::System}, builder_.getTrue());
      } else if (op_of(instruction) == Op::SubgroupBarrier) {
        // After it, where lanes that came by different ways have met.
        builder_.SetInsertPoint(instruction->getNextNode());
        add({.kind = ProbeKind::Meet}, builder_.getTrue(), instruction->getOperand(0));
      } else if (const CallInst* barrier = as_op(instruction, Op::Barrier)) {
        const auto scope = static_cast<std::uint8_t>(constant_operand(*barrier, 0));
        add({.kind = ProbeKind::Barrier, .scope = scope, .site = site_at(*barrier)}, builder_.getTrue());
      }
    }
  }

  void probe_faults(ArrayRef<Access> accesses) {
    for (const Access& access : accesses) {
      const std::uint32_t site = access.guard != nullptr ? constant_operand(*access.guard, 2) : 0;
      if (site == 0) continue;
      builder_.SetInsertPoint(access.first);
      Probe probe = describe(access);
      probe.kind = probe.writes() ? ProbeKind::WriteOutOfRange : ProbeKind::ReadOutOfRange;
      probe.site = site - 1;
      add(probe, builder_.CreateNot(access.ok()), offset_of(access, probe), true);
    }
    for (CallInst* report : calls_to(entry_, Op::Report)) {
      builder_.SetInsertPoint(report);
      add({.kind = ProbeKind::Fault, .site = constant_operand(*report, 1) - 1}, report->getOperand(0), nullptr, true);
    }
  }

  /// With `only_written`, it leaves out the buffers that nothing writes.
  void probe_accesses(ArrayRef<Access> accesses, bool only_written) {
    const DominatorTree dominators(entry_);
    const LoopInfo loops(dominators);
    for (const Access& access : accesses) {
      Probe probe = describe(access);
      const Parameter* parameter = parameter_of(access);
      if (probe.space == Space::Other || (only_written && parameter != nullptr && !parameter->written)) continue;
      if (probe.space == Space::Workgroup) probe.tally = tally_of(*access.first, loops);
      const bool is_named = probe.space == Space::Workgroup && isa<GlobalVariable>(access.address.base);
      probe.site = site_at(*access.first, parameter != nullptr ? parameter->name
                                          : is_named           ? source_name(*access.address.base)
                                                               : "");
      builder_.SetInsertPoint(access.first);
      add(probe, access.ok(), offset_of(access, probe));
    }
  }

  void probe_branches() {
    run_llvm_passes(entry_, "lower-switch");
    for (BranchInst* branch : all_of_kind<BranchInst>(entry_)) {
      const DILocation* at = branch->getDebugLoc();
      if (!branch->isConditional() || (at != nullptr && at->getFilename().starts_with(kBuiltinFilePrefix))) continue;
      builder_.SetInsertPoint(branch);
      add({.kind = ProbeKind::Branch, .site = site_at(*branch)}, builder_.getTrue(),
          builder_.CreateZExt(branch->getCondition(), builder_.getInt32Ty()));
    }
  }

  void probe_work() {
    for (BasicBlock& block : entry_) {
      MapVector<std::uint32_t, Probe> lines;
      for (const Instruction& instruction : block) {
        unsigned count = operations_in(instruction);
        if (count == 0) continue;
        llvm::Type* type = instruction.getType();
        if (const auto* vector = dyn_cast<FixedVectorType>(type)) count *= vector->getNumElements();
        Probe& line = lines[site_at(instruction)];
        (!type->isFPOrFPVectorTy()             ? line.integer_operations
         : type->getScalarType()->isDoubleTy() ? line.f64_operations
                                               : line.f32_operations) += count;
      }
      builder_.SetInsertPoint(block.getTerminator());
      for (auto& [site, line] : lines) {
        line.kind = ProbeKind::Work;
        line.site = site;
        add(line, builder_.getTrue());
      }
    }
  }

  /// Pointers keep the values that they have on the device, and only accesses go to the copy.
  void redirect_accesses() {
    for (Instruction* instruction : all_of_kind<Instruction>(entry_)) {
      Use* pointer = pointer_operand(*instruction);
      if (pointer == nullptr || describe(Access(*instruction, *pointer)).space != Space::Buffer) continue;
      builder_.SetInsertPoint(instruction);
      const CallInst* guard = as_op(*pointer, Op::Guard);
      Value* distance = emit_at(builder_, Op::Argument, kCopyDistanceOffset, builder_.getInt64Ty());
      Value* moved = builder_.CreatePtrAdd(guard != nullptr ? guard->getArgOperand(0) : pointer->get(), distance);
      pointer->set(guard != nullptr ? emit(builder_, Op::Guard, {moved, guard->getArgOperand(1), builder_.getInt32(0)})
                                    : moved);
    }
  }

  void silence_faults() {
    for (CallInst* guard : calls_to(entry_, Op::Guard)) guard->setArgOperand(2, builder_.getInt32(0));
    for (CallInst* report : calls_to(entry_, Op::Report)) report->eraseFromParent();
  }

  std::vector<Probe> probes;

 private:
  std::uint32_t site_at(const Instruction& where, std::string variable = {}) {
    return kernel_.site(FaultKind::OutOfRange, where, std::move(variable)) - 1;
  }

  const Parameter* parameter_of(const Access& access) const {
    const std::optional<unsigned> index = parameter_at(kernel_.program, access.address.base);
    return index ? &kernel_.program.interface.parameters[*index] : nullptr;
  }

  Probe describe(const Access& access) {
    Probe probe{.kind = access.kind,
                .element_bytes = static_cast<std::uint32_t>(PowerOf2Ceil(access.bytes)),
                .bytes = static_cast<std::uint32_t>(access.bytes),
                .alignment = static_cast<std::uint32_t>(access.alignment)};
    Value* base = access.address.base;
    const unsigned space = base->getType()->getPointerAddressSpace();
    if (const Parameter* parameter = parameter_of(access)) {
      probe.space = Space::Buffer;
      probe.variable = constant_operand(*cast<CallInst>(base), 0);
      if (parameter->type.stride != 0) probe.element_bytes = parameter->type.stride;
    } else if (space == kBuffer && op_of(base) != Op::Argument) {
      probe.space = Space::Buffer;
      probe.variable = Probe::kAnyBuffer;
    } else if (space == kWorkgroup) {
      probe.space = Space::Workgroup;
      probe.variable = variables_.try_emplace(base, variables_.size()).first->second;
      if (const auto* variable = dyn_cast<GlobalVariable>(base); variable != nullptr && !variable->isDeclaration()) {
        probe.variable_bytes = entry_.getDataLayout().getTypeAllocSize(variable->getValueType());
        probe.is_zeroed = variable->getInitializer()->isNullValue();
      }
    }
    return probe;
  }

  Value* offset_of(const Access& access, const Probe& probe) {
    Value* offset = access.address.offset(builder_);
    Value* base = access.address.base;
    // Where the optimizer has made a pointer step through a loop, its address must serve.
    if (probe.space != Space::Other && !isa<GlobalVariable>(base) && op_of(base) != Op::Argument)
      offset = builder_.CreateAdd(builder_.CreatePtrToInt(base, offset->getType()), offset);
    return probe.space == Space::Buffer ? offset : builder_.CreateTrunc(offset, builder_.getInt32Ty());
  }

  void add(const Probe& probe, Value* condition, Value* value = nullptr, bool is_rare = false) {
    SmallVector<Value*> operands{builder_.getInt32(probes.size()), builder_.getInt1(is_rare), condition};
    if (value != nullptr) operands.push_back(value);
    const auto types = to_vector(map_range(operands, [](const Value* operand) { return operand->getType(); }));
    const bool is_start = probe.kind == ProbeKind::Start;
    const std::string suffix =
        is_start ? "start" : std::to_string(value != nullptr ? value->getType()->getIntegerBitWidth() : 0);
    auto* function = cast<Function>(
        kernel_.module
            ->getOrInsertFunction(kProbePrefix.str() + suffix, FunctionType::get(builder_.getVoidTy(), types, false))
            .getCallee());
    function->setDoesNotThrow();
    function->setWillReturn();
    function->setOnlyAccessesInaccessibleMemory();
    if (is_start) function->setConvergent();
    builder_.CreateCall(function, operands);
    probes.push_back(probe);
  }

  KernelForm& kernel_;
  Function& entry_;
  IRBuilder<> builder_;
  DenseMap<Value*, std::uint32_t> variables_;
};

}  // namespace

std::vector<Probe> instrument(KernelForm& kernel, Probing probing, bool distinct_buffers) {
  drop_prefetch_assembly(kernel.entry());
  Instrumenter instrumenter(kernel);
  if (probing == Probing::Check) {
    // Before any optimization, which may remove the very access that races.
    const std::vector<Access> accesses = find_accesses(kernel.entry(), probing);
    instrumenter.probe_faults(accesses);
    instrumenter.probe_accesses(accesses, distinct_buffers);
    instrumenter.probe_synchronization();
  } else {
    // Branches count as they were written, and the rest as a device would run it.
    instrumenter.silence_faults();
    instrumenter.probe_branches();
    optimize(kernel, {});
    instrumenter.probe_work();
    instrumenter.probe_accesses(find_accesses(kernel.entry(), probing), false);
  }
  instrumenter.silence_faults();
  instrumenter.redirect_accesses();
  instrumenter.probe_start();
  return std::move(instrumenter.probes);
}

bool is_probe(const Value* value) {
  const auto* call = dyn_cast<CallInst>(value);
  const Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr && callee->getName().starts_with(kProbePrefix);
}

}  // namespace lanewise::compiler
