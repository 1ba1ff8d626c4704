// The examples of docs/primitives.md, which CMake copies into manual.inc.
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
#include "manual.inc"
}

}  // namespace
}  // namespace lanewise::test
