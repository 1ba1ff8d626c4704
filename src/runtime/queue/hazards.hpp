#pragma once

#include <optional>
#include <vector>

#include "lanewise/batch.hpp"
#include "runtime/queue/operation.hpp"

namespace lanewise::detail {

struct Conflict {
  Hazard hazard;
  /// The earlier command.
  std::size_t command;
  /// The later command's range, for a hazard between two ranges.
  const Use* use = nullptr;
};

/// The ranges that commands have touched since the last barrier.
class HazardWindow {
 public:
  /// It holds about `capacity` ranges, which bounds the cost of a command.
  explicit HazardWindow(std::size_t capacity) : capacity_(capacity) { ranges_.reserve(capacity); }

  /// Adds a command. If it needs a barrier, says why, and forgets all before it.
  std::optional<Conflict> add(Footprint footprint, std::size_t command = 0);
  /// Makes the next command need a barrier, as if `command` had touched everything.
  void close(Hazard hazard, std::size_t command = 0) { closed_ = {hazard, command}; }
  void clear();

 private:
  struct Range {
    Use use;
    std::size_t command;
  };

  std::optional<Conflict> find(Footprint footprint) const;

  std::size_t capacity_;
  std::vector<Range> ranges_;
  std::optional<Conflict> closed_;
};

}  // namespace lanewise::detail
