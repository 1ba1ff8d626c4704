// NumPy's file format for one array.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cli/host_bytes.hpp"
#include "cli/layout.hpp"
#include "lanewise/buffer.hpp"

namespace lanewise::cli {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// NumPy's letter for the kind of a scalar: b, i, u or f. It has no bf16.
inline char npy_kind(Scalar scalar) { return scalar == Scalar::BF16 ? '\0' : to_string(scalar).front(); }

/// An array in row-major order and the host's byte order.
struct NpyArray {
  Type record;
  std::vector<std::uint64_t> shape;
  HostBytes data;
  /// It holds text, or a type that NumPy knows only as bytes, such as bfloat16, as a whole or in a field.
  bool has_raw = false;

  std::uint64_t count() const { return record.size == 0 ? 0 : data.span().size() / record.size; }
  /// Takes the same bytes as a flat array of scalars.
  void reinterpret(Scalar scalar);
};

NpyArray read_npy(const std::string& path);

/// Gives an array's numbers in order, each converted to the type asked for.
class NpyReader {
 public:
  explicit NpyReader(const NpyArray& array);

  void read(Scalar scalar, std::uint64_t count, std::byte* to);

 private:
  const char* record_;
  std::uint64_t stride_;
  std::vector<Run> runs_;
  std::size_t run_ = 0;
  std::uint64_t used_ = 0;
};

/// Writes a buffer without its padding. Scalars take `shape` if it has as many.
void write_npy(const std::string& path, const AnyBuffer& buffer, const Layout& layout,
               const std::vector<std::uint64_t>& shape);

}  // namespace lanewise::cli
