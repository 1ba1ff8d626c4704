#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lanewise/argument.hpp"
#include "lanewise/batch.hpp"
#include "lanewise/buffer.hpp"
#include "lanewise/device_info.hpp"
#include "lanewise/export.hpp"
#include "lanewise/grid.hpp"
#include "lanewise/kernel.hpp"
#include "lanewise/package.hpp"
#include "lanewise/source.hpp"
#include "lanewise/ticket.hpp"

namespace lanewise {

namespace detail {
struct DeviceState;
}

/// "cpu", "cuda" or "vulkan".
LANEWISE_API std::string_view to_string(DeviceKind kind);
/// What `Device::open` takes, such as "cuda:0".
LANEWISE_API std::string device_id(const DeviceInfo& info);

struct MemoryUsage {
  std::size_t live_buffers = 0;
  std::uint64_t live_bytes = 0;
  /// All that is held from the driver: live buffers and the pool.
  std::uint64_t reserved_bytes = 0;
};

/// A CPU or a GPU. Work on it is asynchronous and appears to run in order. Every call is safe from many threads. A
/// device stays open until the process ends, and opening it again gives the same one.
class LANEWISE_API Device {
 public:
  /// Every device present: CUDA, then Vulkan, then the CPU.
  static std::vector<DeviceInfo> list();
  /// The one that `LANEWISE_DEVICE` names, or else CUDA, a Vulkan GPU or the CPU, in that order.
  static Device best();
  /// `cpu`, `cuda` or `vulkan`, with an optional `:INDEX`. Throws `NoDevice` if it is not there, and `Argument` for
  /// any other text.
  static Device open(std::string_view id);
  static Device open(DeviceKind kind, std::uint32_t index = 0);

  const DeviceInfo& info() const;
  std::string id() const { return device_id(info()); }
  friend bool operator==(const Device&, const Device&) = default;

  // ---- Buffers.

  AnyBuffer zeros(Element element, std::size_t count) const;
  template <Plain T>
  Buffer<T> zeros(std::size_t count) const {
    return zeros(detail::kElementOf<T>, count).template as<T>();
  }

  /// A buffer whose first contents are left open. It costs no fill, and may be memory that earlier work still uses,
  /// since its own work comes after that.
  AnyBuffer scratch(Element element, std::size_t count) const;
  template <Plain T>
  Buffer<T> scratch(std::size_t count) const {
    return scratch(detail::kElementOf<T>, count).template as<T>();
  }

  AnyBuffer upload(Element element, std::span<const std::byte> bytes) const;
  template <PlainRange R, typename T = std::ranges::range_value_t<R>>
  Buffer<T> upload(const R& values) const {
    return upload(detail::kElementOf<T>, std::as_bytes(std::span(values))).template as<T>();
  }
  template <Plain T>
  Buffer<T> upload(std::initializer_list<T> values) const {
    return upload(std::span(values));
  }

  /// Uses the caller's memory without a copy: host memory on the CPU, a device pointer on CUDA. `owner` is kept until
  /// the device is done with the memory. Without one, freeing or dropping the buffer waits for that.
  AnyBuffer wrap(Element element, void* pointer, std::size_t count, std::shared_ptr<void> owner = nullptr) const;
  template <Plain T>
  Buffer<T> wrap(T* pointer, std::size_t count, std::shared_ptr<void> owner = nullptr) const {
    return wrap(detail::kElementOf<T>, pointer, count, std::move(owner)).template as<T>();
  }

  MemoryUsage memory_usage() const;
  /// Waits for running work, then gives the pool's unused memory back to the driver.
  void trim() const;

  // ---- Kernels.

  Kernel compile(const Source& source, const CompileOptions& options = {}) const;
  Kernel load(const Package& package, std::string_view entry = {}) const;

  /// Checks the arguments, submits the launch and returns without waiting.
  Ticket run(const Kernel& kernel, const Grid& grid, Arguments arguments) const;
  template <ArgumentLike... Args>
  Ticket run(const Kernel& kernel, const Grid& grid, const Args&... arguments) const {
    return run(kernel, grid, Arguments(detail::pack(arguments...)));
  }
  /// Compiles and runs in one shot.
  template <typename... Args>
  Ticket run(const Source& source, const Grid& grid, const Args&... arguments) const {
    return run(compile(source), grid, arguments...);
  }

  /// Runs one invocation of a `__global__` function that returns a value, and waits for the value.
  Number call(const Kernel& kernel, Arguments arguments) const;
  template <ArgumentLike... Args>
  Number call(const Kernel& kernel, const Args&... arguments) const {
    return call(kernel, Arguments(detail::pack(arguments...)));
  }

  /// Runs a launch alone, waits, and gives its time on the device's own clock.
  Seconds time(const Kernel& kernel, const Grid& grid, Arguments arguments) const;
  template <ArgumentLike... Args>
  Seconds time(const Kernel& kernel, const Grid& grid, const Args&... arguments) const {
    return time(kernel, grid, Arguments(detail::pack(arguments...)));
  }

  Batch batch(std::string label = {}) const;

  // ---- Work on the host.

  /// Waits as a read of the buffers would, then calls `function` and returns when it has. On the CPU the function may
  /// use the memory at their `address()`.
  void on_host(const std::vector<AnyBuffer>& buffers, const std::function<void()>& function) const;
  /// Calls `body(first, end)` on the CPU device's threads and the caller's, for ranges that cover `[0, count)`, and
  /// returns when all have. Ranges start in rising order, and an index should be some microseconds of work. `body`
  /// must not use the device. The first exception that it throws comes out here.
  void parallel_for(std::size_t count, const std::function<void(std::size_t, std::size_t)>& body) const;

  // ---- Waiting.

  /// Waits for all work submitted so far, and throws the first failure that no wait has reported.
  void wait() const;
  /// As `wait`, but false if the limit comes first.
  [[nodiscard]] bool wait_for(Seconds limit) const;
  /// Cancels all work submitted so far, as far as `Ticket::cancel` can.
  void cancel() const;

  /// What kernels print goes to `sink` at each wait. An empty sink, the default, means standard output.
  void set_print_sink(std::function<void(std::string_view)> sink) const;

 private:
  friend detail::Access;
  explicit Device(detail::DeviceState* state) : state_(state) {}

  detail::DeviceState* state_;
};

}  // namespace lanewise
