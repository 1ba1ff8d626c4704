// Functions, and the kernel that calls the entry point.
#include "compiler/wgsl/emit/emit.hpp"
#include "compiler/wgsl/emit/emitter.hpp"
#include "compiler/wgsl/limits.hpp"

namespace lanewise::compiler::wgsl {
namespace {

bool takes_extent(const Decl* parameter) {
  return parameter->type->is(Kind::Pointer) && parameter->type->element->runtime_sized;
}

}  // namespace

void emit_kernel(const Module& module, const Pipeline& pipeline, bool strict_float, llvm::Module& output) {
  Emitter(module, pipeline, strict_float, output).run();
}

Emitter::Emitter(const Module& module, const Pipeline& pipeline, bool strict_float, llvm::Module& output)
    : module_(module),
      pipeline_(pipeline),
      strict_float_(strict_float),
      output_(output),
      builder_(output.getContext(), llvm::ConstantFolder(), llvm::IRBuilderCallbackInserter([this](llvm::Instruction*) {
                 ++instructions_;
                 ++emitted_.weight;
               })),
      debug_(output),
      file_(debug_.createFile(module.source.name(), "")) {}

void Emitter::run() {
  debug_.createCompileUnit(llvm::dwarf::DW_LANG_C, file_, "Lanewise", true, "", 0, "", llvm::DICompileUnit::NoDebug);
  for (const Decl* decl : pipeline_.declarations) {
    if (decl->kind == DeclKind::Var && decl->type->space == Space::Workgroup) values_[decl] = workgroup_variable(*decl);
    if (decl->kind == DeclKind::Function) function(*decl);
  }
  kernel();
  if (pipeline_.needs_warps) output_.addModuleFlag(llvm::Module::Max, "lw.needs_warps", 1);
  debug_.finalize();
}

void Emitter::locate(Offset at) {
  if (in_formula_) return;
  at_ = at;
  if (std::max(instructions_, emitted_.weight) > kMaxInstructions) {
    module_.source.fail(at, "the kernel is too large once its calls are inlined; the limit is {} instructions",
                        kMaxInstructions);
  }
  const auto [line, column] = module_.source.position(at);
  builder_.SetCurrentDebugLocation(
      llvm::DILocation::get(output_.getContext(), line, column, emitted_.function->getSubprogram()));
}

llvm::Function* Emitter::begin_function(const Decl& decl, const llvm::Twine& name, llvm::FunctionType* type) {
  auto* function = llvm::Function::Create(type, llvm::Function::InternalLinkage, name, output_);
  function->setConvergent();
  const std::uint32_t line = module_.source.line(decl.at);
  function->setSubprogram(debug_.createFunction(file_, decl.name, "", file_, line,
                                                debug_.createSubroutineType(debug_.getOrCreateTypeArray({})), line,
                                                llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition));
  current_ = &decl;
  emitted_ = {function};
  builder_.SetInsertPoint(block());
  locate(decl.at);
  return function;
}

llvm::SmallVector<const Decl*> Emitter::passed_variables(const Decl& function) const {
  llvm::SmallVector<const Decl*> variables;
  for (const unsigned slot : function.effects.uses.set_bits()) {
    const Decl* decl = module_.globals[slot];
    if (decl->kind == DeclKind::Var && decl->type->space != Space::Workgroup) variables.push_back(decl);
  }
  return variables;
}

void Emitter::function(const Decl& decl) {
  const bool returns_value = decl.type->is_scalar_or_vector();
  llvm::SmallVector<const Decl*> parameters;
  if (lives_in_memory(decl.type)) parameters.push_back(decl.result);
  llvm::append_range(parameters, decl.members);
  llvm::append_range(parameters, passed_variables(decl));
  auto types = llvm::map_to_vector(parameters, [&](const Decl* each) { return value_type(builder_, each->type); });
  types.append(llvm::count_if(decl.members, takes_extent), builder_.getInt64Ty());
  llvm::Type* result_type = returns_value ? value_type(builder_, decl.type) : builder_.getVoidTy();
  llvm::Function* function =
      begin_function(decl, "wgsl." + decl.name, llvm::FunctionType::get(result_type, types, false));
  for (const auto [parameter, argument] : llvm::zip(parameters, function->args())) values_[parameter] = &argument;
  for (unsigned next = parameters.size(); const Decl* parameter : llvm::make_filter_range(decl.members, takes_extent)) {
    extents_[values_[parameter]] = function->getArg(next++);
  }

  result_ = returns_value ? allocate(decl.type) : values_.lookup(decl.result);
  returning_ = nullptr;
  exit_ = block();
  sequence(*decl.body);
  jump(exit_);
  builder_.SetInsertPoint(exit_);
  if (returns_value) {
    builder_.CreateRet(read(decl.type, result_));
  } else {
    builder_.CreateRetVoid();
  }
  functions_[&decl] = emitted_;
}

Value* Emitter::call(const Decl& callee, Values arguments) {
  llvm::SmallVector<Value*> all;
  if (lives_in_memory(callee.type)) all.push_back(allocate(callee.type));
  llvm::append_range(all, arguments);
  for (const Decl* variable : passed_variables(callee)) all.push_back(values_[variable]);
  for (const auto [parameter, argument] : llvm::zip(callee.members, arguments)) {
    if (takes_extent(parameter)) all.push_back(extent(argument, parameter->type->element));
  }
  const Emitted& target = functions_[&callee];
  emitted_.weight += target.weight;
  instructions_ += all.size();
  Value* result = builder_.CreateCall(target.function, all);
  locate(at_);
  return lives_in_memory(callee.type) ? all.front() : result;
}

void Emitter::kernel() {
  const Decl& entry = *pipeline_.entry;
  const std::vector<llvm::Type*> pointers(pipeline_.resources.size(), builder_.getPtrTy());
  llvm::Function* function =
      begin_function(entry, kEntryName, llvm::FunctionType::get(builder_.getVoidTy(), pointers, false));
  function->setLinkage(llvm::Function::ExternalLinkage);
  for (const auto [resource, argument] : llvm::zip(pipeline_.resources, function->args()))
    values_[resource] = &argument;
  for (const Decl* decl : passed_variables(entry)) {
    if (!decl->is_resource()) declare(*decl);
  }
  locate(entry.at);
  call(entry, llvm::map_to_vector(entry.members, [&](const Decl* parameter) { return input(*parameter); }));
  builder_.CreateRetVoid();
}

Value* Emitter::input(const Decl& decl) {
  if (!decl.type->is(Kind::Struct)) return builtin_value(decl.attribute_word("builtin"));
  return construct(decl.type,
                   llvm::map_to_vector(decl.type->fields, [&](const Field& field) { return input(*field.decl); }));
}

Value* Emitter::builtin_value(llvm::StringRef name) {
  const Dim3 size = *pipeline_.workgroup_size;
  const auto axes = [&](Op op) {
    Value* vector = llvm::PoisonValue::get(llvm::FixedVectorType::get(builder_.getInt32Ty(), 3));
    for (unsigned axis = 0; axis < 3; ++axis)
      vector = builder_.CreateInsertElement(vector, emit_at(builder_, op, axis), axis);
    return vector;
  };
  const auto in_invocations = [&](Value* groups) {
    const std::array extents = {size.x, size.y, size.z};
    return builder_.CreateMul(groups, llvm::ConstantDataVector::get(output_.getContext(), extents));
  };
  const auto linear = [&](Value* id, Value* extent) {
    Value* index = builder_.CreateExtractElement(id, 2);
    for (const unsigned axis : {1, 0}) {
      index = builder_.CreateMul(index, builder_.CreateExtractElement(extent, axis));
      index = builder_.CreateAdd(index, builder_.CreateExtractElement(id, axis));
    }
    return index;
  };
  if (name == "local_invocation_id") return axes(Op::LocalId);
  if (name == "local_invocation_index") return emit(builder_, Op::LocalIndex);
  if (name == "workgroup_id") return axes(Op::GroupId);
  if (name == "num_workgroups") return axes(Op::GridSize);
  if (name == "subgroup_invocation_id") return emit(builder_, Op::LaneId);
  if (name == "subgroup_id") return emit(builder_, Op::SubgroupId);
  if (name == "subgroup_size") return emit(builder_, Op::SubgroupSize);
  if (name == "num_subgroups") {
    Value* last =
        builder_.CreateUDiv(builder_.getInt32(size.x * size.y * size.z - 1), emit(builder_, Op::SubgroupSize));
    return builder_.CreateAdd(last, builder_.getInt32(1));
  }
  Value* group = axes(Op::GroupId);
  if (name == "workgroup_index") return linear(group, axes(Op::GridSize));
  Value* first = in_invocations(group);
  Value* global = builder_.CreateAdd(first, axes(Op::LocalId));
  return name == "global_invocation_id" ? global : linear(global, in_invocations(axes(Op::GridSize)));
}

}  // namespace lanewise::compiler::wgsl
