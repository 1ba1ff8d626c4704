#include <vector>

#include "primitives/cpu/host.hpp"
#include "primitives/matmul/problem.hpp"
#include "primitives/tiles/cpu_pairs.hpp"

namespace lanewise::primitives {
namespace {

/// Products with so few results are cut along `k`, into slices of at least that many terms in all.
constexpr std::size_t kFewResults = 1 << 14;
constexpr std::size_t kLeastSliceTerms = 1 << 21;
constexpr std::size_t kLeastSliceDepth = 512;

template <typename T>
cpu::Pairs<T> pairs_of(const MatmulProblem& problem) {
  const Product& product = problem.product;
  return {.term = cpu::Term::Product,
          .a = {data_of<T>(problem.a), product.m, product.a.row, problem.a_contiguous},
          .b = {data_of<T>(problem.b), product.n, product.b.row, problem.b_contiguous},
          .depth = product.k,
          .out = data_of<T>(problem.c),
          .out_stride = product.c.row,
          .alpha = static_cast<T>(problem.alpha),
          .beta = static_cast<T>(problem.beta),
          .bias = problem.bias ? data_of<T>(*problem.bias) : nullptr,
          .rectifies = problem.activation == Activation::Relu};
}

template <typename T>
void multiply_in_slices(const cpu::Pairs<T>& whole, std::size_t slices) {
  const std::size_t columns = whole.b.count;
  const std::size_t size = whole.a.count * columns;
  std::vector<T> parts(slices * size);
  cpu::for_each_unit(slices, [&](std::size_t slice) {
    const std::size_t first = whole.depth * slice / slices;
    cpu::Pairs<T> part{whole.term,           whole.a, whole.b, whole.depth * (slice + 1) / slices - first,
                       &parts[slice * size], columns};
    part.a.data = whole.a.at(0, first);
    part.b.data = whole.b.at(0, first);
    cpu::sum_pairs(part);
  });
  for (std::size_t slice = 1; slice < slices; ++slice) {
    for (std::size_t i = 0; i < size; ++i) parts[i] += parts[slice * size + i];
  }
  for (std::size_t row = 0; row < whole.a.count; ++row) {
    for (std::size_t i = 0; i < columns; ++i)
      whole.finish(whole.out[row * whole.out_stride + i], i, parts[row * columns + i]);
  }
}

/// Many contiguous lines beside a few are better shared out whole.
std::size_t slices_for(const MatmulProblem& problem) {
  constexpr std::size_t kSlicesPerThread = 4;
  constexpr std::size_t kMany = 16;
  const auto [m, n, k] = MatmulShape{problem.product.m, problem.product.n, problem.product.k};
  const std::size_t results = m * n;
  const bool has_many_lines = (problem.a_contiguous && m / kMany > n) || (problem.b_contiguous && n / kMany > m);
  if (problem.product.jobs != 1 || results > kFewResults || has_many_lines) return 1;
  // Few results cost as much as the loads of their operands.
  const std::size_t terms = std::max(results, kMany * (m + n)) * k;
  return std::min({kSlicesPerThread * cpu::thread_count(), k / kLeastSliceDepth, terms / kLeastSliceTerms});
}

template <typename T>
void multiply(const MatmulProblem& problem) {
  const Product& product = problem.product;
  const cpu::Pairs<T> first = pairs_of<T>(problem);
  if (const std::size_t slices = slices_for(problem); slices > 1) return multiply_in_slices(first, slices);
  cpu::sum_pairs<T>(product.jobs, [&](std::size_t job) {
    cpu::Pairs<T> pairs = first;
    pairs.a.data += job * product.a.batch;
    pairs.b.data += job * product.b.batch;
    pairs.out += job * product.c.batch;
    return pairs;
  });
}

void activate(Call& call, const MatmulProblem& problem) {
  const Product& product = problem.product;
  const std::uint32_t block = product.n > 64 ? 256 : 32;
  const std::uint64_t pieces = pieces_in(product.n, block);
  KernelSpec spec = kernel_of(call, "matmul/activate.cu", problem.type);
  spec.define("ACTIVATION", static_cast<int>(problem.activation));
  call.run(call.kernel(spec), groups(pieces * product.m * product.jobs).block(block), problem.c, product, pieces);
}

}  // namespace

void multiply_on_cpu(Call& call, const MatmulProblem& problem) {
  call.on_host([problem] { (problem.type == Scalar::F32 ? multiply<float> : multiply<double>)(problem); });
  if (problem.activation > Activation::Relu) activate(call, problem);
}

}  // namespace lanewise::primitives
