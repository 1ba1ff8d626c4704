#pragma once

#include <string>
#include <vector>

#include "support/devices.hpp"

namespace lanewise::test {

/// Runs kernels that have `out`, an array of i32, and `zero`, which is 0 but is not known to be.
class ShaderTest : public DeviceTest {
 protected:
  static Source shader(const std::string& text) {
    return wgsl(text + R"(
      @group(0) @binding(0) var<storage, read_write> out: array<i32>;
      @group(0) @binding(1) var<storage> zero: i32;)");
  }

  /// The first `count` elements of `out`, after one workgroup has run.
  std::vector<int> outputs(const std::string& text, std::size_t count, std::vector<Argument> arguments = {}) const {
    const Kernel kernel = device().compile(shader(text));
    const Buffer<int> out = device().zeros<int>(count);
    for (const Parameter& parameter : kernel.interface().parameters) {
      if (parameter.name == "out") arguments.push_back(arg("out", out));
      if (parameter.name == "zero") arguments.push_back(arg("zero", device().zeros<int>(1)));
    }
    device().run(kernel, groups(1), Arguments(arguments));
    return out.download();
  }

  /// The same for one invocation of `body`.
  std::vector<int> outputs_of(const std::string& body, std::size_t count, const std::string& declarations = "") const {
    return outputs(declarations + "@compute @workgroup_size(1) fn main() {" + body + "}", count);
  }
};

}  // namespace lanewise::test

#define LANEWISE_SHADER_SUITE(Fixture)                    \
  class Fixture : public ::lanewise::test::ShaderTest {}; \
  LANEWISE_ON_EVERY_DEVICE(Fixture)
