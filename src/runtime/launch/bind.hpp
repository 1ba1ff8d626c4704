#pragma once

#include <memory>
#include <memory_resource>
#include <vector>

#include "lanewise/argument.hpp"
#include "lanewise/grid.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "runtime/queue/operation.hpp"

namespace lanewise::detail {

struct BoundLaunch {
  explicit BoundLaunch(std::pmr::memory_resource* memory) : launch(memory) {}

  /// Copies that set variables. They come first.
  std::vector<Operation> before;
  /// Complete but for its fault record.
  Operation launch;
  /// A grid with no workgroups must not reach the backend.
  bool is_empty = false;
  std::uint64_t work_items = 0;
  /// Where a kernel that returns a value puts it.
  std::shared_ptr<Allocation> result;
};

/// Checks a launch, makes the code for it if that is new, and fills its argument block. Nothing runs. The result points
/// into the kernel and into the arguments' buffers.
BoundLaunch bind_launch(DeviceState& device, KernelState& kernel, const Grid& grid, Arguments arguments,
                        std::pmr::memory_resource* memory);

/// Throws `Grid` for a kernel that returns a value, which only `call` and `time` take.
void require_no_result(const KernelInterface& interface);

}  // namespace lanewise::detail
