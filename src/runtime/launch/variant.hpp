#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "core/abi.hpp"
#include "core/backend.hpp"

namespace lanewise::detail {

/// What a variant was made from, so that it can be made again with probes.
struct Recipe {
  Source source;
  CompileOptions options;
  Specialization specialization;
};

/// A binary that a device has loaded, with what it takes to explain its faults and its output.
struct Variant {
  static std::shared_ptr<const Variant> load(backend::Backend& backend, const Program& program, const Binary& binary,
                                             std::optional<Recipe> recipe);
  /// The one that wrote `tag` into a record; null if there is none.
  static std::shared_ptr<const Variant> find(std::uint32_t tag);
  ~Variant();

  /// Never 0.
  std::uint32_t tag = 0;
  std::string entry;
  std::vector<FaultSite> sites;
  std::vector<std::string> formats;
  std::uint64_t workgroup_bytes = 0;
  std::uint32_t merged_groups = 1;
  bool loads_pointers = false;
  bool prints = false;
  std::unique_ptr<backend::Pipeline> pipeline;

  ArgumentLayout layout;
  /// Absent for precompiled code.
  std::optional<Recipe> recipe;
  /// The analysis keeps its instrumented copies here, under the queue's lock.
  mutable std::array<std::shared_ptr<const void>, 2> probed;
};

/// What the next wait throws.
Error fault_error(const abi::FaultRecord& record);

}  // namespace lanewise::detail
