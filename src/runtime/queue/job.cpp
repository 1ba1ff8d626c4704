#include "runtime/queue/job.hpp"

#include <algorithm>

namespace lanewise::detail {

Claims::Claims(Footprint footprint) : everything_(footprint.everything ? 1 : 0) {
  for (const Use& use : footprint.uses) {
    if (use.size == 0) continue;
    const Allocation::Kind kind = use.allocation->kind;
    const bool is_wrapped = kind == Allocation::Kind::Wrapped || kind == Allocation::Kind::Borrowed;
    Count& count = blocks_[is_wrapped ? nullptr : use.allocation->block.get()];
    ++count.users;
    count.writers += use.written ? 1 : 0;
  }
}

bool Claims::conflicts_with(const Claims& other) const {
  if (empty() || other.empty()) return false;
  return covers_everything() || other.covers_everything() ||
         std::ranges::any_of(other.blocks_, [&](const auto& theirs) {
           const auto ours = blocks_.find(theirs.first);
           return ours != blocks_.end() && ours->second.writers + theirs.second.writers != 0;
         });
}

void Claims::add(const Claims& other) {
  // What may fail comes first, so that a failure changes nothing.
  decltype(blocks_) added;
  for (const auto& [block, theirs] : other.blocks_) {
    if (!blocks_.contains(block)) added.try_emplace(block);
  }
  // Reserving may shrink a map too, so it is done only to grow.
  if (const std::size_t size = blocks_.size() + added.size(); size >= blocks_.bucket_count()) blocks_.reserve(2 * size);
  blocks_.merge(added);
  count(other, 1);
}

void Claims::remove(const Claims& other) { count(other, -1); }

void Claims::count(const Claims& other, int sign) {
  everything_ += sign * other.everything_;
  for (const auto& [block, theirs] : other.blocks_) {
    Count& ours = blocks_.at(block);
    ours.writers += sign * theirs.writers;
    ours.users += sign * theirs.users;
    if (ours.users == 0) blocks_.erase(block);
  }
}

bool Job::wait_until_done(backend::Deadline deadline) {
  std::unique_lock lock(mutex);
  return wait_until(changed, lock, deadline, [&] { return done; });
}

bool Job::has_failed() {
  const std::lock_guard lock(mutex);
  return error != nullptr;
}

void Job::fail(const std::exception_ptr& failure) {
  const std::lock_guard lock(mutex);
  if (!error) error = failure;
}

}  // namespace lanewise::detail
