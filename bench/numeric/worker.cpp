// Times the jobs on standard input, one a line, and prints each one's seconds and error.
//
//   DEVICE TYPE matmul M N K nn|nt|tn|tt [BATCH [plain]]      DEVICE may also be "cublas"
//   DEVICE TYPE distance POINTS DIMENSIONS
//   DEVICE TYPE nearest QUERIES POINTS DIMENSIONS K
//   DEVICE TYPE sph PARTICLES NEIGHBOURS [outlier]
//   DEVICE TYPE transpose|row_sums|column_sums ROWS COLUMNS
#include <iostream>
#include <map>
#include <sstream>

#include "cublas.hpp"
#include "measure.hpp"

namespace bench {
namespace {

namespace lw = lanewise;

template <typename T>
class Job {
 public:
  Job(const std::string& device, std::istream& words)
      : device_(lw::Device::open(device == "cublas" ? "cuda" : device)),
        is_cublas_(device == "cublas"),
        words_(words) {}

  Result run() {
    const std::map<std::string, Result (Job::*)()> jobs{
        {"matmul", &Job::matmul},          {"distance", &Job::distance},
        {"nearest", &Job::nearest},        {"sph", &Job::sph},
        {"transpose", &Job::transpose},    {"row_sums", &Job::sums<true>},
        {"column_sums", &Job::sums<false>}};
    return (this->*jobs.at(next<std::string>()))();
  }

 private:
  struct Operand {
    std::span<const T> host;
    lw::Buffer<T> buffer;
  };

  template <typename Word = std::size_t>
  Word next() {
    Word word{};
    words_ >> word;
    return word;
  }

  std::pair<Operand, Operand> operands(std::size_t first, std::size_t second) const {
    const std::span<const T> all = random_numbers<T>(first + second);
    return {{all.first(first), device_.upload(all.first(first))}, {all.last(second), device_.upload(all.last(second))}};
  }

  double time(const std::function<void()>& call) const {
    const auto work = [&] {
      call();
      device_.wait();
    };
    return median_seconds(work, device_.info().kind == lw::DeviceKind::Vulkan ? kVulkanWarmUp : kWarmUp);
  }

  static long double squared_distance(const Operand& a, std::size_t i, const Operand& b, std::size_t j,
                                      std::size_t dimensions) {
    long double sum = 0;
    for (std::size_t axis = 0; axis < dimensions; ++axis) {
      const long double difference =
          static_cast<long double>(a.host[i * dimensions + axis]) - b.host[j * dimensions + axis];
      sum += difference * difference;
    }
    return sum;
  }

  Result matmul() {
    const lw::MatmulShape shape{next(), next(), next()};
    const auto [m, n, k] = shape;
    const auto turns = next<std::string>();
    const std::size_t batch = std::max<std::size_t>(next(), 1);
    const lw::MatmulOptions options{.a = {turns.starts_with('t')},
                                    .b = {turns.ends_with('t')},
                                    .batch = batch,
                                    .plain = next<std::string>() == "plain"};
    const auto [a, b] = operands(batch * m * k, batch * k * n);
    const auto c = device_.zeros<T>(batch * m * n);
    device_.wait();
    const auto by_cublas = [&] {
      static const Cublas kCublas;
      kCublas.multiply(a.buffer, b.buffer, c, shape, options);
    };
    const double seconds =
        is_cublas_ ? median_seconds(by_cublas) : time([&] { lw::matmul(a.buffer, b.buffer, c, shape, options); });
    return {seconds, worst_error(batch * m, n, k > 50000 ? 2 : 16, [&](std::size_t line, std::size_t column) {
              const auto one_a = a.host.subspan(line / m * m * k);
              const auto one_b = b.host.subspan(line / m * k * n);
              const std::size_t row = line % m;
              long double sum = 0;
              long double magnitude = 0;
              for (std::size_t i = 0; i < k; ++i) {
                const long double left = one_a[options.a.transposed ? i * m + row : row * k + i];
                const long double term = left * one_b[options.b.transposed ? column * k + i : i * n + column];
                sum += term;
                magnitude += std::abs(term);
              }
              return std::abs(c.at(line * n + column) - sum) / magnitude;
            })};
  }

  Result distance() {
    const std::size_t count = next();
    const std::size_t dimensions = next();
    const auto [queries, train] = operands(count * dimensions, count * dimensions);
    const auto out = device_.zeros<T>(count * count);
    return {time([&] { lw::pairwise_distance(queries.buffer, train.buffer, out, dimensions); }),
            worst_error(count, count, 16, [&](std::size_t i, std::size_t j) {
              return std::abs(out.at(i * count + j) / squared_distance(queries, i, train, j, dimensions) - 1);
            })};
  }

  Result nearest() {
    const std::size_t rows = next();
    const std::size_t count = next();
    const std::size_t dimensions = next();
    const std::size_t k = next();
    const auto [queries, train] = operands(rows * dimensions, count * dimensions);
    const auto indices = device_.zeros<std::uint32_t>(rows * k);
    const auto distances = device_.zeros<T>(rows * k);
    return {time([&] { lw::nearest_neighbours(queries.buffer, train.buffer, indices, distances, dimensions, k); }),
            worst_error(rows, k, 2, [&](std::size_t i, std::size_t rank) {
              std::vector<long double> all(count);
              for (std::size_t j = 0; j < count; ++j) all[j] = squared_distance(queries, i, train, j, dimensions);
              const long double found = all.at(indices.at(i * k + rank));
              std::ranges::nth_element(all, all.begin() + rank);
              return std::abs(found / all[rank] - 1);
            })};
  }

  Result sph() {
    const std::size_t count = next();
    const T h = radius_for(count, next<double>());
    std::vector<T> host(3 * count);
    std::ranges::copy(random_numbers<T>(host.size()), host.begin());
    if (next<std::string>() == "outlier") std::fill_n(host.begin(), 3, T{1e30F});
    const auto positions = device_.upload(host);
    const auto masses = device_.zeros<T>(count);
    const auto out = device_.zeros<T>(count);
    masses.fill(1);
    return {
        time([&] { lw::sph_density(positions, masses, out, h); }),
        worst_error(count, 1, 3, [&](std::size_t i, std::size_t) { return density_error<T>(host, h, i, out.at(i)); })};
  }

  Result transpose() {
    const lw::MatrixShape shape{next(), next()};
    const Operand in = operands(shape.rows * shape.columns, 0).first;
    const auto out = device_.zeros<T>(in.host.size());
    return {time([&] { lw::transpose(in.buffer, out, shape); }),
            worst_error(shape.rows, shape.columns, 16, [&](std::size_t i, std::size_t j) {
              return std::abs(out.at(j * shape.rows + i) - in.host[i * shape.columns + j]);
            })};
  }

  template <bool by_rows>
  Result sums() {
    const lw::MatrixShape shape{next(), next()};
    const Operand in = operands(shape.rows * shape.columns, 0).first;
    const auto out = device_.zeros<T>(by_rows ? shape.rows : shape.columns);
    const std::size_t depth = in.host.size() / out.size();
    return {time([&] { by_rows ? lw::row_sums(in.buffer, out, shape) : lw::column_sums(in.buffer, out, shape); }),
            worst_error(out.size(), 1, 4, [&](std::size_t line, std::size_t) {
              long double sum = 0;
              for (std::size_t i = 0; i < depth; ++i)
                sum += in.host[by_rows ? line * depth + i : i * out.size() + line];
              return std::abs(out.at(line) - sum) / depth;
            })};
  }

  lw::Device device_;
  bool is_cublas_;
  std::istream& words_;
};

}  // namespace
}  // namespace bench

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    std::string device;
    std::string type;
    words >> device >> type;
    try {
      const bench::Result result =
          type == "f32" ? bench::Job<float>(device, words).run() : bench::Job<double>(device, words).run();
      std::cout << result.seconds << ' ' << result.error << '\n' << std::flush;
    } catch (const std::exception& error) {
      std::cout << "failed\n" << std::flush;
      std::cerr << line << ": " << error.what() << '\n';
    }
  }
}
