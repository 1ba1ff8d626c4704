// Entry points, parameters and dependencies.
#include <filesystem>

#include "core/files.hpp"
#include "support/devices.hpp"
#include "support/scratch.hpp"

namespace lanewise::test {
namespace {

using testing::ElementsAre;
using testing::Field;

const Source kKernels = cuda(R"(
  static __global__ void plain(int* x);
  __global__ void plain(long* stale);
  static __global__ void plain(int* x) {}
  namespace outer::inner { namespace { struct Tag {}; __global__ void nested() {} template <class T> __global__ void tagged() {} } }
  extern "C" { __global__ void __launch_bounds__(128, 2) bounded() {} }
  __global__ void twin(int* x) {}
  __global__ void twin(const float* x, int n = 1) {}
  #define WIDTH 64
  template <class T, int N> __global__ void __launch_bounds__(N) sum(T* x) {}
  template <> __global__ void sum<char, 1>(char* special) {}
  template __global__ void sum<short, 2>(short*);
  template <int N = 4> __global__ void preset() {}
  void launch(float* x) { sum<float, WIDTH><<<1, WIDTH>>>(x); }
)");

KernelInterface kernel_named(const std::string& entry) { return inspect(kKernels, {.entry = entry}); }

TEST(CudaEntryPoints, AreListedSoThatEachCompiles) {
  const std::vector<std::string> entries = entry_points(kKernels);
  EXPECT_THAT(entries,
              ElementsAre("plain", "outer::inner::nested", "bounded", "twin(int* x)", "twin(const float* x, int n)"));
  for (const std::string& entry : entries) EXPECT_EQ(kernel_named(entry).entry, entry);
}

TEST(CudaEntryPoints, MayLeaveOutNamespacesAndDefaults) {
  EXPECT_EQ(kernel_named("nested").entry, "outer::inner::nested");
  EXPECT_EQ(kernel_named("tagged<Tag>").entry, "outer::inner::tagged<Tag>");
  EXPECT_EQ(kernel_named("preset").entry, "preset<>");
  EXPECT_EQ(kernel_named("twin(const float*, int)").parameters.size(), 2);
}

TEST(CudaEntryPoints, AreExpressions) {
  EXPECT_EQ(kernel_named("sum<double, WIDTH * 2>").max_threads, 128);
  EXPECT_EQ(kernel_named("sum<char, 1>").parameters[0].name, "special");
  EXPECT_EQ(kernel_named("bounded").min_groups_per_multiprocessor, 2);
}

TEST(CudaEntryPoints, SayWhatCanBeChosen) {
  EXPECT_ERROR(kernel_named(""), EntryPoint, "several kernels", "plain", "sum<...>");
  EXPECT_ERROR(kernel_named("launch"), EntryPoint, "no entry point 'launch'", "bounded");
  EXPECT_ERROR(kernel_named("twin"), EntryPoint, "more than one", "twin(int* x)");
  EXPECT_ERROR(kernel_named("sum"), EntryPoint, "sum<class T, int N>", "sum<char, 1>; sum<short, 2>; sum<float, 64>");
  EXPECT_ERROR(kernel_named("sum<nothing, 1>"), EntryPoint, "'nothing'");
  EXPECT_ERROR(kernel_named("sum<float"), EntryPoint, "sum<float");
  EXPECT_ERROR(inspect(cuda("int main() {}")), EntryPoint, "no kernel");
  EXPECT_EQ(inspect(cuda("__global__ void other() {} __global__ void main() {}")).entry, "main");
}

TEST(CudaEntryPoints, AreSuggestedWithTheValuesThatTheHostPasses) {
  const Source source = cuda(R"(
    template <class T> struct Box {};
    template <int N, class T, class U> __global__ void k() {}
    template <class Real, int scale = 1> void launch() {
      const int rows = 2 + scale, size = rows * 4;
      typedef Box<Real> Boxed;
      k<size, Boxed, Box<int>><<<1, 1>>>();
    }
    int main() { using Wide = double; launch<float, 1>(); launch<Wide, 3>(); })");
  EXPECT_ERROR(inspect(source), EntryPoint, "k<(2+1)*4, Box<float>, Box<int>>; k<(2+3)*4, Box<double>, Box<int>>");
}

TEST(CudaInterface, HasClangsLayouts) {
  const KernelInterface interface = inspect(cuda(R"(
    struct Base { char tag; };
    enum class Mode : short {};
    struct Item : Base { double weight; float4 colour; half2 pair; Mode modes[3]; int* next; };
    union Either { int i; float f; };
    __global__ void k(const Item* items, Either either, void* raw, __nv_bfloat16, int& one) {})"));
  const std::vector<Parameter>& parameters = interface.parameters;
  ASSERT_EQ(parameters.size(), 5);
  EXPECT_FALSE(parameters[0].writable);
  EXPECT_EQ(parameters[0].type.stride, 64);
  const std::vector<Member>& members = parameters[0].type.members[0].type.members;
  std::vector<std::string> layout;
  for (const Member& member : members) {
    const Type& scalar = member.type.members.empty() ? member.type : member.type.members[0].type;
    layout.push_back(
        fmt::format("{} {} {}x{}", member.name, member.offset, to_string(scalar.scalar), member.type.count));
  }
  EXPECT_THAT(layout, ElementsAre("tag 0 i8x0", "weight 8 f64x0", "colour 16 f32x4", "pair 32 f16x2", "modes 36 i16x3",
                                  "next 48 pointerx0"));
  EXPECT_EQ(parameters[1].kind, ParameterKind::Value);
  EXPECT_EQ(parameters[1].type.kind, Type::Kind::Opaque);
  EXPECT_TRUE(parameters[2].writable);
  EXPECT_EQ(parameters[3].name, "arg3");
  EXPECT_EQ(parameters[3].type.scalar, Scalar::BF16);
  EXPECT_EQ(parameters[4].kind, ParameterKind::Buffer);
}

TEST(CudaInterface, EndsWithTheVariablesThatTheKernelReaches) {
  const KernelInterface interface = inspect(cuda(R"(
    __constant__ short gains[5] = {1, 2, 3, 4, 5};
    __device__ const int table[] = {7, 8};
    __device__ int unused, x;
    namespace a { __managed__ int total; }
    __device__ int next() { static int count; return ++count; }
    __global__ void k(int* x) { a::total = gains[*x] + table[*x] + ::x + next(); })"));
  std::vector<std::string> names;
  std::ranges::transform(interface.parameters, std::back_inserter(names), &Parameter::name);
  EXPECT_THAT(names, testing::UnorderedElementsAre("x", "gains", "::x", "a::total", "next::count"));
  const Parameter& gains = interface.parameters[1];
  EXPECT_EQ(gains.kind, ParameterKind::Variable);
  EXPECT_FALSE(gains.writable);
  ASSERT_EQ(gains.initial.size(), 10);
  EXPECT_EQ(gains.initial[8], std::byte{5});
}

TEST(CudaHeaders, AreReadAgainWhenOneChangesOrAppears) {
  const TemporaryFolder folder;
  const Source source = cuda(
      "#include <lib/size.h>\n#if __has_include(\"extra.h\")\n#undef SIZE\n#define SIZE 4\n#endif\n"
      "#ifndef SIZE\n#define SIZE 1\n#endif\n__global__ void __launch_bounds__(SIZE) k() {}",
      folder.path() + "/main.cu");
  const CompileOptions options{.include_dirs = {folder.path() + "/first", folder.path() + "/second"}};
  const auto size = [&] { return inspect(source, options).max_threads; };
  EXPECT_EQ(size(), 1);
  folder.write("second/lib/size.h", "#define SIZE 2");
  EXPECT_EQ(size(), 2);
  folder.write("second/lib/size.h", "#define SIZE 5");
  EXPECT_EQ(size(), 5);
  folder.write("first/lib/size.h", "#define SIZE 3");
  EXPECT_EQ(size(), 3);
  folder.write("extra.h", "");
  EXPECT_EQ(size(), 4);
}

TEST(CudaHeaders, MayLeadBackToTheSource) {
  const TemporaryFolder folder;
  const std::string text = "#pragma once\n#include \"other.cuh\"\n__global__ void k() {}";
  folder.write("other.cuh", "#include \"main.cuh\"");
  EXPECT_EQ(inspect(cuda(text, folder.write("main.cuh", text))).entry, "k");
}

TEST(CudaHeaders, OfAToolkitOnTheIncludePathAreNotRead) {
  const TemporaryFolder folder;
  folder.write("cuda_fp16.h", "#error the toolkit's");
  EXPECT_THAT(inspect(cuda("#include \"cuda_fp16.h\"\n__global__ void k(half h) {}"), {.include_dirs = {folder.path()}})
                  .parameters,
              ElementsAre(Field(&Parameter::name, "h")));
}

// Declarations are parsed only when they are named, so this names them all.
TEST(CudaLibrary, ParsesAsAWhole) {
  std::string words;
  for (const auto& file : std::filesystem::directory_iterator(LANEWISE_CUDA_LIBRARY)) words += read_file(file.path());
  std::ranges::replace_if(words, [](char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, ';');
  EXPECT_EQ(inspect(cuda("__global__ void k() { [[any::names(" + words + ")]] int x; }")).entry, "k");
}

}  // namespace
}  // namespace lanewise::test
