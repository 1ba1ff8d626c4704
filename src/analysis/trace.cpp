// Saving the trace, which the runtime keeps.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "lanewise/analysis.hpp"
#include "lanewise/files.hpp"

namespace lanewise::analysis {
namespace {

/// Its destructor runs after the devices' exit handlers, which came later, so the trace is then complete.
class TraceFromEnvironment {
 public:
  TraceFromEnvironment() {
    const char* path = std::getenv("LANEWISE_TRACE");
    if (path == nullptr || *path == '\0') return;
    std::error_code error;
    path_ = std::filesystem::absolute(path, error);
    set_tracing(true);
  }

  ~TraceFromEnvironment() {
    try {
      if (!path_.empty() && process_ == ::getpid()) save_trace(path_);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "lanewise: LANEWISE_TRACE: %s\n", error.what());
    }
  }

 private:
  std::string path_;
  pid_t process_ = ::getpid();
};

const TraceFromEnvironment kFromEnvironment;

}  // namespace

void save_trace(const std::string& path) { write_file(path, to_json(trace_events())); }

}  // namespace lanewise::analysis
