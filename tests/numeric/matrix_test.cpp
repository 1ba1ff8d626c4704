#include "numeric/numbers.hpp"

namespace lanewise::test {
namespace {

using testing::ElementsAre;

class Matrices : public NumericTest {};
LANEWISE_ON_EVERY_DEVICE(Matrices);

constexpr MatrixShape kShapes[] = {{1, 1}, {3, 5001}, {5001, 3}, {67, 131}, {530, 263}};

template <typename T>
void check_transpose(const Device& device, MatrixShape shape) {
  const auto in = random_numbers<T>(shape.rows * shape.columns, 1);
  std::vector<T> expected(in.size());
  for (std::size_t i = 0; i < in.size(); ++i) expected[i % shape.columns * shape.rows + i / shape.columns] = in[i];
  EXPECT_TRUE(transpose(device.upload(in), shape).download() == expected) << shape.rows << " by " << shape.columns;
}

template <typename T>
void check_sums(const Device& device, MatrixShape shape) {
  const auto in = random_numbers<T>(shape.rows * shape.columns, 1, 0, 1);
  std::vector<Exact> rows(shape.rows);
  std::vector<Exact> columns(shape.columns);
  for (std::size_t i = 0; i < in.size(); ++i) {
    rows[i / shape.columns].add(in[i]);
    columns[i % shape.columns].add(in[i]);
  }
  EXPECT_LE(worst_error(row_sums(in, shape, device), rows), 8 * kRoundoff<T>) << shape.rows << " by " << shape.columns;
  EXPECT_LE(worst_error(column_sums(in, shape, device), columns), 8 * kRoundoff<T>)
      << shape.rows << " by " << shape.columns;
}

TEST_P(Matrices, AreTransposed) {
  for (const MatrixShape& shape : kShapes) check_transpose<float>(device(), shape);
  check_transpose<double>(device(), {67, 131});
  // Large enough for the CPU to write past its cache.
  if (on(DeviceKind::Cpu)) check_transpose<double>(device(), {1031, 1043});
  const std::vector<std::array<float, 2>> pairs{{1, 2}, {3, 4}, {5, 6}, {7, 8}};
  EXPECT_THAT(transpose(pairs, {2, 2}, device()), ElementsAre(pairs[0], pairs[2], pairs[1], pairs[3]));
}

TEST_P(Matrices, HaveTheirRowsAndColumnsSummed) {
  for (const MatrixShape& shape : kShapes) check_sums<float>(device(), shape);
  check_sums<double>(device(), {67, 131});
  EXPECT_THAT(row_sums(std::vector<float>{}, {2, 0}, device()), ElementsAre(0, 0));
  EXPECT_EQ(column_sums(std::vector<float>{}, {0, 40}, device()), std::vector<float>(40));
}

TEST_P(Matrices, RunInABatch) {
  const auto in = device().zeros<float>(600 * 40);
  const auto turned = device().zeros<float>(in.size());
  const auto down = device().zeros<float>(40);
  const auto across = device().zeros<float>(40);
  Batch batch = device().batch();
  transpose(in, turned, {600, 40}, batch);
  column_sums(in, down, {600, 40}, batch);
  row_sums(turned, across, {40, 600}, batch);
  for (const float number : {1.F, 3.F}) {
    in.fill(number);
    batch.submit();
    EXPECT_THAT(down.download(), testing::Each(600 * number));
    EXPECT_THAT(across.download(), testing::Each(600 * number));
  }
}

TEST_P(Matrices, AreCheckedAgainstTheirShape) {
  const auto in = device().zeros<float>(6);
  EXPECT_ERROR(transpose(in, {2, 2}), Argument, "transpose", "6 items", "2 rows of 2");
  EXPECT_ERROR(transpose(in, in, {2, 3}), Argument, "overlap");
  EXPECT_ERROR(transpose(in.as<std::uint8_t>(), {4, 6}), ArgumentType, "4 or 8");
  EXPECT_ERROR(column_sums(in, device().zeros<float>(2), {2, 3}), Argument, "'out' is too short");
  EXPECT_ERROR(row_sums(in.as<int>(), {2, 3}), ArgumentType, "f32 or f64");
}

}  // namespace
}  // namespace lanewise::test
