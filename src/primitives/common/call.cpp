#include "primitives/common/call.hpp"

namespace lanewise::primitives {
namespace {

/// The calls of a batch share its scratch slots, except with a call that they are part of.
thread_local std::size_t next_slot = 0;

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

/// The compiler's first error and the line that it quotes, without its place in a file that the user never saw.
std::string first_complaint(std::string_view message) {
  const auto skip_past = [](std::string_view& text, std::string_view part) {
    if (const std::size_t at = text.find(part); at != std::string_view::npos) text.remove_prefix(at + part.size());
  };
  const auto take_line = [&] {
    const std::string_view line = message.substr(0, message.find('\n'));
    message.remove_prefix(std::min(line.size() + 1, message.size()));
    return line;
  };
  skip_past(message, "error: ");
  std::string_view error = take_line();
  std::string_view quoted = take_line();
  std::string_view caret = take_line();
  skip_past(error, "is unavailable: ");
  skip_past(quoted, "| ");
  skip_past(caret, "| ");
  const std::string_view hint = error.starts_with("use of undeclared identifier")
                                    ? "; an item is a, a second one b, the index i, and other names are constants"
                                    : "";
  const bool quotes_wrapper = quoted.find("end_of_constants") != std::string_view::npos || quoted.starts_with("));");
  return quotes_wrapper ? fmt::format("{}{}", error, hint)
                        : fmt::format("{}{}\n  {}\n  {}", error, hint, quoted, caret);
}

}  // namespace

Call::Call(std::string_view name, const On& on, std::initializer_list<Named> operands)
    : name_(name), device_(device_for(on, operands)), batch_(on.batch()), first_slot_(next_slot) {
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

Call::~Call() { next_slot = first_slot_; }

AnyBuffer Call::from_host(const Input& operand, std::size_t size) const {
  const std::span<std::byte> bytes = host_bytes(operand, size);
  return on_cpu() ? device_.wrap(operand.element(), bytes.data(), size) : device_.upload(operand.element(), bytes);
}

AnyBuffer Call::input(Named in) {
  const Input& operand = in.operand;
  if (!operand.is_given()) refuse(ErrorKind::Argument, "'{}' is missing", in.name);
  return keep((operand.buffer() != nullptr ? *operand.buffer() : from_host(operand, operand.size())).read_only());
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
  const AnyBuffer buffer =
      on_cpu() || contents == Contents::Kept ? keep(from_host(operand, size)) : scratch(operand.element(), size);
  host_outputs_.push_back({buffer, host_bytes(operand, size).data()});
  return buffer;
}

AnyBuffer Call::scratch(Element element, std::size_t size) {
  if (!batch_) return keep(device_.scratch(element, size));
  const std::size_t bytes = size * element.size;
  return keep(batch_->scratch(next_slot++, bytes).view(0, bytes).as(element));
}

Kernel Call::kernel(const KernelSpec& spec) const {
  try {
    return kernel_for(device_, spec);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Compile || !spec.has_expression) throw;
    refuse(ErrorKind::Compile, "an expression does not compile: {}", first_complaint(error.what()));
  }
}

Ticket Call::run(const Kernel& kernel, const Grid& grid, Arguments arguments) {
  const LaterStep step = next_step();
  if (!batch_) return device_.run(kernel, grid, arguments);
  batch_->run(kernel, grid, arguments);
  return {};
}

void Call::clear(const AnyBuffer& buffer) {
  const LaterStep step = next_step();
  if (batch_) {
    batch_->clear(buffer);
  } else {
    buffer.clear();
  }
}

void Call::copy(const AnyBuffer& from, const AnyBuffer& to) {
  const LaterStep step = next_step();
  if (batch_) {
    batch_->copy(from, to);
  } else {
    to.copy_from(from);
  }
}

void Call::on_host(std::function<void()> function) {
  if (batch_) {
    batch_->host(std::move(function), buffers_).label(std::string(name_));
  } else {
    device_.on_host(buffers_, function);
    has_waited_ = true;
  }
}

void Call::finish() {
  if (has_waited_) return;
  for (const auto& [buffer, host] : host_outputs_) {
    if (on_cpu()) {
      device_.on_host({buffer}, [] {});
    } else {
      buffer.read_bytes({static_cast<std::byte*>(host), buffer.size_bytes()});
    }
  }
}

}  // namespace lanewise::primitives
