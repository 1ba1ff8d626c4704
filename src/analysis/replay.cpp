#include "analysis/replay.hpp"

#include <algorithm>

#include "core/diagnostics.hpp"
#include "devices/common/commands.hpp"
#include "devices/cpu/kernel.hpp"
#include "runtime/access.hpp"
#include "runtime/compile/stages.hpp"

namespace lanewise::analysis {
namespace {

using detail::Operation;
using detail::Use;
using detail::Variant;

/// A log is read when it has about this much, which stays in the cache. What a reader puts off may fill the rest.
constexpr std::size_t kUsualLogBytes = 64 << 10;
constexpr std::size_t kLogBytes = 4 << 20;
/// A copy of a buffer keeps its address modulo this.
constexpr std::uint64_t kKeptAlignment = 256;

template <typename T>
T read_at(std::span<const std::byte> arguments, std::size_t offset) {
  T value;
  std::memcpy(&value, &arguments[offset], sizeof value);
  return value;
}

std::vector<std::uint32_t> buffer_slots(const Program& program, const Specialization& specialization) {
  std::vector<std::uint32_t> offsets;
  for (std::size_t index = 0; const Slot& slot : program.layout.slots) {
    const bool is_value = program.interface.parameters[index++].kind == ParameterKind::Value;
    if (!is_value && !(slot.can_inline && specialization.inline_uniforms)) offsets.push_back(slot.offset);
  }
  if (program.layout.result) offsets.push_back(*program.layout.result);
  return offsets;
}

std::shared_ptr<const ProbedCode> make_probed_code(const Variant& variant, const DeviceInfo& device, Probing probing) {
  if (!variant.recipe) {
    fail(ErrorKind::Unsupported, "kernel '{}' was precompiled, and only source can be instrumented", variant.entry);
  }
  auto [source, options, made_for] = *variant.recipe;
  options.faults = Faults::Report;
  const Program program = detail::translate(source, options);
  if (program.layout.size != variant.layout.size) {
    fail(ErrorKind::Unsupported, "the files of kernel '{}' have changed since it was compiled", variant.entry);
  }
  // The facts belong to the other program's proof.
  const Specialization specialization{made_for.block, made_for.distinct_buffers, made_for.inline_uniforms};
  Target target = probed_target(Device::open(DeviceKind::Cpu).info().architecture, probing);
  target.subgroup_size = device.subgroup_size;
  const Binary binary = detail::generate(source, program, target, specialization);
  return std::make_shared<ProbedCode>(ProbedCode{read_probes(binary.code), binary.sites,
                                                 buffer_slots(program, made_for), backend::cpu::load_kernel(binary)});
}

/// The ranges that the uses cover, sorted and apart.
std::vector<abi::BufferSlot> merged_ranges(std::span<const Use> uses) {
  std::vector<Use> sorted(uses.begin(), uses.end());
  std::ranges::sort(sorted, {}, &Use::address);
  std::vector<abi::BufferSlot> ranges;
  for (const Use& use : sorted) {
    if (ranges.empty() || use.address > ranges.back().address + ranges.back().size) ranges.push_back({use.address, 0});
    ranges.back().size = std::max(ranges.back().size, use.address + use.size - ranges.back().address);
  }
  return ranges;
}

}  // namespace

LaunchShape::LaunchShape(detail::DeviceState& device, const Operation& launch, bool reads_grid) {
  const auto& work = std::get<backend::Launch>(launch.work);
  grid = work.grid;
  block = work.block;
  dynamic_shared_bytes = read_at<abi::Header>(launch.arguments, 0).dynamic_shared_bytes;
  if (launch.variant->merged_groups > 1) grid.x = read_at<std::uint32_t>(launch.arguments, launch.variant->layout.size);
  if (!work.grid_from || !reads_grid) return;
  device.backend->read(&grid, *work.grid_from);
  if (!backend::is_runnable(grid)) grid.x = 0;
}

Replay::Replay(detail::DeviceState& device, const Operation& launch, Probing probing)
    : shape(device, launch, true),
      is_in_place(device.info.kind == DeviceKind::Cpu),
      variant_(*launch.variant),
      arguments_(launch.arguments.begin(), launch.arguments.end()) {
  if (!is_in_place && variant_.loads_pointers) {
    fail(ErrorKind::Unsupported,
         "kernel '{}' follows pointers into the memory of {}, which the CPU cannot do; run it on the cpu device",
         variant_.entry, device_id(device.info));
  }
  if (probing == Probing::Check && shape.block.volume() > kMaxCheckedThreads) {
    fail(ErrorKind::Unsupported, "kernel '{}' has workgroups of {} invocations, and at most {} can be checked",
         variant_.entry, shape.block.volume(), kMaxCheckedThreads);
  }
  std::shared_ptr<const void>& kept = variant_.probed[static_cast<std::size_t>(probing)];
  if (!kept) kept = make_probed_code(variant_, device.info, probing);
  code_ = std::static_pointer_cast<const ProbedCode>(kept);

  if (!is_in_place) copy_buffers(*device.backend, launch);
  if (!is_in_place || probing == Probing::Count) {
    discard_prints(arguments_, variant_.layout, reinterpret_cast<std::uintptr_t>(&lost_prints_));
  }
}

void Replay::copy_buffers(backend::Backend& backend, const Operation& launch) {
  const std::vector<abi::BufferSlot> ranges = merged_ranges(launch.uses);
  for (const abi::BufferSlot& range : ranges) copies_.emplace_back(range.size + kKeptAlignment);
  const auto copy_of = [&](std::uint64_t address) {
    const auto range = std::ranges::upper_bound(ranges, address, {}, &abi::BufferSlot::address) - 1;
    std::byte* start = copies_[range - ranges.begin()].data();
    return start + (range->address - reinterpret_cast<std::uintptr_t>(start)) % kKeptAlignment +
           (address - range->address);
  };
  for (const Use& use : launch.uses) {
    if (use.size != 0 && use.read) backend.read(copy_of(use.address), use.range());
  }
  for (const std::uint32_t offset : code_->buffer_slots) {
    const auto slot = read_at<abi::BufferSlot>(arguments_, offset);
    const std::byte* copy = slot.size != 0 ? copy_of(slot.address) : nullptr;
    std::memcpy(&arguments_[offset], &copy, sizeof copy);
  }
}

abi::BufferSlot Replay::buffer_of(const Probe& probe) const {
  return probe.variable == Probe::kAnyBuffer ? abi::BufferSlot{0, UINT64_MAX}
                                             : read_at<abi::BufferSlot>(arguments_, probe.variable);
}

Runner::Runner(const Replay& replay)
    : ProbedLaunch{}, replay_(replay), log_(std::make_unique_for_overwrite<std::byte[]>(kLogBytes + kLogSlackBytes)) {
  const auto& [grid, block, shared_bytes] = replay.shape;
  launch = {replay.arguments_.data(), {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, &cancelled_};
  cursor = log_.get();
  limit = cursor + kUsualLogBytes;
  flush = [](ProbedLaunch* running) noexcept {
    auto& self = *static_cast<Runner*>(running);
    if (self.cursor <= self.limit) return;
    try {
      if (!self.failure_) return self.drain(false);
    } catch (...) {
      // No exception can pass through the kernel's code.
      self.failure_ = std::current_exception();
      self.cancelled_ = 1;
    }
    self.cursor = self.log_.get();
  };
}

void Runner::run_group(std::uint64_t group) {
  backend::cpu::run_groups(*replay_.code_->pipeline, launch, replay_.shape.dynamic_shared_bytes, group, group + 1);
  if (failure_) std::rethrow_exception(failure_);
  drain(true);
}

void Runner::drain(bool group_ends) {
  const bool is_full = cursor > log_.get() + kLogBytes / 4;
  const std::byte* unread = read(log_.get(), cursor, group_ends || is_full, group_ends);
  const std::size_t left = cursor - unread;
  if (unread != log_.get()) std::memmove(log_.get(), unread, left);
  cursor = log_.get() + left;
  limit = cursor + std::max(kUsualLogBytes, 3 * left);
}

detail::BoundLaunch bind_alone(const Kernel& kernel, const Grid& grid, Arguments arguments) {
  detail::KernelState& state = detail::Access::state(kernel);
  return bind_launch(state.device(), state, state.interface().result ? groups(1) : grid, arguments,
                     std::pmr::new_delete_resource());
}

detail::BoundLaunch start_launch(const Kernel& kernel, const Grid& grid, Arguments arguments) {
  detail::BoundLaunch bound = bind_alone(kernel, grid, arguments);
  for (Operation& operation : bound.before) detail::Access::state(kernel).device().queue.submit(operation);
  return bound;
}

void discard_prints(std::span<std::byte> arguments, const ArgumentLayout& layout, std::uint64_t header) {
  const abi::BufferSlot slot{header, sizeof(abi::PrintHeader)};
  if (layout.print_buffer) std::memcpy(&arguments[*layout.print_buffer], &slot, sizeof slot);
}

Dim3 id_in(Dim3 extent, std::uint64_t number) {
  return {static_cast<std::uint32_t>(number % extent.x), static_cast<std::uint32_t>(number / extent.x % extent.y),
          static_cast<std::uint32_t>(number / extent.x / extent.y)};
}

}  // namespace lanewise::analysis
