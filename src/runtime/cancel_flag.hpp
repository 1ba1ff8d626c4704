#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <set>

namespace lanewise::detail {

/// What a kernel polls that runs on the CPU outside the device's queue. Cancelling the CPU device raises them all.
class CancelFlag {
 public:
  CancelFlag() {
    const std::lock_guard lock(mutex_);
    all().insert(this);
  }
  CancelFlag(const CancelFlag&) = delete;
  ~CancelFlag() {
    const std::lock_guard lock(mutex_);
    all().erase(this);
  }

  const std::uint32_t* word() const { return &word_; }
  bool is_raised() { return std::atomic_ref(word_).load() != 0; }
  void raise() { std::atomic_ref(word_).store(1); }

  static void raise_all() {
    const std::lock_guard lock(mutex_);
    for (CancelFlag* flag : all()) flag->raise();
  }

 private:
  /// Never destroyed, since a device's thread may still be running when the process exits.
  static std::set<CancelFlag*>& all() {
    static auto* const kAll = new std::set<CancelFlag*>;
    return *kAll;
  }

  static inline std::mutex mutex_;
  std::uint32_t word_ = 0;
};

}  // namespace lanewise::detail
