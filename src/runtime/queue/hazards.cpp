#include "runtime/queue/hazards.hpp"

#include <algorithm>

namespace lanewise::detail {

std::optional<Conflict> HazardWindow::find(Footprint footprint) const {
  if (closed_) return closed_;
  if (ranges_.empty()) return std::nullopt;
  if (footprint.everything) return Conflict{Hazard::Pointers, ranges_.back().command};
  for (auto earlier = ranges_.rbegin(); earlier != ranges_.rend(); ++earlier) {
    for (const Use& use : footprint.uses) {
      if (!use.conflicts_with(earlier->use)) continue;
      const Hazard hazard = !earlier->use.written      ? Hazard::WriteAfterRead
                            : use.written && !use.read ? Hazard::WriteAfterWrite
                                                       : Hazard::ReadAfterWrite;
      return Conflict{hazard, earlier->command, &use};
    }
  }
  if (ranges_.size() + footprint.uses.size() > capacity_) return Conflict{Hazard::Limit, ranges_.back().command};
  return std::nullopt;
}

std::optional<Conflict> HazardWindow::add(Footprint footprint, std::size_t command) {
  const std::optional<Conflict> conflict = find(footprint);
  if (conflict) clear();
  if (footprint.everything) close(Hazard::Pointers, command);
  for (const Use& use : footprint.uses) {
    // Many launches read the same input, and that must not fill the window.
    const auto same = std::ranges::find_if(ranges_, [&](const Range& range) {
      return range.use.address == use.address && range.use.size == use.size && range.use.written == use.written;
    });
    if (same == ranges_.end()) {
      ranges_.push_back({use, command});
    } else {
      same->command = command;
    }
  }
  return conflict;
}

void HazardWindow::clear() {
  ranges_.clear();
  closed_.reset();
}

}  // namespace lanewise::detail
