#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "lanewise/aggregate.hpp"

namespace lanewise::primitives {

/// Rows that lie together, on the host or on a device.
struct Piece {
  Input values;
  /// Bytes, or not given where no row is null.
  Input validity;
  std::size_t first_bit = 0;

  std::size_t size() const { return values.size(); }
  /// At most `count` rows, from `first` on.
  Piece slice(std::size_t first, std::size_t count) const;
};

struct ColumnState {
  Scalar type = Scalar::I64;
  std::size_t size = 0;
  /// None is empty.
  std::vector<Piece> pieces;
  std::optional<Device> device;
  /// Whatever keeps host memory alive.
  std::vector<std::shared_ptr<const void>> owners;

  void append(Piece piece);
};

/// The memory of items on the host or on the CPU device.
const std::byte* host_bytes(const Input& items);

/// Clears the bits of `mask` that stand for null rows, from row `first` of a piece in host memory. Bit 0 is that row's.
void clear_nulls(const Piece& piece, std::size_t first, std::size_t rows, std::uint64_t* mask);

/// Sets one bit for each row, and clears the rest of the last word.
void set_rows(std::size_t rows, std::uint64_t* mask);

/// The same rows as one piece on a device.
Piece upload(std::span<const Piece> pieces, const Device& device);

}  // namespace lanewise::primitives
