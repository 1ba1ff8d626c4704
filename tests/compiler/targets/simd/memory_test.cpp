// The passes that move data from where the kernel put it: into registers, planes, and a thread's own cache.
#include <bit>
#include <random>

#include "compiler/targets/simd/fixture.hpp"

namespace lanewise::test {
namespace {

using Held = CpuTest;
using Planes = CpuTest;
using Strides = CpuTest;
using CachedTallies = CpuTest;

/// The body of a loop over `k`, as CUDA C++ and as a function that says whether to go on.
struct Trip {
  const char* text;
  bool (*run)(Word* row, Word t, Word k, Word& sum);
};

// One body serves the kernel and the host.
#define TRIP(...)                                                                                               \
  Trip {                                                                                                        \
    #__VA_ARGS__,                                                                                               \
        [](Word* row, [[maybe_unused]] Word t, Word k, [[maybe_unused]] Word& sum) { __VA_ARGS__ return true; } \
  }

constexpr Trip kTrips[] = {
    TRIP(row[0] += k; row[1] ^= row[0]; row[2] -= t;),
    TRIP(if ((t + k) % 3 == 0) row[1] = row[1] * 3 + k;),
    TRIP(if (k == t % 11) row[2] = k; sum += row[2];),
    TRIP(if (t % 5 == k) return false; row[0] += 7; if (row[0] % 4 == 0) return false; row[1] = k;),
    TRIP(row[0] += 1; row[(t + k) % 3] *= 3;),
    TRIP(for (Word j = 0; j < (t ^ k) % 4; ++j) row[0] = row[0] * 5 + j; sum += row[0]; if (k % 2) row[0] = 1;),
};

TEST_F(Held, ALoopsUpdatesReachMemoryOnEveryWayOut) {
  constexpr Word kThreads = 75;
  for (const Trip& trip : kTrips) {
    const Words start = table(4 * kThreads, [](Word i) { return i * i; });
    Words expected = start;
    for (Word t = 0; t < kThreads; ++t) {
      Word sum = 0;
      for (Word k = 0; k < t % 9 && trip.run(&expected[4 * t], t, k, sum); ++k) {
      }
      expected[4 * t + 3] = sum;
    }
    const auto rows = device().upload(start);
    device().run(device().compile(cuda(fmt::format(R"(using Word = unsigned;
      __device__ bool trip(Word* row, Word t, Word k, Word& sum) {{ {} return true; }}
      __global__ void update(Word* rows) {{
        Word t = threadIdx.x, sum = 0;
        for (Word k = 0; k < t % 9 && trip(rows + 4 * t, t, k, sum); ++k) {{}}
        rows[4 * t + 3] = sum;
      }})",
                                                   trip.text))),
                 groups(1).block(kThreads), rows);
    EXPECT_EQ(rows.download(), expected) << trip.text;
  }
}

TEST_F(Held, APlaceOutOfRangeReadsAsZeroAndFailsOnlyIfItIsReached) {
  const Source source = cuda(R"(__global__ void update(unsigned* places, unsigned* sums, unsigned trips, unsigned end) {
    unsigned t = threadIdx.x, sum = 0;
    for (unsigned k = 0; k < trips; ++k) {
      if (t + k % 2 < end) places[t] += 2;
      if (t + k / 3 < end) sum += places[t];
    }
    sums[t] = sum;
  })");
  const auto sums = device().zeros<Word>(64);
  const Kernel kernel = device().compile(source);
  device().run(kernel, groups(1).block(64), device().zeros<Word>(20), sums, 3U, 20U).wait();
  device().run(kernel, groups(1).block(64), device().zeros<Word>(20), sums, 3U, 21U);
  EXPECT_ERROR(device().wait(), Fault, "thread (20, 0, 0)");
  device().run(device().compile(source, {.faults = Faults::Contain}), groups(1).block(64), device().zeros<Word>(20),
               sums, 3U, 99U);
  EXPECT_EQ(sums.download(), table(64, [](Word t) { return t < 20 ? 12U : 0U; }));
}

TEST_F(Held, OtherThreadsSeeAnUpdateAfterABarrier) {
  const auto values = device().upload(table(64, [](Word t) { return t; }));
  device().run(device().compile(cuda(R"(__global__ void rotate(unsigned* values, unsigned trips) {
    for (unsigned k = 0; k < trips; ++k) {
      unsigned next = values[(threadIdx.x + 1) % 64];
      __syncthreads();
      values[threadIdx.x] = next;
      __syncthreads();
    }
  })")),
               groups(1).block(64), values, 5U);
  EXPECT_EQ(values.download(), table(64, [](Word t) { return (t + 5) % 64; }));
}

TEST_F(Planes, FieldsKeepTheirValuesHoweverTheyAreReached) {
  const std::pair<const char*, Word (*)(Word)> reads[] = {
      {"tile[t - 1].c", [](Word t) { return t == 0 ? 0 : 3 * t - 1; }},
      {"tile[99 - t].b + tile[7].a", [](Word t) { return 3 * (99 - t) + 1 + 21; }},
      {"tile[t + three].a", [](Word t) { return t < 97 ? 3 * t + 9 : 0; }},
      {"(&tile[t].a)[-2]", [](Word t) { return t == 0 ? 0 : 3 * t - 2; }},
      {"((unsigned*)tile)[t]", [](Word t) { return t; }},
      {"((unsigned*)tile)[3 * (t + 0x55555556u * (three - 2))]", [](Word t) { return 3 * t + 2; }},
      {"((unsigned short*)&tile[t].b)[0]", [](Word t) { return 3 * t + 1; }},
  };
  for (const auto& [text, expected] : reads) {
    const auto out = device().zeros<Word>(100);
    const Source source = cuda(fmt::format(R"(__global__ void read(unsigned* out, unsigned three) {{
      __shared__ struct {{ unsigned a, b, c; }} tile[100];
      int t = threadIdx.x;
      tile[t].a = 3 * t, tile[t].b = 3 * t + 1, tile[t].c = 3 * t + 2;
      __syncthreads();
      out[t] = {};
    }})",
                                           text));
    device().run(device().compile(source, {.faults = Faults::Contain}), groups(1).block(100), out, 3U);
    EXPECT_EQ(out.download(), table(100, expected)) << text;
  }
}

TEST_F(Strides, AStrideGivenAtRunTimeMayBeAnything) {
  constexpr Word kSize = 150;
  const Kernel kernel =
      device().compile(cuda(R"(__global__ void copy(const unsigned* in, unsigned* out, int from, int to) {
    int t = threadIdx.x;
    if (t % 7 != 0) out[t * to - 3] = in[t * from - 2] + 1;
  })"),
                       {.faults = Faults::Contain});
  const auto in = device().upload(table(kSize, [](Word i) { return 10 * i; }));
  for (const auto [from, to] : {std::pair{1, 1}, {1, 2}, {3, 1}, {0, 1}, {-1, 1}}) {
    Words expected(kSize + 1);
    for (int t = 0; t < 200; ++t) {
      const Word source = t * from - 2;
      if (t % 7 != 0 && Word(t * to - 3) < kSize) expected[t * to - 3] = (source < kSize ? 10 * source : 0) + 1;
    }
    const auto out = device().zeros<Word>(kSize + 1);
    device().run(kernel, groups(1).block(200), in, out.view(0, kSize), from, to);
    EXPECT_EQ(out.download(), expected) << from << " " << to;
  }
}

TEST_F(Strides, LanesThatAreFlippedOrCloseTogetherKeepTheirOwnElements) {
  constexpr Word kSize = 250;
  const Kernel kernel =
      device().compile(cuda(R"(__global__ void move(const unsigned* in, unsigned* out, unsigned flip, float scale) {
    __shared__ unsigned tile[256];
    unsigned t = threadIdx.x;
    tile[t ^ flip] = in[t ^ flip] + 1000 * in[int(t * scale)];
    __syncthreads();
    if (t % 5 != 0 && t / 16 != 3) out[t ^ flip] = tile[t ^ (flip / 2)];
  })"),
                       {.faults = Faults::Contain});
  const auto in = device().upload(table(kSize + 16, [](Word i) { return i; }));
  for (Word flip = 0; flip < 70; ++flip) {
    const Word start = flip % 3 == 0 ? flip % 16 : 0;
    const float scale = static_cast<float>(flip % 9) / 4;
    const auto at = [&](Word index) { return index < kSize ? start + index : 0; };
    Words expected(kSize + 16);
    for (Word t = 0; t < 256; ++t) {
      const Word writer = t ^ (flip / 2) ^ flip;
      if (t % 5 == 0 || t / 16 == 3 || (t ^ flip) >= kSize) continue;
      expected[start + (t ^ flip)] =
          at(writer ^ flip) + 1000 * at(static_cast<Word>(static_cast<float>(writer) * scale));
    }
    const auto out = device().zeros<Word>(kSize + 16);
    device().run(kernel, groups(1).block(256), in.view(start, kSize), out.view(start, kSize), flip, scale);
    ASSERT_EQ(out.download(), expected) << flip;
  }
}

TEST_F(CachedTallies, FloatsAreSummedWhetherOrNotUpdatesComeBackToALine) {
  constexpr Word kSize = 300001;
  constexpr Word kUpdates = 200000;
  const Kernel kernel =
      device().compile(cuda(R"(__global__ void add(const unsigned* places, float* sums, double* wide) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(sums + places[i], i % 4);
    atomicAdd(wide + places[i], 1);
  })"));
  std::mt19937 random(2);
  for (const Word run : {0, 1, 3, 100}) {
    const Words places =
        table(kUpdates, [&](Word i) { return run == 0 ? Word(random() % kSize) : kSize - 1 - i / run; });
    // The neighbours of the sums are signalling NaNs, which arithmetic would change.
    Words expected(kSize + 2, 0x7f800001);
    std::fill_n(expected.begin() + 1, kSize, 0);
    const auto words = device().upload(expected);
    std::vector<double> counts(kSize);
    for (Word i = 0; i < kUpdates; ++i) {
      Word& sum = expected[1 + places[i]];
      sum = std::bit_cast<Word>(std::bit_cast<float>(sum) + static_cast<float>(i % 4));
      counts[places[i]] += 1;
    }
    const auto wide = device().zeros<double>(kSize);
    device().run(kernel, groups(kUpdates / 200).block(200), device().upload(places), words.view(1, kSize).as<float>(),
                 wide);
    EXPECT_TRUE(words.download() == expected) << run;
    EXPECT_TRUE(wide.download() == counts) << run;
  }
}

/// The buffers start anywhere in a cache line, and the largest evicts entries all the time.
TEST_F(CachedTallies, NeighbouringFieldsGetEveryUpdateThatIsInRange) {
  constexpr Word kUpdates = 40000;
  const Kernel kernel = device().compile(cuda(R"(struct Cell { unsigned a, b, gap, c, d; };
    __global__ void spread(const int* places, unsigned* words) {
      unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
      Cell* cells = (Cell*)(words - 2);
      Cell& cell = cells[places[i]];
      atomicAdd(&cell.c, i);
      atomicSub(&cell.a, 1);
      atomicAdd(&cell.b, i % 2);
      atomicAdd(&cell.c, 5);
      if (i % 3 != 0) atomicAdd(&cell.d, 2);
      atomicAdd(&cells[blockIdx.x % 2].c, 1);
      atomicAdd(&cells[blockIdx.x % 2].d, i);
    })"),
                                         {.faults = Faults::Contain});
  std::mt19937 random(1);
  for (const Word size : {6, 1001, 16384, 16385, 700003}) {
    const auto places = table(kUpdates, [&](Word) { return static_cast<int>(random() % (size / 5 + 4)) - 1; });
    const Word start = size % 16;
    Words expected(start + size + 8, 9);
    const auto words = device().upload(expected);
    const auto add = [&](Word cell, Word field, Word amount) {
      if (const Word index = 5 * cell + field - 2; index < size) expected[start + index] += amount;
    };
    for (Word i = 0; i < kUpdates; ++i) {
      add(places[i], 0, ~0U);
      add(places[i], 1, i % 2);
      add(places[i], 3, i + 5);
      add(places[i], 4, i % 3 != 0 ? 2 : 0);
      add(i / 100 % 2, 3, 1);
      add(i / 100 % 2, 4, i);
    }
    device().run(kernel, groups(kUpdates / 100).block(100), device().upload(places), words.view(start, size));
    EXPECT_TRUE(words.download() == expected) << size;
  }
}

}  // namespace
}  // namespace lanewise::test
