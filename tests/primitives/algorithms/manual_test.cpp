// The examples of docs/primitives.md, which CMake copies into primitives.md.inc.
#include <cassert>

#include "fixture.hpp"

#undef assert
#define assert(...) EXPECT_TRUE((__VA_ARGS__))

namespace lanewise::test {
namespace {

namespace lw = lanewise;

LANEWISE_PRIMITIVE_SUITE(Manual);

TEST_P(Manual, ExamplesHold) {
  SKIP_TO_SAVE_TIME();
  tuning().small_size = primitives::Tuning().small_size;
  const Device device = this->device();
#include "primitives.md.inc"
}

}  // namespace
}  // namespace lanewise::test
