#include <sstream>

#include "runtime/kernels.hpp"

namespace lanewise::test {
namespace {

LANEWISE_RUNTIME_SUITE(Batches);

TEST_P(Batches, RunTheirCommandsInOrder) {
  const auto a = upload({1, 2, 3});
  const auto b = zeros(3);
  const auto c = zeros(3);
  device()
      .batch()
      .run(affine(), threads(3), a, b, Step{10, 1})
      .barrier()
      .run(add(), threads(3), b, 5, 3)
      .copy(b, c)
      .fill(b.view(0, 2), 9)
      .clear(a)
      .submit()
      .wait();
  EXPECT_THAT(a.download(), Each(0));
  EXPECT_THAT(b.download(), ElementsAre(9, 9, 36));
  EXPECT_THAT(c.download(), ElementsAre(16, 26, 36));
}

TEST_P(Batches, GiveEachLaunchItsOwnValues) {
  const auto source = upload({2});
  const auto results = zeros(3000);
  Batch batch = device().batch();
  for (std::uint32_t index = 0; index < results.size(); ++index) {
    batch.run(affine(), groups(1), source, results.view(index, 1), Step{3, index});
  }
  for (int round = 0; round < 3; ++round) {
    results.clear();
    batch.submit();
    EXPECT_EQ(results.download(), counting(3000, 6));
  }
}

TEST_P(Batches, ReduceInStages) {
  const Kernel fold = device().compile(wgsl(R"(
    @group(0) @binding(0) var<storage, read> terms: array<u32>;
    @group(0) @binding(1) var<storage, read_write> sums: array<u32>;
    var<workgroup> sum: atomic<u32>;
    @compute @workgroup_size(32) fn main(@builtin(global_invocation_id) id: vec3u) {
      atomicAdd(&sum, terms[id.x]);
      workgroupBarrier();
      if (id.x % 32 == 0) { sums[id.x / 32] = atomicLoad(&sum); }
    })"));
  Batch batch = device().batch();
  auto terms = upload(counting(5000, 1));
  while (terms.size() > 1) {
    const auto sums = zeros((terms.size() + 31) / 32);
    batch.run(fold, threads(terms.size()), terms, sums);
    terms = sums;
  }
  batch.submit();
  EXPECT_EQ(terms.at(0), 5000 * 5001 / 2);
}

TEST_P(Batches, AreListedCountedAndReset) {
  const auto x = zeros(700);
  Batch batch = device().batch("frame");
  EXPECT_EQ(batch.size(), 0);
  EXPECT_ERROR(batch.label("early"), Argument, "no command");
  batch.run(add(), threads(700), x, 1, 700).label("heat").run(add(), groups(2).block(32), x, 1, 64).barrier().clear(x);
  EXPECT_EQ(batch.label(), "frame");
  EXPECT_EQ(batch.size(), 4);
  EXPECT_EQ(batch.work_items(), 764);
  EXPECT_THAT(batch.commands(), ElementsAre(testing::FieldsAre(CommandKind::Launch, "heat", 700),
                                            testing::FieldsAre(CommandKind::Launch, "add", 64),
                                            testing::FieldsAre(CommandKind::Barrier, "barrier", 0),
                                            testing::FieldsAre(CommandKind::Fill, "fill", 0)));
  EXPECT_THAT((std::ostringstream() << batch).str(),
              testing::AllOf(HasSubstr("frame (4 commands)"), HasSubstr("#0 launch 'heat', 700 work items"),
                             HasSubstr("barrier: #1 'add' reads x")));
  batch.reset();
  EXPECT_EQ(batch.size(), 0);
  batch.submit().wait();
  batch.fill(x, 4).submit();
  EXPECT_THAT(x.download(), Each(4));
}

TEST_P(Batches, DoNothingUnlessSubmitted) {
  const auto x = upload({1});
  device().batch().run(add(), threads(1), x, 1, 1).host([] { FAIL(); });
  add_to(x, 10);
  EXPECT_EQ(x.at(0), 11);
}

TEST_P(Batches, RefuseABadCommandAndKeepTheRest) {
  const auto x = zeros(1);
  Batch batch = device().batch().run(add(), threads(1), x, 1, 1);
  EXPECT_ERROR(batch.run(affine(), threads(1), x), ArgumentCount, "takes 3");
  EXPECT_ERROR(batch.copy(x, zeros(2)), Argument, "size mismatch");
  EXPECT_ERROR(batch.host(nullptr), Argument, "empty");
  batch.submit();
  EXPECT_EQ(batch.size(), 1);
  EXPECT_EQ(x.at(0), 1);
}

TEST_P(Batches, ReplayWithNewValuesWhileEarlierRunsAreInFlight) {
  const auto total = zeros(100);
  const auto scaled = zeros(100);
  Batch batch = device().batch();
  batch.run(add(), threads(100), total, 0, 100).run(affine(), threads(100), total, scaled, Step{1, 0});
  for (std::uint32_t amount = 1; amount <= 50; ++amount) batch.submit(arg("amount", amount));
  batch.set(1, arg("step.times", 2)).submit();
  EXPECT_THAT(total.download(), Each(1275 + 50));
  EXPECT_THAT(scaled.download(), Each(2 * (1275 + 50)));

  const auto other = zeros(100);
  batch.submit(arg("x", other));
  EXPECT_THAT(other.download(), Each(50));
}

TEST_P(Batches, KeepTheirValuesWhenANewOneIsRefused) {
  const auto x = zeros(1);
  Batch batch = device().batch().run(add(), threads(1), x, 3, 1);
  EXPECT_ERROR(batch.submit(arg("amount", 5), arg("speed", 1)), ArgumentCount, "'speed'");
  EXPECT_ERROR(batch.submit(arg("amount", -1)), ArgumentType, "'amount'");
  EXPECT_ERROR(batch.submit(5), ArgumentCount, "by name");
  EXPECT_ERROR(batch.set(1, arg("amount", 5)), Argument, "no command 1");
  batch.submit();
  EXPECT_EQ(x.at(0), 3);
}

TEST_P(Batches, KeepTheirBuffersAndKernelsAlive) {
  const auto result = zeros(2);
  Batch batch = device().batch();
  batch.run(device().compile(wgsl(kAffine)), threads(2), upload({4, 5}), result, Step{2, 0});
  for (int round = 0; round < 3; ++round) {
    const auto squatter = upload({99, 99});
    result.clear();
    batch.submit();
    EXPECT_THAT(result.download(), ElementsAre(8, 10));
  }
}

TEST_P(Batches, RefuseToRunOnAFreedBuffer) {
  const auto x = zeros(1);
  const auto y = zeros(1);
  Batch batch = device().batch().fill(y, 1).clear(x);
  x.free();
  EXPECT_ERROR(batch.submit(), Freed);
  EXPECT_EQ(y.at(0), 0);
}

TEST_P(Batches, TakeAGridFromABuffer) {
  const auto counts = upload({0, 1, 1});
  const auto x = zeros(16);
  Batch batch = device().batch();
  batch.run(add(), threads(1), counts, 1, 1).run(add(), groups(counts).block(4), x, 1, 16);
  for (int round = 0; round < 3; ++round) batch.submit();
  EXPECT_THAT(x.download(), ElementsAre(3, 3, 3, 3, 2, 2, 2, 2, 1, 1, 1, 1, 0, 0, 0, 0));
}

TEST_P(Batches, RunNothingForAnEmptyOrImpossibleGridInABuffer) {
  const auto x = zeros(1);
  for (const Words& counts : {Words{0, 1, 1}, Words{1, 1, 0}, Words{1, 65536, 1}, Words{1U << 31, 1, 1}}) {
    device().run(add(), groups(upload(counts)), x, 1, 1);
  }
  EXPECT_EQ(x.at(0), 0);
  EXPECT_ERROR(device().run(add(), groups(zeros(2)), x, 1, 1), Grid, "three");
}

TEST_P(Batches, CallHostFunctionsInTheirPlace) {
  const auto x = upload({1});
  Words seen;
  Batch batch = device().batch();
  batch.run(add(), threads(1), x, 10, 1)
      .host([&] {
        seen.push_back(x.at(0));
        x.fill(seen.back() * 2);
        add_to(x, 1);
      })
      .run(add(), threads(1), x, 100, 1);
  batch.submit();
  batch.submit();
  add_to(x, 1000);
  EXPECT_EQ(x.at(0), 1367);
  EXPECT_THAT(seen, ElementsAre(11, 133));
}

TEST_P(Batches, StopAtAHostFunctionThatThrows) {
  const auto x = zeros(1);
  const Timeline ended;
  const Ticket ticket =
      device().batch().fill(x, 1).host([] { throw std::range_error("no"); }).fill(x, 2).signal(ended, 1).submit();
  EXPECT_THROW(ticket.wait(), std::range_error);
  EXPECT_EQ(ended.value(), 1);
  EXPECT_EQ(x.at(0), 1);
}

}  // namespace
}  // namespace lanewise::test
