// The .lwk format: "LWK\0", the format's version as a u32, a checksum, and the serialized kernels.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/serialize.hpp"

namespace lanewise::detail {

struct PackageContents {
  /// What messages call it.
  std::string name;
  /// At least one, each with the same targets.
  std::vector<PackedKernel> kernels;

  std::vector<std::string> entry_points() const;
  /// Throws `EntryPoint`.
  const PackedKernel& kernel(std::string_view entry) const;
};

std::string encode_package(const std::vector<PackedKernel>& kernels);

/// Throws `File`.
PackageContents decode_package(std::string_view bytes, const std::string& name);

}  // namespace lanewise::detail
