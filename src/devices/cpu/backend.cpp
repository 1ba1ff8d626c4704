#include "core/backend.hpp"

#include <cstring>

#include "core/diagnostics.hpp"
#include "devices/common/commands.hpp"
#include "devices/common/host.hpp"
#include "devices/common/memory_tasks.hpp"
#include "devices/common/work_queue.hpp"
#include "devices/cpu/kernel.hpp"
#include "devices/cpu/memory.hpp"
#include "devices/cpu/processor.hpp"
#include "devices/cpu/share_range.hpp"

namespace lanewise::backend {
namespace cpu {
namespace {

DeviceInfo describe() {
  const std::uint64_t memory = host_memory_bytes();
  return {.kind = DeviceKind::Cpu,
          .name = processor_name(),
          .driver = instruction_set(),
          .memory_bytes = memory,
          .subgroup_size = Target{}.subgroup_size,
          .compute_units = host_threads(),
          // A workgroup is only a loop here. One whose variables would not fit is refused when it is compiled.
          .limits = {.max_threads_per_group = 1 << 25,
                     .max_group_size = {1 << 16, 1 << 16, 1 << 16},
                     .max_workgroup_bytes = 1 << 20,
                     .max_buffer_bytes = memory},
          .architecture = instruction_set()};
}

std::unique_ptr<Task> task_for(const Command& command) {
  return std::visit(Visitor{[&](const Launch& launch) { return launch_task(launch, command.barrier); },
                            [&](const Copy& copy) {
                              return copy_task(host_bytes(copy.to), host_bytes(copy.from), copy.to.size,
                                               caching_for(copy.to.size), command.barrier);
                            },
                            [&](const Fill& fill) {
                              return fill_task(host_bytes(fill.to), widened_pattern(fill), fill.to.size,
                                               command.barrier);
                            }},
                    command.work);
}

/// A small write that has to wait its turn, with its own copy of the bytes.
class WriteTask final : public Task {
 public:
  WriteTask(std::byte* to, std::span<const std::byte> bytes)
      : Task(cost, true), to_(to), bytes_(bytes.begin(), bytes.end()) {}

 private:
  std::uint64_t prepare() override { return 1; }
  void run(std::uint64_t /*first*/, std::uint64_t /*end*/) override { std::memcpy(to_, bytes_.data(), bytes_.size()); }

  static inline UnitCost cost = 0;
  std::byte* to_;
  std::vector<std::byte> bytes_;
};

class CpuBackend final : public Backend {
 public:
  const DeviceInfo& info() const override { return info_; }
  const Target& target() const override { return target_; }

  std::unique_ptr<Memory> allocate(std::uint64_t size, Placement /*placement*/) override {
    return allocate_zeros(size);
  }

  std::unique_ptr<Memory> wrap(void* pointer, std::uint64_t size) override { return borrow(pointer, size); }

  std::unique_ptr<Pipeline> load(const Binary& binary) override { return load_kernel(binary); }

  Serial submit(std::span<const Command> commands) override {
    tasks_.clear();
    for (const Command& command : commands) tasks_.push_back(task_for(command));
    return queue_.submit(tasks_);
  }

  std::unique_ptr<Recording> record(std::span<const Command> commands) override {
    return std::make_unique<KeptCommands>(commands);
  }

  void update(Recording& recording, std::size_t index, std::span<const std::byte> arguments) override {
    static_cast<KeptCommands&>(recording).set_arguments(index, arguments);
  }

  Serial replay(Recording& recording) override { return submit(static_cast<KeptCommands&>(recording).commands()); }

  Serial write(Range to, const void* from) override {
    if (to.size != 0 && to.size <= kMemoryUnitBytes && queue_.completed() != queue_.submitted()) {
      const std::span bytes(static_cast<const std::byte*>(from), to.size);
      return queue_.submit(std::make_unique<WriteTask>(host_bytes(to), bytes));
    }
    copy_now(host_bytes(to), from, to.size);
    return queue_.submitted();
  }

  void read(void* to, Range from) override { copy_now(to, host_bytes(from), from.size); }

  double time(std::span<const Command> commands) override {
    queue_.wait(queue_.submitted());
    const Deadline start = Clock::now();
    queue_.wait(submit(commands));
    return std::chrono::duration<double>(Clock::now() - start).count();
  }

  Serial completed() override { return queue_.completed(); }
  bool wait(Serial serial, Deadline deadline) override { return queue_.wait(serial, deadline); }
  bool cancel(Serial serial) override { return queue_.cancel(serial); }

  bool parallel_for(std::size_t count, const RangeBody& body) override {
    share_range(queue_, count, body);
    return true;
  }

 private:
  void copy_now(void* to, const void* from, std::uint64_t size) {
    queue_.wait(queue_.submitted());
    // A wrapped buffer may be the very memory that it is read into.
    const auto distance = reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from);
    if (size > kMemoryUnitBytes && distance >= size && -distance >= size) {
      queue_.wait(queue_.submit(copy_task(to, from, size, caching_for(size))));
    } else if (size != 0) {
      std::memmove(to, from, size);
    }
  }

  const DeviceInfo info_ = describe();
  const Target target_{.kind = TargetKind::Cpu, .arch = info_.architecture};
  std::vector<std::unique_ptr<Task>> tasks_;
  WorkQueue queue_{info_.compute_units};
};

}  // namespace
}  // namespace cpu

Driver cpu_driver() {
  return {[] { return std::vector{cpu::describe()}; },
          [](std::uint32_t index) -> std::unique_ptr<Backend> {
            if (index != 0)
              fail(ErrorKind::NoDevice, "there is no cpu:{}; all the processors together are cpu:0", index);
            return std::make_unique<cpu::CpuBackend>();
          }};
}

}  // namespace lanewise::backend
