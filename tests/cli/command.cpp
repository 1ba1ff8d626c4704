#include "command.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>

#include "lanewise/files.hpp"

namespace lanewise::test {

Command::Command() {
  write("scale.cu", R"(
    __global__ void scale(float* x, float k, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) x[i] *= k;
    })");
  write("echo.cu", R"(
    struct Item { char tag; double weight; short corner[2]; };
    __global__ void echo(TYPE* data) {})");
}

Outcome Command::lanewise(const std::string& arguments, std::string_view before) const {
  const ScopedVariable folder("FOLDER", folder_.path());
  const ScopedVariable tool("TOOL", std::filesystem::read_symlink("/proc/self/exe").replace_filename("lanewise"));
  const std::string command =
      fmt::format(R"({}cd "$FOLDER" && LANEWISE_DEVICE=cpu "$TOOL" >out 2>err {})", before, arguments);
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor): users have a shell too
  return {WEXITSTATUS(status), read("out"), read("err")};
}

std::string Command::output(const std::string& arguments) const {
  const Outcome outcome = lanewise(arguments);
  EXPECT_EQ(outcome.status, 0) << arguments << "\n" << outcome.err;
  return outcome.out;
}

void Command::expect_failure(const std::string& arguments, int status, std::string_view message) const {
  const Outcome outcome = lanewise(arguments);
  EXPECT_EQ(outcome.status, status) << arguments;
  EXPECT_THAT(outcome.err, testing::HasSubstr(message)) << arguments;
}

std::string Command::echo(const std::string& type, const std::string& value) const {
  const Outcome outcome = lanewise(fmt::format("run echo.cu -D 'TYPE={}' --grid 1 --block 1 data={}", type, value));
  if (outcome.status != 0) return fmt::format("status {}: {}", outcome.status, outcome.err);
  return outcome.out.substr(std::string_view("data = ").size(), outcome.out.size() - 8);
}

std::string Command::read(const std::string& name) const { return read_file(folder_.path() + "/" + name); }

}  // namespace lanewise::test
