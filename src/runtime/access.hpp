#pragma once

#include <memory>
#include <utility>

#include "core/diagnostics.hpp"
#include "lanewise/device.hpp"

namespace lanewise::detail {

/// The way between the public handles and what they stand for.
struct Access {
  static Device device(DeviceState& state) { return Device(&state); }
  static DeviceState& state(const Device& device) { return *device.state_; }

  static AnyBuffer buffer(std::shared_ptr<Allocation> allocation, std::size_t bytes, Element element) {
    AnyBuffer buffer;
    buffer.allocation_ = std::move(allocation);
    buffer.bytes_ = bytes;
    buffer.element_ = element;
    return buffer;
  }

  static Allocation& allocation(const AnyBuffer& buffer) {
    if (!buffer.allocation_) {
      fail(ErrorKind::Argument, "this handle holds no buffer; make one with Device::zeros or Device::upload");
    }
    return *buffer.allocation_;
  }

  static std::size_t offset(const AnyBuffer& buffer) { return buffer.offset_; }

  static Kernel kernel(std::shared_ptr<KernelState> state) {
    Kernel kernel;
    kernel.state_ = std::move(state);
    return kernel;
  }

  static KernelState& state(const Kernel& kernel) {
    if (!kernel.state_) fail(ErrorKind::Argument, "this handle holds no kernel; make one with Device::compile");
    return *kernel.state_;
  }

  static Batch batch(std::shared_ptr<BatchState> state) {
    Batch batch;
    batch.state_ = std::move(state);
    return batch;
  }

  static Ticket ticket(Queue& queue, std::uint64_t serial, std::shared_ptr<Job> job) {
    Ticket ticket;
    ticket.queue_ = &queue;
    ticket.serial_ = serial;
    ticket.job_ = std::move(job);
    return ticket;
  }

  static const std::shared_ptr<TimelineState>& state(const Timeline& timeline) { return timeline.state_; }
  static const std::shared_ptr<const PackageContents>& contents(const Package& package) { return package.contents_; }
};

}  // namespace lanewise::detail
