// The same jobs with CUB, with its scratch memory allocated beforehand. See harness.hpp.
#include <cub/cub.cuh>
#include <map>
#include <memory>

#include "harness.hpp"

namespace {

using bench::Case;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class T>
struct Array {
  explicit Array(u64 size) : size(size) {
    check(cudaMalloc(&data, size * sizeof(T)));
    check(cudaMemset(data, 0, size * sizeof(T)));
  }
  Array(const Array&) = delete;
  ~Array() { cudaFree(data); }

  void generate_as(int which) const {
    generate<<<(size + 255) / 256, 256>>>(data, size, which);
    check(cudaDeviceSynchronize());
  }

  T* data = nullptr;
  u64 size;
};

template <class T>
u64 checksum_of(const T* items, u64 size) {
  using Word = std::conditional_t<sizeof(T) == 4, unsigned, u64>;
  const Array<u64> sum(1);
  add_checksum<<<256, 256>>>(reinterpret_cast<const Word*>(items), size, sum.data);
  u64 result = 0;
  check(cudaMemcpy(&result, sum.data, sizeof result, cudaMemcpyDeviceToHost));
  return result;
}

/// `call(scratch, bytes)` is one of CUB's functions.
template <class Call>
void measure(const Case& which, Call call, std::function<std::uint64_t()> checksum, std::function<void()> reset = {}) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes));
  const Array<char> scratch(bytes);
  const auto run = [&] {
    check(call(scratch.data, bytes));
    check(cudaDeviceSynchronize());
  };
  bench::measure(which, {reset, run, checksum});
}

struct IsLow {
  __device__ bool operator()(unsigned item) const { return item < 0x80000000u; }
};

void stream_job(const Case& which) {
  const int size = static_cast<int>(which.size);
  const Array<unsigned> in(size), out(size), one(1);
  in.generate_as(which.data);
  const auto all = [&] { return checksum_of(out.data, size); };
  if (which.job == "sum") {
    measure(
        which,
        [&](void* scratch, std::size_t& bytes) {
          return cub::DeviceReduce::Sum(scratch, bytes, in.data, out.data, size);
        },
        all);
  } else if (which.job == "scan") {
    measure(
        which,
        [&](void* scratch, std::size_t& bytes) {
          return cub::DeviceScan::InclusiveSum(scratch, bytes, in.data, out.data, size);
        },
        all);
  } else if (which.job == "select") {
    measure(
        which,
        [&](void* scratch, std::size_t& bytes) {
          return cub::DeviceSelect::If(scratch, bytes, in.data, out.data, one.data, size, IsLow());
        },
        all);
  } else {
    measure(
        which,
        [&](void* scratch, std::size_t& bytes) {
          return cub::DeviceHistogram::HistogramEven(scratch, bytes, in.data, out.data, 257, 0LL, 1LL << 32, size);
        },
        all);
  }
}

template <class Key, bool kHasValues>
void sort_job(const Case& which) {
  const int size = static_cast<int>(which.size);
  const Array<Key> keys(size), spare_keys(size);
  const Array<unsigned> values(kHasValues ? size : 1), spare_values(kHasValues ? size : 1);
  cub::DoubleBuffer<Key> both_keys(keys.data, spare_keys.data);
  cub::DoubleBuffer<unsigned> both_values(values.data, spare_values.data);
  const auto call = [&](void* scratch, std::size_t& bytes) {
    both_keys.selector = both_values.selector = 0;
    if constexpr (kHasValues) {
      return cub::DeviceRadixSort::SortPairs(scratch, bytes, both_keys, both_values, size);
    } else {
      return cub::DeviceRadixSort::SortKeys(scratch, bytes, both_keys, size);
    }
  };
  const auto checksum = [&] {
    return checksum_of(both_keys.Current(), size) + (kHasValues ? checksum_of(both_values.Current(), size) : 0);
  };
  measure(which, call, checksum, [&] {
    keys.generate_as(which.data);
    values.generate_as(1);
  });
}

const std::map<std::string, void (*)(const Case&)> kJobs{
    {"sum", stream_job},
    {"scan", stream_job},
    {"select", stream_job},
    {"histogram", stream_job},
    {"sort-u32", sort_job<unsigned, false>},
    {"sort-f32", sort_job<float, false>},
    {"sort-pairs", sort_job<unsigned, true>},
    {"sort-u64", sort_job<u64, false>},
    {"sort-f64", sort_job<double, false>},
};

}  // namespace

int main(int argc, char** argv) {
  for (int index = 1; index < argc; ++index) {
    for (const Case& which : bench::cases_of(argv[index])) kJobs.at(which.job)(which);
  }
}
