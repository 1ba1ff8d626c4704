#include "devices/common/origin.hpp"

#include <pthread.h>

#include "core/diagnostics.hpp"

namespace lanewise::backend {
namespace {

/// Written only while a child has one thread.
std::uint32_t forks = 0;

}  // namespace

Origin::Origin() : forks_(forks) {
  [[maybe_unused]] static const int kWatching = pthread_atfork(nullptr, nullptr, [] { ++forks; });
}

bool Origin::forked() const { return forks_ != forks; }

void Origin::require_unforked() const {
  if (forked()) {
    fail(ErrorKind::DeviceLost,
         "a GPU driver that was in use before a fork cannot be used in the child; fork first, or start a new program");
  }
}

}  // namespace lanewise::backend
