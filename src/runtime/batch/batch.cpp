#include "lanewise/batch.hpp"

#include <algorithm>
#include <map>
#include <ostream>

#include "runtime/access.hpp"
#include "runtime/batch/plan.hpp"
#include "runtime/launch/bind.hpp"
#include "runtime/launch/match.hpp"
#include "runtime/launch/values.hpp"
#include "runtime/memory/transfers.hpp"
#include "runtime/text.hpp"

namespace lanewise {
namespace detail {
namespace {

/// By `CommandKind`.
constexpr auto kKindNames =
    std::to_array<std::string_view>({"launch", "copy", "fill", "host", "wait", "signal", "barrier"});

std::string kind_name(CommandKind kind) { return std::string(kKindNames[static_cast<std::size_t>(kind)]); }

std::vector<Argument> by_name(const KernelInterface& interface, Arguments arguments) {
  const Match match(interface, arguments, std::pmr::new_delete_resource());
  std::vector<Argument> named(arguments.begin(), arguments.end());
  for (std::size_t index = 0; index < match.parameters.size(); ++index) {
    if (const Argument* whole = match.parameters[index].whole) {
      named[whole - arguments.data()] = arg(interface.parameters[index].name, *whole);
    }
  }
  return named;
}

/// Whether giving `name` makes an argument called `older` pointless: it is the same, or a member of it.
bool replaces(std::string_view name, std::string_view older) {
  return older.starts_with(name) && root_of(older.substr(name.size())).empty();
}

HostStep host_step(std::function<void()> function) {
  if (!function) fail(ErrorKind::Argument, "the host function is empty");
  return std::make_shared<std::function<void()>>(std::move(function));
}

}  // namespace

class BatchState {
 public:
  BatchState(DeviceState& device, std::string label) : device(device), label(std::move(label)) {}

  void add(BatchCommand command) {
    if (command.info.label.empty()) command.info.label = kind_name(command.info.kind);
    const std::lock_guard lock(mutex);
    commands.push_back(std::move(command));
    is_stale_ = true;
  }

  void add_transfer(CommandKind kind, std::vector<Operation> operations, std::vector<AnyBuffer> buffers) {
    BatchCommand command{.info = {kind}, .buffers = std::move(buffers)};
    for (Operation& operation : operations) command.operations.push_back(share(std::move(operation)));
    add(std::move(command));
  }

  BatchCommand launch_command(LaunchRequest request, std::string name) {
    BoundLaunch bound = bind_launch(device, Access::state(request.kernel), request.grid, request.arguments,
                                    std::pmr::new_delete_resource());
    BatchCommand command{.info = {CommandKind::Launch, std::move(name), bound.work_items},
                         .launch = std::move(request)};
    for (Operation& operation : bound.before) command.operations.push_back(share(std::move(operation)));
    if (!bound.is_empty) command.operations.push_back(share(std::move(bound.launch)));
    return command;
  }

  // The rest needs the lock.

  /// Changes the commands in `[first, end)`: all of those that it applies to, or on an error none.
  void set(std::size_t first, std::size_t end, Arguments named) {
    std::vector<bool> applies(named.size());
    std::vector<std::pair<std::size_t, BatchCommand>> changed;
    for (std::size_t index = first; index < end; ++index) {
      const BatchCommand& command = commands[index];
      std::optional<LaunchRequest> request;
      for (std::size_t which = 0; command.launch && which < named.size(); ++which) {
        const std::string& name = named[which].name();
        if (name.empty() || !has_argument(command.launch->kernel.interface(), name)) continue;
        if (!request) request = command.launch;
        std::erase_if(request->arguments, [&](const Argument& older) { return replaces(name, older.name()); });
        request->arguments.push_back(named[which]);
        applies[which] = true;
      }
      if (request) changed.emplace_back(index, launch_command(std::move(*request), command.info.label));
    }
    if (const auto unused = std::ranges::find(applies, false); unused != applies.end()) {
      const std::string& name = named[unused - applies.begin()].name();
      if (name.empty()) fail(ErrorKind::ArgumentCount, "a batch takes new values by name; use arg(name, value)");
      fail(ErrorKind::ArgumentCount, "no launch {} has an argument '{}'",
           end - first == commands.size() ? "in the batch" : fmt::format("at command {}", first), name);
    }
    for (auto& [index, command] : changed) commands[index] = std::move(command);
    is_stale_ = is_stale_ || !changed.empty();
  }

  const Plan& plan() {
    if (is_stale_) plan_ = std::make_unique<Plan>(commands, fault_record_, plan_.get());
    is_stale_ = false;
    return *plan_;
  }

  /// Launches that load pointers must see the buffers that are live now, not those of when they were recorded.
  void refresh_pointer_tables() {
    if (!plan().loads_pointers) return;
    const std::shared_ptr<Allocation> table = device.pointer_table();
    for (BatchCommand& command : commands) {
      if (command.operations.empty()) continue;
      const Operation& launch = *command.operations.back();
      if (launch.footprint().everything && std::ranges::count(launch.temporaries, table) == 0) {
        command = launch_command(*command.launch, command.info.label);
        is_stale_ = true;
      }
    }
  }

  void reset() {
    plan_.reset();
    commands.clear();
    scratch.clear();
    is_stale_ = true;
  }

  DeviceState& device;
  const std::string label;
  std::mutex mutex;
  std::vector<BatchCommand> commands;
  std::map<std::size_t, AnyBuffer> scratch;

 private:
  std::shared_ptr<const Operation> share(Operation operation) const {
    operation.set_fault_record(fault_record_->address());
    return std::make_shared<const Operation>(std::move(operation));
  }

  const std::shared_ptr<Block> fault_record_ = make_fault_record(device.host_pool);
  std::unique_ptr<Plan> plan_;
  bool is_stale_ = true;
};

}  // namespace detail

using detail::Access;

Batch Device::batch(std::string label) const {
  return Access::batch(std::make_shared<detail::BatchState>(*state_, std::move(label)));
}

Batch& Batch::run(const Kernel& kernel, const Grid& grid, Arguments arguments) {
  detail::require_no_result(kernel.interface());
  state_->add(
      state_->launch_command({kernel, grid, detail::by_name(kernel.interface(), arguments)}, kernel.entry_point()));
  return *this;
}

Batch& Batch::copy(const AnyBuffer& from, const AnyBuffer& to) {
  state_->add_transfer(CommandKind::Copy, plan_copy(state_->device, from, to), {from, to});
  return *this;
}

Batch& Batch::fill_bytes(const AnyBuffer& buffer, std::span<const std::byte> pattern) {
  state_->add_transfer(CommandKind::Fill, plan_fill(state_->device, buffer, pattern), {buffer});
  return *this;
}

Batch& Batch::clear(const AnyBuffer& buffer) { return fill_bytes(buffer, std::array{std::byte{0}}); }

Batch& Batch::host(std::function<void()> function) {
  state_->add(
      {.info = {CommandKind::Host}, .step = detail::host_step(std::move(function)), .touches_everything = true});
  return *this;
}

Batch& Batch::host(std::function<void()> function, std::vector<AnyBuffer> buffers) {
  detail::BatchCommand command{
      .info = {CommandKind::Host}, .step = detail::host_step(std::move(function)), .buffers = std::move(buffers)};
  for (const AnyBuffer& buffer : command.buffers) command.host_uses.push_back(host_use(state_->device, buffer));
  state_->add(std::move(command));
  return *this;
}

Batch& Batch::wait(const Timeline& timeline, std::uint64_t value) {
  state_->add({.info = {CommandKind::Wait}, .step = detail::TimelineStep{Access::state(timeline), value, false}});
  return *this;
}

Batch& Batch::signal(const Timeline& timeline, std::uint64_t value) {
  state_->add({.info = {CommandKind::Signal}, .step = detail::TimelineStep{Access::state(timeline), value, true}});
  return *this;
}

Batch& Batch::barrier() {
  state_->add({.info = {CommandKind::Barrier}});
  return *this;
}

AnyBuffer Batch::scratch(std::size_t slot, std::size_t bytes) {
  const std::lock_guard lock(state_->mutex);
  AnyBuffer& kept = state_->scratch[slot];
  if (kept.empty() || kept.size() < bytes) kept = device().scratch({}, bytes);
  return kept.view(0, bytes);
}

Batch& Batch::label(std::string text) {
  const std::lock_guard lock(state_->mutex);
  if (state_->commands.empty()) fail(ErrorKind::Argument, "label '{}' follows no command; record one first", text);
  state_->commands.back().info.label = std::move(text);
  return *this;
}

Batch& Batch::set(const Argument& named) {
  const std::lock_guard lock(state_->mutex);
  state_->set(0, state_->commands.size(), {&named, 1});
  return *this;
}

Batch& Batch::set(std::size_t command, const Argument& named) {
  const std::lock_guard lock(state_->mutex);
  if (command >= state_->commands.size()) {
    fail(ErrorKind::Argument, "there is no command {}: the batch has {}", command, state_->commands.size());
  }
  state_->set(command, command + 1, {&named, 1});
  return *this;
}

Ticket Batch::submit(Arguments named) {
  const std::lock_guard lock(state_->mutex);
  if (!named.empty()) state_->set(0, state_->commands.size(), named);
  state_->refresh_pointer_tables();
  const detail::Plan& plan = state_->plan();
  return state_->device.queue.submit(plan.steps, plan.footprint());
}

Device Batch::device() const { return Access::device(state_->device); }

const std::string& Batch::label() const { return state_->label; }

std::size_t Batch::size() const {
  const std::lock_guard lock(state_->mutex);
  return state_->commands.size();
}

std::uint64_t Batch::work_items() const {
  std::uint64_t total = 0;
  for (const CommandInfo& command : commands()) total += std::min(command.work_items, UINT64_MAX - total);
  return total;
}

std::vector<CommandInfo> Batch::commands() const {
  const std::lock_guard lock(state_->mutex);
  std::vector<CommandInfo> commands;
  commands.reserve(state_->commands.size());
  for (const detail::BatchCommand& command : state_->commands) commands.push_back(command.info);
  return commands;
}

std::vector<BarrierInfo> Batch::barriers() const {
  const std::lock_guard lock(state_->mutex);
  std::vector<BarrierInfo> barriers;
  for (const auto& barrier : state_->plan().barriers) barriers.push_back(describe(barrier, state_->commands));
  return barriers;
}

void Batch::reset() {
  const std::lock_guard lock(state_->mutex);
  state_->reset();
}

std::ostream& operator<<(std::ostream& stream, const Batch& batch) {
  const std::vector<CommandInfo> commands = batch.commands();
  const std::vector<BarrierInfo> barriers = batch.barriers();
  stream << "Batch " << (batch.label().empty() ? "" : batch.label() + ' ') << '('
         << detail::counted(commands.size(), "command") << ')';
  auto barrier = barriers.begin();
  for (std::size_t index = 0; index < commands.size(); ++index) {
    for (; barrier != barriers.end() && barrier->later == index; ++barrier)
      stream << "\n  barrier: " << barrier->reason;
    const CommandInfo& command = commands[index];
    const std::string kind = detail::kind_name(command.kind);
    stream << "\n  #" << index << ' ' << kind << (command.label == kind ? "" : " '" + command.label + "'");
    if (command.work_items != 0) stream << ", " << detail::counted(command.work_items, "work item");
  }
  return stream;
}

}  // namespace lanewise
