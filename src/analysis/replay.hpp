// Running a launch of any device on the CPU, with probes.
#pragma once

#include <bit>
#include <cstring>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "analysis/mirror.hpp"
#include "core/probes.hpp"
#include "runtime/cancel_flag.hpp"
#include "runtime/launch/bind.hpp"

namespace lanewise::analysis {

/// In one workgroup. No GPU allows more than half of it.
inline constexpr std::uint32_t kMaxCheckedThreads = 1 << 12;

struct ProbedCode {
  std::vector<Probe> probes;
  std::vector<FaultSite> sites;
  ArgumentLayout layout;
  std::unique_ptr<backend::Pipeline> pipeline;
};

/// An event in a log.
class Event {
 public:
  explicit Event(const std::byte* bytes) : bytes_(bytes) { std::memcpy(&head_, bytes, sizeof head_); }

  const ProbeEvent* operator->() const { return &head_; }
  const std::byte* end() const { return bytes_ + head_.size; }

  template <typename T>
  T value(std::uint32_t lane) const {
    T value;
    std::memcpy(&value, bytes_ + sizeof head_ + lane * sizeof value, sizeof value);
    return value;
  }

  std::uint64_t offset(const Probe& probe, std::uint32_t lane) const {
    return probe.space == Space::Buffer ? value<std::uint64_t>(lane) : value<std::uint32_t>(lane);
  }

 private:
  const std::byte* bytes_;
  ProbeEvent head_;
};

template <typename Visit>
void for_each_lane(std::uint32_t lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<std::uint32_t>(std::countr_zero(lanes)));
}

/// The launch as the user gave it, before a GPU's workgroups were merged.
struct LaunchShape {
  /// With `reads_grid`, the device is idle and its queue is locked.
  LaunchShape(detail::DeviceState& device, const detail::Operation& launch, bool reads_grid);

  Dim3 grid;
  Dim3 block;
  std::uint32_t dynamic_shared_bytes = 0;
};

/// A launch that is ready to run with probes. On the CPU device it works in the launch's own buffers, and otherwise in
/// copies. Make it inside an `Inspector`. Throws `Unsupported` for what the CPU cannot run.
class Replay {
 public:
  Replay(detail::DeviceState& device, const detail::Operation& launch, Probing probing);

  const std::vector<Probe>& probes() const { return code_->probes; }
  const FaultSite& site(const Probe& probe) const { return code_->sites[probe.site]; }
  const Source& source() const { return variant_.recipe->source; }
  const std::string& entry() const { return variant_.entry; }
  bool has_distinct_buffers() const { return variant_.recipe->specialization.distinct_buffers; }
  /// The buffer that a probe's offsets count from; all of memory for `kAnyBuffer`.
  abi::BufferSlot buffer_of(const Probe& probe) const;

  const LaunchShape shape;
  const bool is_in_place;

 private:
  friend class Runner;

  const detail::Variant& variant_;
  std::shared_ptr<const ProbedCode> code_;
  std::vector<std::byte> arguments_;
  std::optional<Mirror> mirror_;
  std::vector<abi::LiveBuffer> live_buffers_;
  abi::PrintHeader lost_prints_{};
};

/// Runs workgroups on one thread, and reads their events.
class Runner : ProbedLaunch {
 public:
  explicit Runner(const Replay& replay);
  virtual ~Runner() = default;
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

 protected:
  void run_group(std::uint64_t group);
  /// Gives the end of what it has read. It may leave the rest for later, unless `must_finish`.
  virtual const std::byte* read(const std::byte* first, const std::byte* end, bool must_finish, bool group_ends) = 0;

  const Replay& replay_;

 private:
  void drain(bool group_ends);

  std::unique_ptr<std::byte[]> log_;
  detail::CancelFlag cancelled_;
  std::exception_ptr failure_;
};

/// Binds a launch as `Device::time` does.
detail::BoundLaunch bind_alone(const Kernel& kernel, const Grid& grid, Arguments arguments);
/// That, and it submits what comes before the launch.
detail::BoundLaunch start_launch(const Kernel& kernel, const Grid& grid, Arguments arguments);

/// Makes an argument block print into `header`, which has room for nothing.
void discard_prints(std::span<std::byte> arguments, const ArgumentLayout& layout, std::uint64_t header);

/// The id whose number that is, x fastest.
Dim3 id_in(Dim3 extent, std::uint64_t number);

}  // namespace lanewise::analysis
