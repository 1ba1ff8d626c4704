// The device interface. The runtime has checked everything that reaches it, so a backend checks nothing again.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/program.hpp"
#include "core/target.hpp"
#include "lanewise/device_info.hpp"

namespace lanewise::backend {

/// One allocation. It is destroyed only when no submitted work uses it, and before its backend.
struct Memory {
  virtual ~Memory() = default;

  /// What kernels use; a multiple of 256 unless the memory is wrapped.
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  /// A coherent view for the host, or null.
  std::byte* host = nullptr;
  /// Whether it came filled with zeros.
  bool zeroed = false;
};

enum class Placement : std::uint8_t {
  Device,  ///< Where kernels are fastest.
  Host,    ///< Has a `host` view that is quick to read: for fault records and other small results.
};

struct Range {
  const Memory* memory = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// A loaded `Binary`. It is destroyed only when no submitted work or recording uses it, and before its backend.
struct Pipeline {
  virtual ~Pipeline() = default;
};

struct Launch {
  const Pipeline* pipeline = nullptr;
  /// No extent is 0.
  Dim3 grid;
  Dim3 block;
  std::uint32_t dynamic_shared_bytes = 0;
  std::span<const std::byte> arguments;
  /// Three u32 that replace `grid`, read when the launch starts. A grid with a 0, or past the limits, runs nothing.
  std::optional<Range> grid_from;
};

/// The ranges have one size, any alignment, and do not overlap.
struct Copy {
  Range to;
  Range from;
};

/// Repeats the low `width` bytes (1, 2, 4 or 8) of `pattern`. The range's offset and size are multiples of `width`.
struct Fill {
  Range to;
  std::uint64_t pattern = 0;
  std::uint32_t width = 1;
};

struct Command {
  std::variant<Launch, Copy, Fill> work;
  /// Whether it must wait for everything before it, in earlier submissions too. If not, it may overlap the commands
  /// since the last barrier.
  bool barrier = true;
};

/// Commands kept for replay. It is destroyed only when no submitted work uses it, and before its backend.
struct Recording {
  virtual ~Recording() = default;
};

/// Numbers submissions from 1. One counts as complete only when all before it are.
using Serial = std::uint64_t;
using Deadline = std::chrono::steady_clock::time_point;
using RangeBody = std::function<void(std::size_t first, std::size_t end)>;

/// One open device with one queue. The runtime makes the calls marked "in order" under one lock; the rest may come
/// from any thread at any time. Failures are `Error`s of kind `OutOfMemory`, `Unsupported` or `DeviceLost`.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const DeviceInfo& info() const = 0;
  virtual const Target& target() const = 0;

  virtual std::unique_ptr<Memory> allocate(std::uint64_t size, Placement placement) = 0;
  /// Borrows memory that the user owns: a host pointer on the CPU, a device pointer on CUDA.
  virtual std::unique_ptr<Memory> wrap(void* pointer, std::uint64_t size) = 0;

  virtual std::unique_ptr<Pipeline> load(const Binary& binary) = 0;

  /// In order. Returns without waiting, and keeps no pointer into `commands`.
  virtual Serial submit(std::span<const Command> commands) = 0;

  virtual std::unique_ptr<Recording> record(std::span<const Command> commands) = 0;
  /// In order. Gives the launch at `index` other argument bytes for later replays; earlier ones are not affected.
  virtual void update(Recording& recording, std::size_t index, std::span<const std::byte> arguments) = 0;
  /// In order. Runs after everything before it. Earlier replays of the recording may still be running.
  virtual Serial replay(Recording& recording) = 0;

  /// In order, after everything before it. `from` may be reused on return; the result covers what is still to do.
  virtual Serial write(Range to, const void* from) = 0;
  /// In order, after everything before it, and waits for the bytes.
  virtual void read(void* to, Range from) = 0;

  /// In order. Runs the commands after everything before them, waits, and gives the device's own time in seconds.
  virtual double time(std::span<const Command> commands) = 0;

  /// The last complete submission.
  virtual Serial completed() = 0;
  /// False if the deadline came first. The calling thread may do some of the work itself.
  virtual bool wait(Serial serial, Deadline deadline = Deadline::max()) = 0;
  /// Asks that a submission end early. False where the device cannot do that, or it has already ended.
  virtual bool cancel(Serial /*serial*/) { return false; }

  /// Runs `body` over `[0, count)` on the device's threads, and waits. False where they are not the host's.
  virtual bool parallel_for(std::size_t /*count*/, const RangeBody& /*body*/) { return false; }
  /// In order. Makes a stream of the driver's wait for all submissions. False where there are no such streams.
  virtual bool hand_to_stream(std::uintptr_t /*stream*/) { return false; }
};

/// One kind of device.
struct Driver {
  /// The devices present, without opening them. None, and no error, where the system library is missing.
  std::vector<DeviceInfo> (*list)();
  /// Throws `NoDevice`, with the reason, if there is no such device.
  std::unique_ptr<Backend> (*open)(std::uint32_t index);
};

Driver cpu_driver();
Driver cuda_driver();
Driver vulkan_driver();

}  // namespace lanewise::backend
