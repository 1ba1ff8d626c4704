#include "lanewise/buffer.hpp"

#include <limits>

#include "runtime/access.hpp"
#include "runtime/device_state.hpp"
#include "runtime/memory/transfers.hpp"
#include "runtime/text.hpp"
#include "runtime/trace_log.hpp"

namespace lanewise {
namespace {

using detail::Access;
using detail::Allocation;
using detail::counted;
using detail::DeviceState;

DeviceState& device_of(const AnyBuffer& buffer) { return Access::allocation(buffer).device; }

void require_valid(Element element) {
  if (element.size == 0 || (element.scalar && element.size % size_of(*element.scalar) != 0)) {
    fail(ErrorKind::Argument, "an element cannot have {}", counted(element.size, "byte"));
  }
}

std::size_t bytes_of(Element element, std::size_t count) {
  require_valid(element);
  if (count > std::numeric_limits<std::size_t>::max() / element.size) {
    fail(ErrorKind::OutOfMemory, "out of memory: no device holds {} elements of {}", count,
         counted(element.size, "byte"));
  }
  return count * element.size;
}

void require_whole_elements(Element element, std::size_t bytes) {
  require_valid(element);
  if (bytes % element.size != 0) {
    fail(ErrorKind::Argument, "{} are not a whole number of {}", counted(bytes, "byte"), detail::element_text(element));
  }
}

detail::Use transfer_use(const AnyBuffer& buffer, std::size_t host_bytes, bool written) {
  const detail::Use use = checked_use(device_of(buffer), buffer, !written, written,
                                      {written ? "the buffer to write" : "the buffer to read"});
  if (host_bytes != use.size) {
    fail(ErrorKind::Argument, "size mismatch: {} has {} ({}), but the host's data has {}; give an offset to {} a part",
         use.allocation->name(), counted(buffer.size(), "element"), counted(use.size, "byte"),
         counted(host_bytes, "byte"), written ? "write" : "read");
  }
  return use;
}

void submit_all(DeviceState& device, std::vector<detail::Operation> operations) {
  for (detail::Operation& operation : operations) device.queue.submit(operation);
}

}  // namespace

AnyBuffer Device::zeros(Element element, std::size_t count) const {
  const std::size_t bytes = bytes_of(element, count);
  return Access::buffer(allocate(*state_, Allocation::Kind::Pooled, bytes, nullptr), bytes, element);
}

AnyBuffer Device::scratch(Element element, std::size_t count) const {
  const std::size_t bytes = bytes_of(element, count);
  if (bytes == 0) return zeros(element, 0);
  auto block = state_->pool.allocate_in_order(bytes);
  return Access::buffer(std::make_shared<Allocation>(*state_, Allocation::Kind::Pooled, std::move(block), bytes), bytes,
                        element);
}

AnyBuffer Device::upload(Element element, std::span<const std::byte> bytes) const {
  require_whole_elements(element, bytes.size());
  auto allocation = allocate(*state_, Allocation::Kind::Pooled, bytes.size(), bytes.data());
  detail::trace_buffer(analysis::EventKind::Write, *allocation, bytes.size());
  return Access::buffer(std::move(allocation), bytes.size(), element);
}

AnyBuffer Device::wrap(Element element, void* pointer, std::size_t count, std::shared_ptr<void> owner) const {
  const std::size_t bytes = bytes_of(element, count);
  if (bytes == 0) return zeros(element, 0);
  if (pointer == nullptr) fail(ErrorKind::Argument, "cannot wrap {} at a null pointer", counted(bytes, "byte"));
  const Allocation::Kind kind = owner.use_count() != 0 ? Allocation::Kind::Wrapped : Allocation::Kind::Borrowed;
  state_->pool.reclaim();
  auto block = state_->pool.wrap(pointer, bytes, std::move(owner));
  return Access::buffer(std::make_shared<Allocation>(*state_, kind, std::move(block), bytes), bytes, element);
}

Device AnyBuffer::device() const { return Access::device(device_of(*this)); }

std::uint64_t AnyBuffer::address() const {
  const Allocation& allocation = Access::allocation(*this);
  allocation.require_live();
  return allocation.address + offset_;
}

std::uint64_t AnyBuffer::id() const { return Access::allocation(*this).id; }

std::string AnyBuffer::label() const { return device_of(*this).buffers.label(*allocation_); }

void AnyBuffer::set_label(std::string label) const {
  device_of(*this).buffers.set_label(*allocation_, std::move(label));
}

AnyBuffer AnyBuffer::view(std::size_t offset, std::size_t count) const {
  Access::allocation(*this).require_live();
  if (offset > size() || (count != kToEnd && count > size() - offset)) {
    fail(ErrorKind::Argument, "{} from index {} are out of range: {} has {} here",
         count == kToEnd ? "the elements" : counted(count, "element"), offset, allocation_->name(), size());
  }
  AnyBuffer view = *this;
  view.offset_ += offset * element_.size;
  view.bytes_ = (count == kToEnd ? size() - offset : count) * element_.size;
  return view;
}

AnyBuffer AnyBuffer::read_only() const {
  AnyBuffer view = this->view(0);
  view.read_only_ = true;
  return view;
}

AnyBuffer AnyBuffer::as(Element element) const {
  require_whole_elements(element, bytes_);
  AnyBuffer view = this->view(0);
  view.element_ = element;
  return view;
}

void AnyBuffer::read_bytes(std::span<std::byte> to) const {
  device_of(*this).queue.read(to.data(), transfer_use(*this, to.size(), false));
}

void AnyBuffer::write_bytes(std::span<const std::byte> from) const {
  device_of(*this).queue.write(transfer_use(*this, from.size(), true), from.data());
}

void AnyBuffer::fill_bytes(std::span<const std::byte> pattern) const {
  submit_all(device_of(*this), plan_fill(device_of(*this), *this, pattern));
}

void AnyBuffer::clear() const { fill_bytes(std::array{std::byte{0}}); }

void AnyBuffer::copy_from(const AnyBuffer& from) const {
  submit_all(device_of(*this), plan_copy(device_of(*this), from, *this));
}

void AnyBuffer::hand_to_stream(std::uintptr_t stream) const {
  DeviceState& device = device_of(*this);
  if (!device.queue.hand_to_stream(host_use(device, *this), stream)) {
    fail(ErrorKind::Unsupported, "{} is on {}, which has no CUDA streams; wait for the device instead",
         allocation_->name(), device_id(device.info));
  }
}

void AnyBuffer::free() const {
  Allocation& allocation = Access::allocation(*this);
  allocation.require_live();
  allocation.free();
}

bool AnyBuffer::is_freed() const { return Access::allocation(*this).freed; }

}  // namespace lanewise
