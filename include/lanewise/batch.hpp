#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "lanewise/argument.hpp"
#include "lanewise/export.hpp"
#include "lanewise/grid.hpp"
#include "lanewise/kernel.hpp"
#include "lanewise/ticket.hpp"

namespace lanewise {

namespace detail {
class BatchState;
}

enum class CommandKind : std::uint32_t { Launch, Copy, Fill, Host, Wait, Signal, Barrier };

struct CommandInfo {
  CommandKind kind = CommandKind::Launch;
  /// The label given, or else the entry point or the kind.
  std::string label;
  /// A launch's invocations as they were asked for; 0 for other commands and for a grid in a buffer.
  std::uint64_t work_items = 0;
};

enum class Hazard : std::uint32_t {
  ReadAfterWrite,
  WriteAfterRead,
  WriteAfterWrite,
  Pointers,   ///< One of the two commands follows pointers, and so may touch any buffer.
  Requested,  ///< `barrier()`.
  Limit,      ///< More independent ranges were in use than are tracked at once.
};

/// Command `later` waits for command `earlier`, and with it for everything before itself.
struct BarrierInfo {
  std::size_t earlier = 0;
  std::size_t later = 0;
  Hazard hazard = Hazard::ReadAfterWrite;
  /// A sentence that names the commands and the argument.
  std::string reason;
};

/// Commands that are checked once and submitted together, any number of times. They appear to run in order. A batch
/// keeps its buffers and kernels alive, and copies of the handle share it.
class LANEWISE_API Batch {
 public:
  Batch& run(const Kernel& kernel, const Grid& grid, Arguments arguments);
  template <ArgumentLike... Args>
  Batch& run(const Kernel& kernel, const Grid& grid, const Args&... arguments) {
    return run(kernel, grid, Arguments(detail::pack(arguments...)));
  }

  Batch& copy(const AnyBuffer& from, const AnyBuffer& to);
  Batch& fill_bytes(const AnyBuffer& buffer, std::span<const std::byte> pattern);
  template <Plain T>
  Batch& fill(const Buffer<T>& buffer, const std::type_identity_t<T>& value) {
    return fill_bytes(buffer, std::as_bytes(std::span(&value, 1)));
  }
  Batch& clear(const AnyBuffer& buffer);

  /// Calls `function` on another thread, after all earlier work and before all later work. It may read and write
  /// buffers and launch kernels. If it throws, the rest of the batch is skipped and the next wait throws the same.
  Batch& host(std::function<void()> function);
  /// The same for a function that touches only these buffers, so that work on others need not wait for it. It only
  /// reads those that are read-only views.
  Batch& host(std::function<void()> function, std::vector<AnyBuffer> buffers);
  /// Holds back the rest of the batch, and later work that depends on it, until the timeline reaches `value`.
  Batch& wait(const Timeline& timeline, std::uint64_t value);
  /// Signals once the commands before it have ended, even if they failed or were cancelled.
  Batch& signal(const Timeline& timeline, std::uint64_t value);
  /// Keeps the commands on its two sides from overlapping. No result ever depends on it.
  Batch& barrier();

  /// `Device::scratch` bytes that the batch keeps. Asking for a slot again gives the same memory, if that is enough.
  AnyBuffer scratch(std::size_t slot, std::size_t bytes);

  /// Labels the last command.
  Batch& label(std::string text);

  /// Gives a named argument a new value in every launch that has it, for this and later submissions.
  Batch& set(const Argument& named);
  /// The same, in the command with that index only.
  Batch& set(std::size_t command, const Argument& named);

  /// Returns without waiting. Any arguments go to `set` first.
  Ticket submit(Arguments named);
  template <ArgumentLike... Args>
  Ticket submit(const Args&... named) {
    return submit(Arguments(detail::pack(named...)));
  }

  Device device() const;
  const std::string& label() const;
  std::size_t size() const;
  std::uint64_t work_items() const;
  std::vector<CommandInfo> commands() const;
  std::vector<BarrierInfo> barriers() const;
  /// Forgets all commands. Submitted work is not affected.
  void reset();

 private:
  friend detail::Access;
  Batch() = default;

  std::shared_ptr<detail::BatchState> state_;
};

/// The commands, with the barriers between them.
LANEWISE_API std::ostream& operator<<(std::ostream& stream, const Batch& batch);

}  // namespace lanewise
