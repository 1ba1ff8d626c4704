#include "primitives/common/call.hpp"

namespace lanewise::primitives {
namespace {

Device device_for(const On& on, std::initializer_list<Named> operands) {
  if (on.device()) return *on.device();
  for (const Named& named : operands) {
    if (const AnyBuffer* buffer = named.operand.buffer()) return buffer->device();
  }
  return Device::open(DeviceKind::Cpu);
}

std::span<std::byte> host_bytes(const Input& operand, std::size_t size) {
  return {static_cast<std::byte*>(const_cast<void*>(operand.host())), size * operand.element().size};
}

}  // namespace

Call::Call(std::string_view name, const On& on, std::initializer_list<Named> operands)
    : name_(name), device_(device_for(on, operands)), batch_(on.batch()) {
  buffers_.reserve(2 * operands.size());
  for (const auto& [operand, argument] : operands) {
    const AnyBuffer* buffer = operand.buffer();
    if (buffer == nullptr) {
      if (!batch_ || !operand.is_given()) continue;
      refuse(ErrorKind::Argument, "'{}' is on the host, and a batch runs later; give it a buffer", argument);
    }
    if (buffer->is_freed()) refuse(ErrorKind::Freed, "'{}' was freed, and cannot be used again", argument);
    if (buffer->device() != device_) {
      refuse(ErrorKind::WrongDevice, "'{}' is on {}, but the work is for {}; copy it there", argument,
             buffer->device().id(), device_.id());
    }
  }
}

AnyBuffer Call::input(Named in) {
  const Input& operand = in.operand;
  if (!operand.is_given()) refuse(ErrorKind::Argument, "'{}' is missing", in.name);
  if (operand.buffer() != nullptr) return keep(*operand.buffer());
  const std::span<std::byte> bytes = host_bytes(operand, operand.size());
  if (on_cpu()) return keep(device_.wrap(operand.element(), bytes.data(), operand.size()));
  return keep(device_.upload(operand.element(), bytes));
}

AnyBuffer Call::output(Named out, std::size_t size, Contents contents) {
  const Input& operand = out.operand;
  if (!operand.is_given()) refuse(ErrorKind::Argument, "'{}' is missing", out.name);
  if (operand.size() < size) {
    refuse(ErrorKind::Argument, "'{}' is too short: it has {} items and needs {}", out.name, operand.size(), size);
  }
  if (const AnyBuffer* buffer = operand.buffer()) {
    if (buffer->is_read_only()) refuse(ErrorKind::Argument, "'{}' is read-only, and would be written", out.name);
    return keep(buffer->view(0, size));
  }
  const AnyBuffer buffer = on_cpu() || contents == Contents::Kept
                               ? input({Input(operand.element(), operand.host(), size), out.name})
                               : scratch(operand.element(), size);
  host_outputs_.push_back({buffer, host_bytes(operand, size).data()});
  return buffer;
}

AnyBuffer Call::scratch(Element element, std::size_t size) { return keep(device_.zeros(element, size)); }

void Call::run(const Kernel& kernel, const Grid& grid, Arguments arguments) {
  if (batch_) {
    batch_->run(kernel, grid, arguments);
  } else {
    last_ = device_.run(kernel, grid, arguments);
  }
}

void Call::clear(const AnyBuffer& buffer) {
  if (batch_) {
    batch_->clear(buffer);
  } else {
    buffer.clear();
  }
}

void Call::copy(const AnyBuffer& from, const AnyBuffer& to) {
  if (batch_) {
    batch_->copy(from, to);
  } else {
    to.copy_from(from);
  }
}

void Call::on_host(std::function<void()> function) {
  if (batch_) {
    batch_->host([buffers = buffers_, function = std::move(function)] { function(); }).label(std::string(name_));
  } else {
    device_.wait();
    function();
  }
}

void Call::finish() {
  for (const auto& [buffer, host] : host_outputs_) {
    if (on_cpu()) {
      device_.wait();
    } else {
      buffer.read_bytes({static_cast<std::byte*>(host), buffer.size_bytes()});
    }
  }
}

}  // namespace lanewise::primitives
