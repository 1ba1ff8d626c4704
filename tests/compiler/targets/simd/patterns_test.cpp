// Random kernels whose indices have the patterns that the vectorizer looks for, and edges where its guesses fail.
// LANEWISE_RANDOM_PROGRAMS sets how many run, and LANEWISE_RANDOM_SEED the first seed.
#include <cstdlib>
#include <functional>
#include <random>

#include "compiler/targets/simd/fixture.hpp"

namespace lanewise::test {
namespace {

constexpr Word kTile = 600;
constexpr Word kOwn = 24;

struct Place {
  Word x, y, local, trip;
};

/// An unsigned expression, as CUDA C++ and as a function.
struct Term {
  std::string text;
  std::function<Word(const Place&)> value;
};

enum class Memory : std::uint8_t { Buffer, Shared, Private };

/// Sums `fields` elements, `gap` apart, on each of `trips` trips.
struct Read {
  Memory memory;
  Term condition, trips, index;
  bool is_signed;
  Word fields, gap;
};

int as_int(Word word) { return static_cast<int>(word); }

struct Operator {
  const char* text;
  Word (*apply)(Word, Word);
};

constexpr Operator kOperators[] = {
    {"({} + {})", [](Word a, Word b) { return a + b; }},
    {"({} - {})", [](Word a, Word b) { return a - b; }},
    {"({1} - {0})", [](Word a, Word b) { return b - a; }},
    {"({} * {})", [](Word a, Word b) { return a * b; }},
    {"({} / {})", [](Word a, Word b) { return a / b; }},
    {"({} % {})", [](Word a, Word b) { return a % b; }},
    {"unsigned(int({}) / int({}))", [](Word a, Word b) { return Word(std::int64_t{as_int(a)} / as_int(b)); }},
    {"unsigned(int({}) % int({}))", [](Word a, Word b) { return Word(std::int64_t{as_int(a)} % as_int(b)); }},
    {"({} & ({} - 1))", [](Word a, Word b) { return a & (b - 1); }},
    {"({} & ~({} - 1))", [](Word a, Word b) { return a & ~(b - 1); }},
    {"({} ^ {})", [](Word a, Word b) { return a ^ b; }},
    {"({} >> ({} & 7))", [](Word a, Word b) { return a >> (b & 7); }},
    {"unsigned(abs(int({} - {})))", [](Word a, Word b) { return as_int(a - b) < 0 ? b - a : a - b; }},
    {"({0} > {1} ? {0} - {1} : 0u)", [](Word a, Word b) { return a > b ? a - b : 0; }},
    {"min({}, {})", [](Word a, Word b) { return std::min(a, b); }},
    {"unsigned(max(int({} - {}), 0))", [](Word a, Word b) { return Word(std::max(as_int(a - b), 0)); }},
    {"({0} >= {1} ? {0} - {1} : {0})", [](Word a, Word b) { return a >= b ? a - b : a; }},
};

class Pattern {
 public:
  explicit Pattern(Word seed) : random_(seed) {
    block = pick<Dim3>({{64}, {256}, {16, 16}, {8, 8}, {32, 4}, {4, 8}, {1}, {5}, {12, 3}, {100}, {16}});
    grid = {1 + below(5), 1 + below(2)};
    bytes = pick<Word>({4, 4, 4, 1, 2, 8});
    size = pick<Word>({40, 700, 5000});
    scalars = {pick<Word>({1, 3, 16, 37, 64, 100, 256}), pick<Word>({2, 7, 32, 0xffffffff, 0xfffffff0, 0x7ffffff0})};
    uses_groups_ = below(2) == 0;
    for (int i = 0; i < 6; ++i) reads_.push_back(read());
    stores_ = condition();
    pitch_ = pick<Word>({1, 2, 3, 4, 8, 17, 40});
    stored_ = 1 + below(std::min<Word>(pitch_, 8));
    store_order_ = below(3);
  }

  Dim3 block, grid;
  Word bytes, size;
  std::array<Word, 2> scalars;

  Word threads() const { return grid.volume() * block.volume(); }
  /// The last few stores fall outside.
  Word rows_size() const { return threads() * pitch_ - (size == 40 && threads() > 2 ? 2 : 0); }
  std::uint64_t element(Word index) const { return (index + 1ULL) * 0x9e3779b97f4a7c15 >> (64 - 8 * bytes); }

  std::string source() const {
    std::string text = fmt::format(R"(using T = uint{}_t;
__global__ void pattern(const T* in, unsigned* sums, T* rows, unsigned a, unsigned b) {{
  unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  unsigned id = y * {}u + x, sum = 0, trip = 0;
  T own[{}];
  for (int i = 0; i < {}; ++i) own[i] = id + i;
)",
                                   8 * bytes, grid.x * block.x, kOwn, kOwn);
    if (uses_groups_) {
      text += fmt::format(R"(  unsigned local = threadIdx.y * blockDim.x + threadIdx.x;
  __shared__ T tile[{0}];
  for (unsigned i = local; i < {0}; i += {1}) tile[i] = i * 3;
  __syncthreads();
)",
                          kTile, block.volume());
    }
    for (const Read& read : reads_) {
      text +=
          fmt::format("  trip = 0;\n  if ({}) for (; trip < {}; ++trip) {{\n", read.condition.text, read.trips.text);
      for (Word field = 0; field < read.fields; ++field) {
        text +=
            fmt::format("    sum = sum * 31 + {}[{}({} + {}u)];\n", std::array{"in", "tile", "own"}[int(read.memory)],
                        read.is_signed ? "int" : "unsigned", read.index.text, field * read.gap);
      }
      text += "  }\n";
    }
    text += fmt::format(
        "  sums[id] = sum;\n  trip = 0;\n  if ({}) for (unsigned i = 0; i < {}; ++i) rows[{} * {} + i] = sum + "
        "i;\n}}\n",
        stores_.text, stored_,
        std::array{std::string("id"), fmt::format("({} - id)", threads() - 1),
                   fmt::format("((id + a) % {})", threads())}[store_order_],
        pitch_);
    return text;
  }

  /// Returns whether every access was in range.
  bool evaluate(Word id, Word& sum, std::vector<std::uint64_t>& rows) const {
    Place place{id % (grid.x * block.x), id / (grid.x * block.x)};
    place.local = place.y % block.y * block.x + place.x % block.x;
    const std::uint64_t mask = ~0ULL >> (64 - 8 * bytes);
    bool in_range = true;
    for (const Read& read : reads_) {
      place.trip = 0;
      if (read.condition.value(place) == 0) continue;
      for (; place.trip < read.trips.value(place); ++place.trip) {
        for (Word field = 0; field < read.fields; ++field) {
          const Word index = read.index.value(place) + field * read.gap;
          const bool fits = index < std::array{size, kTile, kOwn}[int(read.memory)];
          in_range &= fits;
          sum =
              sum * 31 +
              (fits ? std::array<std::uint64_t, 3>{element(index), index * 3, id + index}[int(read.memory)] & mask : 0);
        }
      }
    }
    place.trip = 0;
    const Word row = std::array{id, threads() - 1 - id, (id + scalars[0]) % threads()}[store_order_];
    for (Word i = 0; i < stored_ && stores_.value(place) != 0; ++i) {
      in_range &= row * pitch_ + i < rows.size();
      if (row * pitch_ + i < rows.size()) rows[row * pitch_ + i] = (sum + i) & mask;
    }
    return in_range;
  }

 private:
  Word below(std::size_t limit) { return random_() % limit; }

  template <typename T>
  T pick(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

  static Term constant(Word number) {
    return {fmt::format("{}u", number), [=](const Place&) { return number; }};
  }

  static Term combine(const Operator& by, const Term& a, const Term& b) {
    return {fmt::format(fmt::runtime(by.text), a.text, b.text),
            [=](const Place& at) { return by.apply(a.value(at), b.value(at)); }};
  }

  /// The same in all threads, and never zero.
  Term shared() {
    const Word which = below(5);
    if (which >= 2) return constant(pick<Word>({1, 2, 3, 4, 5, 8, 16, 17, 32, 33, 64, 200}));
    return {which == 0 ? "a" : "b", [number = scalars[which]](const Place&) { return number; }};
  }

  Term id() {
    const Word which = below(5);
    if (which == 0) return {"y", &Place::y};
    if (which == 1 && uses_groups_) return {"local", &Place::local};
    return {"x", &Place::x};
  }

  Term term(Word depth) {
    if (depth == 0) return id();
    const Term first = term(depth - 1);
    if (below(4) == 0) return combine(kOperators[0], first, term(below(depth)));
    return combine(kOperators[below(std::size(kOperators))], first, shared());
  }

  Term condition() {
    if (below(3) == 0) return constant(1);
    const Term first = term(below(2));
    const Operator below_it{"({} < {})", [](Word a, Word b) { return Word{a < b}; }};
    const Operator from_it{"(int({}) >= int({}))", [](Word a, Word b) { return Word{as_int(a) >= as_int(b)}; }};
    return combine(below(2) == 0 ? below_it : from_it, first, shared());
  }

  Read read() {
    Read made{.memory = below(8) == 0                   ? Memory::Private
                        : uses_groups_ && below(2) == 0 ? Memory::Shared
                                                        : Memory::Buffer,
              .condition = condition(),
              .trips = constant(1),
              .index = term(below(4)),
              .is_signed = below(2) == 0,
              .fields = pick<Word>({1, 1, 2, 3, 4}),
              .gap = pick<Word>({1, 1, 1, 2})};
    if (below(2) == 0) made.index = combine(kOperators[3], made.index, shared());
    if (below(3) != 0) return made;
    made.trips = combine(kOperators[5], below(2) == 0 ? shared() : id(), constant(41));
    const Term trip{"trip", &Place::trip};
    made.index = combine(kOperators[0], made.index, below(2) == 0 ? trip : combine(kOperators[3], trip, shared()));
    made.fields = 1;
    return made;
  }

  std::mt19937 random_;
  bool uses_groups_;
  std::vector<Read> reads_;
  Term stores_;
  Word pitch_, stored_, store_order_;
};

class Patterns : public CpuTest {
 protected:
  template <typename T>
  /// A precompiled kernel knows neither its block size nor which checks will pass.
  void check(const Pattern& pattern, Faults faults, bool is_precompiled) {
    Words sums(pattern.threads());
    std::vector<std::uint64_t> rows(pattern.rows_size());
    bool in_range = true;
    for (Word id = 0; id < pattern.threads(); ++id) in_range &= pattern.evaluate(id, sums[id], rows);

    const auto in = device().upload(table(pattern.size, [&](Word i) { return static_cast<T>(pattern.element(i)); }));
    const auto got_sums = device().zeros<Word>(sums.size());
    const auto got_rows = device().zeros<T>(rows.size());
    const Source source = cuda(pattern.source());
    const CompileOptions options{.faults = faults};
    device().run(
        is_precompiled ? device().load(Package::compile(source, {"cpu"}, options)) : device().compile(source, options),
        groups(pattern.grid.x, pattern.grid.y).block(pattern.block.x, pattern.block.y), in, got_sums, got_rows,
        pattern.scalars[0], pattern.scalars[1]);
    if (faults == Faults::Report && !in_range) EXPECT_THROW(device().wait(), Error);
    EXPECT_EQ(got_sums.download(), sums);
    EXPECT_EQ(got_rows.download(), std::vector<T>(rows.begin(), rows.end()));
  }
};

Word setting(const char* name, Word otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoul(text) : otherwise;
}

TEST_F(Patterns, AgreeWithOneThreadAtATime) {
  const Word first = setting("LANEWISE_RANDOM_SEED", 0);
  for (Word seed = first; seed < first + setting("LANEWISE_RANDOM_PROGRAMS", 24); ++seed) {
    const Pattern pattern(seed);
    SCOPED_TRACE(fmt::format("seed {}: block {}x{}, a = {}, b = {}\n{}", seed, pattern.block.x, pattern.block.y,
                             pattern.scalars[0], pattern.scalars[1], pattern.source()));
    const Faults faults = seed % 2 == 0 ? Faults::Contain : Faults::Report;
    const bool is_precompiled = seed % 5 == 4;
    if (pattern.bytes == 1) check<std::uint8_t>(pattern, faults, is_precompiled);
    if (pattern.bytes == 2) check<std::uint16_t>(pattern, faults, is_precompiled);
    if (pattern.bytes == 4) check<std::uint32_t>(pattern, faults, is_precompiled);
    if (pattern.bytes == 8) check<std::uint64_t>(pattern, faults, is_precompiled);
  }
}

}  // namespace
}  // namespace lanewise::test
