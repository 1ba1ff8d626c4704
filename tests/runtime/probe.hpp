#pragma once

#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <string>

#include "support/scratch.hpp"

namespace lanewise::test {

/// Starts programs/probe.cpp, which has not loaded the compiler as this process has.
class Probe {
 public:
  Probe(const std::string& device, const std::string& file, const std::string& more = "") {
    const ScopedVariable program(
        "PROGRAM", std::filesystem::read_symlink("/proc/self/exe").replace_filename("test_runtime_probe"));
    const ScopedVariable argument("FILE", file);
    // NOLINTNEXTLINE(bugprone-command-processor): the paths reach the shell as variables.
    pipe_ = ::popen(fmt::format(R"(exec "$PROGRAM" {} "$FILE" {})", device, more).c_str(), "r");
  }

  /// Waits for the end. Call it once.
  std::string output() {
    std::array<char, 1024> text{};
    const std::size_t size = std::fread(text.data(), 1, text.size(), pipe_);
    return ::pclose(pipe_) == 0 ? std::string(text.data(), size) : "died";
  }

 private:
  std::FILE* pipe_;
};

}  // namespace lanewise::test
