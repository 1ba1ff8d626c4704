// The peer for SPH density: the textbook cell list, on CUB's sort. It is told the box, and its memory is allocated
// beforehand. For each line "PARTICLES NEIGHBOURS" on standard input it prints seconds and error, as worker.cpp does.
#include <bit>
#include <cub/device/device_radix_sort.cuh>
#include <iostream>

#include "measure.hpp"

struct Cells {
  __device__ int along(float place) const { return min(int((place + 1) * scale), side - 1); }
  __device__ unsigned at(int x, int y, int z) const { return (z * side + y) * side + x; }

  float scale;
  int side;
};

__global__ void label(const float3* positions, unsigned* keys, unsigned* indices, Cells cells, unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float3 p = positions[i];
  keys[i] = cells.at(cells.along(p.x), cells.along(p.y), cells.along(p.z));
  indices[i] = i;
}

__global__ void reorder(const unsigned* __restrict__ keys, const unsigned* __restrict__ indices,
                        const float3* __restrict__ positions, const float* __restrict__ masses, float4* sorted,
                        uint2* spans, unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  if (i == 0 || keys[i] != keys[i - 1]) spans[keys[i]].x = i;
  if (i == count - 1 || keys[i] != keys[i + 1]) spans[keys[i]].y = i + 1;
  const float3 p = positions[indices[i]];
  sorted[i] = {p.x, p.y, p.z, masses[indices[i]]};
}

__global__ void density(const float4* __restrict__ sorted, const uint2* __restrict__ spans,
                        const unsigned* __restrict__ indices, float* out, Cells cells, unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float4 p = sorted[i];
  const int x = cells.along(p.x), y = cells.along(p.y), z = cells.along(p.z);
  const float inverse_square = cells.scale * cells.scale;
  float sum = 0;
  for (int c = max(z - 1, 0); c <= min(z + 1, cells.side - 1); ++c) {
    for (int b = max(y - 1, 0); b <= min(y + 1, cells.side - 1); ++b) {
      for (int a = max(x - 1, 0); a <= min(x + 1, cells.side - 1); ++a) {
        const uint2 span = spans[cells.at(a, b, c)];
        for (unsigned j = span.x; j < span.y; ++j) {
          const float4 q = sorted[j];
          const float dx = q.x - p.x, dy = q.y - p.y, dz = q.z - p.z;
          const float rest = 1 - (dx * dx + dy * dy + dz * dz) * inverse_square;
          if (rest > 0) sum += q.w * rest * rest;
        }
      }
    }
  }
  out[indices[i]] = sum;
}

template <typename T>
struct Array {
  explicit Array(std::size_t count) { cudaMalloc(&data, count * sizeof(T)); }
  Array(const Array&) = delete;
  ~Array() { cudaFree(data); }

  T* data = nullptr;
};

bench::Result measure(unsigned count, double neighbours) {
  const float h = bench::radius_for(count, neighbours);
  const Cells cells{1 / h, int(2 / h) + 1};
  const unsigned cell_count = cells.side * cells.side * cells.side;
  const std::span<const float> host = bench::random_numbers<float>(3 * std::size_t{count});
  std::vector<float> values(count, 1);
  const Array<float3> positions(count);
  const Array<float> masses(count), out(count);
  const Array<unsigned> keys(count), indices(count), sorted_keys(count), sorted_indices(count);
  const Array<float4> sorted(count);
  const Array<uint2> spans(cell_count);
  cudaMemcpy(positions.data, host.data(), host.size_bytes(), cudaMemcpyDefault);
  cudaMemcpy(masses.data, values.data(), count * sizeof(float), cudaMemcpyDefault);

  std::size_t room = 0;
  const auto sort = [&](void* scratch) {
    cub::DeviceRadixSort::SortPairs(scratch, room, keys.data, sorted_keys.data, indices.data, sorted_indices.data,
                                    count, 0, std::bit_width(cell_count - 1));
  };
  sort(nullptr);
  const Array<char> scratch(room);
  const unsigned blocks = (count + 255) / 256;
  const double seconds = bench::median_seconds([&] {
    cudaMemsetAsync(spans.data, 0, cell_count * sizeof(uint2));
    label<<<blocks, 256>>>(positions.data, keys.data, indices.data, cells, count);
    sort(scratch.data);
    reorder<<<blocks, 256>>>(sorted_keys.data, sorted_indices.data, positions.data, masses.data, sorted.data,
                             spans.data, count);
    density<<<blocks, 256>>>(sorted.data, spans.data, sorted_indices.data, out.data, cells, count);
    cudaDeviceSynchronize();
  });
  cudaMemcpy(values.data(), out.data, count * sizeof(float), cudaMemcpyDefault);
  return {seconds, bench::worst_error(count, 1, 3, [&](std::size_t i, std::size_t) {
            return bench::density_error(host, h, i, values[i]);
          })};
}

int main() {
  unsigned count = 0;
  for (double neighbours = 0; std::cin >> count >> neighbours;) {
    const bench::Result result = measure(count, neighbours);
    std::cout << result.seconds << ' ' << result.error << std::endl;
  }
}
