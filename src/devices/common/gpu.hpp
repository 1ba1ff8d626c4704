#pragma once

#include <memory>
#include <span>

#include "core/backend.hpp"

namespace lanewise::backend {

/// How many small submissions may be joined into one.
inline constexpr std::uint32_t kMaxJoined = 16;

/// Commands in the form that a driver replays fastest. It refers to the commands that it was made from.
class Replayable {
 public:
  virtual ~Replayable() = default;

  /// The launch at `index` has new arguments.
  virtual void changed(std::size_t index) = 0;
  virtual Serial replay() = 0;
};

/// The part of a GPU's backend that differs from driver to driver. The calls that `Backend` has too mean the same here.
class Gpu {
 public:
  virtual ~Gpu() = default;

  virtual const DeviceInfo& info() const = 0;
  virtual const Target& target() const = 0;
  /// Whether `submit` and `keep` take a launch whose grid is in a buffer.
  virtual bool reads_grids() const = 0;

  virtual std::unique_ptr<Memory> allocate(std::uint64_t size, Placement placement) = 0;
  virtual std::unique_ptr<Memory> wrap(void* pointer, std::uint64_t size) = 0;
  virtual std::unique_ptr<Pipeline> load(const Binary& binary) = 0;

  /// With `joins`, a wait for the submission before may last until this one ends too.
  virtual Serial submit(std::span<const Command> commands, bool joins = false) = 0;
  virtual std::unique_ptr<Replayable> keep(std::span<const Command> commands) = 0;

  virtual void start_timer() = 0;
  /// Waits, and gives the device's seconds since `start_timer`.
  virtual double stop_timer() = 0;

  virtual Serial submitted() const = 0;
  virtual Serial completed() = 0;
  virtual bool wait(Serial serial, Deadline deadline) = 0;
  virtual bool hand_to_stream(std::uintptr_t /*stream*/) { return false; }
};

/// Adds what all GPUs share: transfers, recordings, and grids that the host has to fetch.
std::unique_ptr<Backend> make_backend(std::unique_ptr<Gpu> gpu);

}  // namespace lanewise::backend
