// Debian 12's validator predates cooperative matrices, so these only look for the instruction.
#include <cstring>

#include "compiler/targets/spirv/harness.hpp"
#include "core/compiler.hpp"

namespace lanewise::test {
namespace {

int count_products(const Binary& binary) {
  constexpr std::uint32_t kMulAdd = 4459;
  std::vector<std::uint32_t> words(binary.code.size() / 4);
  std::memcpy(words.data(), binary.code.data(), binary.code.size());
  int count = 0;
  for (std::size_t at = 5; at < words.size(); at += words[at] >> 16) count += (words[at] & 0xffff) == kMulAdd ? 1 : 0;
  return count;
}

TEST(SpirvMatrices, UseTheUnitsAfterCheckingTheirOrder) {
  const Source source = cuda(R"(
    #include <mma.h>
    using namespace nvcuda::wmma;
    __global__ void k(const half* in, float* out) {
      fragment<matrix_a, 16, 16, 16, half, row_major> a;
      fragment<matrix_b, 16, 16, 16, half, col_major> b;
      fragment<accumulator, 16, 16, 16, float> c;
      load_matrix_sync(a, in, 16);
      load_matrix_sync(b, in, 16);
      fill_fragment(c, 0);
      mma_sync(c, a, b, c);
      store_matrix_sync(out, c, 16, mem_row_major);
    })");
  const Specialization one_warp{Dim3{32, 1, 1}};
  const Compiler& compiler = *lanewise_compiler();
  Target target = full_target();
  const Binary binary = compiler.generate(source, compiler.translate(source, {}), target, one_warp);
  EXPECT_EQ(count_products(binary), 3);
  EXPECT_THAT(binary.sites.back().detail, testing::HasSubstr("order"));
  EXPECT_EQ(count_products(
                compiler.generate(source, compiler.translate(source, {.faults = Faults::Unchecked}), target, one_warp)),
            2);
  target.set(Feature::MatrixUnits, false);
  EXPECT_EQ(count_products(compile_to_spirv(source, target, one_warp)), 0);
}

}  // namespace
}  // namespace lanewise::test
