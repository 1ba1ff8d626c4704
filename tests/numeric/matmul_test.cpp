#include "numeric/numbers.hpp"

namespace lanewise::test {
namespace {

using testing::Each;
using testing::ElementsAre;

std::size_t place_of(const MatrixLayout& layout, std::size_t matrix, std::size_t row, std::size_t column) {
  if (layout.transposed) std::swap(row, column);
  return matrix * *layout.batch_stride + row * *layout.leading + column;
}

/// Gives the layout `gap` spare numbers after each stored row and each matrix, and returns the numbers it then needs.
std::size_t spread(MatrixLayout& layout, std::size_t rows, std::size_t columns, std::size_t batch, std::size_t gap) {
  if (layout.transposed) std::swap(rows, columns);
  layout.leading = columns + gap;
  layout.batch_stride = layout.batch_stride.value_or(rows * *layout.leading + gap);
  return (batch - 1) * *layout.batch_stride + rows * *layout.leading;
}

class Matmul : public NumericTest {
 protected:
  /// Checks every result, and that the gaps between them keep their numbers.
  template <typename T>
  void check(MatmulShape shape, MatmulOptions options = {}, std::size_t gap = 0) {
    const auto [m, n, k] = shape;
    SCOPED_TRACE(testing::Message() << m << " by " << n << " by " << k);
    const auto a = random_numbers<T>(spread(options.a, m, k, options.batch, gap), 1);
    const auto b = random_numbers<T>(spread(options.b, k, n, options.batch, gap), 2);
    auto c = random_numbers<T>(spread(options.c, m, n, options.batch, gap), 3);
    std::vector<Exact> exact;
    exact.reserve(c.size());
    for (const T old : c) exact.push_back({old, 0});
    for (std::size_t i = 0; i < options.batch * m * n; ++i) {
      const std::size_t matrix = i / (m * n);
      const std::size_t row = i / n % m;
      Exact& sum = exact[place_of(options.c, matrix, row, i % n)];
      sum.add(options.beta * std::exchange(sum.value, 0));
      for (std::size_t j = 0; j < k; ++j) {
        const long double left = a[place_of(options.a, matrix, row, j)];
        sum.add(options.alpha * left * b[place_of(options.b, matrix, j, i % n)]);
      }
    }
    options.on = device();
    matmul(a, b, c, shape, options);
    EXPECT_LE(worst_error(c, exact), 8 * kRoundoff<T>);
  }
};
LANEWISE_ON_EVERY_DEVICE(Matmul);

TEST_P(Matmul, MultipliesBuffersOfNumbersAndOfRows) {
  const auto a = device().upload<std::array<float, 3>>({{1, 2, 3}, {4, 5, 6}});
  const auto b = device().upload<float>({7, 8, 9, 10, 11, 12});
  EXPECT_THAT(matmul(a, b, {2, 2, 3}).download(), ElementsAre(58, 64, 139, 154));
}

TEST_P(Matmul, TakesRaggedShapes) {
  const MatmulShape shapes[] = {{1, 1, 1},   {1, 301, 77},   {301, 1, 77}, {7, 5, 3},
                                {33, 65, 1}, {131, 401, 19}, {9, 13, 5001}};
  for (const MatmulShape& shape : shapes) check<float>(shape);
  for (const MatmulShape& shape : {shapes[4], shapes[5], shapes[6]}) check<double>(shape);
}

TEST_P(Matmul, TakesTransposesGapsBatchesAndFactors) {
  for (unsigned turned = 0; turned < 4; ++turned) {
    const MatmulOptions options{
        .a = {(turned & 1) != 0}, .b = {(turned & 2) != 0}, .batch = 3, .alpha = -1.5, .beta = 0.25};
    // Gaps of 4 keep rows aligned for wide accesses, and gaps of 3 do not.
    check<float>({36, 44, 52}, options, 3 + turned % 2);
  }
  check<double>({22, 18, 400}, {.a = {true}, .b = {true}, .batch = 2, .alpha = 2, .beta = 1}, 2);
}

TEST_P(Matmul, TakesRandomProblems) {
  std::mt19937 engine(7);
  const auto below = [&](std::size_t limit) { return engine() % limit; };
  const auto extent = [&](std::size_t most) { return 1 + below(below(3) == 0 ? 3 : most); };
  // Each problem may compile kernels of its own, except on the CPU.
  for (int left = on(DeviceKind::Cpu) ? 60 : device().info().is_gpu ? 16 : 1; left > 0; --left) {
    const MatmulShape shape{extent(70), extent(90), extent(500)};
    const MatmulOptions options{
        .a = {below(2) == 0}, .b = {below(2) == 0}, .batch = 1 + below(2), .alpha = 0.5, .beta = -1.0 * below(2)};
    const std::size_t gap = below(3);
    below(2) == 0 ? check<float>(shape, options, gap) : check<double>(shape, options, gap);
  }
}

TEST_P(Matmul, TakesThinAndLongShapesInEveryLayout) {
  if (!on(DeviceKind::Cpu) && !device().info().is_gpu)
    GTEST_SKIP() << "skipped: too many kernels for a software driver";
  const MatmulShape shapes[] = {{1, 4200, 43}, {4200, 2, 43},  {3, 70, 5003},
                                {101, 64, 37}, {32, 32, 4999}, {103, 20, 0}};
  for (unsigned turned = 0; turned < 4; turned += on(DeviceKind::Cpu) ? 1 : 3) {
    const MatmulOptions options{.a = {(turned & 1) != 0}, .b = {(turned & 2) != 0}, .alpha = -1.5, .beta = 0.25};
    for (const MatmulShape& shape : shapes) check<float>(shape, options);
    check<double>(shapes[turned], options, 1);
  }
}

TEST_P(Matmul, TakesManyTinyProducts) {
  check<float>({4, 4, 4}, {.batch = 300});
  check<float>({13, 15, 9}, {.a = {true}, .batch = 70, .beta = 1}, 1);
}

TEST_P(Matmul, SplitsLargeProductsOfEveryLayout) {
  if (!device().info().has_matrix_units) GTEST_SKIP() << "skipped: the device has no matrix units";
  // Small integers have exact products, which the CPU can check quickly.
  for (unsigned turned = 0; turned < 4; ++turned) {
    const MatmulShape shape = turned % 3 == 0 ? MatmulShape{1500, 1404, 1100} : MatmulShape{1101, 1603, 1001};
    const auto a = random_integers<float>(2 * shape.m * shape.k, 1, -3000, 3000);
    const auto b = random_integers<float>(2 * shape.k * shape.n, 2, -4, 4);
    const auto bias = random_integers<float>(shape.n, 3, -99, 99);
    MatmulOptions options{.a = {(turned & 1) != 0},
                          .b = {(turned & 2) != 0},
                          .batch = 2,
                          .alpha = -1,
                          .beta = 2,
                          .bias = bias,
                          .activation = Activation::Relu};
    auto expected = random_integers<float>(2 * shape.m * shape.n, 4, -99, 99);
    auto c = expected;
    matmul(a, b, expected, shape, options);
    options.on = device();
    matmul(a, b, c, shape, options);
    EXPECT_TRUE(c == expected) << turned;
  }
}

TEST_P(Matmul, SharesAMatrixAcrossABatch) {
  check<float>({7, 5, 3}, {.b = {.batch_stride = 0}, .batch = 4});
  check<float>({7, 5, 3}, {.a = {.batch_stride = 0}, .batch = 4});
}

TEST_P(Matmul, AppliesTheBiasAndThenTheActivation) {
  const std::vector<float> a{-2, 0.5};
  const std::vector<float> b{1, 2, 3};
  const std::vector<float> bias{0.25, -1, 0};
  const std::pair<Activation, double (*)(double)> activations[] = {
      {Activation::None, [](double x) { return x; }},
      {Activation::Relu, [](double x) { return std::max(x, 0.0); }},
      {Activation::Gelu, [](double x) { return x * (1 + std::erf(x / std::sqrt(2.0))) / 2; }},
      {Activation::Silu, [](double x) { return x / (1 + std::exp(-x)); }},
      {Activation::Sigmoid, [](double x) { return (1 + std::tanh(x / 2)) / 2; }},
      {Activation::Tanh, [](double x) { return std::tanh(x); }}};
  for (const auto& [activation, function] : activations) {
    const auto c = matmul(a, b, {2, 3, 1}, {.bias = bias, .activation = activation, .on = device()});
    for (std::size_t i = 0; i < c.size(); ++i) {
      const double expected = function(a[i / 3] * b[i % 3] + bias[i % 3]);
      EXPECT_NEAR(c[i], expected, 1e-5 * std::abs(expected)) << static_cast<int>(activation);
    }
  }
}

TEST_P(Matmul, ActivatesEveryResultAndNoGap) {
  constexpr std::size_t kColumns = 300;
  const std::vector<float> zeros(2 * kColumns);
  std::vector<float> c(2 * 3 * (kColumns + 1), 7);
  matmul(zeros, zeros, c, {3, kColumns, 1},
         {.c = {.leading = kColumns + 1}, .batch = 2, .activation = Activation::Sigmoid, .on = device()});
  for (std::size_t i = 0; i < c.size(); ++i) ASSERT_EQ(c[i], i % (kColumns + 1) == kColumns ? 7 : 0.5) << i;
}

TEST_P(Matmul, ReadsNothingThatAZeroFactorHides) {
  const std::vector<float> poison(9, kNan);
  const std::vector<float> ones(9, 1);
  std::vector<float> c = poison;
  matmul(ones, ones, c, {3, 3, 3}, {.on = device()});
  EXPECT_THAT(c, Each(3));
  matmul(poison, poison, c, {3, 3, 3}, {.alpha = 0, .beta = 2, .on = device()});
  EXPECT_THAT(c, Each(6));
}

TEST_P(Matmul, TakesEmptyShapes) {
  const auto none = device().zeros<float>(0);
  const auto c = device().upload<float>({1, 2, 3});
  matmul(none, none, c, {1, 3, 0});
  EXPECT_THAT(c.download(), Each(0));
  EXPECT_TRUE(matmul(none, c, {0, 3, 1}).empty());
  EXPECT_TRUE(matmul(c, c, {1, 1, 3}, {.batch = 0}).empty());
}

TEST_P(Matmul, UpdatesABlockOfAMatrixFromTheBlocksBesideIt) {
  const auto whole = device().upload<float>({1, 2, 3, 4, 5, 6, 7, 8, 9});
  const MatrixLayout block{.leading = 3};
  matmul(whole.view(3), whole.view(1), whole.view(4), {2, 2, 1}, {block, block, block, 1, -1, 1});
  EXPECT_THAT(whole.download(), ElementsAre(1, 2, 3, 4, -3, -6, 7, -6, -12));
}

TEST_P(Matmul, RunsInABatch) {
  const auto a = device().upload<float>({1, 1, 1, 0});
  const auto squared = device().zeros<float>(4);
  Batch batch = device().batch();
  matmul(a, a, squared, {2, 2, 2}, {.on = batch});
  batch.copy(squared, a);
  EXPECT_THAT(squared.download(), Each(0));
  for (int i = 0; i < 3; ++i) batch.submit();
  EXPECT_THAT(a.download(), ElementsAre(34, 21, 21, 13));
}

TEST_P(Matmul, RefusesBadArguments) {
  const auto a = device().zeros<float>(6);
  const auto c = device().upload<float>({1, 2, 3, 4});
  const MatmulShape shape{2, 2, 3};
  EXPECT_ERROR(matmul(a, a.view(1), c, shape), Argument, "matmul", "'b' is too short", "needs 6");
  EXPECT_ERROR(matmul(a, a, c.view(1), shape), Argument, "'c' is too short");
  EXPECT_ERROR(matmul(a, a, c.read_only(), shape), Argument, "read-only");
  EXPECT_ERROR(matmul(a, a, a, shape), Argument, "overlap");
  EXPECT_ERROR(matmul(a, device().zeros<double>(6), c, shape), ArgumentType, "f64");
  EXPECT_ERROR(matmul(a.as<int>(), a.as<int>(), c.as<int>(), shape), ArgumentType, "f32 or f64");
  EXPECT_ERROR(matmul(a, a, c, shape, {.a = {.leading = 2}}), Argument, "leading dimension of 'a'");
  EXPECT_ERROR(matmul(a, a, c, shape, {.a = {.leading = SIZE_MAX}}), Argument, "'a' is too short");
  EXPECT_ERROR(matmul(a, a, c, shape, {.c = {true}}), Argument, "transposed");
  EXPECT_ERROR(matmul(a, a, c, shape, {.bias = a}), Argument, "'bias' has 6");
  EXPECT_ERROR(matmul(a, a, c, {1, 2, 1}, {.c = {.batch_stride = 1}, .batch = 2}), Argument, "overlap");
  EXPECT_ERROR(matmul(a, a, c, {SIZE_MAX, 2, 3}), Argument, "limit");
  EXPECT_ERROR(matmul(a, a, {SIZE_MAX, 2, 3}), OutOfMemory);
  EXPECT_THAT(c.download(), ElementsAre(1, 2, 3, 4));
}

}  // namespace
}  // namespace lanewise::test
