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
using detail::Variant;

/// A log is read when it has about this much, which stays in the cache. What a reader puts off may fill the rest.
constexpr std::size_t kUsualLogBytes = 64 << 10;
constexpr std::size_t kLogBytes = 4 << 20;

template <typename T>
T read_at(std::span<const std::byte> arguments, std::size_t offset) {
  T value;
  std::memcpy(&value, &arguments[offset], sizeof value);
  return value;
}

template <typename T>
void write_at(std::span<std::byte> arguments, std::size_t offset, const T& value) {
  std::memcpy(&arguments[offset], &value, sizeof value);
}

/// Checks may add the table of live buffers, which comes last.
std::uint32_t size_before_table(const ArgumentLayout& layout) { return layout.live_buffers.value_or(layout.size); }

std::shared_ptr<const ProbedCode> make_probed_code(const Variant& variant, const DeviceInfo& device, Probing probing) {
  if (!variant.recipe) {
    fail(ErrorKind::Unsupported, "kernel '{}' was precompiled, and only source can be instrumented", variant.entry);
  }
  auto [source, options, made_for] = *variant.recipe;
  options.faults = Faults::Report;
  const Program program = detail::translate(source, options);
  if (size_before_table(program.layout) != size_before_table(variant.layout)) {
    fail(ErrorKind::Unsupported, "the files of kernel '{}' have changed since it was compiled", variant.entry);
  }
  // The facts belong to the other program's proof.
  const Specialization specialization{made_for.block, made_for.distinct_buffers, made_for.inline_uniforms};
  Target target = probed_target(Device::open(DeviceKind::Cpu).info().architecture, probing);
  target.subgroup_size = device.subgroup_size;
  const Binary binary = detail::generate(source, program, target, specialization);
  return std::make_shared<ProbedCode>(
      ProbedCode{read_probes(binary.code), binary.sites, program.layout, backend::cpu::load_kernel(binary)});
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
  if (probing == Probing::Check && shape.block.volume() > kMaxCheckedThreads) {
    fail(ErrorKind::Unsupported, "kernel '{}' has workgroups of {} invocations, and at most {} can be checked",
         variant_.entry, shape.block.volume(), kMaxCheckedThreads);
  }
  std::shared_ptr<const void>& kept = variant_.probed[static_cast<std::size_t>(probing)];
  if (!kept) kept = make_probed_code(variant_, device.info, probing);
  code_ = std::static_pointer_cast<const ProbedCode>(kept);

  const std::uint64_t distance = is_in_place ? 0 : mirror_.emplace(device, launch).distance();
  const ArgumentLayout& layout = code_->layout;
  arguments_.resize(layout.size);
  write_at(arguments_, kCopyDistanceOffset, distance);
  if (layout.result)
    write_at(arguments_, *layout.result, read_at<std::uint64_t>(arguments_, *layout.result) + distance);
  if (layout.live_buffers) {
    live_buffers_ = device.buffers.ranges();
    write_at(
        arguments_, *layout.live_buffers,
        abi::BufferSlot{reinterpret_cast<std::uintptr_t>(live_buffers_.data()), std::span(live_buffers_).size_bytes()});
  }
  if (!is_in_place || probing == Probing::Count) {
    discard_prints(arguments_, layout, reinterpret_cast<std::uintptr_t>(&lost_prints_));
  }
}

abi::BufferSlot Replay::buffer_of(const Probe& probe) const {
  return probe.variable == Probe::kAnyBuffer ? abi::BufferSlot{0, UINT64_MAX}
                                             : read_at<abi::BufferSlot>(arguments_, probe.variable);
}

Runner::Runner(const Replay& replay)
    : ProbedLaunch{}, replay_(replay), log_(std::make_unique_for_overwrite<std::byte[]>(kLogBytes + kLogSlackBytes)) {
  const auto& [grid, block, shared_bytes] = replay.shape;
  launch = {replay.arguments_.data(), {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, cancelled_.word()};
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
      self.cancelled_.raise();
    }
    self.cursor = self.log_.get();
  };
}

void Runner::run_group(std::uint64_t group) {
  backend::cpu::run_groups(*replay_.code_->pipeline, launch, replay_.shape.dynamic_shared_bytes, group, group + 1);
  if (failure_) std::rethrow_exception(failure_);
  if (cancelled_.is_raised()) fail(ErrorKind::Cancelled, "the launch was cancelled");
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
  if (layout.print_buffer) write_at(arguments, *layout.print_buffer, slot);
}

Dim3 id_in(Dim3 extent, std::uint64_t number) {
  return {static_cast<std::uint32_t>(number % extent.x), static_cast<std::uint32_t>(number / extent.x % extent.y),
          static_cast<std::uint32_t>(number / extent.x / extent.y)};
}

}  // namespace lanewise::analysis
