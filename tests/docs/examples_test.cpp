#include "support/devices.hpp"
#include "support/scratch.hpp"

#undef assert
#define assert(...) EXPECT_TRUE((__VA_ARGS__))

namespace {

namespace lw = lanewise;

class Examples : public lw::test::DeviceTest {
  const lw::test::ScopedVariable chosen_{"LANEWISE_DEVICE", GetParam()};
};
LANEWISE_ON_EVERY_DEVICE(Examples);

// clang-format off
TEST_P(Examples, Aggregates) {
#include "aggregates.md.inc"
}

TEST_P(Examples, Numeric) {
#include "numeric.md.inc"
}

TEST_P(Examples, Tutorial) {
#include "tutorials/cpp.md.inc"
}

TEST_P(Examples, FromCudaAndWgpu) {
#include "tutorials/from-cuda-and-wgpu.md.inc"
}
// clang-format on

}  // namespace
