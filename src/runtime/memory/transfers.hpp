// Checks buffers, and turns copies and fills into operations.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/queue/operation.hpp"

namespace lanewise::detail {

/// What a message is about: "argument 'x' of kernel 'scale'", or with no kernel just the name.
struct Subject {
  std::string_view name;
  std::string_view kernel = {};

  std::string text() const;
};

/// Throws unless the buffer is live, is on this device, and may be written if it is to be.
Use checked_use(const DeviceState& device, const AnyBuffer& buffer, bool read, bool written, Subject subject);
/// What code outside our kernels may do with a buffer: anything that the view allows.
Use host_use(const DeviceState& device, const AnyBuffer& buffer);
Use whole(const Allocation& allocation, bool read, bool written);

/// "f32", "bytes", "structs of 24 bytes".
std::string element_text(Element element);

/// The ranges have one size, which is not 0, and do not overlap.
Operation copy_operation(const Use& to, const Use& from);
Operation fill_operation(const Use& to, std::uint64_t pattern, std::uint32_t width);
/// Takes the bytes now, and writes them when the operation runs.
Operation copy_from_host(DeviceState& device, const Use& to, const void* from);

/// These check their arguments, and give the operations to run in order.
std::vector<Operation> plan_copy(DeviceState& device, const AnyBuffer& from, const AnyBuffer& to);
std::vector<Operation> plan_fill(DeviceState& device, const AnyBuffer& to, std::span<const std::byte> pattern);

}  // namespace lanewise::detail
