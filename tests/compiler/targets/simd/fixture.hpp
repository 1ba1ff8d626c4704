#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "lanewise/lanewise.hpp"
#include "support/errors.hpp"

namespace lanewise::test {

using Word = std::uint32_t;
using Words = std::vector<Word>;

/// The CPU, at the vector width that `LANEWISE_CPU_ISA` names.
class CpuTest : public testing::Test {
 protected:
  const Device& device() const { return *device_; }

  void SetUp() override {
    try {
      device_ = Device::open("cpu");
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Argument) throw;
      GTEST_SKIP() << "skipped: " << error.what();
    }
  }

  void TearDown() override {
    if (device_) device_->wait();
  }

 private:
  std::optional<Device> device_;
};

template <typename Make>
auto table(std::size_t size, const Make& make) {
  std::vector<decltype(make(Word()))> values;
  values.reserve(size);
  for (Word i = 0; i < size; ++i) values.push_back(make(i));
  return values;
}

}  // namespace lanewise::test
