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

/// Enough for a GPU to merge them, with some left over.
constexpr Word kManyGroups = 80003;

class RandomPrograms : public DeviceTest {
 protected:
  void check(Language language, Word group_count, Word usual_count) {
    const Word width = language == Language::Cuda ? 32 : device().info().subgroup_size;
    const bool with_subgroups = device().info().subgroup_size >= width;
    const Word first = setting("LANEWISE_RANDOM_SEED", 0);
    for (Word seed = first; seed < first + setting("LANEWISE_RANDOM_PROGRAMS", usual_count); ++seed) {
      const Program program = generate(language, seed, with_subgroups, group_count == kManyGroups);
      const Source source = print(program);
      SCOPED_TRACE(fmt::format("seed {}:\n{}", seed, source.text));
      const Buffer<Word> results = device().zeros<Word>(group_count * program.threads);
      const Grid grid = groups(group_count).block(program.threads);
      device().run(device().compile(source, {.faults = Faults::Contain}), grid, results,
                   device().upload(program.inputs));
      constexpr Word kCheckedGroups = 11;
      for (Word group = group_count - std::min(group_count, kCheckedGroups); group < group_count; ++group)
        EXPECT_EQ(results.view(group * program.threads, program.threads).download(), interpret(program, group, width));
    }
  }
};

LANEWISE_ON_EVERY_DEVICE(RandomPrograms);

TEST_P(RandomPrograms, WgslAgreesWithTheInterpreter) { check(Language::Wgsl, 2, 16); }

TEST_P(RandomPrograms, CudaAgreesWithTheInterpreter) { check(Language::Cuda, 2, 16); }

TEST_P(RandomPrograms, ShortWgslAgreesOnManyWorkgroups) { check(Language::Wgsl, kManyGroups, 5); }

TEST_P(RandomPrograms, ShortCudaAgreesOnManyWorkgroups) { check(Language::Cuda, kManyGroups, 5); }

}  // namespace
}  // namespace lanewise::test::random
