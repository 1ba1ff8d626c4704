#pragma once

#include <functional>

namespace lanewise::test {

/// Refuses some of the memory and threads that the runtime asks for, on any of its threads, while this object lives.
class Shortage {
 public:
  /// Grants `granted` requests, and then refuses `refused`.
  Shortage(long granted, long refused);
  ~Shortage();
  Shortage(const Shortage&) = delete;
  Shortage& operator=(const Shortage&) = delete;

  bool has_struck() const;
};

/// Runs `work` with a shortage at its first request, then at its second and so on, until it gets by without meeting
/// one. The work may fail only for lack of memory. `check` runs after each try, with no shortage.
void sweep_shortages(const std::function<void()>& work, const std::function<void()>& check);

}  // namespace lanewise::test
