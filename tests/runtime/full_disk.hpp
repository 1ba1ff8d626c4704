#pragma once

#include <sys/resource.h>

#include <csignal>

namespace lanewise::test {

/// Until the end of the scope, writing more than `room` bytes to any file fails.
class FullDisk {
 public:
  explicit FullDisk(rlim_t room) {
    ::getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{room, before_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FullDisk() {
    ::setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }
  FullDisk(const FullDisk&) = delete;
  FullDisk& operator=(const FullDisk&) = delete;

 private:
  rlimit before_{};
  void (*handler_)(int) = std::signal(SIGXFSZ, SIG_IGN);
};

}  // namespace lanewise::test
