#include "primitives/aggregate/column.hpp"

#include <algorithm>
#include <cstring>

#include "core/diagnostics.hpp"
#include "primitives/cpu/host.hpp"

namespace lanewise {
namespace primitives {
namespace {

using cpu::divide_up;

/// Well below the 4 GiB at which Vulkan drivers cap an allocation.
constexpr std::size_t kMostPieceBytes = 1 << 30;

Input slice_of(const Input& items, std::size_t first, std::size_t count) {
  if (const AnyBuffer* buffer = items.buffer()) return buffer->view(first, count);
  return {items.element(), host_bytes(items) + first * items.element().size, count};
}

Input bytes_of(const Input& items) {
  if (const AnyBuffer* buffer = items.buffer()) return buffer->as(Element::of(Scalar::U8));
  return {Element::of(Scalar::U8), items.host(), items.size() * items.element().size};
}

Scalar type_of(const Input& values) {
  const std::optional<Scalar> type = values.element().scalar;
  if (!type || size_of(*type) != values.element().size) {
    fail(ErrorKind::ArgumentType, "a column holds numbers, not items of {} bytes", values.element().size);
  }
  if (*type == Scalar::Bool || *type == Scalar::F16 || *type == Scalar::BF16 || *type == Scalar::Pointer) {
    fail(ErrorKind::ArgumentType, "a column holds integers, f32 or f64, not {}", to_string(*type));
  }
  return *type;
}

std::optional<Device> device_of(const Input& items) {
  return items.buffer() ? std::optional(items.buffer()->device()) : std::nullopt;
}

Input downloaded(const Input& items, ColumnState& owner) {
  if (!items.buffer()) return items;
  const auto bytes = std::make_shared<std::vector<std::byte>>(items.buffer()->size_bytes());
  items.buffer()->read_bytes(*bytes);
  owner.owners.push_back(bytes);
  return {items.element(), bytes->data(), items.size()};
}

ColumnState on_host(const ColumnState& column) {
  ColumnState copy{.type = column.type, .owners = column.owners};
  for (const Piece& piece : column.pieces) {
    copy.append({downloaded(piece.values, copy), downloaded(piece.validity, copy), piece.first_bit});
  }
  return copy;
}

/// Joins short pieces and cuts long ones, so that a column takes few launches and no allocation is too large.
ColumnState uploaded(const ColumnState& column, const Device& device) {
  const std::size_t most_rows =
      std::min<std::uint64_t>(kMostPieceBytes, device.info().limits.max_buffer_bytes) / size_of(column.type);
  ColumnState copy{.type = column.type};
  std::vector<Piece> group;
  std::size_t rows = 0;
  for (const Piece& piece : column.pieces) {
    for (std::size_t first = 0; first < piece.size(); first += group.back().size()) {
      if (rows == most_rows) {
        copy.append(upload(std::exchange(group, {}), device));
        rows = 0;
      }
      rows += group.emplace_back(piece.slice(first, most_rows - rows)).size();
    }
  }
  if (rows != 0) copy.append(upload(group, device));
  return copy;
}

bool has_room(const Device& device, const ColumnState& column) {
  const std::uint64_t bytes = column.size * size_of(column.type) + column.size / 8;
  return device.memory_usage().live_bytes + bytes <= device.info().memory_bytes / 8 * 7;
}

}  // namespace

Piece Piece::slice(std::size_t first, std::size_t count) const {
  return {slice_of(values, first, std::min(count, size() - first)), validity, first_bit + first};
}

void ColumnState::append(Piece piece) {
  size += piece.size();
  if (piece.size() != 0) pieces.push_back(std::move(piece));
}

const std::byte* host_bytes(const Input& items) {
  const AnyBuffer* buffer = items.buffer();
  return buffer ? reinterpret_cast<const std::byte*>(buffer->address()) : static_cast<const std::byte*>(items.host());
}

void set_rows(std::size_t rows, std::uint64_t* mask) {
  std::fill_n(mask, rows / 64, ~std::uint64_t{0});
  if (rows % 64 != 0) mask[rows / 64] = (std::uint64_t{1} << rows % 64) - 1;
}

void clear_nulls(const Piece& piece, std::size_t first, std::size_t rows, std::uint64_t* mask) {
  if (!piece.validity.is_given()) return;
  const std::byte* const bytes = host_bytes(piece.validity) + (piece.first_bit + first) / 8;
  const unsigned shift = (piece.first_bit + first) % 8;
  // The next rows' bits are read too seldom for the processor to fetch them by itself.
  for (std::size_t byte = 0; byte < rows / 8; byte += 64) __builtin_prefetch(bytes + rows / 8 + byte);
  const auto word_at = [shift](const std::byte* at) {
    std::uint64_t low = 0;
    std::uint64_t high = 0;
    std::memcpy(&low, at, 8);
    std::memcpy(&high, at + 1, 8);
    return low >> shift | high << (8 - shift);
  };
  // A word takes nine bytes, and the bitmap may end before the last word's.
  const std::size_t last = divide_up(rows, 64) - 1;
  for (std::size_t word = 0; word < last; ++word) mask[word] &= word_at(bytes + 8 * word);
  std::byte rest[9] = {};
  std::memcpy(rest, bytes + 8 * last, divide_up(shift + rows, 8) - 8 * last);
  mask[last] &= word_at(rest);
}

Piece upload(std::span<const Piece> pieces, const Device& device) {
  std::size_t rows = 0;
  for (const Piece& piece : pieces) rows += piece.size();
  const bool has_nulls = std::ranges::any_of(pieces, [](const Piece& piece) { return piece.validity.is_given(); });
  const AnyBuffer values = device.scratch(pieces.front().values.element(), rows);
  std::vector<std::uint64_t> validity(has_nulls ? rows / 64 + 2 : 0);

  std::size_t first = 0;
  for (const Piece& piece : pieces) {
    const AnyBuffer part = values.view(first, piece.size());
    part.write_bytes({host_bytes(piece.values), part.size_bytes()});
    if (has_nulls) {
      std::vector<std::uint64_t> own(divide_up(piece.size(), 64));
      set_rows(piece.size(), own.data());
      clear_nulls(piece, 0, piece.size(), own.data());
      for (std::size_t word = 0; word < own.size(); ++word) {
        validity[first / 64 + word] |= own[word] << first % 64;
        validity[first / 64 + word + 1] |= own[word] >> 1 >> (63 - first % 64);
      }
    }
    first += piece.size();
  }
  return {values, has_nulls ? bytes_of(device.upload(validity)) : Input()};
}

}  // namespace primitives

Column::Column(const Input& values, const Input& validity, std::size_t first_bit) {
  using namespace primitives;
  auto state = std::make_shared<ColumnState>(ColumnState{.type = type_of(values), .device = device_of(values)});
  Piece piece{values};
  if (validity.is_given()) {
    piece = {values, bytes_of(validity), first_bit};
    const std::size_t bits = 8 * piece.validity.size();
    if (first_bit > bits || values.size() > bits - first_bit) {
      fail(ErrorKind::Argument, "the validity has {} bits, too few for {} rows from bit {}", bits, values.size(),
           first_bit);
    }
    if (device_of(validity) != state->device) {
      fail(ErrorKind::WrongDevice, "a column's values and validity must both be on the host, or on one device");
    }
  }
  state->append(std::move(piece));
  state_ = std::move(state);
}

Column Column::to(const Device& device) const {
  using namespace primitives;
  if (state_->device == device) return *this;
  ColumnState column = on_host(*state_);
  if (has_room(device, column)) {
    try {
      column = uploaded(column, device);
    } catch (const Error& error) {
      // Other programs use the device too, so the room was only an estimate.
      if (error.kind() != ErrorKind::OutOfMemory) throw;
    }
  }
  column.device = device;
  return Column(std::make_shared<const ColumnState>(std::move(column)));
}

Scalar Column::type() const { return state_->type; }
std::size_t Column::size() const { return state_->size; }
std::optional<Device> Column::device() const { return state_->device; }

std::vector<Input> Column::values() const {
  std::vector<Input> parts(state_->pieces.size());
  std::ranges::transform(state_->pieces, parts.begin(), &primitives::Piece::values);
  return parts;
}

}  // namespace lanewise
