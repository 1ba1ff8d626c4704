#include "numeric/numbers.hpp"

namespace lanewise::test {
namespace {

using testing::ElementsAre;
using testing::IsNan;

template <typename T>
std::vector<Exact> exact_distances(const std::vector<T>& queries, const std::vector<T>& train, std::size_t dimensions) {
  const std::size_t columns = train.size() / dimensions;
  std::vector<Exact> distances(queries.size() / dimensions * columns);
  for (std::size_t i = 0; i < distances.size(); ++i) {
    for (std::size_t j = 0; j < dimensions; ++j) {
      const long double from = queries[i / columns * dimensions + j];
      const long double difference = from - train[i % columns * dimensions + j];
      distances[i].add(difference * difference);
    }
  }
  return distances;
}

class Distances : public NumericTest {
 protected:
  template <typename T>
  void check_pairs(std::size_t rows, std::size_t columns, std::size_t dimensions) {
    const auto queries = random_numbers<T>(rows * dimensions, 1, 50000, 50001);
    const auto train = random_numbers<T>(columns * dimensions, 2, 50000, 50001);
    const auto distances = pairwise_distance(queries, train, dimensions, {.on = device()});
    EXPECT_LE(worst_error(distances, exact_distances(queries, train, dimensions)),
              (4 + 2 * std::sqrt(dimensions)) * kRoundoff<T>)
        << rows << " by " << columns << " in " << dimensions;
  }

  /// Small integers have exact distances, and many ties.
  template <typename T>
  void check_nearest(std::size_t rows, std::size_t columns, std::size_t dimensions, std::size_t k) {
    const auto queries = random_integers<T>(rows * dimensions, 1, 0, 9);
    const auto train = random_integers<T>(columns * dimensions, 2, 0, 9);
    const auto exact = exact_distances(queries, train, dimensions);
    const auto [indices, distances] = nearest_neighbours(queries, train, dimensions, k, {.on = device()});
    for (std::size_t row = 0; row < rows; ++row) {
      std::vector<std::pair<T, std::uint32_t>> all(columns);
      for (std::size_t i = 0; i < columns; ++i) all[i] = {exact[row * columns + i].value, i};
      std::partial_sort(all.begin(), all.begin() + k, all.end());
      for (std::size_t i = 0; i < k; ++i) {
        ASSERT_EQ(std::pair(distances[row * k + i], indices[row * k + i]), all[i]) << row << ", " << i << " of " << k;
      }
    }
  }
};
LANEWISE_ON_EVERY_DEVICE(Distances);

TEST_P(Distances, AreExactFarFromTheOrigin) {
  const auto points = device().upload<std::array<float, 2>>({{30000, 40000}, {30003, 40004}});
  EXPECT_THAT(pairwise_distance(points, points, 2).download(), ElementsAre(0, 25, 25, 0));
  EXPECT_THAT(pairwise_distance(points, points, 2, {Metric::Euclidean}).download(), ElementsAre(0, 5, 5, 0));
}

TEST_P(Distances, TakeAnyShape) {
  check_pairs<float>(1, 1, 1);
  check_pairs<float>(70, 401, 3);
  check_pairs<float>(13, 132, 128);
  check_pairs<float>(5, 9, 1001);
  check_pairs<float>(2, 9, 1001);
  check_pairs<double>(35, 67, 7);
}

TEST_P(Distances, TakeManyPoints) {
  // The CPU streams so many results past the cache, and a GPU has a larger tile for them.
  constexpr std::size_t kDimensions = 5;
  const std::size_t count = on(DeviceKind::Cpu) || device().info().is_gpu ? 2912 : 400;
  const auto points = random_integers<float>(count * kDimensions, 1, -99, 99);
  const auto distances = pairwise_distance(device().upload(points), points, kDimensions);
  for (const std::size_t row : {std::size_t{0}, std::size_t{131}, count - 1}) {
    const std::vector<float> query(&points[row * kDimensions], &points[row * kDimensions] + kDimensions);
    EXPECT_EQ(worst_error(distances.view(row * count, count).download(), exact_distances(query, points, kDimensions)),
              0);
  }
}

TEST_P(Distances, FindTheNearestInOrder) {
  check_nearest<float>(70, 301, 3, 1);
  check_nearest<float>(3, 5000, 3, 9);
  check_nearest<float>(5, 130, 3, 130);
  check_nearest<double>(200, 90, 19, 5);
}

TEST_P(Distances, AreEqualToCopiesOfOnePoint) {
  constexpr std::size_t kDimensions = 100;
  const auto point = random_numbers<float>(kDimensions, 1);
  std::vector<float> train;
  for (int copy = 0; copy < 258; ++copy) train.insert(train.end(), point.begin(), point.end());
  const auto queries = random_numbers<float>(40 * kDimensions, 2);
  EXPECT_THAT(nearest_neighbours(queries, train, kDimensions, 1, {.on = device()}).indices, testing::Each(0));
}

TEST_P(Distances, PutNanAfterEverythingElse) {
  const std::vector<float> query{1};
  const std::vector<float> train{kNan, kInfinity, 4, -kNan, -1};
  std::vector<std::int64_t> indices(5);
  std::vector<float> distances(5);
  nearest_neighbours(query, train, indices, distances, 1, 5, {Metric::Euclidean, device()});
  EXPECT_THAT(indices, ElementsAre(4, 2, 1, 0, 3));
  EXPECT_THAT(distances, ElementsAre(2, 3, kInfinity, IsNan(), IsNan()));
}

TEST_P(Distances, RunInABatch) {
  const auto points = device().zeros<float>(6);
  const auto pairs = device().zeros<float>(4);
  const auto indices = device().zeros<std::uint32_t>(4);
  const auto distances = device().zeros<float>(4);
  Batch batch = device().batch();
  pairwise_distance(points, points, pairs, 3, {.on = batch});
  nearest_neighbours(points, points, indices, distances, 3, 2, {.on = batch});
  points.write(std::vector<float>{0, 0, 0, 1, 2, 2});
  batch.submit();
  EXPECT_THAT(pairs.download(), ElementsAre(0, 9, 9, 0));
  EXPECT_THAT(indices.download(), ElementsAre(0, 1, 1, 0));
}

TEST_P(Distances, RefuseBadArguments) {
  const auto points = device().zeros<float>(6);
  EXPECT_TRUE(pairwise_distance(points.view(0, 0), points, 3).empty());
  EXPECT_TRUE(nearest_neighbours(points, points, 3, 0).indices.empty());
  EXPECT_ERROR(pairwise_distance(points, points, 0), Argument, "'dimensions'");
  EXPECT_ERROR(pairwise_distance(points, points.view(1), 3), Argument, "'train' has 5 numbers");
  EXPECT_ERROR(pairwise_distance(points, points, device().zeros<float>(3), 3), Argument, "'out' is too short");
  EXPECT_ERROR(pairwise_distance(points, points, points, 3), Argument, "overlap");
  EXPECT_ERROR(pairwise_distance(points, device().zeros<double>(6), 3), ArgumentType, "one type");
  EXPECT_ERROR(nearest_neighbours(points, points, 3, 3), Argument, "'k' is 3", "only 2");
  EXPECT_ERROR(nearest_neighbours(points, points, 3, SIZE_MAX), Argument, "'k'");
}

}  // namespace
}  // namespace lanewise::test
