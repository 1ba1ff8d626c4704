#pragma once

#include <gmock/gmock.h>

#include <optional>
#include <string>

#include "lanewise/lanewise.hpp"
#include "support/errors.hpp"

namespace lanewise::test {

/// Runs one test body on each kind of device, and skips those that are absent.
class DeviceTest : public testing::TestWithParam<std::string> {
 protected:
  const Device& device() const { return *device_; }
  bool on(DeviceKind kind) const { return device().info().kind == kind; }

  void SetUp() override {
    try {
      device_ = Device::open(GetParam());
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::NoDevice) throw;
      GTEST_SKIP() << "skipped: " << error.what();
    }
  }

  /// Tests share the device, so a fault that this one left must fail it and not the next.
  void TearDown() override {
    if (device_) device_->wait();
  }

 private:
  std::optional<Device> device_;
};

}  // namespace lanewise::test

/// Runs the `TEST_P`s of a fixture derived from `DeviceTest`, as `Fixture.Name/cpu`, `/cuda` and `/vulkan`.
#define LANEWISE_ON_EVERY_DEVICE(Fixture)                                       \
  INSTANTIATE_TEST_SUITE_P(, Fixture, testing::Values("cpu", "cuda", "vulkan"), \
                           [](const auto& test) { return test.param; })

/// Declares such a fixture and runs it: `LANEWISE_DEVICE_SUITE(Loops); TEST_P(Loops, Nested) { device().run(...); }`
#define LANEWISE_DEVICE_SUITE(Fixture)                    \
  class Fixture : public ::lanewise::test::DeviceTest {}; \
  LANEWISE_ON_EVERY_DEVICE(Fixture)
