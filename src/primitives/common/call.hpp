// What every algorithm of the library does around its kernels.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "core/diagnostics.hpp"
#include "core/later_step.hpp"
#include "lanewise/operands.hpp"
#include "primitives/common/kernels.hpp"

namespace lanewise::primitives {

/// What an output holds before the algorithm writes it.
enum class Contents : std::uint8_t { Overwritten, Kept };

/// An argument, with the name that messages give it.
struct Named {
  const Input& operand;
  std::string_view name;
};

/// One call of an algorithm. It picks the device, turns arguments into buffers there, and sends commands either to the
/// device or into a batch. Check the arguments first, then issue commands, then `finish`.
class Call {
 public:
  /// `operands` are all the call's inputs and outputs. Those that are not given are passed over.
  Call(std::string_view name, const On& on, std::initializer_list<Named> operands);
  ~Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  const Device& device() const { return device_; }
  bool on_cpu() const { return device_.info().kind == DeviceKind::Cpu; }
  bool is_recorded() const { return batch_.has_value(); }

  /// Throws with the algorithm's name in front.
  template <typename... Args>
  [[noreturn]] void refuse(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) const {
    fail(kind, "{}: {}", name_, fmt::format(format, std::forward<Args>(args)...));
  }

  // ---- Buffers. Host memory is used in place on the CPU, and copied for a GPU.

  AnyBuffer input(Named in);
  /// Its first `size` items. Refuses an output that is shorter or read-only.
  AnyBuffer output(Named out, std::size_t size, Contents contents = Contents::Overwritten);
  /// Pooled memory with any contents, for this call's commands only.
  AnyBuffer scratch(Element element, std::size_t size);
  AnyBuffer scratch(Scalar scalar, std::size_t size) { return scratch(Element::of(scalar), size); }

  // ---- Commands.

  Kernel kernel(const KernelSpec& spec) const;
  /// The ticket means nothing where the call is recorded.
  Ticket run(const Kernel& kernel, const Grid& grid, Arguments arguments);
  template <ArgumentLike... Args>
  Ticket run(const Kernel& kernel, const Grid& grid, const Args&... arguments) {
    return run(kernel, grid, Arguments(detail::pack(arguments...)));
  }
  void clear(const AnyBuffer& buffer);
  void copy(const AnyBuffer& from, const AnyBuffer& to);
  /// On the CPU: calls `function` in its turn, now or whenever the batch runs. It may use the memory of this call's
  /// buffers through `data_of`, and must hold by value whatever else it needs.
  void on_host(std::function<void()> function);

  /// Brings results back to outputs on the host.
  void finish();

 private:
  struct HostOutput {
    AnyBuffer buffer;
    void* host;
  };

  AnyBuffer from_host(const Input& operand, std::size_t size) const;
  /// To be held while a command goes to the device.
  [[nodiscard]] LaterStep next_step() {
    has_waited_ = false;
    return LaterStep(std::exchange(has_begun_, true));
  }
  AnyBuffer keep(AnyBuffer buffer) { return buffers_.emplace_back(std::move(buffer)); }

  std::string_view name_;
  Device device_;
  std::optional<Batch> batch_;
  std::size_t first_slot_;
  bool has_begun_ = false;
  /// The last step ran on the host, after all before it, so the CPU has nothing left to do for this call.
  bool has_waited_ = false;
  std::vector<AnyBuffer> buffers_;
  std::vector<HostOutput> host_outputs_;
};

/// The memory of a buffer on the CPU.
template <typename T = void>
T* data_of(const AnyBuffer& buffer) {
  return reinterpret_cast<T*>(buffer.address());
}

}  // namespace lanewise::primitives
