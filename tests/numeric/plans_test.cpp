// The kernels that only large products reach, on products that are small enough to check. A device without matrix
// units runs the split ones through shuffles, which round to nearest where the units round toward zero.
#include <cstring>

#include "numeric/numbers.hpp"
#include "primitives/matmul/plan.hpp"

namespace lanewise::test {
namespace {

using namespace primitives;

using Floats = std::vector<float>;

/// An H100, as CUDA describes it.
DeviceInfo hopper() {
  DeviceInfo info{.kind = DeviceKind::Cuda, .is_gpu = true, .memory_bytes = 80ULL << 30, .compute_units = 132};
  info.limits = {.max_workgroup_bytes = 227 << 10, .max_buffer_bytes = info.memory_bytes};
  info.architecture = "sm_90";
  info.has_matrix_units = true;
  return info;
}

MatmulProblem problem_of(Scalar type, MatmulShape shape) {
  const auto [m, n, k] = std::array<unsigned, 3>{unsigned(shape.m), unsigned(shape.n), unsigned(shape.k)};
  return {.type = type, .product = {{k, 0}, {n, 0}, {n, 0}, m, n, k, 1, k, 1}, .a_contiguous = true, .alpha = 1};
}

TEST(MatmulPlans, SplitOnlyLongSumsOnMatrixUnits) {
  const auto plan = [](const DeviceInfo& info, MatmulShape shape) {
    return plan_product(info, problem_of(Scalar::F32, shape));
  };
  DeviceInfo info = hopper();
  EXPECT_EQ(plan(info, {4096, 4096, 4096}).method, Method::Warpgroups);
  EXPECT_EQ(plan(info, {4096, 4096, 100}).method, Method::Plain);
  EXPECT_GT(plan(info, {256, 256, 65536}).product.slices, 1);
  info.architecture = "sm_80";
  EXPECT_EQ(plan(info, {4096, 4096, 4096}).method, Method::Warps);
  info.memory_bytes = 1 << 29;
  EXPECT_EQ(plan(info, {4096, 4096, 4096}).method, Method::Plain);
  info = hopper();
  info.has_matrix_units = false;
  info.architecture = "sm_70";
  EXPECT_EQ(plan(info, {4096, 4096, 4096}).method, Method::Plain);
  info.limits.max_workgroup_bytes = 16 << 10;
  EXPECT_LE(plan(info, {31, 31, 31}).tile.slab_bytes(Scalar::F32), 16 << 10);
}

class Plans : public NumericTest {
 protected:
  /// The plans for large products that this device can run, with or without splitting.
  std::vector<MatmulPlan> plans(Scalar type, MatmulShape shape, bool split) const {
    DeviceInfo info = device().info();
    info.has_matrix_units = info.subgroup_size == 32;
    std::vector<MatmulPlan> found = plans_for(info, problem_of(type, shape));
    std::erase_if(found, [&](const MatmulPlan& plan) { return plan.splits() != split; });
    // Compiling them all would take too long where they are not used.
    if (!info.is_gpu && !found.empty()) found.resize(1);
    return found;
  }

  template <typename T>
  std::vector<T> multiply(const MatmulPlan& plan, const std::vector<T>& a, const std::vector<T>& b) const {
    const MatmulShape shape{plan.product.m, plan.product.n, plan.product.k};
    MatmulProblem problem = problem_of(*detail::kScalarOf<T>, shape);
    problem.a = device().upload(a);
    problem.b = device().upload(b);
    problem.c = device().upload(std::vector<T>(shape.m * shape.n, -7));
    Call call("matmul", device(), {});
    run_plan(call, problem, plan);
    return problem.c.as<T>().download();
  }
};
LANEWISE_ON_EVERY_DEVICE(Plans);

TEST_P(Plans, EveryPlainTileIsRight) {
  if (on(DeviceKind::Cpu)) GTEST_SKIP() << "skipped: the CPU has its own code";
  const MatmulShape shape{131, 135, 301};
  const auto check = [&]<typename T>(T) {
    const auto a = random_numbers<T>(shape.m * shape.k, 1);
    const auto b = random_numbers<T>(shape.k * shape.n, 2);
    const auto exact = exact_product(a, b, shape);
    for (const MatmulPlan& plan : plans(*detail::kScalarOf<T>, shape, false)) {
      EXPECT_LE(worst_error(multiply(plan, a, b), exact), 8 * kRoundoff<T>)
          << plan.tile.rows << " by " << plan.tile.columns;
    }
  };
  check(0.F);
  check(0.0);
}

class Splitting : public Plans {
 protected:
  static constexpr MatmulShape kShape{37, 50, 300};

  void SetUp() override {
    Plans::SetUp();
    if (!IsSkipped() && device().info().subgroup_size != 32)
      GTEST_SKIP() << "skipped: the device has no subgroups of 32";
  }

  /// Calls `check(split, plain)` with the results of each plan that splits, and of its plain tile alone.
  void compare(const Floats& a, const Floats& b, MatmulShape shape,
               const std::function<void(const Floats&, const Floats&)>& check) {
    const std::vector<MatmulPlan> splitting = plans(Scalar::F32, shape, true);
    ASSERT_FALSE(splitting.empty());
    for (const MatmulPlan& plan : splitting) {
      SCOPED_TRACE(testing::Message() << "method " << int(plan.method) << ", " << plan.tile.rows << " rows, "
                                      << plan.product.slices << " slices");
      check(multiply(plan, a, b), multiply({Method::Plain, plan.fallback, plan.product}, a, b));
    }
  }

  void expect_split(const char* what, const Floats& a, const Floats& b, MatmulShape shape = kShape) {
    SCOPED_TRACE(what);
    const std::vector<Exact> exact = exact_product(a, b, shape);
    compare(a, b, shape, [&](const Floats& split, const Floats& plain) {
      EXPECT_TRUE(split != plain);
      EXPECT_LE(worst_error(split, exact), worst_error(plain, exact));
    });
  }

  void expect_plain(const char* what, const Floats& a, const Floats& b) {
    SCOPED_TRACE(what);
    const std::vector<Exact> exact = exact_product(a, b, kShape);
    compare(a, b, kShape, [&](const Floats& split, const Floats& plain) {
      EXPECT_EQ(std::memcmp(split.data(), plain.data(), split.size() * sizeof(float)), 0);
      EXPECT_LE(worst_error(split, exact), 64 * kRoundoff<float>);
    });
  }

  /// A random A or B, whose numbers then pass through `change(number, line, index)`.
  static Floats left(const std::function<float(float, std::size_t, std::size_t)>& change) {
    Floats a = random_numbers<float>(kShape.m * kShape.k, 1);
    for (std::size_t i = 0; i < a.size(); ++i) a[i] = change(a[i], i / kShape.k, i % kShape.k);
    return a;
  }
  static Floats right(const std::function<float(float, std::size_t, std::size_t)>& change) {
    Floats b = random_numbers<float>(kShape.k * kShape.n, 2);
    for (std::size_t i = 0; i < b.size(); ++i) b[i] = change(b[i], i % kShape.n, i / kShape.n);
    return b;
  }
  static float same(float x, std::size_t /*line*/, std::size_t /*index*/) { return x; }
};
LANEWISE_ON_EVERY_DEVICE(Splitting);

TEST_P(Splitting, IsNoLessAccurateThanPlainArithmetic) {
  const auto magnitude = [](float x, auto, auto) { return std::abs(x); };
  const auto near_one = [](float x, auto, auto) { return 1 + x / 16; };
  const auto by_line = [](float x, std::size_t line, auto) { return std::ldexp(x, int(line % 9) * 10 - 40); };
  expect_split("both signs", left(same), right(same));
  expect_split("one sign", left(magnitude), right(magnitude));
  expect_split("near one", left(near_one), right(near_one));
  expect_split("lines of many sizes", left(by_line), right(by_line));
  expect_split("half zeros", left([](float x, auto, auto) { return std::max(x, 0.F); }), right(same));
  expect_split("a row of zeros", left([](float x, std::size_t row, auto) { return row == 5 ? 0 : x; }), right(same));
  for (const MatmulShape shape : {MatmulShape{130, 258, 257}, MatmulShape{20, 22, 4100}}) {
    expect_split("other shapes", random_numbers<float>(shape.m * shape.k, 3),
                 random_numbers<float>(shape.k * shape.n, 4), shape);
  }
}

TEST_P(Splitting, LeavesHarmfulInputsToPlainArithmetic) {
  const auto one_is = [](float value) {
    return [=](float x, std::size_t line, std::size_t index) { return line == 20 && index == 299 ? value : x; };
  };
  const auto scaled = [](int exponent) { return [=](float x, auto, auto) { return std::ldexp(x, exponent); }; };
  const auto ramp = [](int sign) {
    return [=](float x, auto, std::size_t index) { return std::ldexp(x, sign * int(index % 60)); };
  };
  expect_plain("infinity", left(one_is(kInfinity)), right(same));
  expect_plain("NaN", left(same), right(one_is(kNan)));
  expect_plain("one term dominates", left(one_is(1000)), right(one_is(1000)));
  expect_plain("huge", left(scaled(100)), right(same));
  expect_plain("a wide range", left(ramp(1)), right(ramp(-1)));
  expect_plain("few terms", left([](float x, auto, std::size_t index) { return index % 40 == 0 ? x : 0; }),
               right(same));
  expect_plain("lines that hardly meet", left([](float x, auto, std::size_t index) { return index <= 150 ? x : 0; }),
               right([](float x, auto, std::size_t index) { return index >= 150 ? x : 0; }));
  // Vulkan drivers may flush subnormals, and plain arithmetic is then no nearer the reference.
  if (!on(DeviceKind::Vulkan)) expect_plain("subnormals", left(scaled(-128)), right(scaled(40)));
}

TEST_P(Splitting, JudgesEachSquareAlone) {
  const MatmulShape shape{130, 50, 300};
  Floats a = random_numbers<float>(shape.m * shape.k, 1);
  a.back() = kInfinity;
  const Floats b = right(same);
  const std::vector<Exact> exact = exact_product(a, b, shape);
  compare(a, b, shape, [&](const Floats& split, const Floats& plain) {
    const auto edge = static_cast<std::ptrdiff_t>(kSquare * shape.n);
    EXPECT_FALSE(std::equal(split.begin(), split.begin() + edge, plain.begin()));
    EXPECT_TRUE(std::equal(split.begin() + edge, split.end(), plain.begin() + edge));
    EXPECT_LE(worst_error(split, exact), 8 * kRoundoff<float>);
  });
}

TEST_P(Splitting, KeepsIntegersAndTheIdentityExact) {
  const auto expect_exact = [&](const Floats& a, const Floats& b) {
    const std::vector<Exact> exact = exact_product(a, b, kShape);
    compare(a, b, kShape, [&](const Floats& split, const Floats&) { EXPECT_EQ(worst_error(split, exact), 0); });
  };
  const auto identity = [](float, std::size_t line, std::size_t index) { return line == index ? 1.F : 0.F; };
  const auto integers = [](int low, int high) { return random_integers<float>(kShape.k * kShape.n, high, low, high); };
  expect_exact(integers(0, 230), integers(0, 231));
  expect_exact(integers(-6000, 6000), integers(-9, 9));
  expect_exact(left(identity), right(same));
  expect_exact(left(same), right(identity));
}

}  // namespace
}  // namespace lanewise::test
