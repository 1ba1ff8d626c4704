#include "devices/common/gpu.hpp"

#include <algorithm>
#include <atomic>
#include <vector>

#include "core/later_step.hpp"
#include "devices/common/commands.hpp"
#include "devices/common/staging.hpp"

namespace lanewise::backend {
namespace {

constexpr std::uint32_t kBurstStart = 4;

/// A run of commands that the driver takes as they are, or one launch whose grid the host fetches.
struct Segment {
  std::size_t first = 0;
  std::unique_ptr<Replayable> replayable;
};

struct GpuRecording final : KeptCommands {
  using KeptCommands::KeptCommands;

  std::vector<Segment> segments;
};

class GpuBackend final : public Backend {
 public:
  explicit GpuBackend(std::unique_ptr<Gpu> gpu) : gpu_(std::move(gpu)), staging_(*this) {}

  ~GpuBackend() override {
    try {
      wait(gpu_->submitted(), Deadline::max());
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a lost device no longer reads the staging memory.
    }
  }

  const DeviceInfo& info() const override { return gpu_->info(); }
  const Target& target() const override { return gpu_->target(); }

  std::unique_ptr<Memory> allocate(std::uint64_t size, Placement placement) override {
    return gpu_->allocate(size, placement);
  }
  std::unique_ptr<Memory> wrap(void* pointer, std::uint64_t size) override { return gpu_->wrap(pointer, size); }
  std::unique_ptr<Pipeline> load(const Binary& binary) override { return gpu_->load(binary); }

  Serial submit(std::span<const Command> commands) override {
    const bool joins = continues_burst(commands) || LaterStep::is_current();
    split(
        commands, [&](std::size_t first, std::size_t count) { gpu_->submit(commands.subspan(first, count), joins); },
        [&](std::size_t index) { launch_with_fetched_grid(commands[index]); });
    return commands.empty() ? gpu_->submit({}) : gpu_->submitted();
  }

  std::unique_ptr<Recording> record(std::span<const Command> commands) override {
    auto recording = std::make_unique<GpuRecording>(commands);
    split(
        commands,
        [&](std::size_t first, std::size_t count) {
          recording->segments.push_back({first, gpu_->keep(recording->commands().subspan(first, count))});
        },
        [&](std::size_t index) { recording->segments.push_back({index, nullptr}); });
    return recording;
  }

  void update(Recording& recording, std::size_t index, std::span<const std::byte> arguments) override {
    auto& kept = static_cast<GpuRecording&>(recording);
    kept.set_arguments(index, arguments);
    const Segment& segment = *std::prev(std::ranges::upper_bound(kept.segments, index, {}, &Segment::first));
    if (segment.replayable) segment.replayable->changed(index - segment.first);
  }

  Serial replay(Recording& recording) override {
    const auto& kept = static_cast<GpuRecording&>(recording);
    for (const Segment& segment : kept.segments) {
      if (segment.replayable) {
        segment.replayable->replay();
      } else {
        launch_with_fetched_grid(kept.commands()[segment.first]);
      }
    }
    return kept.segments.empty() ? gpu_->submit({}) : gpu_->submitted();
  }

  Serial write(Range to, const void* from) override {
    return staging_.write(to, static_cast<const std::byte*>(from), gpu_->submitted());
  }

  void read(void* to, Range from) override { staging_.read(static_cast<std::byte*>(to), from, gpu_->submitted()); }

  double time(std::span<const Command> commands) override {
    gpu_->start_timer();
    submit(commands);
    return gpu_->stop_timer();
  }

  Serial completed() override { return gpu_->completed(); }
  bool wait(Serial serial, Deadline deadline) override {
    burst_.store(0, std::memory_order_relaxed);
    return gpu_->wait(serial, deadline);
  }
  bool hand_to_stream(std::uintptr_t stream) override { return gpu_->hand_to_stream(stream); }

 private:
  /// Telling the end of a small launch costs as much as the launch, and a program that submits many without waiting
  /// has little use for each end.
  bool continues_burst(std::span<const Command> commands) {
    const std::uint32_t length = is_small(commands) ? burst_.load(std::memory_order_relaxed) + 1 : 0;
    burst_.store(length, std::memory_order_relaxed);
    return length > kBurstStart && length % kMaxJoined != 1;
  }

  template <typename Run, typename Fetch>
  void split(std::span<const Command> commands, const Run& run, const Fetch& fetch) const {
    std::size_t first = 0;
    for (std::size_t index = 0; index < commands.size(); ++index) {
      const auto* launch = std::get_if<Launch>(&commands[index].work);
      if (!launch || !launch->grid_from || gpu_->reads_grids()) continue;
      if (index != first) run(first, index - first);
      fetch(index);
      first = index + 1;
    }
    if (first != commands.size()) run(first, commands.size() - first);
  }

  void launch_with_fetched_grid(Command command) {
    auto& launch = std::get<Launch>(command.work);
    read(&launch.grid, {launch.grid_from->memory, launch.grid_from->offset, sizeof launch.grid});
    launch.grid_from.reset();
    gpu_->submit({&command, is_runnable(launch.grid) ? 1U : 0U});
  }

  std::unique_ptr<Gpu> gpu_;
  /// Small submissions since the last wait or large one.
  std::atomic<std::uint32_t> burst_ = 0;
  Staging staging_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(std::unique_ptr<Gpu> gpu) { return std::make_unique<GpuBackend>(std::move(gpu)); }

}  // namespace lanewise::backend
