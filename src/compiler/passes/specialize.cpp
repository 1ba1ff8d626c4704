#include <llvm/ADT/MapVector.h>
#include <llvm/IR/MDBuilder.h>

#include "compiler/passes/arguments.hpp"
#include "compiler/passes/steps.hpp"
#include "lanewise/device_info.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

/// No launch may choose a larger block.
constexpr std::uint32_t kMaxThreads = 1 << 16;

/// Tells LLVM that a call gives a value in `[low, high]`.
void bound(CallInst& call, std::uint32_t low, std::uint32_t high) {
  if (low == high) return replace(call, ConstantInt::get(call.getType(), low));
  call.addRangeRetAttr(ConstantRange(APInt(32, low), APInt(32, high) + 1));
}

void bound_ids(KernelForm& kernel) {
  const std::optional<Dim3> size = kernel.program.interface.workgroup_size;
  const bool is_row = size && size->volume() == size->x;
  for (CallInst* call : all_of_kind<CallInst>(kernel.entry())) {
    const std::optional<Op> op = op_of(call);
    if (op == Op::LocalIndex && is_row) {
      IRBuilder<> builder(call);
      CallInst* id = emit_at(builder, Op::LocalId, 0);
      replace(*call, id);
      bound(*id, 0, size->x - 1);
    } else if (op == Op::LocalIndex) {
      bound(*call, 0, (size ? static_cast<std::uint32_t>(size->volume()) : kMaxThreads) - 1);
    } else if (op == Op::LocalId || op == Op::GroupSize) {
      const std::uint32_t extent = size ? (*size)[constant_operand(*call, 0)] : kMaxThreads;
      op == Op::LocalId ? bound(*call, 0, extent - 1) : bound(*call, size ? extent : 1, extent);
    } else if (op == Op::GroupId || op == Op::GridSize) {
      const std::uint32_t extent = kMaxGrid[constant_operand(*call, 0)];
      op == Op::GroupId ? bound(*call, 0, extent - 1) : bound(*call, 1, extent);
    }
  }
}

void inline_uniforms(KernelForm& kernel) {
  for (LoadInst* load : all_of_kind<LoadInst>(kernel.entry())) {
    const std::optional<std::uint32_t> offset = inlined_place(kernel.program, *load);
    IRBuilder<> builder(load);
    if (offset) replace(*load, read_argument(builder, *offset, load->getType()));
  }
}

/// Says which accesses cannot meet, since a guard hides a pointer's root from LLVM. Unlike `noalias`, scopes say
/// nothing about barriers and fences, so no access moves across those.
void separate_memories(KernelForm& kernel, bool distinct_buffers) {
  const KernelInterface& interface = kernel.program.interface;
  std::vector<std::pair<Instruction*, Value*>> accesses;
  SmallDenseSet<unsigned> mixed_spaces;
  if (!distinct_buffers) mixed_spaces.insert(kBuffer);
  for (Instruction& access : instructions(kernel.entry())) {
    const Use* pointer = pointer_operand(access);
    if (pointer == nullptr) continue;
    Value* base = base_of(*pointer);
    // A pointer that may lead to several variables or buffers must be taken to meet them all.
    if (!as_op(base, Op::Argument) && !isa<AllocaInst, GlobalVariable>(base))
      mixed_spaces.insert(base->getType()->getPointerAddressSpace());
    accesses.emplace_back(&access, base);
  }
  const bool writes_buffers =
      interface.loads_pointers || any_of(interface.parameters, [](const Parameter& p) { return p.written; });

  // Each access lists every other scope, so past this many, the rest of an address space shares one.
  constexpr unsigned kMaxScopes = 24;
  MDBuilder metadata(*kernel.context);
  MDNode* domain = metadata.createAnonymousAliasScopeDomain();
  MapVector<std::pair<unsigned, std::uintptr_t>, Metadata*> scopes;
  std::vector<Metadata*> own;
  for (const auto& [access, base] : accesses) {
    const unsigned space = base->getType()->getPointerAddressSpace();
    const CallInst* argument = as_op(base, Op::Argument);
    std::pair key{space, argument != nullptr ? constant_operand(*argument, 0) : reinterpret_cast<std::uintptr_t>(base)};
    if (mixed_spaces.contains(space) || (scopes.size() >= kMaxScopes && !scopes.contains(key))) key.second = 0;
    Metadata*& scope = scopes[key];
    if (scope == nullptr) scope = metadata.createAnonymousAliasScope(domain);
    own.push_back(scope);

    const std::optional<unsigned> parameter = parameter_at(kernel.program, base);
    const bool steady =
        space == kConstant || (parameter && (!writes_buffers || (distinct_buffers && !interface.loads_pointers &&
                                                                 !interface.parameters[*parameter].written)));
    if (auto* load = dyn_cast<LoadInst>(access); steady && load != nullptr && load->isSimple()) {
      load->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(*kernel.context, {}));
    }
  }

  DenseMap<Metadata*, MDNode*> others;
  for (const auto& [key, scope] : scopes) {
    SmallVector<Metadata*> rest(make_second_range(scopes));
    llvm::erase(rest, scope);
    others[scope] = MDNode::get(*kernel.context, rest);
  }
  for (std::size_t i = 0; i < accesses.size(); ++i) {
    accesses[i].first->setMetadata(LLVMContext::MD_alias_scope, MDNode::get(*kernel.context, own[i]));
    accesses[i].first->setMetadata(LLVMContext::MD_noalias, others[own[i]]);
  }
}

}  // namespace

void specialize(KernelForm& kernel, const Specialization& specialization) {
  KernelInterface& interface = kernel.program.interface;
  if (!interface.workgroup_size) interface.workgroup_size = specialization.block;
  assume_facts(kernel, specialization.facts);
  bound_ids(kernel);
  if (specialization.inline_uniforms) inline_uniforms(kernel);
  // The runtime refuses a WGSL launch whose written buffers overlap.
  separate_memories(kernel, specialization.distinct_buffers || interface.language == Language::Wgsl);
}

void fix_subgroup_size(KernelForm& kernel, unsigned size, bool packed) {
  for (CallInst* call : all_of_kind<CallInst>(kernel.entry())) {
    const std::optional<Op> op = op_of(call);
    IRBuilder<> builder(call);
    if (op == Op::SubgroupSize) {
      replace(*call, builder.getInt32(size));
    } else if (packed && (op == Op::LaneId || op == Op::SubgroupId)) {
      Value* index = emit(builder, Op::LocalIndex);
      replace(*call, op == Op::LaneId ? builder.CreateAnd(index, size - 1) : builder.CreateLShr(index, Log2_32(size)));
    } else if (op == Op::LaneId || op == Op::FirstLane) {
      bound(*call, 0, size - 1);
    }
  }
  bound_ids(kernel);
}

}  // namespace lanewise::compiler
