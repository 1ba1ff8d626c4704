#pragma once

#include <gmock/gmock.h>

#include <string>
#include <string_view>

#include "support/scratch.hpp"

namespace lanewise::test {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs the command line in a folder of its own, on the CPU unless a test says otherwise.
class Command : public testing::Test {
 protected:
  Command();

  /// `arguments` go through the shell, after the commands of `before`.
  Outcome lanewise(const std::string& arguments, std::string_view before = "") const;
  /// The output of a command that must succeed.
  std::string output(const std::string& arguments) const;
  void expect_failure(const std::string& arguments, int status, std::string_view message) const;

  /// What a kernel that leaves `data`, a `type*`, alone prints for that value.
  std::string echo(const std::string& type, const std::string& value) const;

  void write(const std::string& name, std::string_view contents) const { folder_.write(name, contents); }
  std::string read(const std::string& name) const;

 private:
  TemporaryFolder folder_;
};

}  // namespace lanewise::test
