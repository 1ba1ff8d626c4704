#pragma once

#include <utility>

namespace lanewise {

/// While one lives, what this thread submits is a later step of the same algorithm as what it submitted last. Nobody
/// waits for the earlier step alone, so a GPU need not tell when it ends, which costs as much as a small launch.
class LaterStep {
 public:
  explicit LaterStep(bool is_later) : outer_(std::exchange(current_, is_later)) {}
  ~LaterStep() { current_ = outer_; }
  LaterStep(const LaterStep&) = delete;
  LaterStep& operator=(const LaterStep&) = delete;

  static bool is_current() { return current_; }

 private:
  static inline thread_local bool current_ = false;
  bool outer_;
};

}  // namespace lanewise
