#include <cstring>
#include <random>

#include "runtime/kernels.hpp"

namespace lanewise::test {
namespace {

LANEWISE_RUNTIME_SUITE(Buffers);

std::vector<std::uint8_t> random_bytes(std::size_t size, unsigned seed) {
  std::vector<std::uint8_t> bytes(size + sizeof(std::uint64_t));
  std::mt19937_64 random(seed);
  for (std::size_t offset = 0; offset < size; offset += sizeof(std::uint64_t)) {
    const std::uint64_t word = random();
    std::memcpy(bytes.data() + offset, &word, sizeof word);
  }
  bytes.resize(size);
  return bytes;
}

TEST_P(Buffers, KnowTheirSizeAndDevice) {
  const auto buffer = device().upload({0.5, 1.5, 2.5});
  EXPECT_EQ(buffer.size(), 3);
  EXPECT_EQ(buffer.size_bytes(), 24);
  EXPECT_FALSE(buffer.empty());
  EXPECT_EQ(buffer.element(), Element::of(Scalar::F64));
  EXPECT_EQ(buffer.device(), device());
  EXPECT_THAT(buffer.download(), ElementsAre(0.5, 1.5, 2.5));
}

TEST_P(Buffers, StartAsZerosEvenInReusedMemory) {
  for (const std::size_t size : {1, 7, 64, 20'000, 700'001}) {
    for (int round = 0; round < 3; ++round) {
      const auto buffer = zeros(size);
      ASSERT_TRUE(buffer.download() == Words(size)) << size;
      buffer.fill(0xdeadbeef);
      device().wait();
    }
  }
}

TEST_P(Buffers, AreWrittenAndReadInPart) {
  const auto buffer = upload(counting(6));
  buffer.write(Words{70, 80}, 3);
  EXPECT_THAT(buffer.download(), ElementsAre(0, 1, 2, 70, 80, 5));
  Words middle(3);
  buffer.read(middle, 2);
  EXPECT_THAT(middle, ElementsAre(2, 70, 80));
  EXPECT_EQ(buffer.at(5), 5);
}

TEST_P(Buffers, NeverResizeOrCutShort) {
  const auto buffer = upload({1, 2, 3});
  Words two(2);
  EXPECT_ERROR(buffer.write(Words(4)), Argument, "3 elements", "16 bytes");
  EXPECT_ERROR(buffer.read(two), Argument, "12 bytes", "8 bytes");
  EXPECT_ERROR(buffer.write(two, 2), Argument, "out of range");
  EXPECT_ERROR(buffer.at(3), Argument, "out of range");
  EXPECT_ERROR(buffer.copy_from(zeros(5)), Argument, "5 elements", "3 elements");
  EXPECT_ERROR(buffer.copy_from(device().zeros<float>(3)), ArgumentType, "f32", "u32");
  EXPECT_THAT(buffer.download(), ElementsAre(1, 2, 3));
}

TEST_P(Buffers, CarryEverySizeAtEveryOffset) {
  constexpr std::size_t kRoom = (70 << 20) + 100;
  const std::vector<std::uint8_t> bytes = random_bytes(kRoom, 1);
  const auto buffer = device().zeros<std::uint8_t>(kRoom);
  std::size_t offset = 0;
  for (const std::size_t size : {1, 3, 4096, 65'536, 65'537, 262'145, 1'000'003, 9'000'001, 70 << 20}) {
    offset = (offset + 13) % 100;
    const auto sent = std::span(bytes).subspan(100 - offset, size);
    std::vector<std::uint8_t> received(size + 2, 0x5a);
    buffer.write(sent, offset);
    buffer.read(std::span(received).subspan(1, size), offset);
    EXPECT_EQ(std::memcmp(sent.data(), &received[1], size), 0) << size;
    EXPECT_EQ(received.front(), 0x5a);
    EXPECT_EQ(received.back(), 0x5a);
  }
}

TEST_P(Buffers, TakeTheHostsBytesAtOnce) {
  for (const std::size_t size : {4, 100'000, 3'000'000}) {
    const auto buffer = zeros(size);
    add_to(buffer, 1);
    Words words(size, 7);
    buffer.write(words);
    words.assign(size, 9);
    add_to(buffer, 1);
    EXPECT_TRUE(buffer.download() == Words(size, 8)) << size;
  }
}

TEST_P(Buffers, AreFilledAndCleared) {
  const auto buffer = device().zeros<double>(5);
  buffer.fill(-6.25);
  buffer.view(1, 2).clear();
  EXPECT_THAT(buffer.download(), ElementsAre(-6.25, 0, 0, -6.25, -6.25));
  buffer.clear();
  EXPECT_THAT(buffer.download(), Each(0.0));
  EXPECT_ERROR(buffer.fill_bytes(std::array<std::byte, 3>{}), Argument, "3 bytes", "40 bytes");
}

TEST_P(Buffers, AreFilledWithAnyPatternAtAnyOffset) {
  std::mt19937 random(2);
  std::vector<std::uint8_t> expected = random_bytes(200'000, 3);
  const auto buffer = device().upload(expected);
  for (int round = 0; round < 120; ++round) {
    const auto pattern = random_bytes(std::array{1, 2, 3, 4, 8, 12, 16}[random() % 7], random());
    const std::size_t size = pattern.size() * (random() % (round % 10 == 0 ? 10'000 : 40));
    const std::size_t offset = random() % 5000 * (round % 2 == 0 ? pattern.size() / 2 + 1 : 1);
    buffer.view(offset, size).fill_bytes(std::as_bytes(std::span(pattern)));
    for (std::size_t index = 0; index < size; ++index) expected[offset + index] = pattern[index % pattern.size()];
    ASSERT_TRUE(buffer.download() == expected) << size << " bytes at " << offset << " by " << pattern.size();
  }
}

TEST_P(Buffers, CopyAsMemmoveDoes) {
  std::mt19937 random(4);
  std::vector<std::uint8_t> expected = random_bytes(400'000, 5);
  const auto buffer = device().upload(expected);
  for (int round = 0; round < 120; ++round) {
    const std::size_t size = random() % (round % 4 == 0 ? 200'000 : 300);
    const std::size_t step = std::array{1, 4, 16}[round % 3];
    const std::size_t from = random() % (2 * size + 1) / step / 2 * step;
    const std::size_t to = random() % (400'000 - size) / step * step % (round % 5 == 0 ? size + 1 : 400'000);
    buffer.view(to, size).copy_from(buffer.view(from, size));
    std::memmove(&expected[to], &expected[from], size);
    ASSERT_TRUE(buffer.download() == expected) << size << " bytes from " << from << " to " << to;
  }
}

// A GPU moves the aligned middle in wider items than the ends, and a long range in several parts.
TEST_P(Buffers, CopyAndFillLongRangesAtAnyAlignment) {
  std::mt19937 random(6);
  const std::size_t longest = has_real_gpu() ? 140'000'000 : 100'000;
  const std::vector<std::uint8_t> source = random_bytes(longest + 64, 7);
  std::vector<std::uint8_t> expected(source.size());
  const auto from = device().upload(source);
  const auto to = device().upload(expected);
  for (const std::size_t step : {1, 2, 4, 8}) {
    for (int round = 0; round < 12; ++round) {
      const auto below = [&](std::size_t end) { return random() % end / step * step; };
      const std::size_t size = (round < 3 ? longest : 70'000) + below(32);
      const std::size_t offset = below(32);
      if (round % 3 == 0) {
        const auto pattern = random_bytes(step, random());
        to.view(offset, size).fill_bytes(std::as_bytes(std::span(pattern)));
        for (std::size_t index = 0; index < size; ++index) expected[offset + index] = pattern[index & (step - 1)];
      } else {
        const std::size_t start = round % 3 == 1 ? offset ^ 16 : below(32);
        to.view(offset, size).copy_from(from.view(start, size));
        std::memcpy(&expected[offset], &source[start], size);
      }
      ASSERT_TRUE(to.download() == expected) << size << " bytes at " << offset << " in round " << round;
    }
  }
}

TEST_P(Buffers, ShareMemoryWithTheirViews) {
  const auto buffer = upload(counting(8));
  const auto inner = buffer.view(2, 5).view(1, 2);
  add_to(inner, 100);
  EXPECT_THAT(buffer.download(), ElementsAre(0, 1, 2, 103, 104, 5, 6, 7));
  EXPECT_EQ(inner.address(), buffer.address() + 12);
  EXPECT_EQ(inner.id(), buffer.id());
  EXPECT_EQ(inner.as<std::uint64_t>().at(0), 103 + (104ULL << 32));
  EXPECT_ERROR(inner.view(1, 2), Argument, "out of range");
  EXPECT_ERROR(buffer.view(1, AnyBuffer::kToEnd - 1), Argument, "out of range");
  EXPECT_ERROR(buffer.view(0, 3).as<double>(), Argument, "12 bytes");
}

TEST_P(Buffers, BoundKernelsByTheView) {
  const auto buffer = zeros(4);
  device().run(poke(), groups(1).block(1), buffer.view(0, 2), 2);
  EXPECT_ERROR(device().wait(), Fault, "out of range");
  EXPECT_THAT(buffer.download(), Each(0));
}

TEST_P(Buffers, RefuseWritesThroughReadOnlyViews) {
  const auto view = upload({4, 5}).read_only();
  EXPECT_ERROR(view.fill(0), Argument, "read-only");
  EXPECT_ERROR(view.write(Words(2)), Argument, "read-only");
  EXPECT_ERROR(view.view(1).as<float>().clear(), Argument, "read-only");
  EXPECT_ERROR(view.copy_from(zeros(2)), Argument, "read-only");
  EXPECT_ERROR(add_to(view, 1), Argument, "'x'", "read-only");
  const auto result = zeros(2);
  device().run(affine(), threads(2), view, result, Step{2, 0});
  EXPECT_THAT(result.download(), ElementsAre(8, 10));
}

TEST_P(Buffers, MayBeEmpty) {
  const auto empty = zeros(0);
  EXPECT_TRUE(empty.empty());
  empty.fill(3);
  empty.write(Words{});
  empty.copy_from(upload({}));
  device().run(affine(), groups(1), empty, zeros(0), Step{1, 1});
  EXPECT_THAT(empty.download(), IsEmpty());
  EXPECT_THAT(upload({1}).view(1).download(), IsEmpty());
}

TEST_P(Buffers, AreUnusableOnceFreed) {
  const auto buffer = upload({1, 2});
  const auto view = buffer.view(1);
  buffer.set_label("weights");
  EXPECT_EQ(view.label(), "weights");
  const auto result = zeros(2);
  device().run(affine(), threads(2), buffer, result, Step{3, 0});
  buffer.free();
  EXPECT_TRUE(view.is_freed());
  EXPECT_ERROR(view.download(), Freed, "'weights'");
  EXPECT_ERROR(buffer.fill(1), Freed, "'weights'");
  EXPECT_ERROR(result.copy_from(buffer), Freed, "'weights'");
  EXPECT_ERROR(add_to(buffer, 1), Freed, "'x'", "'weights'");
  EXPECT_ERROR(buffer.free(), Freed);
  EXPECT_ERROR(Buffer<float>().download(), Argument, "no buffer");
  EXPECT_THAT(result.download(), ElementsAre(3, 6));
}

TEST_P(Buffers, ReachPastFourGibibytes) {
  constexpr std::uint64_t kWords = (1ULL << 30) + 1000;
  if (device().info().limits.max_buffer_bytes < 4 * kWords) {
    EXPECT_ERROR(zeros(kWords), OutOfMemory, std::to_string(device().info().limits.max_buffer_bytes));
    return;
  }
  {
    const auto buffer = zeros(kWords);
    device().run(poke(), groups(1).block(1), buffer, kWords - 1);
    buffer.write(Words{5, 6}, kWords - 4);
    add_to(buffer.view(kWords - 3), 10);
    buffer.view(0, 4).copy_from(buffer.view(kWords - 4));
    EXPECT_THAT(buffer.view(0, 4).download(), ElementsAre(5, 16, 10, 11));
    EXPECT_EQ(buffer.at(999), 0);
    device().run(poke(), groups(1).block(1), buffer, kWords);
    EXPECT_ERROR(device().wait(), Fault, "out of range");
  }
  device().trim();
}

}  // namespace
}  // namespace lanewise::test
