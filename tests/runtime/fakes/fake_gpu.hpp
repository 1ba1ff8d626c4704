#pragma once

#include <atomic>

#include "core/backend.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::test {

/// Calls itself a small CUDA GPU and fails on request. The CPU does its work.
class FakeGpu final : public backend::Backend {
 public:
  using Serial = backend::Serial;
  using Commands = std::span<const backend::Command>;

  static constexpr std::uint64_t kMemoryBytes = 64 << 20;

  static DeviceInfo describe(std::uint32_t index) {
    DeviceInfo info = backend::cpu_driver().list().front();
    info.kind = DeviceKind::Cuda;
    info.index = index;
    info.is_gpu = true;
    info.memory_bytes = info.limits.max_buffer_bytes = kMemoryBytes;
    return info;
  }

  explicit FakeGpu(std::uint32_t index) : info_(describe(index)) {}

  /// From now on every call fails.
  void lose() {
    cpu_->wait(cpu_->submit({}));
    lost_ = true;
  }
  /// The next submission finds no room for its commands.
  void refuse_once() { refuses_ = true; }
  int replays() const { return replays_; }
  int recordings() const { return recordings_; }
  /// Whether each command that was submitted plainly had a barrier.
  std::vector<bool> take_barriers() { return std::exchange(barriers_, {}); }

  const DeviceInfo& info() const override { return info_; }
  const Target& target() const override { return cpu_->target(); }

  std::unique_ptr<backend::Memory> allocate(std::uint64_t size, backend::Placement placement) override {
    if (placement == backend::Placement::Host) return cpu().allocate(size, placement);
    if (used_ + size > kMemoryBytes) fail(ErrorKind::OutOfMemory, "the fake is full");
    return std::make_unique<Counted>(cpu().allocate(size, placement), used_);
  }
  std::unique_ptr<backend::Memory> wrap(void* pointer, std::uint64_t size) override {
    return cpu().wrap(pointer, size);
  }
  std::unique_ptr<backend::Pipeline> load(const Binary& binary) override { return cpu().load(binary); }

  Serial submit(Commands commands) override {
    if (std::exchange(refuses_, false)) fail(ErrorKind::OutOfMemory, "the fake has no room for commands");
    for (const backend::Command& command : commands) barriers_.push_back(command.barrier);
    return cpu().submit(commands);
  }
  std::unique_ptr<backend::Recording> record(Commands commands) override {
    ++recordings_;
    return cpu().record(commands);
  }
  void update(backend::Recording& recording, std::size_t index, std::span<const std::byte> arguments) override {
    cpu().update(recording, index, arguments);
  }
  Serial replay(backend::Recording& recording) override {
    ++replays_;
    return cpu().replay(recording);
  }
  Serial write(backend::Range to, const void* from) override { return cpu().write(to, from); }
  void read(void* to, backend::Range from) override { cpu().read(to, from); }
  double time(Commands commands) override { return cpu().time(commands); }
  Serial completed() override { return cpu().completed(); }
  bool wait(Serial serial, backend::Deadline deadline) override { return cpu().wait(serial, deadline); }

 private:
  struct Counted final : backend::Memory {
    Counted(std::unique_ptr<Memory> memory, std::atomic<std::uint64_t>& used)
        : Memory(*memory), memory(std::move(memory)), used(used) {
      used += size;
    }
    ~Counted() override { used -= size; }

    std::unique_ptr<Memory> memory;
    std::atomic<std::uint64_t>& used;
  };

  Backend& cpu() {
    if (lost_) fail(ErrorKind::DeviceLost, "the fake was lost");
    return *cpu_;
  }

  const DeviceInfo info_;
  const std::unique_ptr<Backend> cpu_ = backend::cpu_driver().open(0);
  std::atomic<std::uint64_t> used_ = 0;
  std::atomic<bool> lost_ = false;
  bool refuses_ = false;
  int recordings_ = 0;
  int replays_ = 0;
  std::vector<bool> barriers_;
};

}  // namespace lanewise::test
