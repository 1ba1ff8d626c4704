// The language, and whole files as people write them.
#include "compiler/cuda/fixture.hpp"

namespace lanewise::test {
namespace {

using testing::ElementsAre;

LANEWISE_CUDA_SUITE(CudaLanguage, CudaTest);

TEST_P(CudaLanguage, HostCodeDoesNotMatter) {
  check(R"(
    #include <torch/extension.h>
    #include <iostream>
    using namespace std;
    using namespace at;
    namespace py = pybind11;
    static_assert(sizeof(torch::Tensor) > 0);
    std::vector<float> values;
    cudaDeviceProp t;
    torch::Tensor twice(torch::Tensor x) { return x + x; }
    REGISTER(twice)
    struct Grid {
      Grid(const std::vector<int>& v) : width{v[0]}, height(v[1]) { throw std::runtime_error("x"); }
      __device__ Grid(int width, int height) : width(width), height{height} {}
      std::string name() const { return "grid"; }
      friend std::ostream& operator<<(std::ostream& out, const Grid& grid) { return out << grid.width; }
      void print();
      __device__ int area() const;
      int width, height;
    };
    void Grid::print() { cout << *this; }
    __device__ int Grid::area() const { return width * height; }
    __device__ int twice(int x) { return 2 * x; }
    __device__ thrust::complex<float> operator-(thrust::complex<float> a) { return a; }
    __global__ void broken(thrust::device_ptr<int> p) { thrust::sort(p); }
    PYBIND11_MODULE(name, m) { m.def("twice", &twice); }
    int main() { broken<<<1, 1>>>(0); })",
        "const int values = twice(Grid(hide(3), 4).area()); assert(values == 24);");
}

TEST_P(CudaLanguage, EveryKindOfDeclarationIsFoundByName) {
  check(R"(
    typedef struct { int a; } Plain, *PlainPointer;
    typedef int Row[3], (*Unary)(int);
    enum { first = 1, second = first << 1 };
    enum class Colour : unsigned char { red, green } ;
    struct alignas(16) Padded final : Plain { static constexpr int k = 5; static const int table[2]; } ;
    const int Padded::table[2] = {8, 9};
    template <class T, class = void> struct Width { static constexpr int value = 0; };
    template <class T> struct Width<T, std::enable_if_t<(sizeof(T) > 4)>> { static constexpr int value = 8; };
    template <class T> constexpr T kOne = T(1);
    template <class T> using Pointer = T*;
    constexpr int left = Width<long, void>::value, right(7), braced{6};
    constexpr auto triple = [](int x) { return 3 * x; };
    namespace deep { namespace er { __device__ int f(); } } namespace alias = deep::er;
    __device__ int deep::er::f() { return 11; }
    namespace adl { struct V { int n; }; __device__ V operator*(V a, V b) { return {a.n * b.n}; } }
    __device__ auto (parenthesized)(int x) -> int { return x + 1; }
    __device__ int apply(Unary f, int x) { return f(x); }
    constexpr int kUnroll = 2;
    #pragma pack(push, 1)
    struct Packed { char c; int n; };
    #pragma pack(pop))",
        R"(
    assert(sizeof(PlainPointer) == 8 && sizeof(Row) == 12 && second == 2 && int(Colour::green) == 1);
    assert(sizeof(Padded) == 16 && Padded::k == 5 && Padded::table[hide(1)] == 9 && sizeof(Packed) == 5);
    assert(left == 8 && right == 7 && braced == 6 && kOne<int> == 1 && sizeof(Pointer<char>) == 8 && triple(2) == 6);
    assert(alias::f() == 11 && (adl::V{2} * adl::V{4}).n == 8 && apply(parenthesized, hide(1)) == 2);
    int sum = 0;
    #pragma unroll kUnroll
    for (int i = 0; i < hide(5); ++i) sum += i;
    #pragma unroll
    assert(sum == 10);)");
}

TEST_P(CudaLanguage, UsersNamesAndMacrosLeaveTheLibraryAlone) {
  check(R"(
    #define x broken
    #define T !
    #define value 3
    #define min(a, b) 7
    #include <cuda_fp16.h>
    typedef unsigned long long uint;
    struct half { int n; };
    constexpr int global_id_x = 5, y1 = 6, norm = 2;
    __device__ double atomicAdd(double* to, double amount) { return *to = -amount; }
    int max(int, int);
    __device__ int at(int c10) { return c10; }
    __device__ int thrust() { return 1; }
    #undef x)",
        R"(
    double real = at(thrust());
    assert(sizeof(uint) == 8 && sizeof(half) == 4 && global_id_x + y1 + norm == 13 && min(1, 2) == 7 && max(1, value) == 3);
    assert(__half2float(__float2half(hide(1.5f))) == 1.5f && atomicAdd(&real, 2.0) == -2);)");
}

TEST_P(CudaLanguage, ConstantsThatCppLeavesUndefinedActAsOnNvidiaHardware) {
  check(R"(
    const unsigned kAll = (1u << 32) - 1;
    constexpr int kSign = -8 >> 40;
    template <int bits> __device__ unsigned mask() { return (1u << bits) - 1; }
    template <int bits> struct Mask { static constexpr unsigned long long value = (1ull << bits) - 1; };)",
        R"(
    const unsigned local = 3 + 1u << 33 >> 1;
    assert(kAll == ~0u && kSign == -1 && local == 0 && (1 << -1) == 0);
    assert(mask<32>() == ~0u && mask<4>() == 15 && Mask<64>::value == ~0ull);
    assert((int)1e20f == INT_MAX && (unsigned)-1.0 == 0 && (unsigned char)hide(300.f) == 44);)");
  EXPECT_ERROR(check("", "assert(1 / 0 != 5);"), Fault, "division");
}

TEST_P(CudaLanguage, KernelsMayReturnAValue) {
  const Source source = cuda(R"(
    static __global__ uint __launch_bounds__(32) half_of(uint a) { return a / 2; }
    __global__ bool is_less(signed char a, double b, bool flip) { return (a < b) != flip; })");
  EXPECT_EQ(device().call(device().compile(source, {.entry = "half_of"}), 0xfffffffeU).as<std::uint32_t>(),
            0x7fffffffU);
  EXPECT_TRUE(device().call(device().compile(source, {.entry = "is_less"}), -3, -2.5, false).as<bool>());
}

TEST_P(CudaLanguage, IdsAreRealVariables) {
  const auto out = device().zeros<int>(6);
  device().run(cuda(R"(
    __device__ const uint3& where() { return threadIdx; }
    __global__ void k(int* out) {
      const dim3 size = blockDim;
      out[global_id_x] = (local_id_x - 1 < 0) * 100 + (&where().x)[0] * 10 + size.x;
    })"),
               groups(2).block(3), out);
  EXPECT_THAT(out.download(), ElementsAre(103, 13, 23, 103, 13, 23));
}

TEST_P(CudaLanguage, EachThreadHasItsOwnCopyOfAStruct) {
  struct Settings {
    char step;
    double scales[3];
  };
  const auto out = device().zeros<double>(3);
  device().run(cuda(R"(
    struct Settings { char step; double scales[3]; };
    __global__ void k(Settings s, double* out) {
      s.scales[threadIdx.x] += s.step;
      __syncthreads();
      out[threadIdx.x] = s.scales[0] + s.scales[1] + s.scales[2] * threadIdx.x;
    })"),
               groups(1).block(3), Settings{10, {1, 2, 3}}, out);
  EXPECT_THAT(out.download(), ElementsAre(13, 16, 29));
}

TEST_P(CudaLanguage, VariablesKeepTheirValuesAndReachCalledFunctions) {
  const Kernel kernel = device().compile(cuda(R"(
    struct Step { char size; long long bias; };
    __constant__ Step steps[2] = {{1, 10}, {2, 20}};
    __device__ int total = 100;
    __device__ int add(int i) { return total += steps[i].size + steps[i].bias + (1 << (i + 31) & 1); }
    __global__ int k(int i) { int (*indirect)(int) = add; return indirect(i); })"));
  EXPECT_EQ(device().call(kernel, 0).as<int>(), 111);
  EXPECT_EQ(device().call(kernel, 1).as<int>(), 133);
  EXPECT_THAT(kernel.variable("total").as<int>().download(), ElementsAre(133));
}

TEST_P(CudaLanguage, ExternSharedArraysStartAtOnePlace) {
  const auto out = device().zeros<unsigned>(2);
  device().run(cuda(R"(
    extern __shared__ float reals[];
    __device__ unsigned bits(int i) { extern __shared__ __align__(8) unsigned words[]; return words[i]; }
    __global__ void k(unsigned* out) {
      reals[threadIdx.x] = threadIdx.x + 1;
      __syncthreads();
      out[threadIdx.x] = bits(1 - threadIdx.x);
    })"),
               groups(1).block(2).shared(8), out);
  EXPECT_THAT(out.download(), ElementsAre(0x40000000, 0x3f800000));
}

TEST_P(CudaLanguage, SharedVariablesAreNeverConstructed) {
  check(
      "template <class T> struct Cell { T value = 7; __device__ Cell() { assert(false); } };"
      "template <class T> __device__ T& slot(int i) { __shared__ Cell<T> cells[4]; return cells[i].value; }",
      R"(
    static __shared__ __align__(32) std::pair<int, float> rows[2][std::min(2, 3)], single;
    rows[t / 2][t % 2].first = slot<int>(t) = t;
    if (t == 0) single = {5, 1};
    [=] { rows[t / 2][t % 2].second = 1; }();
    __syncthreads();
    assert(sizeof rows == 32 && rows[1][0].first + rows[1][1].second + slot<int>(3 - t) + single.first == 11 - t);)",
      4);
}

TEST_P(CudaLanguage, FaultsNameTheUsersLineAndVariable) {
  const auto run = [&](const std::string& line) {
    device().run(cuda("__global__ void k(int n) { __shared__ int tile[4];\n" + line + "}", "dir/my file.cu"),
                 groups(1).block(1), 4);
    device().wait();
  };
  EXPECT_ERROR(run("atomicAdd(&tile[n], 1);"), Fault, "dir/my file.cu:2", "tile");
  EXPECT_ERROR(run("assert(n < 4 && \"too many\");"), Fault, "dir/my file.cu:2", "too many");
  EXPECT_ERROR(run("if (n) __trap();"), Fault, "dir/my file.cu:2");
  run("#define NDEBUG\n#include <cassert>\nassert(false);");
}

TEST_P(CudaLanguage, Prints) {
  std::string text;
  device().set_print_sink([&](std::string_view piece) { text += piece; });
  check("", R"(std::printf("%s %c %d %.1f %.1f %llu\n", "ok", 'x', short(-2), 0.5f, half(1.5f), hide(1ull << 40));)");
  device().wait();
  device().set_print_sink(nullptr);
  EXPECT_EQ(text, "ok x -2 0.5 1.5 1099511627776\n");
}

TEST_P(CudaLanguage, PrintsStringsFromMemory) {
  std::string text;
  device().set_print_sink([&](std::string_view piece) { text += piece; });
  std::vector<char> letters(300, 'a');
  device().run(cuda(R"(__global__ void k(const char* letters) {
    char own[] = "x?z";
    own[1] = *letters;
    printf("%5s|%.*s|%s|%d", own, 2, letters + 298, letters, 7); })"),
               groups(1).block(1), device().upload(letters));
  device().wait();
  device().set_print_sink(nullptr);
  EXPECT_EQ(text, "  xaz|aa|" + std::string(256, 'a') + "...|7");
}

TEST_P(CudaLanguage, ClocksRunOnlyOnCuda) {
  const auto run = [&] {
    check("", "\nconst long long start = clock64(); assert(clock64() >= start && __isGlobal(finished));");
  };
  if (on(DeviceKind::Cuda)) return run();
  EXPECT_THAT(run, fails_with(ErrorKind::Unsupported, "kernel.cu:6:", "'clock64' runs only on CUDA"));
}

TEST_P(CudaLanguage, StructsMayHoldTheHostsContainers) {
  struct Mesh {
    std::vector<int> corners;
    std::shared_ptr<int> owner;
    std::string name;
    int count;
  };
  check(
      "using namespace std; typedef unsigned char byte; const int size = 3;"
      "struct Mesh { vector<int> corners; shared_ptr<int> owner; string name; int count; };",
      fmt::format("assert(sizeof(Mesh) == {} && byte(257) + size == 4);", sizeof(Mesh)));
}

TEST_P(CudaLanguage, PointersMayBeStoredInBuffers) {
  const Source source = cuda(R"(
    struct Node { Node* next; int value; };
    __global__ void link(Node* nodes, Node* last) { nodes[threadIdx.x] = {threadIdx.x < 2 ? nodes + threadIdx.x + 1 : last, 1 << threadIdx.x}; }
    __global__ int walk(const Node* node) { int sum = 0; for (; node; node = node->next) sum += node->value; return sum; })");
  const auto nodes = device().zeros<std::uint64_t>(6);
  const auto last = device().upload(std::vector<std::uint64_t>{0, 100});
  device().run(device().compile(source, {.entry = "link"}), groups(1).block(3), nodes, last);
  EXPECT_EQ(device().call(device().compile(source, {.entry = "walk"}), nodes).as<int>(), 107);
}

TEST_P(CudaLanguage, InlinePtxRunsOnlyOnCuda) {
  const auto run = [&] {
    check("", "unsigned r;\nasm(\"brev.b32 %0, %1;\" : \"=r\"(r) : \"r\"(hide(1))); assert(r == 1u << 31);");
  };
  if (on(DeviceKind::Cuda)) return run();
  EXPECT_THAT(run, fails_with(ErrorKind::Unsupported, "kernel.cu:6:", "PTX"));
}

TEST_P(CudaLanguage, InlinePtxMayBeAsLooseAsNvccAllows) {
  if (!on(DeviceKind::Cuda)) GTEST_SKIP() << "skipped: only CUDA runs PTX";
  check("",
        R"(int a, b; asm("mov.u32 %0, %laneid;" "mov.u32 %1, %%laneid;" : "=r"(a) "=r"(b)); assert(a == t && b == t);)",
        32);
}

TEST_P(CudaLanguage, HasTuplesAndComplexNumbers) {
  check("__device__ thrust::tuple<int, float> both(int n) { return {n, n / 2.f}; }", R"(
    const auto [whole, part] = both(hide(3));
    auto [first, second] = std::make_tuple(1, 2);
    std::tie(first, second) = std::make_pair(second, first);
    assert(whole == 3 && part == 1.5f && first == 2 && second == 1 && std::get<1>(both(1)) == 0.5f);
    thrust::complex<float> z(hide(-5), 10);
    z /= cuda::std::complex<float>(1, 2);
    assert(fabsf(thrust::abs(z) - 5) < 1e-5f && std::norm(2.f * conj(z) - std::complex<float>(6, -8)) < 1e-9f);
    assert(std::gcd(hide(-12), 18) == 6 && std::rotr(hide(3u), 1) == 0x80000001 && memcmp("ab", "ac", hide(2)) < 0);)");
}

TEST_P(CudaLanguage, HasPyTorchsKernelTypes) {
  check("", R"(
    at::Half values[6] = {0, 1, 2, 3, 4, hide(5.5f)};
    const torch::PackedTensorAccessor32<c10::Half, 2, torch::RestrictPtrTraits> matrix{values, {3, 2}, {1, 3}};
    matrix[0][1] += matrix[2][1] * 2 - 0.5f;
    static_assert(std::is_same_v<decltype(values[0] * 2), at::Half> && sizeof(values[0] * 2.0) == 8);
    assert(values[3] == 13.5f && matrix[1].size(0) == 2 && at::BFloat16(hide(257.f)) == 256.f);)");
}

TEST_P(CudaLanguage, HasTheStandardLibrary) {
  check("", R"(
    using std::numeric_limits;
    static_assert(numeric_limits<std::int8_t>::min() == -128 && numeric_limits<unsigned long>::max() == ~0ul);
    static_assert(numeric_limits<float>::lowest() == -FLT_MAX && numeric_limits<double>::epsilon() == DBL_EPSILON);
    static_assert(numeric_limits<int>::digits10 == 9 && numeric_limits<float>::max_digits10 == 9);
    static_assert(std::is_same_v<std::common_type_t<char, float, int>, float> && !cuda::std::is_signed<bool>::value);
    static_assert(std::is_same_v<decltype(std::sqrt(1)), double> && std::is_same_v<decltype(pow(1.f, 2)), float>);
    std::array<int, 3> items{{hide(5), 1, 9}};
    std::swap(items[0], items[2]);
    const auto [low, high] = std::make_pair(std::min({items[0], items[1], items[2]}), std::max(items[0], 2));
    assert(low == 1 && high == 9 && std::clamp(hide(7), 0, 3) == 3 && std::bit_ceil(hide(5u)) == 8);
    alignas(8) char room[8];
    memset(room, 1, sizeof room);
    assert(*new (room + 4) int(hide(3)) == 3 && room[3] == 1 && std::abs(hide(-2.5f)) == 2.5f);)");
}

}  // namespace
}  // namespace lanewise::test
