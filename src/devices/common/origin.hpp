#pragma once

#include <cstdint>

namespace lanewise::backend {

/// Remembers which process made it. A GPU driver's threads and mappings do not follow a fork, so a child that calls
/// the driver may hang, or damage its parent's work.
class Origin {
 public:
  Origin();

  bool forked() const;
  /// Throws `DeviceLost` in a child.
  void require_unforked() const;

 private:
  std::uint32_t forks_;
};

}  // namespace lanewise::backend
