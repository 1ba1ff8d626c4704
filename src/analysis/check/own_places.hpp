// A quick proof that the accesses to workgroup memory between two barriers do not race. It holds for the usual steps of
// reductions and scans: each thread writes only the place that its index gives it, and reads that place or one that
// nobody writes.
#pragma once

#include <span>
#include <vector>

#include "analysis/replay.hpp"

namespace lanewise::analysis {

class OwnPlaces {
 public:
  explicit OwnPlaces(const std::vector<Probe>& probes) : probes_(probes) {}

  /// False proves nothing.
  bool rule_out_races(std::span<const std::byte* const> events);

 private:
  /// Thread `t` takes `bytes` from `origin + t * bytes`, and all together lie from `first` to `end`.
  struct Row {
    bool is_like(const Row& other) const { return origin == other.origin && bytes == other.bytes; }

    std::uint32_t variable;
    std::uint32_t origin;
    std::uint32_t bytes;
    std::uint32_t first;
    std::uint32_t end;
  };

  static std::optional<Row> row_of(const Event& event, const Probe& probe);

  const std::vector<Probe>& probes_;
  /// One for each variable.
  std::vector<Row> writes_;
  std::vector<Row> reads_;
};

}  // namespace lanewise::analysis
