#include "runtime/launch/kernel_state.hpp"

#include <algorithm>
#include <bit>

#include "core/diagnostics.hpp"
#include "runtime/access.hpp"
#include "runtime/compile/stages.hpp"
#include "runtime/compile/targets.hpp"
#include "runtime/launch/shape.hpp"
#include "runtime/launch/values.hpp"
#include "runtime/text.hpp"

namespace lanewise::detail {
namespace {

/// A kernel whose block follows its data would be compiled at every launch, so past this it gets generic code.
constexpr std::size_t kMaxVariants = 16;
/// Until there are this many, a large launch gets code that uses all its facts, even if other code would serve.
constexpr std::size_t kMaxEagerVariants = 6;
constexpr std::size_t kMaxOverridden = 64;

CompileOptions with_entry(CompileOptions options, const std::string& entry) {
  options.entry = entry;
  return options;
}

AnyBuffer variable_of(Module& module, const Parameter& parameter) {
  const std::uint64_t size = parameter.type.size;
  const std::lock_guard lock(module.mutex);
  const std::pair key(parameter.name, size);
  if (const auto found = module.variables.find(key); found != module.variables.end()) return found->second;

  std::vector<std::byte> contents = parameter.initial;
  if (!contents.empty()) contents.resize(size);
  const std::optional<Scalar> scalar = only_scalar(parameter.type);
  const AnyBuffer buffer = Access::buffer(
      allocate(module.device, Allocation::Kind::Pooled, size, contents.empty() ? nullptr : contents.data()), size,
      scalar && size % size_of(*scalar) == 0 ? Element::of(*scalar) : Element{});
  buffer.set_label(parameter.name);
  return module.variables[key] = buffer;
}

bool is_same_value(std::optional<double> a, std::optional<double> b) {
  return a && b ? std::bit_cast<std::uint64_t>(*a) == std::bit_cast<std::uint64_t>(*b) : !a && !b;
}

}  // namespace

Translation::Translation(Module& module, CompileOptions options)
    : module_(module),
      options_(std::move(options)),
      program_(module.package ? module.package->kernel(options_.entry).program : translate(module.source, options_)) {
  if (module.package) load_precompiled();
}

void Translation::load_precompiled() {
  DeviceState& device = module_.device;
  const PackedKernel& kernel = module_.package->kernel(options_.entry);
  const PackedBinary* packed = best_binary(kernel, device.backend->target());
  if (packed == nullptr) {
    fail(ErrorKind::Unsupported, "{} has no code that {} ({}) can run, only: {}. Compile it for that target too",
         module_.package->name, device_id(device.info), target_name(device.backend->target()),
         join(kernel.binaries, [](const PackedBinary& binary) { return target_name(binary.target); }));
  }
  require_workgroup_fits(program_.interface, device.info);
  require_workgroup_memory(program_.interface, device.info, packed->binary.workgroup_bytes);
  precompiled_ = Variant::load(*device.backend, program_, packed->binary, std::nullopt);
}

void Translation::require_complete() const {
  if (!is_precompiled()) require_overrides(program_, options_);
}

const Translation::Made* Translation::best_variant(const Specialization& wanted) const {
  const auto merit = [](const Specialization& made) { return std::pair(made.facts.count(), made.many_groups); };
  const Made* best = nullptr;
  for (const Made& variant : variants_) {
    const Specialization& made = variant.first;
    if (made == wanted) return &variant;
    const bool serves = made.block == wanted.block && made.distinct_buffers == wanted.distinct_buffers &&
                        made.inline_uniforms == wanted.inline_uniforms && wanted.facts.includes(made.facts) &&
                        (wanted.many_groups || !made.many_groups);
    if (serves && (best == nullptr || merit(made) > merit(best->first))) best = &variant;
  }
  return best;
}

std::shared_ptr<const Variant> Translation::variant(Specialization wanted, const LaunchValues& launch) {
  if (precompiled_) return precompiled_;
  const std::lock_guard lock(mutex_);
  wanted.facts = prover_.prove(launch);
  const bool may_improve = variants_.size() < kMaxEagerVariants &&
                           (!launch.grid || launch.grid->volume() >= kLargeLaunchThreads / launch.block.volume());
  const Made* found = best_variant(wanted);
  if (found != nullptr && (found->first == wanted || !may_improve)) return found->second;

  if (variants_.size() >= kMaxVariants) {
    wanted = {.distinct_buffers = wanted.distinct_buffers, .inline_uniforms = wanted.inline_uniforms};
    if (const Made* generic = best_variant(wanted)) return generic->second;
  } else if (variants_.size() >= kMaxEagerVariants) {
    // What has failed before may fail again.
    for (const Made& variant : variants_) wanted.facts = wanted.facts.shared_with(variant.first.facts);
  }

  backend::Backend& backend = *module_.device.backend;
  require_workgroup_fits(program_.interface, backend.info());
  const Binary binary = generate(module_.source, program_, backend.target(), wanted);
  require_workgroup_memory(program_.interface, backend.info(), binary.workgroup_bytes);
  return variants_
      .emplace_back(wanted, Variant::load(backend, program_, binary, Recipe{module_.source, options_, wanted}))
      .second;
}

KernelState::KernelState(std::shared_ptr<Module> module, const std::string& entry)
    : module_(std::move(module)), base_(*module_, with_entry(module_->options, entry)) {
  for (const Parameter& parameter : interface().parameters) {
    variables_.push_back(parameter.kind == ParameterKind::Variable ? variable_of(*module_, parameter) : AnyBuffer());
  }
}

std::shared_ptr<Translation> KernelState::with_overrides(OverrideValues values) {
  if (module_->package) {
    fail(ErrorKind::Argument, "the overrides of kernel '{}' were fixed when {} was compiled; give them there",
         interface().entry, module_->package->name);
  }
  const std::lock_guard lock(mutex_);
  for (const Overridden& known : overridden_) {
    if (std::ranges::equal(known.values, values, is_same_value)) return known.translation;
  }
  CompileOptions options = with_entry(module_->options, interface().entry);
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (!values[index]) continue;
    const Override& override = interface().overrides[index];
    if (override.id) options.overrides.erase(std::to_string(*override.id));
    options.overrides[override.name] = *values[index];
  }
  auto translation = std::make_shared<Translation>(*module_, std::move(options));
  if (overridden_.size() == kMaxOverridden) overridden_.erase(overridden_.begin());
  overridden_.push_back({{values.begin(), values.end()}, translation});
  return translation;
}

}  // namespace lanewise::detail
