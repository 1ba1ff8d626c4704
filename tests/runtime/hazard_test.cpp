#include "runtime/kernels.hpp"

namespace lanewise::test {
namespace {

class Hazards : public RuntimeTest {
 protected:
  using Pair = std::pair<Buffer<std::uint32_t>, Buffer<std::uint32_t>>;

  /// One launch for each pair, which reads the first and writes the second.
  Batch batch_of(const std::vector<Pair>& pairs) const {
    Batch batch = device().batch();
    for (const auto& [from, to] : pairs) batch.run(affine(), threads(to.size()), from, to, Step{2, 1});
    return batch;
  }
};
LANEWISE_ON_EVERY_DEVICE(Hazards);

auto is_barrier(std::size_t earlier, std::size_t later, Hazard hazard, const std::string& reason) {
  return testing::FieldsAre(earlier, later, hazard, HasSubstr(reason));
}

TEST_P(Hazards, OfAllThreeKindsAreFoundAndExplained) {
  const auto a = zeros(4);
  const auto b = zeros(4);
  const auto c = zeros(4);
  b.set_label("middle");
  EXPECT_THAT(batch_of({{a, b}, {b, c}}).barriers(),
              ElementsAre(is_barrier(0, 1, Hazard::ReadAfterWrite, "#1 'main' reads source (buffer 'middle')")));
  EXPECT_THAT(batch_of({{b, a}, {c, b}}).barriers(), ElementsAre(is_barrier(0, 1, Hazard::WriteAfterRead, "reads")));
  EXPECT_THAT(batch_of({{a, b}, {c, b}}).barriers(), ElementsAre(is_barrier(0, 1, Hazard::WriteAfterWrite, "too")));
  EXPECT_THAT(batch_of({{a, b}}).copy(b, c).clear(b).barriers(),
              ElementsAre(is_barrier(0, 1, Hazard::ReadAfterWrite, "the copy's source"),
                          is_barrier(1, 2, Hazard::WriteAfterRead, "the filled buffer")));
}

TEST_P(Hazards, GoByTheByte) {
  const auto input = zeros(4);
  const auto x = zeros(8);
  EXPECT_THAT(batch_of({{input, x.view(0, 4)}, {input, x.view(4, 4)}}).barriers(), IsEmpty());
  EXPECT_THAT(batch_of({{input, x.view(0, 4)}}).clear(x.as({}).view(16, 1)).barriers(), IsEmpty());
  EXPECT_EQ(batch_of({{input, x.view(0, 4)}}).clear(x.as({}).view(15, 1)).barriers().size(), 1);
}

TEST_P(Hazards, GoByWhatTheCodeDoesAndNotByItsDeclarations) {
  const Kernel kernel = device().compile(cuda("__global__ void get(unsigned* from, unsigned* to) { *to = *from; }"));
  const auto input = zeros(1);
  EXPECT_THAT(
      device().batch().run(kernel, groups(1), input, zeros(1)).run(kernel, groups(1), input, zeros(1)).barriers(),
      IsEmpty());
}

TEST_P(Hazards, NeedNoBarrierFromTheUser) {
  const auto a = upload(Words(100'000, 1));
  const auto b = zeros(a.size());
  Batch batch = batch_of({{a, b}, {b, a}, {a, b}, {b, a}});
  for (int round = 0; round < 3; ++round) batch.submit();
  EXPECT_TRUE(a.download() == Words(a.size(), (1 << 13) - 1));
}

TEST_P(Hazards, IncludeARequestedBarrier) {
  EXPECT_THAT(device().batch().clear(zeros(1)).barrier().clear(zeros(1)).barriers(),
              ElementsAre(is_barrier(1, 2, Hazard::Requested, "comes after")));
}

TEST_P(Hazards, CoverEverythingForAKernelThatLoadsPointers) {
  const Kernel kernel = device().compile(cuda("__global__ void follow(unsigned** table) { *table[0] += 1; }"));
  const auto table = device().zeros<std::uint64_t>(1);
  Batch batch = device().batch().clear(zeros(1)).run(kernel, groups(1).block(1), table).clear(zeros(1));
  EXPECT_THAT(batch.barriers(), ElementsAre(is_barrier(0, 1, Hazard::Pointers, "follows pointers"),
                                            is_barrier(1, 2, Hazard::Pointers, "follows pointers")));
  for (std::uint32_t round = 0; round < 3; ++round) {
    const auto target = upload({round});
    table.fill(target.address());
    batch.submit();
    EXPECT_EQ(target.at(0), round + 1);
  }
  EXPECT_ERROR(batch.submit().wait(), Fault, "out of range");
}

TEST_P(Hazards, WithinALaunchAreRefusedInWgslAndRightInCuda) {
  const auto x = upload({1, 2, 3, 4});
  EXPECT_ERROR(device().run(affine(), groups(1), x.view(0, 3), x.view(2), Step{}), Argument, "'source' and 'result'");
  device().run(affine(), groups(1), x.view(0, 2), x.view(2), Step{10, 0});
  EXPECT_THAT(x.download(), ElementsAre(1, 2, 10, 20));

  const Kernel twice = device().compile(cuda(R"(
    __global__ void twice(unsigned* __restrict__ to, const unsigned* __restrict__ from) {
      *to += *from;
      *to += *from;
    })"));
  device().run(twice, groups(1).block(1), x.view(1), x.view(2));
  device().run(twice, groups(1).block(1), x, x);
  EXPECT_THAT(x.download(), ElementsAre(4, 22, 10, 20));
}

}  // namespace
}  // namespace lanewise::test
