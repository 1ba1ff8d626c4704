// Items with a dtype and a shape: NumPy's arrays and the package's buffers.
#pragma once

#include "given.hpp"

namespace lanewise::python {

using Shape = std::span<const std::int64_t>;

/// As Python prints the tuple.
std::string shape_text(Shape shape);
/// Throws if no memory could have that shape.
std::size_t count_items(Shape shape, Element element);

struct Dtype {
  nb::object object;
  Element element;

  /// Takes what `numpy.dtype` takes, and raises if a device cannot hold it.
  static Dtype from(nb::handle like);
  /// Of 64 bits.
  static Dtype integer(bool is_signed = true);
};

/// A `Buffer`, or an array that a device can use as it lies. A new one stands for an argument that was left out.
struct View {
  /// Keeps the shape and the items.
  nb::object object;
  Dtype dtype;
  Shape shape;
  Output items;
  bool is_writable = true;

  const AnyBuffer* buffer() const { return items.buffer(); }
  std::int64_t size() const { return static_cast<std::int64_t>(items.size()); }
  /// Of an array.
  std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(const_cast<void*>(items.host())), items.size() * dtype.element.size};
  }
};

enum class Contents : std::uint8_t { Any, Zeros };

bool is_array(nb::handle object);
bool is_numpy_number(nb::handle object);
/// Absent unless it is an `ndarray` itself, and contiguous, aligned and in native byte order.
std::optional<View> plain_array(nb::handle object);
View new_array(Shape shape, const Dtype& dtype, Contents contents = Contents::Any);

/// Null unless it is a `Buffer`.
const AnyBuffer* buffer_in(nb::handle object);
/// A `Buffer` or a plain array.
std::optional<View> ready_view(nb::handle object);
View buffer_view(AnyBuffer memory, Shape shape, const Dtype& dtype);
View new_buffer(const Device& device, Shape shape, const Dtype& dtype, Contents contents = Contents::Any);
/// The axes of a dtype such as `(float32, 4)` join the shape, as in NumPy.
View new_buffer(const Device& device, Given shape, Given dtype, Contents contents = Contents::Any);

}  // namespace lanewise::python
