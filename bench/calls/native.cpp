// The calls of catalog.py as a C++ program makes them. contenders.py drives this through ctypes, one call at a time.
#include <chrono>
#include <cmath>
#include <cstring>
#include <iostream>
#include <map>
#include <numbers>
#include <random>
#include <variant>

#include "lanewise/lanewise.hpp"

namespace lw = lanewise;

/// One of NumPy's, with one or two axes.
struct Array {
  const std::byte* bytes;
  std::size_t rows;
  std::size_t columns;
  std::size_t item_bytes;
};

namespace {

constexpr int kBatchLaunches = 10;
constexpr std::size_t kNearest = 10;
constexpr double kSphNeighbours = 40;

using Result = std::variant<double, lw::AnyBuffer, std::vector<float>>;

struct Bench {
  lw::Device device;
  std::string source;
  lw::Kernel axpy = device.compile(lw::cuda(source));
  lw::Batch batch = device.batch();
  std::span<const float> host;
  std::size_t rows = 0;
  std::size_t columns = 0;
  /// Each input as floats and as words, of which a call uses one.
  std::vector<lw::Buffer<float>> f;
  std::vector<lw::Buffer<std::uint32_t>> u;
  lw::Buffer<bool> mask;
  Result result;

  lw::Grid grid() const { return lw::threads(rows); }

  Result launch(const lw::Kernel& kernel) const {
    device.run(kernel, grid(), f[0], f[1], f[2], rows);
    return f[2];
  }

  template <typename T>
  lw::Buffer<T> copy_of(const lw::Buffer<T>& items) const {
    auto copy = device.scratch<T>(items.size());
    copy.copy_from(items);
    return copy;
  }
};

Result replay(Bench& b) {
  while (b.batch.size() < kBatchLaunches) b.batch.run(b.axpy, b.grid(), b.f[0], b.f[1], b.f[2], b.rows);
  b.batch.submit();
  return b.f[2];
}

Result compile(Bench& b) {
  const std::string salt = "#define SALT " + std::to_string(std::random_device()() / 4 + (1 << 30)) + "\n";
  return b.launch(b.device.compile(lw::cuda(salt + b.source)));
}

Result profile(Bench& b) {
  const std::vector<lw::Argument> arguments{b.f[0], b.f[1], b.f[2], b.rows};
  lw::analysis::profile(b.axpy, b.grid(), lw::Arguments(arguments));
  return b.f[2];
}

Result iota(Bench& b) {
  auto out = b.device.scratch<std::uint32_t>(b.rows);
  lw::iota(out);
  return out;
}

Result sort(Bench& b) {
  auto keys = b.copy_of(b.u[0]);
  lw::sort(keys);
  return keys;
}

Result sort_pairs(Bench& b) {
  auto values = b.copy_of(b.u[1]);
  lw::sort_pairs(b.copy_of(b.u[0]), values);
  return values;
}

Result aggregate(Bench& b) {
  const auto wanted = lw::Aggregate::Sum | lw::Aggregate::Min | lw::Aggregate::Max;
  return lw::aggregate(lw::Column(b.f[0]), {.wanted = wanted}).max->as<double>();
}

Result density(Bench& b) {
  return lw::sph_density(b.f[0], b.f[1], std::cbrt(3 * kSphNeighbours / (4 * std::numbers::pi * b.rows)));
}

const lw::DistanceOptions kEuclidean{.metric = lw::Metric::Euclidean};

const std::map<std::string, std::function<Result(Bench&)>> kCalls = {
    {"zeros", [](Bench& b) { return b.device.zeros<float>(b.rows); }},
    {"upload", [](Bench& b) { return b.device.upload(b.host); }},
    {"download", [](Bench& b) { return b.f[0].download(); }},
    {"fill", [](Bench& b) { return b.f[0].fill(7), b.f[0]; }},
    {"copy", [](Bench& b) { return b.copy_of(b.f[0]); }},
    {"launch", [](Bench& b) { return b.launch(b.axpy); }},
    {"batch", replay},
    {"compile", compile},
    {"check", [](Bench& b) { return lw::analysis::check(b.axpy, b.grid(), b.f[0], b.f[1], b.f[2], b.rows), b.f[2]; }},
    {"profile", profile},
    {"map", [](Bench& b) { return lw::map(b.f[0], "a * a + 1"); }},
    {"zip", [](Bench& b) { return lw::zip(b.f[0], b.f[1], "a * 2 + b"); }},
    {"iota", iota},
    {"gather", [](Bench& b) { return lw::gather(b.f[0], b.u[1]); }},
    {"scatter", [](Bench& b) { return lw::scatter(b.f[0], b.u[1], b.f[2]), b.f[2]; }},
    {"sum", [](Bench& b) { return lw::sum(b.f[0]); }},
    {"min", [](Bench& b) { return lw::min(b.f[0]); }},
    {"argmin", [](Bench& b) { return static_cast<double>(lw::argmin(b.f[0])); }},
    {"reduce by an expression", [](Bench& b) { return lw::sum(b.f[0], {.transform = "a * a"}); }},
    {"scan", [](Bench& b) { return lw::inclusive_scan(b.u[0]); }},
    {"sort", sort},
    {"sort pairs", sort_pairs},
    {"argsort", [](Bench& b) { return lw::argsort(b.u[0]); }},
    {"select by a mask", [](Bench& b) { return lw::select(b.f[0], b.mask); }},
    {"select by an expression", [](Bench& b) { return lw::select_if(b.f[0], "a < 0.5f"); }},
    {"run lengths", [](Bench& b) { return lw::run_length_encode(b.u[0]).second; }},
    {"histogram", [](Bench& b) { return lw::histogram(b.f[0], 256, {.range = {{0, 1}}}); }},
    {"aggregate", aggregate},
    {"matmul", [](Bench& b) { return lw::matmul(b.f[0], b.f[1], {b.rows, b.rows, b.rows}); }},
    {"transpose", [](Bench& b) { return lw::transpose(b.f[0], {b.rows, b.columns}); }},
    {"row sums", [](Bench& b) { return lw::row_sums(b.f[0], {b.rows, b.columns}); }},
    {"column sums", [](Bench& b) { return lw::column_sums(b.f[0], {b.rows, b.columns}); }},
    {"distances", [](Bench& b) { return lw::pairwise_distance(b.f[0], b.f[1], b.columns, kEuclidean); }},
    {"nearest",
     [](Bench& b) { return lw::nearest_neighbours(b.f[0], b.f[1], b.columns, kNearest, kEuclidean).distances; }},
    {"SPH density", density},
};

}  // namespace

extern "C" {

LANEWISE_API Bench* open_bench(const char* device, const char* source, const Array* arrays, std::size_t count) {
  auto* bench = new Bench{lw::Device::open(device), source};
  bench->rows = arrays->rows;
  bench->columns = arrays->columns;
  bench->host = {reinterpret_cast<const float*>(arrays->bytes), arrays->rows * arrays->columns};
  for (const Array& array : std::span(arrays, count)) {
    const lw::AnyBuffer buffer = bench->device.upload({}, {array.bytes, array.rows * array.columns * array.item_bytes});
    if (array.item_bytes == 1) {
      bench->mask = buffer.as<bool>();
    } else {
      bench->f.push_back(buffer.as<float>());
      bench->u.push_back(buffer.as<std::uint32_t>());
    }
  }
  bench->device.wait();
  return bench;
}

/// The seconds that the call and the wait for it take, or NaN if it fails.
LANEWISE_API double time_call(Bench* bench, const char* name) try {
  const auto& call = kCalls.at(name);
  const auto start = std::chrono::steady_clock::now();
  bench->result = {};
  bench->result = call(*bench);
  bench->device.wait();
  return lw::Seconds(std::chrono::steady_clock::now() - start).count();
} catch (const std::exception& error) {
  std::cerr << name << ": " << error.what() << '\n';
  return NAN;
}

/// Copies the last result, if it has that many bytes. A number is a double.
LANEWISE_API bool read_result(const Bench* bench, std::byte* out, std::size_t size) {
  if (const auto* buffer = std::get_if<lw::AnyBuffer>(&bench->result)) {
    if (buffer->size_bytes() == size) buffer->read_bytes({out, size});
    return buffer->size_bytes() == size;
  }
  const auto* number = std::get_if<double>(&bench->result);
  const auto bytes =
      number ? std::as_bytes(std::span(number, 1)) : std::as_bytes(std::span(std::get<2>(bench->result)));
  if (bytes.size() == size) std::memcpy(out, bytes.data(), size);
  return bytes.size() == size;
}

LANEWISE_API void close_bench(Bench* bench) { delete bench; }
}
