#include "call.hpp"

#include <cstring>

namespace lanewise::python {
namespace {

/// From here on, the CPU device's threads copy faster than one does.
constexpr std::size_t kSharedCopyBytes = 256 << 10;

Batch batch_from(Given batch) {
  const Batch* raw = nullptr;
  if (!nb::try_cast(nb::getattr(batch.object, "raw", nb::none()), raw, false) || !raw) batch.refuse("a lanewise.Batch");
  return *raw;
}

}  // namespace

nb::object OneNumber::result() const {
  if (room_.object.is_valid()) return room_.object;
  return room_.items.element().scalar == Scalar::Bool ? nb::bool_(bits_[0] != 0) : nb::cast(value());
}

Call::Call(Given device, Given batch, Given count) {
  if (!batch.is_none()) {
    batch_ = batch_from(batch);
    device_ = batch_->device();
    gives_buffers_ = true;
  } else if (!device.is_none()) {
    device_ = device_from(device);
  }
  if (!count.is_none()) count_ = operand(count);
}

void Call::note(const View& view, Given data) {
  if (!view.buffer()) return;
  prefer(view.buffer()->device());
  borrows_tensor_ |= !view.object.is(data.object);
}

View Call::operand(Given data) {
  static PackageMember plain_view("lanewise._interchange", "plain_view");
  std::optional<View> view = ready_view(data.object);
  if (!view) view = ready_view(plain_view(data.object, data.name));
  note(view.value(), data);
  return std::move(*view);
}

View Call::input(Given data) {
  View view = operand(data);
  gives_buffers_ |= view.buffer() != nullptr;
  return view;
}

View Call::fresh(Shape shape, const Dtype& dtype) {
  const Contents contents = count().is_given() ? Contents::Zeros : Contents::Any;
  return gives_buffers_ ? new_buffer(device(), shape, dtype, contents) : new_array(shape, dtype, contents);
}

View Call::output(Given out) {
  static PackageMember writable_view("lanewise._interchange", "writable_view");
  static PackageMember plain_view("lanewise._interchange", "plain_view");
  std::optional<View> view = ready_view(out.object);
  if (!view || !view->is_writable) {
    const nb::object shared = writable_view(out.object, out.name);
    view = ready_view(plain_view(shared));
    stand_ins_.emplace_back(shared, view.value().object);
  }
  note(*view, out);
  view->object = nb::borrow(out.object);
  return std::move(*view);
}

OneNumber Call::number(const Dtype& dtype, Given out) {
  if (out.is_none() && !is_recorded()) return OneNumber(dtype.element);
  return OneNumber(output(out, std::array<std::int64_t, 1>{1}, dtype));
}

void Call::copy(const View& from, const View& to) {
  if (from.buffer() && batch_) {
    batch_->copy(*from.buffer(), *to.buffer());
  } else if (from.buffer()) {
    to.buffer()->copy_from(*from.buffer());
  } else if (const std::span<std::byte> bytes = from.bytes(); to.buffer()) {
    to.buffer()->write_bytes(bytes);
  } else if (bytes.size() >= kSharedCopyBytes) {
    Device::open(DeviceKind::Cpu).wrap({}, bytes.data(), bytes.size()).read_bytes(to.bytes());
  } else {
    std::memcpy(to.bytes().data(), bytes.data(), bytes.size());
  }
}

void Call::finish() {
  for (const auto& [output, stand_in] : stand_ins_) {
    if (!output.is(stand_in)) output[nb::ellipsis()] = stand_in;
  }
  // Another library's stream might otherwise overtake the work.
  if (borrows_tensor_ && !is_recorded()) wait_for_device(device());
}

}  // namespace lanewise::python
