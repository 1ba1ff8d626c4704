// Pieces that are written in a form of their own: as scalar code, with patched edges, or one sum at a time.
#include "compiler/targets/simd/fixture.hpp"

namespace lanewise::test {
namespace {

using Singly = CpuTest;
using Edges = CpuTest;
using Chains = CpuTest;

constexpr const char* kWavefront = R"(__global__ void front(unsigned* cells, unsigned* last, int reach) {{
  constexpr int kSide = {};
  __shared__ unsigned table[(kSide + 1) * 40];
  int t = threadIdx.x;
  for (int i = t; i < (kSide + 1) * 40; i += kSide) table[i] = i + blockIdx.x;
  __syncthreads();
  for (int step = 0; step < kSide; ++step) {{
    if (t <= step) {{
      int at = (step - t + 1) * 40 + t + 1;
      table[at] = table[at - 41] * 3 + max(table[at - 40], table[at - 1]) + cells[(step - t) * reach + t];
    }}
    __syncthreads();
  }}
  last[blockIdx.x * kSide + t] = table[(kSide - t) * 40 + t + 1];
}})";

TEST_F(Singly, ADiagonalAdvancesThroughATile) {
  constexpr Word kGroups = 3;
  const Words cells = table(1600, [](Word i) { return i * i; });
  for (const Word side : {5, 16, 32}) {
    Words expected;
    for (Word group = 0; group < kGroups; ++group) {
      Words tile = table((side + 1) * 40, [&](Word i) { return i + group; });
      for (Word y = 0; y < side; ++y) {
        for (Word x = 0, at = 40 * y + 41; x + y < side; ++x, ++at)
          tile[at] = tile[at - 41] * 3 + std::max(tile[at - 40], tile[at - 1]) + cells[y * 33 + x];
      }
      for (Word t = 0; t < side; ++t) expected.push_back(tile[(side - t) * 40 + t + 1]);
    }
    const auto last = device().zeros<Word>(expected.size());
    device().run(device().compile(cuda(fmt::format(kWavefront, side))), groups(kGroups).block(side),
                 device().upload(cells), last, 33);
    EXPECT_EQ(last.download(), expected) << side;
  }
}

TEST_F(Singly, AFaultNamesItsOwnThread) {
  // With no step between rows, only the last thread reads past the end.
  device().run(device().compile(cuda(fmt::format(kWavefront, 16))), groups(1).block(16), device().zeros<Word>(15),
               device().zeros<Word>(16), 0);
  EXPECT_ERROR(device().wait(), Fault, ":10", "(15, 0, 0)");
}

TEST_F(Edges, ClampedIndicesKeepTheirValuesThroughALoop) {
  const Kernel kernel = device().compile(
      cuda(R"(__global__ void blur(const unsigned* in, unsigned* out, int width, int reach, int layers) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, row = threadIdx.y * width, plane = blockDim.y * width;
    if (x >= width) return;
    int here = row + x, left = row + max(x - reach, 0), right = x + reach >= width ? here : here + reach;
    for (int layer = 0; layer < layers; ++layer, here += plane, left += plane, right += plane)
      out[here] = in[left] + 3 * in[here] + 5 * in[right];
    out[here] = 7 * in[left] + in[here] + in[right];
  })"));
  const Words in = table(4 * 4 * 128, [](Word i) { return i * i + 1; });
  for (const auto [width, reach, layers] : {std::array{128, 1, 3}, {70, 3, 0}, {64, 4, 1}, {9, 2, 2}, {100, 40, 2}}) {
    const Words expected = table(4 * width * (layers + 1), [&](Word here) {
      const int x = static_cast<int>(here) % width;
      const Word left = in[here - std::min(x, reach)];
      const Word right = in[x + reach >= width ? here : here + reach];
      return std::cmp_less(here, 4 * width * layers) ? left + 3 * in[here] + 5 * right : 7 * left + in[here] + right;
    });
    for (const Word block : {8, 64}) {
      const auto out = device().zeros<Word>(expected.size());
      device().run(kernel, groups((width + block - 1) / block).block(block, 4),
                   device().upload(Words(in.begin(), in.begin() + std::ssize(expected))), out, width, reach, layers);
      EXPECT_EQ(out.download(), expected) << width << " wide, in blocks of " << block;
    }
  }
}

TEST_F(Edges, LanesLeaveACountedLoopOnTheirOwnTrips) {
  const Kernel kernel = device().compile(cuda(R"(__global__ void walk(unsigned* out, unsigned start, unsigned end) {
    unsigned sum = 0;
    for (unsigned i = start + threadIdx.x; i < end; i += 70) sum = sum * 3 + (i ^ sum >> 7);
    out[threadIdx.x] = sum;
  })"));
  for (const auto [start, end] :
       {std::array<Word, 2>{0, 700}, {5, 333}, {0, 9}, {0xfffffff0, 200}, {0x7fffff00, 0x80000021}}) {
    const auto out = device().zeros<Word>(64);
    device().run(kernel, groups(1).block(64), out, start, end);
    const auto sum_of = [&](Word t) {
      Word sum = 0;
      for (Word i = start + t; i < end; i += 70) sum = sum * 3 + (i ^ sum >> 7);
      return sum;
    };
    EXPECT_EQ(out.download(), table(64, sum_of)) << start << " to " << end;
  }
}

TEST_F(Chains, ATileWithMoreSumsThanRegisters) {
  const auto a = table(48 * 12, [](Word i) { return static_cast<float>(i % 7) - 2; });
  const auto b = table(48 * 12, [](Word i) { return static_cast<float>(i % 11) - 6; });
  const auto c = device().zeros<float>(48 * 48);
  device().run(device().compile(cuda(R"(__global__ void product(const float* a, const float* b, float* c, int depth) {
    __shared__ float left[4][48], top[4][48];
    int t = threadIdx.x, row = t / 8 * 6, column = t % 8 * 6;
    float sums[6][6] = {};
    for (int start = 0; start < depth; start += 4) {
      for (int i = t; i < 4 * 48; i += 64) left[i / 48][i % 48] = a[start * 48 + i], top[i / 48][i % 48] = b[start * 48 + i];
      __syncthreads();
      for (int k = 0; k < 4; ++k)
        for (int i = 0; i < 6; ++i)
          for (int j = 0; j < 6; ++j) sums[i][j] += left[k][row + i] * top[k][column + j];
      __syncthreads();
    }
    for (int i = 0; i < 36; ++i) c[(row + i / 6) * 48 + column + i % 6] = sums[i / 6][i % 6];
  })")),
               groups(1).block(64), device().upload(a), device().upload(b), c, 12);
  const auto sum_of = [&](Word at) {
    float sum = 0;
    for (Word k = 0; k < 12; ++k) sum += a[k * 48 + at / 48] * b[k * 48 + at % 48];
    return sum;
  };
  EXPECT_EQ(c.download(), table(48 * 48, sum_of));
}

}  // namespace
}  // namespace lanewise::test
