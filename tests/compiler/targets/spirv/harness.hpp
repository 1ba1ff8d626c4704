// Runs kernels on the Vulkan device as it is, and as if it lacked every feature that the target can do without.
#pragma once

#include <gmock/gmock.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/backend.hpp"
#include "lanewise/source.hpp"
#include "support/errors.hpp"

namespace lanewise::test {

struct Shape {
  std::uint32_t groups = 1;
  std::uint32_t threads = 1;
  std::uint32_t shared_bytes = 0;
};

/// A device with every feature that Debian's validator knows, no faults, and subgroups of that width.
Target full_target(std::uint32_t subgroup_size = 32);

/// Fails the test if the module is not valid.
Binary compile_to_spirv(const Source& source, const Target& target, const Specialization& specialization = {},
                        const CompileOptions& options = {});

std::string disassemble(const Binary& binary);
int count_of(const std::string& text, const std::string& piece);

class SpirvTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  /// The kernel's first parameter is a buffer that holds `data`. Any others are zeros.
  template <typename T>
  std::vector<T> run(const Source& source, Shape shape, std::vector<T> data, const CompileOptions& options = {}) {
    launch(source, shape, std::as_writable_bytes(std::span(data)), options);
    return data;
  }

  const Target& target() const { return target_; }
  /// What the last launch reported, if nothing has taken it yet.
  std::optional<FaultSite> take_fault() { return std::exchange(fault_, std::nullopt); }

  void TearDown() override { EXPECT_FALSE(fault_) << "a fault at line " << fault_->location.line; }

 private:
  void launch(const Source& source, Shape shape, std::span<std::byte> data, const CompileOptions& options);

  Target target_;
  std::optional<FaultSite> fault_;
};

}  // namespace lanewise::test

#define LANEWISE_SPIRV_SUITE(Fixture)                    \
  class Fixture : public ::lanewise::test::SpirvTest {}; \
  INSTANTIATE_TEST_SUITE_P(, Fixture, testing::Values("native", "bare"), [](const auto& test) { return test.param; })
