#include "runtime/memory/transfers.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/access.hpp"
#include "runtime/device_state.hpp"
#include "runtime/text.hpp"

namespace lanewise::detail {
namespace {

Use part(Use use, std::uint64_t offset, std::uint64_t size, bool written) {
  return {use.allocation, use.address + offset, size, !written, written, use.name};
}

/// The narrowest fill that makes the pattern there, or 0 if there is none.
std::uint32_t fill_width(const Use& to, std::span<const std::byte> pattern) {
  for (const std::uint32_t width : {1U, 2U, 4U, 8U}) {
    if (pattern.size() % width != 0 || to.address % width != 0 || to.range().offset % width != 0) break;
    if (std::equal(pattern.begin() + width, pattern.end(), pattern.begin())) return width;
  }
  return 0;
}

}  // namespace

std::string Subject::text() const {
  return kernel.empty() ? std::string(name) : fmt::format("argument '{}' of kernel '{}'", name, kernel);
}

Use checked_use(const DeviceState& device, const AnyBuffer& buffer, bool read, bool written, Subject subject) {
  const Allocation& allocation = Access::allocation(buffer);
  if (&allocation.device != &device) {
    if (allocation.device.queue.is_lost()) {
      fail(ErrorKind::WrongDevice, "{} is {} of {}, which was lost with its buffers; upload the data again",
           subject.text(), allocation.name(), device_id(allocation.device.info));
    }
    fail(ErrorKind::WrongDevice, "{} is {} of {}, but the work is for {}; download it and upload it there",
         subject.text(), allocation.name(), device_id(allocation.device.info), device_id(device.info));
  }
  if (allocation.freed) fail(ErrorKind::Freed, "{} is {}, which was freed", subject.text(), allocation.name());
  if (written && buffer.is_read_only()) {
    fail(ErrorKind::Argument, "{} is written, but is a read-only view of {}", subject.text(), allocation.name());
  }
  return {&allocation, allocation.address + Access::offset(buffer), buffer.size_bytes(), read, written, subject.name};
}

Use host_use(const DeviceState& device, const AnyBuffer& buffer) {
  return checked_use(device, buffer, true, !buffer.is_read_only(), {"the host's argument"});
}

Use whole(const Allocation& allocation, bool read, bool written) {
  return {&allocation, allocation.address, allocation.range.size, read, written, "a temporary buffer"};
}

std::string element_text(Element element) {
  if (element == Element{}) return "bytes";
  if (!element.scalar) return "structs of " + counted(element.size, "byte");
  const std::uint32_t count = element.size / size_of(*element.scalar);
  const std::string scalar(to_string(*element.scalar));
  return count == 1 ? scalar : fmt::format("arrays of {} {}", count, scalar);
}

Operation copy_operation(const Use& to, const Use& from) {
  Operation operation;
  operation.work = backend::Copy{to.range(), from.range()};
  operation.uses = {from, to};
  return operation;
}

Operation fill_operation(const Use& to, std::uint64_t pattern, std::uint32_t width) {
  Operation operation;
  operation.work = backend::Fill{to.range(), pattern, width};
  operation.uses = {to};
  return operation;
}

Operation copy_from_host(DeviceState& device, const Use& to, const void* from) {
  std::shared_ptr<Allocation> staged = allocate(device, Allocation::Kind::Temporary, to.size, from);
  Operation copy = copy_operation(to, whole(*staged, true, false));
  copy.temporaries.push_back(std::move(staged));
  return copy;
}

std::vector<Operation> plan_copy(DeviceState& device, const AnyBuffer& from, const AnyBuffer& to) {
  const Use source = checked_use(device, from, true, false, {"the copy's source"});
  const Use target = checked_use(device, to, false, true, {"the copy's destination"});
  if (from.element() != to.element() && from.element() != Element{} && to.element() != Element{}) {
    fail(ErrorKind::ArgumentType, "cannot copy {} into a buffer of {}; as<T>() views the same bytes as another type",
         element_text(from.element()), element_text(to.element()));
  }
  if (source.size != target.size) {
    fail(ErrorKind::Argument, "size mismatch: cannot copy {} ({}) into {} ({}); view() selects a part",
         counted(from.size(), "element"), counted(source.size, "byte"), counted(to.size(), "element"),
         counted(target.size, "byte"));
  }
  if (source.size == 0 || source.address == target.address) return {};
  if (!source.overlaps(target)) return {copy_operation(target, source)};

  const auto between =
      std::make_shared<Allocation>(device, Allocation::Kind::Temporary, device.pool.allocate(source.size), source.size);
  std::vector steps{copy_operation(whole(*between, false, true), source),
                    copy_operation(target, whole(*between, true, false))};
  for (Operation& step : steps) step.temporaries.push_back(between);
  return steps;
}

std::vector<Operation> plan_fill(DeviceState& device, const AnyBuffer& to, std::span<const std::byte> pattern) {
  const Use target = checked_use(device, to, false, true, {"the filled buffer"});
  if (pattern.empty() || target.size % pattern.size() != 0) {
    fail(ErrorKind::Argument, "a pattern of {} does not fill {} evenly", counted(pattern.size(), "byte"),
         counted(target.size, "byte"));
  }
  if (target.size == 0) return {};
  if (const std::uint32_t width = fill_width(target, pattern); width != 0) {
    std::uint64_t word = 0;
    std::memcpy(&word, pattern.data(), width);
    return {fill_operation(target, word, width)};
  }
  // Any other pattern is written once, and the filled part is doubled until it covers the rest.
  std::vector steps{copy_from_host(device, part(target, 0, pattern.size(), true), pattern.data())};
  for (std::uint64_t filled = pattern.size(); filled < target.size; filled *= 2) {
    const std::uint64_t size = std::min(filled, target.size - filled);
    steps.push_back(copy_operation(part(target, filled, size, true), part(target, 0, size, false)));
  }
  return steps;
}

}  // namespace lanewise::detail
