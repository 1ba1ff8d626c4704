#include <sys/stat.h>

#include "lanewise/files.hpp"
#include "runtime/full_disk.hpp"
#include "runtime/kernels.hpp"
#include "runtime/probe.hpp"

namespace lanewise::test {
namespace {

namespace fs = std::filesystem;

/// The cache's code is the same for every device, so most of this runs on the CPU alone.
class Cache : public testing::Test {
 protected:
  std::string in_new_process(const std::string& device = "cpu") const { return Probe(device, file_).output(); }

  int answer(const CompileOptions& options = {}) const {
    return cpu_.call(cpu_.compile(read_source(file_), options)).as<int>();
  }

  void set_source(const std::string& head, const std::string& value) const {
    sources_.write("answer.cu", head + "\n__global__ int answer() { return " + value + "; }");
  }

  std::vector<fs::path> entries() const {
    std::vector<fs::path> files;
    for (const auto& entry : fs::recursive_directory_iterator(folder_.path())) {
      if (entry.is_regular_file()) files.push_back(entry);
    }
    return files;
  }

  const Device cpu_ = Device::open("cpu");
  const TemporaryFolder folder_;
  const TemporaryFolder sources_;
  const ScopedVariable place_{"LANEWISE_CACHE_DIR", folder_.path()};
  const std::string file_ = sources_.write("answer.cu", "__global__ int answer() { return 42; }");
};

TEST_F(Cache, SparesTheNextProcessLlvmOnEveryDevice) {
  for (const DeviceInfo& info : Device::list()) {
    EXPECT_EQ(in_new_process(device_id(info)), "42 with LLVM") << info.name;
    EXPECT_EQ(in_new_process(device_id(info)), "42 without LLVM") << info.name;
  }
}

TEST_F(Cache, IsKeyedByOptions) {
  set_source("", "VALUE");
  EXPECT_EQ(answer({.defines = {"VALUE=1"}}), 1);
  EXPECT_EQ(answer({.defines = {"VALUE=2"}}), 2);
  set_source("__device__ int two[2]; __device__ int past = 2;", "two[past]");
  EXPECT_EQ(answer({.faults = Faults::Contain}), 0);
  EXPECT_ERROR(answer(), Fault);
}

TEST_F(Cache, IsKeyedByHeadersFoundAndMissing) {
  const CompileOptions options{.include_dirs = {sources_.path() + "/near", sources_.path() + "/far"}};
  set_source("#include <outer.h>", "VALUE");
  sources_.write("far/outer.h", "#include \"inner.h\"");
  const std::string inner = sources_.write("far/inner.h", "#define VALUE 1");
  EXPECT_EQ(answer(options), 1);
  const fs::file_time_type written = fs::last_write_time(inner);
  fs::last_write_time(sources_.write("far/inner.h", "#define VALUE 2"), written);
  EXPECT_EQ(answer(options), 2);
  const std::string shadow = sources_.write("near/outer.h", "#define VALUE 3");
  EXPECT_EQ(answer(options), 3);
  fs::remove(shadow);
  EXPECT_EQ(answer(options), 2);
}

TEST_F(Cache, IsKeyedByTheDevice) {
  if (cpu_.info().driver <= "x86-64-v2") GTEST_SKIP() << "skipped: this processor runs one instruction set";
  answer();
  EXPECT_EQ(in_new_process(), "42 without LLVM");
  const ScopedVariable older("LANEWISE_CPU_ISA", "x86-64-v2");
  EXPECT_EQ(in_new_process(), "42 with LLVM");
}

TEST_F(Cache, IsKeyedByTheCompiler) {
  answer();
  const ScopedVariable other("LANEWISE_COMPILER_PATH", sources_.write("other.so", "not a library"));
  EXPECT_THAT(in_new_process(), HasSubstr("cannot load the compiler"));
}

TEST_F(Cache, ServesAProgramThatShipsWithoutTheCompiler) {
  answer();
  const ScopedVariable none("LANEWISE_COMPILER_PATH", sources_.path() + "/absent.so");
  EXPECT_EQ(in_new_process(), "42 without LLVM");
}

TEST_F(Cache, ReplacesDamagedEntries) {
  const std::function<void(std::string&)> damages[] = {
      [](std::string& bytes) { bytes.clear(); }, [](std::string& bytes) { bytes.pop_back(); },
      [](std::string& bytes) { bytes[bytes.size() / 2] ^= 1; }, [](std::string& bytes) { bytes += "more"; }};
  answer();
  ASSERT_EQ(entries().size(), 2);
  for (const auto& damage : damages) {
    for (const fs::path& entry : entries()) {
      std::string bytes = read_file(entry);
      damage(bytes);
      write_file(entry, bytes);
    }
    EXPECT_EQ(answer(), 42);
  }
  EXPECT_EQ(in_new_process(), "42 without LLVM");
}

TEST_F(Cache, IgnoresASoundEntryUnderAnotherName) {
  answer();
  const std::vector<fs::path> originals = entries();
  set_source("", "43");
  answer();
  for (const fs::path& original : originals) {
    for (const fs::path& entry : entries()) {
      if (std::ranges::count(originals, entry) == 0) write_file(entry, read_file(original));
    }
    EXPECT_EQ(answer(), 43);
  }
}

TEST_F(Cache, TrustsNoEntryThatOthersCanWrite) {
  answer();
  for (const fs::path& entry : entries()) fs::permissions(entry, fs::perms::others_write, fs::perm_options::add);
  EXPECT_EQ(in_new_process(), "42 with LLVM");
}

TEST_F(Cache, WorksWhateverTheUmask) {
  const mode_t before = ::umask(0);
  answer();
  ::umask(before);
  EXPECT_EQ(in_new_process(), "42 without LLVM");
}

TEST_F(Cache, IsSharedByProcessesThatRace) {
  std::vector<Probe> probes{{"cpu", file_}, {"cpu", file_}, {"cpu", file_}, {"cpu", file_}};
  for (Probe& probe : probes) EXPECT_THAT(probe.output(), testing::StartsWith("42 with"));
  EXPECT_EQ(entries().size(), 2);
  EXPECT_EQ(in_new_process(), "42 without LLVM");
}

TEST_F(Cache, SurvivesAProcessKilledWhileWriting) {
  EXPECT_EQ(Probe("cpu", file_, "100").output(), "died");
  ASSERT_THAT(entries(), ElementsAre(testing::Property(&fs::path::extension, ".tmp")));
  EXPECT_EQ(in_new_process(), "42 with LLVM");
  EXPECT_EQ(in_new_process(), "42 without LLVM");
}

TEST_F(Cache, LeavesNothingBehindOnAFullDisk) {
  {
    const FullDisk disk(100);
    EXPECT_EQ(inspect(read_source(file_)).entry, "answer");
  }
  EXPECT_THAT(entries(), IsEmpty());
}

TEST_F(Cache, IsSharedByThreadsThatRace) {
  std::array<int, 8> answers{};
  std::vector<std::jthread> threads;
  threads.reserve(answers.size());
  for (int& each : answers) threads.emplace_back([&] { each = answer(); });
  threads.clear();
  EXPECT_THAT(answers, Each(42));
  EXPECT_EQ(entries().size(), 2);
}

TEST_F(Cache, MayBeUnwritable) {
  const ScopedVariable below_a_file("LANEWISE_CACHE_DIR", file_ + "/cache");
  EXPECT_EQ(answer(), 42);
}

TEST_F(Cache, KeepsToItsSizeAndLeavesOtherFilesAlone) {
  inspect(wgsl(kAffine));
  const std::size_t room = 150 * fs::file_size(entries().at(0));
  const ScopedVariable bound("LANEWISE_CACHE_MIB", fmt::format("{}", static_cast<double>(room) / (1 << 20)));
  const std::string notes = folder_.write("00/notes.txt", "mine");
  for (int value = 0; value < 250; ++value) inspect(wgsl(fmt::format("{}// {}", kAffine, value)));
  std::size_t total = 0;
  for (const fs::path& entry : entries()) total += fs::file_size(entry);
  EXPECT_THAT(total, testing::AllOf(testing::Gt(room / 4), testing::Le(room)));
  EXPECT_LT(entries().size(), 250);
  EXPECT_EQ(read_file(notes), "mine");
}

}  // namespace
}  // namespace lanewise::test
