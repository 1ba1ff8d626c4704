#include "primitives/matmul/problem.hpp"
#include "primitives/tiles/cpu_pairs.hpp"

namespace lanewise::primitives {
namespace {

template <typename T>
void multiply(const MatmulProblem& problem) {
  const Product& product = problem.product;
  const T* a = data_of<T>(problem.a);
  const T* b = data_of<T>(problem.b);
  T* c = data_of<T>(problem.c);
  const T* bias = problem.bias ? data_of<T>(*problem.bias) : nullptr;
  cpu::sum_pairs<T>(product.jobs, [&](std::size_t job) {
    return cpu::Pairs<T>{.term = cpu::Term::Product,
                         .a = {a + job * product.a.batch, product.m, product.a.row, problem.a_contiguous},
                         .b = {b + job * product.b.batch, product.n, product.b.row, problem.b_contiguous},
                         .depth = product.k,
                         .out = c + job * product.c.batch,
                         .out_stride = product.c.row,
                         .alpha = static_cast<T>(problem.alpha),
                         .beta = static_cast<T>(problem.beta),
                         .bias = bias,
                         .rectifies = problem.activation == Activation::Relu};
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
