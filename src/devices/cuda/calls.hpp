// Every command as a kernel call. Kernels follow each other faster than the driver's copies and fills do, in a stream
// and in a graph, and they take any pattern and alignment.
#pragma once

#include <array>

#include "core/backend.hpp"
#include "devices/cuda/module.hpp"

namespace lanewise::backend::cuda {

/// The kernels that copy and fill.
struct Movers {
  static constexpr std::array<std::uint32_t, 3> kCopyWidths = {16, 4, 1};

  explicit Movers(const Context& context);

  Module module;
  std::array<FunctionHandle, kCopyWidths.size()> copy;
  FunctionHandle fill;
};

class Call {
 public:
  /// Refers to a launch's arguments.
  Call(const Movers& movers, const Command& command);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// Has the kernel store `value` at `address` once its work is visible to the host. Only a copy or fill that is one
  /// block can; the result says whether this is one.
  bool announce(std::uint64_t address, std::uint32_t value);

  const KernelNode& node() const { return node_; }
  void launch(StreamHandle stream) const;

 private:
  /// `head` bytes, then `count` aligned elements, then `tail` bytes.
  struct Move {
    std::uint64_t to;
    /// An address, or a pattern as it lies at a multiple of 8.
    std::uint64_t source;
    std::uint64_t head;
    std::uint64_t count;
    std::uint64_t tail;
    std::uint64_t flag;
    std::uint64_t flag_value;
  };

  void set_move(FunctionHandle function, std::uint32_t width, const Range& to, std::uint64_t source);

  Move move_{};
  const void* parameter_ = &move_;
  KernelNode node_{.parameters = &parameter_};
};

}  // namespace lanewise::backend::cuda
