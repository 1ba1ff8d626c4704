#include "lanewise/files.hpp"

#include <unistd.h>

#include <filesystem>

#include "runtime/full_disk.hpp"
#include "runtime/kernels.hpp"
#include "support/scratch.hpp"

namespace lanewise::test {
namespace {

namespace fs = std::filesystem;

class WrittenFiles : public testing::Test {
 protected:
  const TemporaryFolder folder_;
  const std::string file_ = folder_.write("mes données.npy", "old");
};

TEST_F(WrittenFiles, StayAsTheyWereOnAFullDisk) {
  {
    const FullDisk disk(2);
    EXPECT_ERROR(write_file(file_, "newer"), File, "mes données.npy");
  }
  EXPECT_EQ(read_file(file_), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_.path()), {}), 1);
}

TEST_F(WrittenFiles, KeepTheirPermissions) {
  fs::permissions(file_, fs::perms{0666});
  write_file(file_, "new");
  EXPECT_EQ(fs::status(file_).permissions(), fs::perms{0666});
}

TEST_F(WrittenFiles, AreNotReplacedIfReadOnly) {
  if (::geteuid() == 0) GTEST_SKIP() << "skipped: root may write any file";
  fs::permissions(file_, fs::perms{0444});
  EXPECT_ERROR(write_file(file_, "new"), File, "Permission denied");
  EXPECT_EQ(read_file(file_), "old");
}

TEST_F(WrittenFiles, LieBehindTheirLinks) {
  const std::string link = folder_.path() + "/link";
  fs::create_symlink("target", link);
  for (const char* contents : {"made", "replaced"}) {
    write_file(link, contents);
    EXPECT_EQ(read_file(folder_.path() + "/target"), contents);
  }
  fs::create_symlink("loop", folder_.path() + "/loop");
  EXPECT_ERROR(write_file(folder_.path() + "/loop", ""), File, "symbolic links");
}

TEST_F(WrittenFiles, MayHaveTheLongestName) {
  EXPECT_EQ(read_file(folder_.write(std::string(255, 'x'), "new")), "new");
}

}  // namespace
}  // namespace lanewise::test
