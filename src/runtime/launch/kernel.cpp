// Compiling, describing and running single kernels.
#include "lanewise/kernel.hpp"

#include <algorithm>
#include <bit>
#include <ostream>

#include "runtime/access.hpp"
#include "runtime/launch/bind.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "runtime/launch/shape.hpp"
#include "runtime/memory/transfers.hpp"
#include "runtime/text.hpp"

namespace lanewise {
namespace {

using detail::Access;
using detail::KernelState;
using detail::Module;

/// Room on the stack for everything that an ordinary launch builds.
class LaunchMemory : public std::pmr::monotonic_buffer_resource {
 public:
  LaunchMemory() : monotonic_buffer_resource(&room_, sizeof room_) {}

 private:
  std::array<std::byte, 8192> room_;
};

bool can_inline_uniforms(const Program& program) {
  return std::ranges::any_of(program.layout.slots, &Slot::can_inline);
}

/// Those of a launch that stays well within its buffers, as most do.
std::vector<std::byte> typical_arguments(const Program& program) {
  std::vector<std::uint32_t> words(program.layout.size / 4, 256);
  words[offsetof(abi::Header, dynamic_shared_bytes) / 4] = 1 << 16;
  for (std::size_t index = 0; const Slot& slot : program.layout.slots) {
    if (program.interface.parameters[index++].kind == ParameterKind::Value || slot.can_inline) continue;
    std::ranges::copy(std::bit_cast<std::array<std::uint32_t, 4>>(abi::BufferSlot{0, 1 << 30}),
                      &words[slot.offset / 4]);
  }
  const std::span bytes = std::as_bytes(std::span(words));
  return {bytes.begin(), bytes.end()};
}

Kernel make_kernel(std::shared_ptr<Module> module, const std::string& entry) {
  const Kernel kernel = Access::kernel(std::make_shared<KernelState>(std::move(module), entry));
  const Program& program = Access::state(kernel).base().program();
  if (!program.interface.overrides.empty()) return kernel;
  detail::require_workgroup_fits(program.interface, kernel.device().info());
  // Code that no launch can change is made now, so that what the device refuses is refused here.
  if (program.interface.workgroup_size && !can_inline_uniforms(program)) kernel.prepare();
  return kernel;
}

/// Binds a launch, and submits what comes before it.
detail::BoundLaunch start(detail::DeviceState& device, KernelState& kernel, const Grid& grid, Arguments arguments,
                          LaunchMemory& memory) {
  detail::BoundLaunch bound = detail::bind_launch(device, kernel, grid, arguments, &memory);
  for (detail::Operation& operation : bound.before) device.queue.submit(operation);
  return bound;
}

std::string parameter_text(const Parameter& parameter, Language language) {
  constexpr auto kKinds = std::to_array<std::string_view>({"buffer", "uniform", "value", "variable"});
  std::string text =
      fmt::format("{}: {}, {}", parameter.name, parameter.type.name, kKinds[static_cast<std::size_t>(parameter.kind)]);
  if (parameter.kind == ParameterKind::Value) return text;
  if (language == Language::Wgsl) text += fmt::format(" at group {} binding {}", parameter.group, parameter.binding);
  return text + (parameter.read ? ", read" : "") + (parameter.written ? ", written" : "");
}

}  // namespace

Kernel Device::compile(const Source& source, const CompileOptions& options) const {
  return make_kernel(std::shared_ptr<Module>(new Module{*state_, source, options}), options.entry);
}

Kernel Device::load(const Package& package, std::string_view entry) const {
  return make_kernel(std::shared_ptr<Module>(new Module{*state_, {}, {}, Access::contents(package)}),
                     std::string(entry));
}

Ticket Device::run(const Kernel& kernel, const Grid& grid, Arguments arguments) const {
  KernelState& state = Access::state(kernel);
  detail::require_no_result(state.interface());
  LaunchMemory memory;
  detail::BoundLaunch bound = start(*state_, state, grid, arguments, memory);
  return bound.is_empty ? Ticket() : state_->queue.submit(bound.launch);
}

Number Device::call(const Kernel& kernel, Arguments arguments) const {
  KernelState& state = Access::state(kernel);
  const std::optional<Scalar> type = state.interface().result;
  if (!type) {
    fail(ErrorKind::Grid, "kernel '{}' returns no value, so it needs a grid; use Device::run", state.interface().entry);
  }
  LaunchMemory memory;
  detail::BoundLaunch bound = start(*state_, state, groups(1), arguments, memory);
  const Ticket ticket = state_->queue.submit(bound.launch);
  std::uint64_t bytes = 0;
  state_->queue.read(&bytes, detail::whole(*bound.result, true, false));
  // Another thread's wait may have been the first to report a fault of this launch.
  ticket.wait();
  return Number::load(*type, &bytes);
}

Seconds Device::time(const Kernel& kernel, const Grid& grid, Arguments arguments) const {
  KernelState& state = Access::state(kernel);
  LaunchMemory memory;
  detail::BoundLaunch bound = start(*state_, state, state.interface().result ? groups(1) : grid, arguments, memory);
  return Seconds(bound.is_empty ? 0 : state_->queue.time(bound.launch));
}

Device Kernel::device() const { return Access::device(Access::state(*this).device()); }

const KernelInterface& Kernel::interface() const { return Access::state(*this).interface(); }

std::size_t Kernel::binding_count() const {
  return std::ranges::count_if(interface().parameters, [](const Parameter& parameter) {
    return parameter.kind == ParameterKind::Buffer || parameter.kind == ParameterKind::Uniform;
  });
}

AnyBuffer Kernel::variable(std::string_view name) const {
  std::vector<std::string> names;
  for (std::size_t index = 0; const Parameter& parameter : interface().parameters) {
    if (parameter.kind == ParameterKind::Variable && names.emplace_back(parameter.name) == name) {
      return state_->variable(index);
    }
    ++index;
  }
  fail(ErrorKind::ArgumentCount, "kernel '{}' uses no variable '{}'; it uses: {}", entry_point(), name,
       detail::join(names));
}

Kernel Kernel::sibling(const std::string& entry) const { return make_kernel(Access::state(*this).module(), entry); }

void Kernel::prepare(std::optional<Dim3> block) const {
  detail::Translation& translation = Access::state(*this).base();
  translation.require_complete();
  Specialization likely{detail::block_for(interface(), device().info(), block), !interface().loads_pointers,
                        can_inline_uniforms(translation.program())};
  std::vector<std::byte> arguments = typical_arguments(translation.program());
  const LaunchValues launch{arguments, likely.inline_uniforms, *likely.block, Dim3{2, 2, 2}};
  if (interface().workgroup_size) likely.block.reset();
  translation.variant(likely, launch);
}

std::string to_string(const KernelInterface& interface) {
  std::string text =
      fmt::format("Kernel {} ({}", interface.entry, interface.language == Language::Wgsl ? "WGSL" : "CUDA C++");
  if (interface.workgroup_size) text += ", workgroup size " + detail::extent_text(*interface.workgroup_size);
  if (interface.max_threads != 0) text += fmt::format(", at most {} threads", interface.max_threads);
  if (interface.workgroup_bytes != 0) text += fmt::format(", {} bytes of workgroup memory", interface.workgroup_bytes);
  if (interface.uses_dynamic_shared) text += ", dynamic shared memory";
  if (interface.result) text += fmt::format(", returns {}", to_string(*interface.result));
  text += ')';
  for (const Parameter& parameter : interface.parameters)
    text += "\n  " + parameter_text(parameter, interface.language);
  for (const Override& override : interface.overrides) {
    text += fmt::format("\n  {}: {}, override{}", override.name, to_string(override.type),
                        override.has_default ? " with a default" : "");
  }
  return text;
}

std::ostream& operator<<(std::ostream& stream, const Kernel& kernel) { return stream << to_string(kernel.interface()); }

}  // namespace lanewise
