// What the front end refuses, and how it says so.
#include "support/devices.hpp"
#include "support/scratch.hpp"

namespace lanewise::test {
namespace {

KernelInterface compile(const std::string& text, const std::string& entry = "") {
  return inspect(cuda(text), {.entry = entry});
}

std::string repeated(const std::string& text, std::size_t count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

std::string kernel_with(const std::string& body) { return "__global__ void k(int* x) {\n" + body + "\n}"; }

TEST(CudaErrors, QuoteTheLineWithACaret) {
  EXPECT_ERROR(
      compile(kernel_with("  x[0] = missing;")), Compile,
      "kernel.cu:2:10: error: use of undeclared identifier 'missing'\n    2 |   x[0] = missing;\n      |          ^");
}

TEST(CudaErrors, CountLinesAndColumnsPastCrlfAndAByteOrderMark) {
  EXPECT_ERROR(compile("\xEF\xBB\xBF__global__ void k(nothing x) {}"), Compile, "kernel.cu:1:19:");
  EXPECT_ERROR(compile("// one\r\n__global__ void k() {\r\n  oops;\r\n}\r\n"), Compile,
               "kernel.cu:3:3:", "|   oops;\n");
}

TEST(CudaErrors, NameTheHeaderThatHasThem) {
  const TemporaryFolder folder;
  const std::string header = folder.write("util.cuh", "\n__device__ int f() { return oops; }");
  EXPECT_ERROR(inspect(cuda("#include \"util.cuh\"\n" + kernel_with("*x = f();"), folder.path() + "/main.cu")), Compile,
               header + ":2:29", "return oops;");
}

TEST(CudaErrors, MentionMissingHeaders) {
  EXPECT_ERROR(compile("#include \"sizes.h\"\n" + kernel_with("*x = SIZE;")), Compile, "'SIZE'", "left out: sizes.h");
}

TEST(CudaErrors, InTheLibraryPointAtTheUsersCode) {
  EXPECT_ERROR(compile(kernel_with("cooperative_groups::thread_block_tile<3>* p; p->sync();")), Compile,
               "kernel.cu:2:", "power of two");
}

TEST(CudaErrors, SayThatAFunctionIsTheHosts) {
  EXPECT_ERROR(compile("int f() { return 1; }\n" + kernel_with("*x = f();")), Compile, "kernel.cu:3:", "__host__");
}

TEST(CudaErrors, ReportWhyATypeThatTheKernelNeedsIsBroken) {
  const std::string types = "struct Inner { Unknown u; int n; };\nstruct Outer { Inner inner; };\n";
  EXPECT_ERROR(compile(types + kernel_with("*x = sizeof(Outer);")), Compile, "kernel.cu:1:16", "'Unknown'");
}

TEST(CudaErrors, NeverFallBackFromABrokenSpecializationOrOverload) {
  EXPECT_ERROR(compile("template <class T> struct Size { static const int n = 1; };\n"
                       "template <> struct Size<int> { Unknown u; static const int n = 2; };\n" +
                       kernel_with("*x = Size<int>::n;")),
               Compile, "kernel.cu:2:", "'Unknown'");
  EXPECT_ERROR(
      compile("__device__ int f(long) { return 1; }\n__device__ Unknown f(int);\n" + kernel_with("*x = f(1);")),
      Compile, "kernel.cu:2:", "'Unknown'");
  EXPECT_ERROR(compile("__device__ Unknown min(short, short);\n" + kernel_with("*x = min(short(1), short(2));")),
               Compile, "kernel.cu:1:", "'Unknown'");
}

TEST(CudaErrors, InAFunctionsBodyMatterOnlyIfItIsCalled) {
  const std::string head =
      "struct S { __device__ int good() { return 1; }\n__device__ int bad() { return glm::one(); } };\n"
      "__device__ int f(long) { return 1; }\n__device__ int f(int) { return oops; }\n";
  EXPECT_EQ(compile(head + kernel_with("*x = S().good() + f(1L);")).entry, "k");
  EXPECT_ERROR(compile(head + kernel_with("*x = S().bad();")), Compile, "kernel.cu:2:", "'glm'");
  EXPECT_ERROR(compile(head + kernel_with("*x = f(1);")), Compile, "kernel.cu:4:", "'oops'");
}

TEST(CudaErrors, IncludeFailedAssertionsAndErrorDirectives) {
  EXPECT_ERROR(compile("static_assert(sizeof(int) == 2, \"too wide\");" + kernel_with("")), Compile, "too wide");
  EXPECT_ERROR(compile("#error pick a size\n" + kernel_with("")), Compile, "kernel.cu:1:", "pick a size");
}

TEST(CudaErrors, OfAHeaderThatLacksAnotherMatterOnlyToKernelsThatUseIt) {
  const TemporaryFolder folder;
  const std::string timer = "#ifndef HAVE_CLOCK\n#error no clock\n#endif\n#define TICK ONE\nconst int tock = 2;";
  const std::string head = "#define ONE 1\n#include \"" + folder.write("timer.h", timer) + "\"\n";
  const std::string missing = "#include \"config.h\"\n";
  EXPECT_EQ(compile(missing + head + kernel_with("*x = ONE;")).entry, "k");
  EXPECT_ERROR(compile(missing + head + kernel_with("*x = TICK;")), Compile, "timer.h:2:", "no clock", "config.h");
  EXPECT_ERROR(compile(missing + head + kernel_with("*x = tock;")), Compile, "timer.h:2:", "no clock");
  EXPECT_ERROR(compile(head + kernel_with("")), Compile, "no clock");
}

TEST(CudaErrors, DoNotIncludeWhatClangOnlyWarnsOfWhilePreprocessing) {
  EXPECT_EQ(
      compile("/\\\n// spliced\n//\\\n!\nint a; //< member\nint b; /*< member */\n#pragma weak\n" + kernel_with(""))
          .entry,
      "k");
}

TEST(CudaErrors, FindTheBracketWithNoPartner) {
  EXPECT_ERROR(compile("__global__ void k(int* x) {\n if (*x) {\n}"), Compile, "kernel.cu:1:27", "'{' is never closed");
  EXPECT_ERROR(compile(kernel_with("x[0] = (1 + 2;")), Compile, "kernel.cu:2:8", "'(' has no partner");
  EXPECT_ERROR(compile(kernel_with("") + "}"), Compile, "kernel.cu:3:2", "'}' has no partner");
}

TEST(CudaErrors, AreFoundInAKernelsOwnHeading) {
  EXPECT_ERROR(compile("__global__ void k int* x {}"), Compile, "kernel.cu:1:");
  EXPECT_ERROR(compile("struct S { int n; }\n__global__ void k(S* s) {}"), Compile, "kernel.cu:2:", "';'");
  EXPECT_ERROR(compile("__global__ float2 k() { return {}; }"), Compile, "kernel.cu:1", "only a number");
}

TEST(CudaErrors, SurviveEveryTruncationAndDeletion) {
  const std::string text =
      "namespace n { template <class T, int N = 2> struct S : T { S() : a{1} {} int a; __device__ int operator()() "
      "const "
      "{ return N; } }; struct B {}; enum E { e = 1 }; typedef int (*F)(int); extern \"C\" __global__ void k(int* x) { "
      "*x = e + (*(S<B>*)x)(); } }";
  EXPECT_EQ(compile(text).entry, "n::k");
  for (std::size_t at = 0; (at = text.find(' ', at + 1)) != std::string::npos;) {
    for (const std::string& damaged :
         {text.substr(0, at), text.substr(0, at) + text.substr(std::min(text.size(), text.find(' ', at + 1)))}) {
      try {
        compile(damaged);
      } catch (const Error& error) {
        EXPECT_THAT(error.kind(), testing::AnyOf(ErrorKind::Compile, ErrorKind::EntryPoint)) << damaged;
      }
    }
  }
}

TEST(CudaRefusals, ComeAtTheLineAndOnlyIfTheKernelReachesIt) {
  const std::pair<std::string, std::string> refused[] = {
      {"*x = tex2D<float>(cudaTextureObject_t(1), 0.f, 0.f);", "textures"},
      {"*x = tex1Dfetch(old_style, 0);", "textures"},
      {"other<<<1, dim3(2, 2)>>>(x);", "launching"},
      {"ns::instance<int, (1 > 2)><<<1, 1>>>(x);", "launching"},
      {"*x = *(int*)malloc(4);", "allocating"},
      {"*x = *new int;", "allocating"},
      {"cooperative_groups::this_grid().sync();", "whole grid"},
      {"*x = declared();", "no definition"},
      {"f(x);", "recursion"},
  };
  for (const auto& [line, reason] : refused) {
    const std::string source =
        "texture<int> old_style; __device__ int declared(); __global__ void other(int* x) {}\n"
        "__device__ void f(int* x) { " +
        line +
        " }\n"
        "template <bool b> __global__ void k(int* x) { if (b) f(x); }";
    EXPECT_ERROR(compile(source, "k<true>"), Compile, "kernel.cu:2:", reason);
    EXPECT_EQ(compile(source, "other").entry, "other");
    if (reason != "recursion") EXPECT_EQ(compile(source, "k<false>").entry, "k<false>");
  }
}

TEST(CudaRefusals, IncludeAVariableThatStartsWithAnAddress) {
  EXPECT_ERROR(compile("__device__ int a;\n__device__ int* p = &a;" + kernel_with("*x = *p;")), Compile,
               "kernel.cu:2:", "'p'");
}

TEST(CudaLimits, RefuseLargeSource) {
  EXPECT_ERROR(compile(std::string(17 << 20, ' ')), Compile, "16 MiB");
  const TemporaryFolder folder;
  EXPECT_ERROR(compile("#include \"" + folder.write("big.h", std::string(17 << 20, ' ')) + "\""), Compile, "too large");
}

TEST(CudaLimits, RefuseDeepNesting) {
  constexpr std::size_t kFar = 100'000;
  for (const std::string& body :
       {repeated("(", kFar) + repeated(")", kFar), repeated("{", kFar) + repeated("}", kFar),
        repeated("!", kFar) + "x;", repeated("*x + ", kFar) + "1;", repeated("x, ", kFar) + "x;",
        repeated("if (x) {} else ", kFar) + ";", repeated("if (x) ", kFar) + ";", repeated("S<", kFar),
        "#if " + repeated("!", kFar) + "1\n#endif", "#define F(x) x\n" + repeated("F(", kFar) + repeated(")", kFar)}) {
    EXPECT_ERROR(compile(kernel_with(body)), Compile, "kernel.cu:", "which is the limit") << body.substr(0, 40);
  }
}

TEST(CudaLimits, RefuseMacrosAndIncludesThatNeverEnd) {
  for (const std::string twice : {"x x", "PASTE(x, x)", "QUOTE(x x)"}) {
    const std::string macros = "#define PASTE(a, b) a##b\n#define QUOTE(a) #a\n#define TWICE(x) " + twice + "\n";
    EXPECT_ERROR(compile(macros + repeated("TWICE(", 60) + "a" + repeated(")", 60)), Compile, "tokens") << twice;
  }
  std::string empty = "#define E\n";
  std::string name = "E";
  for (; name.size() < 60; name += 'E') empty += "#define E" + name + " " + name + " " + name + "\n";
  EXPECT_ERROR(compile(empty + name), Compile, "expanded more than");
  const TemporaryFolder folder;
  const std::string header = folder.write("self.h", "#include \"self.h\"\n#include \"self.h\"\n");
  EXPECT_ERROR(compile("#include \"" + header + "\""), Compile, "nested too deeply");
}

TEST(CudaLimits, AcceptWhatIsWithinThem) {
  for (const std::string& body :
       {"*x = " + repeated("(", 250) + "1" + repeated(")", 250) + ";", "*x = " + repeated("~", 9000) + "1;",
        "int n = *x; *x = " + repeated("n + ", 4000) + "1;", repeated("if (0) {} else ", 3000) + ";",
        "static const short table[] = {" + repeated("1, -2, ", 20'000) + "}; *x = table[*x];"}) {
    EXPECT_EQ(compile(kernel_with(body)).entry, "k");
  }
}

}  // namespace
}  // namespace lanewise::test
