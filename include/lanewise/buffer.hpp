#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "lanewise/export.hpp"
#include "lanewise/number.hpp"

namespace lanewise {

namespace detail {
struct Access;
struct Allocation;

/// Does nothing for a small range.
LANEWISE_API void ask_for_huge_pages(void* data, std::size_t bytes);

/// Room for a result. Faulting in small pages would take several times as long as most work that fills them.
template <typename T>
std::vector<T> host_vector(std::size_t size) {
  std::vector<T> values;
  values.reserve(size);
  if constexpr (!std::is_same_v<T, bool>) ask_for_huge_pages(values.data(), size * sizeof(T));
  values.resize(size);
  return values;
}
}  // namespace detail

class Device;
template <Plain T>
class Buffer;

/// Memory on a device, or a view of some, whose element type is known only at run time. Copies of the handle and views
/// share the memory, which lives until the last of them goes. Sizes and offsets count elements.
class LANEWISE_API AnyBuffer {
 public:
  static constexpr std::size_t kToEnd = ~std::size_t{0};

  /// No buffer. Any use is an error.
  AnyBuffer() = default;

  std::size_t size() const { return bytes_ / element_.size; }
  std::size_t size_bytes() const { return bytes_; }
  bool empty() const { return bytes_ == 0; }
  Element element() const { return element_; }
  bool is_read_only() const { return read_only_; }
  Device device() const;
  /// What a kernel's pointer to the first element holds.
  std::uint64_t address() const;

  /// Numbers the allocation; its views have the same number and the same label.
  std::uint64_t id() const;
  std::string label() const;
  void set_label(std::string label) const;

  AnyBuffer view(std::size_t offset, std::size_t count = kToEnd) const;
  /// A view that nothing may write through.
  AnyBuffer read_only() const;
  /// The same bytes as other elements. `as({})` gives plain bytes, which suit any parameter.
  AnyBuffer as(Element element) const;
  template <Plain T>
  Buffer<T> as() const;

  /// These take exactly `size_bytes()` bytes. Reading waits for earlier work; writing does not.
  void read_bytes(std::span<std::byte> to) const;
  void write_bytes(std::span<const std::byte> from) const;
  /// Repeats `pattern`, whose size must divide the buffer's.
  void fill_bytes(std::span<const std::byte> pattern) const;
  void clear() const;
  /// `from` has the same size and elements. It may overlap this buffer.
  void copy_from(const AnyBuffer& from) const;

  /// Makes later work on another library's CUDA stream, a `CUstream`, wait for the work submitted on this buffer so
  /// far. The host does not wait. The other way round, Lanewise's work waits for CUDA's legacy default stream.
  void hand_to_stream(std::uintptr_t stream) const;

  /// Gives up the whole allocation now. Work already submitted is not affected; any later use is an error.
  void free() const;
  bool is_freed() const;

 private:
  friend detail::Access;

  std::shared_ptr<detail::Allocation> allocation_;
  std::size_t offset_ = 0;
  std::size_t bytes_ = 0;
  Element element_;
  bool read_only_ = false;
};

/// An `AnyBuffer` of `T`.
template <Plain T>
class Buffer : public AnyBuffer {
 public:
  Buffer() = default;

  Buffer view(std::size_t offset, std::size_t count = kToEnd) const { return Buffer(AnyBuffer::view(offset, count)); }
  Buffer read_only() const { return Buffer(AnyBuffer::read_only()); }

  std::vector<T> download() const {
    if constexpr (std::is_same_v<T, bool>) {
      const auto bytes = as<std::uint8_t>().download();
      return {bytes.begin(), bytes.end()};
    } else {
      std::vector<T> values = detail::host_vector<T>(size());
      read(values);
      return values;
    }
  }

  T at(std::size_t index) const {
    T value{};
    read({&value, 1}, index);
    return value;
  }

  /// Without an offset, the sizes must be equal.
  void read(std::span<T> to) const { read_bytes(std::as_writable_bytes(to)); }
  void read(std::span<T> to, std::size_t offset) const { view(offset, to.size()).read(to); }
  void write(std::span<const T> from) const { write_bytes(std::as_bytes(from)); }
  void write(std::span<const T> from, std::size_t offset) const { view(offset, from.size()).write(from); }
  void fill(const T& value) const { fill_bytes(std::as_bytes(std::span(&value, 1))); }

 private:
  friend AnyBuffer;
  explicit Buffer(AnyBuffer buffer) : AnyBuffer(std::move(buffer)) {}
};

template <Plain T>
Buffer<T> AnyBuffer::as() const {
  return Buffer<T>(as(detail::kElementOf<T>));
}

}  // namespace lanewise
