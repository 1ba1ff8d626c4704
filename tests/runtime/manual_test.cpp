#include <filesystem>

#include "support/devices.hpp"
#include "support/scratch.hpp"

#undef assert
#define assert(condition) EXPECT_TRUE(condition)

namespace {

namespace lw = lanewise;

void run_examples() {
#include "api.md.inc"
}

LANEWISE_DEVICE_SUITE(Manual);

TEST_P(Manual, ExamplesDoWhatTheySay) {
  const lw::test::ScopedVariable chosen("LANEWISE_DEVICE", GetParam());
  const lw::test::TemporaryFolder folder;
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  run_examples();
  EXPECT_TRUE(std::filesystem::exists("answer.lwk"));
  std::filesystem::current_path(before);
}

}  // namespace
