#include <gmock/gmock.h>

#include <cstdlib>

#include "support/scratch.hpp"

int main(int argc, char** argv) {
  // A private cache makes every run compile its kernels, and leaves the user's cache alone.
  const lanewise::test::TemporaryFolder cache;
  ::setenv("LANEWISE_CACHE_DIR", cache.path().c_str(), 1);
  ::setenv("LANEWISE_VERIFY", "1", 0);
  ::unsetenv("LANEWISE_DEVICE");
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
