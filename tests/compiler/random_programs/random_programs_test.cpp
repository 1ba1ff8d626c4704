// LANEWISE_RANDOM_PROGRAMS sets how many programs run in each language, and LANEWISE_RANDOM_SEED the first seed.
#include <fmt/core.h>

#include <cstdlib>

#include "compiler/random_programs/program.hpp"
#include "support/devices.hpp"

namespace lanewise::test::random {
namespace {

Word setting(const char* name, Word otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoul(text) : otherwise;
}

class RandomPrograms : public DeviceTest {
 protected:
  void check(Language language) {
    const Word width = language == Language::Cuda ? 32 : device().info().subgroup_size;
    const bool with_subgroups = device().info().subgroup_size >= width;
    const Word first = setting("LANEWISE_RANDOM_SEED", 0);
    for (Word seed = first; seed < first + setting("LANEWISE_RANDOM_PROGRAMS", 20); ++seed) {
      const Program program = generate(language, seed, with_subgroups);
      const Source source = print(program);
      SCOPED_TRACE(fmt::format("seed {}:\n{}", seed, source.text));
      const Buffer<Word> results = device().zeros<Word>(kGroups * program.threads);
      const Grid grid = language == Language::Cuda ? groups(kGroups).block(program.threads) : groups(kGroups);
      device().run(device().compile(source, {.faults = Faults::Contain}), grid, results, device().upload(program.inputs));
      EXPECT_EQ(results.download(), interpret(program, width));
    }
  }
};

LANEWISE_ON_EVERY_DEVICE(RandomPrograms);

TEST_P(RandomPrograms, WgslAgreesWithTheInterpreter) { check(Language::Wgsl); }

TEST_P(RandomPrograms, CudaAgreesWithTheInterpreter) { check(Language::Cuda); }

}  // namespace
}  // namespace lanewise::test::random
