// Loops whose checks no launch can prove. Settling those before the loop, and reading ahead, must change neither the
// results nor which launches fault.
#include <climits>
#include <numeric>
#include <random>

#include "support/devices.hpp"

namespace lanewise::test {
namespace {

/// What one thread is given. All arithmetic wraps, as in the kernels.
struct Walk {
  unsigned first;
  unsigned step;
  int count;
  int rows;
};

constexpr int kItems = 1000;

/// Follows a kernel on the host.
struct Model {
  unsigned at(std::int64_t index) {
    const bool inside = index >= 0 && index < kItems;
    faults |= !inside;
    return inside ? items[index] : 0;
  }
  unsigned at_int(unsigned index) { return at(static_cast<int>(index)); }
  void add(unsigned value) { hash = hash * 31 + value; }

  const std::vector<unsigned>& items;
  unsigned hash = 0;
  bool faults = false;
};

struct Shape {
  const char* loop;
  void (*follow)(Model& m, Walk w);
};

// UNROLL makes a software device read ahead too.
constexpr Shape kShapes[] = {
    {"UNROLL for (int i = 0; i < w.count; ++i) ADD(items[int(w.first + i * w.step)]);",
     [](Model& m, Walk w) {
       for (int i = 0; i < w.count; ++i) m.add(m.at_int(w.first + i * w.step));
     }},
    {"for (int i = 0; i < w.count; ++i) ADD(items[w.first - i]);",
     [](Model& m, Walk w) {
       for (int i = 0; i < w.count; ++i) m.add(m.at(w.first - i));
     }},
    {"const unsigned* p = items + int(w.first); for (int i = 0; i < w.count; ++i, p += int(w.step)) ADD(*p);",
     [](Model& m, Walk w) {
       for (std::int64_t i = 0; i < w.count; ++i) m.add(m.at(static_cast<int>(w.first) + i * static_cast<int>(w.step)));
     }},
    {"for (int i = w.first; i < int(w.first) / 2 + 450 && i > -99; i += 32) ADD(items[i]);",
     [](Model& m, Walk w) {
       for (int i = static_cast<int>(w.first); i < static_cast<int>(w.first) / 2 + 450 && i > -99; i += 32)
         m.add(m.at(i));
     }},
    {"UNROLL for (int i = w.first % 1024; i < w.count * 99; i += 32) ADD(items[items[i]]);",
     [](Model& m, Walk w) {
       for (int i = static_cast<int>(w.first % 1024); i < w.count * 99; i += 32) m.add(m.at(m.at(i)));
     }},
    {"for (int r = 0; r < w.rows; ++r) for (int i = 0; i < w.count; ++i) ADD(items[int(w.first + r * w.step - i)]);",
     [](Model& m, Walk w) {
       for (int r = 0; r < w.rows; ++r) {
         for (int i = 0; i < w.count; ++i) m.add(m.at_int(w.first + r * w.step - i));
       }
     }},
    {"UNROLL for (int i = 0; i < w.count; ++i) ADD(w.first + i * w.step < 1002 ? items[w.first + i * w.step] : 7);",
     [](Model& m, Walk w) {
       for (int i = 0; i < w.count; ++i) m.add(w.first + i * w.step < 1002 ? m.at(w.first + i * w.step) : 7);
     }},
    {R"(UNROLL for (int i = 0; i < w.count; ++i) {
          if (i == w.rows) continue;
          const unsigned item = items[w.first + i];
          if (item % 3 == 0) ADD(items[item + hash % 2]);
        })",
     [](Model& m, Walk w) {
       for (int i = 0; i < w.count; ++i) {
         if (i == w.rows) continue;
         if (const unsigned item = m.at(w.first + i); item % 3 == 0) m.add(m.at(item + m.hash % 2));
       }
     }},
    {"for (int i = 0; i < w.count; ++i) { if (items[w.first + i] % 4 == 0) break; ADD(i); }",
     [](Model& m, Walk w) {
       for (int i = 0; i < w.count && m.at(w.first + i) % 4 != 0; ++i) m.add(i);
     }},
};

/// Mostly near an end of the items, or of the integers.
Walk random_walk(std::mt19937& random) {
  const auto near = [&](std::initializer_list<unsigned> places) -> unsigned {
    return places.begin()[random() % places.size()] + random() % 25 - 12;
  };
  return {near({0, 400, 400, kItems, kItems, INT_MAX}), near({0, 0, 0, 0, 90, 1U << 30, INT_MAX}),
          static_cast<int>(random() % 14) - 1, static_cast<int>(random() % 4)};
}

LANEWISE_DEVICE_SUITE(CheckedLoops);

TEST_P(CheckedLoops, ReadAndFaultAsWritten) {
  std::mt19937 random(1);
  std::vector<unsigned> items(kItems);
  for (unsigned& item : items) item = random() % (kItems + 20);
  // What lies around the items would show if it were read.
  const auto room = device().zeros<unsigned>(3 * kItems);
  room.fill(0xbad);
  room.view(kItems, kItems).write(items);
  for (const Shape& shape : kShapes) {
    SCOPED_TRACE(shape.loop);
    const Kernel kernel = device().compile(cuda(fmt::format(R"(
      #define UNROLL _Pragma("unroll 4")
      #define ADD(value) hash = hash * 31 + (value)
      struct Walk {{ unsigned first, step; int count, rows; }};
      __global__ void k(const unsigned* items, const Walk* walks, unsigned* out) {{
        const Walk w = walks[global_id_x];
        unsigned hash = 0;
        {}
        out[global_id_x] = hash;
      }})",
                                                            shape.loop)));
    const auto check = [&](const std::vector<Walk>& walks) {
      std::vector<unsigned> expected;
      bool faults = false;
      for (const Walk& walk : walks) {
        Model model{items};
        shape.follow(model, walk);
        expected.push_back(model.hash);
        faults |= model.faults;
      }
      const auto out = device().zeros<unsigned>(walks.size());
      device().run(kernel, groups(walks.size() / 16).block(16), room.view(kItems, kItems), device().upload(walks), out);
      if (faults) {
        EXPECT_ERROR(device().wait(), Fault, "out of range");
      }
      EXPECT_EQ(out.download(), expected);
    };

    std::vector<Walk> walks(1024);
    for (Walk& walk : walks) walk = random_walk(random);
    check(walks);
    const auto faulty = std::ranges::partition(walks, [&](const Walk& walk) {
      Model model{items};
      shape.follow(model, walk);
      return !model.faults;
    });
    const std::vector<Walk> sound(walks.begin(), walks.begin() + (faulty.begin() - walks.begin()) / 16 * 16);
    ASSERT_GE(sound.size(), 64);
    check(sound);
    for (const Walk& walk : std::span(faulty.begin(), std::min<std::size_t>(faulty.size(), 12))) {
      std::vector<Walk> few(sound.begin(), sound.begin() + 16);
      few[random() % 16] = walk;
      check(few);
    }
  }
}

TEST_P(CheckedLoops, AShortLengthFollowsItsArgumentFromLaunchToLaunch) {
  const Kernel kernel = device().compile(cuda(R"(
    __global__ void k(const int* in, int* out, int n, int radius) {
      int sum = 0;
      for (int d = -radius; d <= radius; ++d) sum += unsigned(global_id_x + d) < n ? in[global_id_x + d] : 0;
      out[global_id_x] = sum / (2 * radius + 1) + 100 % (radius + 1);
    })"));
  constexpr int kCount = 1 << 16;
  std::vector<int> in(kCount);
  std::iota(in.begin(), in.end(), 5);
  const auto from = device().upload(in);
  const auto out = device().zeros<int>(kCount);
  for (const int radius : {2, 1, 9, 0, 2, 10, 3, 4, 5, 6, 1}) {
    device().run(kernel, groups(kCount / 128).block(128), from, out, kCount, radius);
    std::vector<int> expected;
    for (int i = 0; i < kCount; ++i) {
      const int sum =
          std::accumulate(in.begin() + std::max(i - radius, 0), in.begin() + std::min(i + radius + 1, kCount), 0);
      expected.push_back(sum / (2 * radius + 1) + 100 % (radius + 1));
    }
    EXPECT_TRUE(out.download() == expected) << "radius " << radius;
  }
}

}  // namespace
}  // namespace lanewise::test
