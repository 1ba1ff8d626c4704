// The kernel form's matrix operation, through `wmma`. Loads and stores place each element as the operation's layout
// says, so a device that holds them otherwise gives wrong products here.
#include "compiler/cuda/fixture.hpp"

namespace lanewise::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kProduct = R"(
  #include <mma.h>
  using namespace nvcuda::wmma;
  template <int m, int n, int k, class T, class Stored, class Sum, class LayoutA, class LayoutB>
  __device__ void multiply(int t) {
    __shared__ __align__(32) Stored a[m * k], b[k * n];
    __shared__ __align__(32) Sum c[m * n];
    constexpr bool a_by_rows = __is_same(LayoutA, row_major), b_by_rows = __is_same(LayoutB, row_major);
    const auto left = [](int row, int j) { return (row * 5 + j * j) % 13 - 6; };
    const auto right = [](int j, int column) { return (j * 3 + column * column) % 11 - 4; };
    for (int i = t; i < m * k; i += 32) a[i] = a_by_rows ? left(i / k, i % k) : left(i % m, i / m);
    for (int i = t; i < k * n; i += 32) b[i] = b_by_rows ? right(i / n, i % n) : right(i % k, i / k);
    for (int i = t; i < m * n; i += 32) c[i] = i;
    fragment<matrix_a, m, n, k, T, LayoutA> x;
    fragment<matrix_b, m, n, k, T, LayoutB> y;
    fragment<accumulator, m, n, k, Sum> sum;
    load_matrix_sync(x, a, a_by_rows ? k : m);
    load_matrix_sync(y, b, b_by_rows ? n : k);
    load_matrix_sync(sum, c, n, mem_row_major);
    mma_sync(sum, x, y, sum);
    store_matrix_sync(c, sum, m, mem_col_major);
    for (int i = t; i < m * n; i += 32) {
      int expected = i % m * n + i / m;
      for (int j = 0; j < k; ++j) expected += left(i % m, j) * right(j, i / m);
      assert((float)c[i] == expected);
    }
  })";

LANEWISE_CUDA_SUITE(Matrices, WarpTest);

TEST_P(Matrices, MultipliesHalvesInEveryShape) {
  check(kProduct, R"(
    multiply<16, 16, 16, half, half, float, row_major, col_major>(t);
    multiply<32, 8, 16, half, half, float, col_major, col_major>(t);
    multiply<8, 32, 16, half, half, half, row_major, row_major>(t);)",
        32);
}

TEST_P(Matrices, MultipliesTheOtherFloats) {
  check(kProduct, R"(
    multiply<16, 16, 16, __nv_bfloat16, __nv_bfloat16, float, col_major, row_major>(t);
    multiply<16, 16, 8, precision::tf32, float, float, row_major, col_major>(t);
    multiply<8, 8, 4, double, double, double, row_major, row_major>(t);)",
        32);
}

TEST_P(Matrices, MultipliesIntegers) {
  check(kProduct, "multiply<16, 16, 16, signed char, signed char, int, row_major, col_major>(t);", 32);
}

TEST(MatrixCode, UsesTheUnitsWhereTheyExist) {
  const Source source = cuda(std::string(kProduct) + R"(
    __global__ void k() { multiply<16, 16, 16, half, half, float, row_major, col_major>(threadIdx.x); })");
  const Package package = Package::compile(source, {"ptx:sm_70", "ptx:sm_80"});
  EXPECT_THAT(package.code("ptx:sm_80"), HasSubstr("mma.sync.aligned.m16n8k16"));
  EXPECT_THAT(package.code("ptx:sm_70"), Not(HasSubstr("mma.sync")));
}

}  // namespace
}  // namespace lanewise::test
