// A proof that passes a check which can fail lets a kernel write anywhere, so these compare it with every value.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cstring>
#include <functional>
#include <random>

#include "core/abi.hpp"
#include "core/compiler.hpp"
#include "support/devices.hpp"

namespace lanewise::test {
namespace {

std::vector<Wide> values_of(const Interval& interval) {
  std::vector<Wide> values;
  for (Wide x = interval.low; x <= interval.high; x += std::max<Wide>(interval.stride, 1)) values.push_back(x);
  return values;
}

TEST(Intervals, HoldEveryResultOfTheirOperands) {
  struct Row {
    Interval (*on_intervals)(const Interval&, const Interval&);
    std::function<std::optional<Wide>(Wide, Wide)> on_numbers;
  };
  const auto only_if = [](bool defined, auto result) { return defined ? std::optional<Wide>(result()) : std::nullopt; };
  using namespace intervals;
  const std::vector<Row> rows{
      {add, std::plus()},
      {subtract, std::minus()},
      {multiply, std::multiplies()},
      {bitwise_and, std::bit_and()},
      {bitwise_mix, std::bit_or()},
      {bitwise_mix, std::bit_xor()},
      {unite, [](Wide a, Wide b) { return (a + b) % 2 == 0 ? a : b; }},
      {minimum, [](Wide a, Wide b) { return std::min(a, b); }},
      {maximum, [](Wide a, Wide b) { return std::max(a, b); }},
      {divide, [&](Wide a, Wide b) { return only_if(b != 0, [=] { return a / b; }); }},
      {intervals::remainder, [&](Wide a, Wide b) { return only_if(b != 0, [=] { return a % b; }); }},
      {shift_left, [&](Wide a, Wide b) { return only_if(b >= 0 && b < 8, [=] { return a << b; }); }},
      {shift_right, [&](Wide a, Wide b) { return only_if(b >= 0 && b < 8, [=] { return a >> b; }); }}};
  std::mt19937 random(1);
  const auto draw = [&] {
    const Wide low = random() % 2 == 0 ? Wide{random() % 9} : Wide{random() % 256} - 128;
    const Wide stride = 1 + random() % 16;
    return Interval::between(low, low + stride * (random() % 5), stride, low);
  };
  for (std::size_t round = 0; round < 40000; ++round) {
    const Interval a = draw();
    const Interval b = draw();
    const Row& row = rows[round % rows.size()];
    const Interval result = row.on_intervals(a, b).wrapped(8);
    for (const Wide x : values_of(a)) {
      for (const Wide y : values_of(b)) {
        const std::optional<Wide> exact = row.on_numbers(x, y);
        ASSERT_TRUE(!exact || result.contains(Interval::of(static_cast<std::int8_t>(*exact)))) << "round " << round;
      }
    }
  }
}

/// Code that is both a kernel's body and a function here. It calls `at` with the indices that thread `i` writes.
struct Shape {
  const char* text;
  void (*run)(int i, int n, const std::function<void(std::int64_t)>& at);
};

#define SHAPE(...)                                                                                   \
  Shape {                                                                                            \
    #__VA_ARGS__, []([[maybe_unused]] int i, [[maybe_unused]] int n, const auto& at) { __VA_ARGS__ } \
  }

constexpr int kThreads = 24;

class Claim {
 public:
  explicit Claim(const Shape& shape)
      : shape_(shape),
        program_(lanewise_compiler()->translate(cuda(fmt::format(R"(
          #define at(index) (data[index] = 1)
          __global__ void k(int* data, int n) {{ const int i = blockIdx.x * blockDim.x + threadIdx.x; {} }})",
                                                                 shape.text)),
                                                {})),
        prover_(program_.proof) {}

  /// The least size of a buffer that holds every index; none if an index is negative.
  std::optional<std::int64_t> size_needed(int n) const {
    std::int64_t low = 0;
    std::int64_t high = -1;
    for (int i = 0; i < kThreads; ++i)
      shape_.run(i, n, [&](std::int64_t index) {
        low = std::min(low, index);
        high = std::max(high, index);
      });
    return low < 0 ? std::nullopt : std::optional(high + 1);
  }

  /// The only access has the first claim.
  bool is_proved(int n, std::uint64_t size) {
    std::vector<std::byte> arguments(program_.layout.size);
    const abi::BufferSlot slot{4096, 4 * size};
    std::memcpy(&arguments[program_.layout.slots[0].offset], &slot, sizeof slot);
    std::memcpy(&arguments[program_.layout.slots[1].offset], &n, sizeof n);
    return prover_.prove({arguments, false, {8, 1, 1}, Dim3{kThreads / 8, 1, 1}}).has(0);
  }

 private:
  const Shape& shape_;
  Program program_;
  Prover prover_;
};

void expect_sound(Claim& claim, int n) {
  const std::optional<std::int64_t> needed = claim.size_needed(n);
  if (needed != 0) EXPECT_FALSE(claim.is_proved(n, needed ? *needed - 1 : 1LL << 40)) << "n = " << n;
}

TEST(RangeProofs, AreTightForTheUsualIndices) {
  for (const Shape& shape : {
         SHAPE(if (i < n) at(i);), SHAPE(if (i > 0 && i + 1 < n) at(i - 1);),
             SHAPE(if (i >= n || i < 2) return; at(i * n - 2);), SHAPE(for (int k = i; k < n; k += 24) at(k);),
             SHAPE(for (int k = 0; k < 3 * n; k += 3) at(i * n + k + 2);),
             SHAPE(for (int k = n - 1; k >= 0; --k) at(k);), SHAPE(int k = 0; do { at(k); } while (++k < n);),
             SHAPE(for (unsigned s = n; s > 0; s >>= 1) at(s + i);),
             SHAPE(long long p = i; for (int k = 0; k < n; k += 4) {
               at(p);
               p += n;
             }),
             SHAPE(for (int y = 0; y < n; ++y) for (int x = 0; x <= y; ++x) at(y * n + x);),
             SHAPE(at(i - 3 < 0 ? 0 : i - 3);), SHAPE(if (i >= n) at(i - n);), SHAPE(at(i / 8 * n + i % 8);),
             SHAPE(at(i - (i & 3));), SHAPE(if (n > 0) at(i - i / n * n);),
       }) {
    SCOPED_TRACE(shape.text);
    Claim claim(shape);
    for (int n = -2; n < 40; ++n) {
      expect_sound(claim, n);
      if (n > 3) EXPECT_TRUE(claim.is_proved(n, claim.size_needed(n).value())) << "n = " << n;
    }
  }
}

TEST(RangeProofs, NeverPassAnIndexThatCanBeOutOfRange) {
  for (const Shape& shape : {
         SHAPE(if (i <= n) at(i - 1);), SHAPE(if (unsigned(i - 5) < unsigned(n)) at(i - 6);),
             SHAPE(for (int k = 0; k != 2 * (n & 31); k += 2) at(k);),
             SHAPE(for (signed char k = 120; k > 0 || k < -120 + n % 5; k = k + 1) at(k);),
             SHAPE(for (unsigned k = 1, trips = 0; trips < 35; k *= n, ++trips) at(int(k));),
             SHAPE(int p = 0; for (unsigned k = 0; k < 3 && p < 90; k += n > 20) at(p++);),
             SHAPE(int p = 0; for (int k = 0; k < n; ++k) {
               if (k % 3 == 0) continue;
               p += k;
             } at(p);),
             SHAPE(
                 int a = 0, b = 1; while (a < n) {
                   const int sum = a + b;
                   a = b;
                   b = sum;
                   at(b);
                 }),
             SHAPE(bool more = true; int k = 0; for (; more; ++k) more = k < n; at(k);),
             SHAPE(int k = i; while (k < n && k % 7 != 6)++ k; at(k + 1);),
             SHAPE(at(int(unsigned(i) * 0x10000000u + n));), SHAPE(at((i ^ n) >> 1);), SHAPE(at((n - i) % 5);),
             SHAPE(at(2 * i - (i & (n - 1)));), SHAPE(at((i - 3) - ((i - 3) & n));),
             SHAPE(if (n != 0) at((i - n) - (i - n) / n * n);),
             SHAPE(int p = 0; for (int s = 16; s > 0; s >>= 1) p = p + s < n ? p + s : p - i % 2; at(p);),
       }) {
    SCOPED_TRACE(shape.text);
    Claim claim(shape);
    for (int n = -9; n < 40; ++n) expect_sound(claim, n);
  }
}

LANEWISE_DEVICE_SUITE(ProvedKernels);

TEST_P(ProvedKernels, GetTheirChecksBackWhenALaunchNeedsThem) {
  const Kernel kernel = device().compile(cuda(R"(
    __global__ void k(int* data, int n) { for (int i = threadIdx.x; i < n; i += blockDim.x) data[i] += 1; })"));
  const auto whole = device().zeros<int>(6);
  device().run(kernel, groups(1).block(2), whole.view(0, 4), 4).wait();
  EXPECT_ERROR(device().run(kernel, groups(1).block(2), whole.view(0, 4), 5).wait(), Fault, "out of range");
  EXPECT_ERROR(device().run(kernel, groups(1).block(2), whole.view(0, 3), 4).wait(), Fault, "out of range");
  EXPECT_THAT(whole.download(), testing::ElementsAre(3, 3, 3, 2, 0, 0));
}

}  // namespace
}  // namespace lanewise::test
