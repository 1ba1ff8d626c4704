#include <fmt/core.h>

#include "compiler/random_programs/program.hpp"

namespace lanewise::test::random {
namespace {

constexpr const char* kWgslFrame = R"(enable subgroups;
diagnostic(off, subgroup_uniformity);
@group(0) @binding(0) var<storage, read_write> results: array<u32>;
@group(0) @binding(1) var<storage, read> inputs: array<u32>;
var<workgroup> board: array<u32, {threads}>;
var<workgroup> total: atomic<u32>;
var<private> t: u32;
var<private> group: u32;
var<private> v: array<u32, {variables}>;
var<private> a: array<u32, {length}>;
{functions}
@compute @workgroup_size({threads})
fn main(@builtin(local_invocation_index) index: u32, @builtin(workgroup_id) id: vec3u) {{
  t = index;
  group = id.x;
  for (var i = 0u; i < {variables}; i++) {{ v[i] = t * 2654435761u + i; }}
{body}
  var hash = inputs[0];
  for (var i = 0; i < {variables}; i++) {{ hash = hash * 31u + v[i]; }}
  for (var i = 0; i < {length}; i++) {{ hash = hash * 31u + a[i]; }}
  results[group * {threads} + t] = hash;
}}
)";

constexpr const char* kCudaFrame = R"(#include <cstdint>
__global__ void kernel(unsigned* results, const unsigned* inputs) {{
  __shared__ uint{bits}_t board[{threads}];
  __shared__ unsigned total;
  const unsigned t = threadIdx.x, group = blockIdx.x;
  unsigned v[{variables}], a[{length}] = {{}};
  const auto finish = [&] {{
    unsigned hash = inputs[0];
    for (unsigned x : v) hash = hash * 31u + x;
    for (unsigned x : a) hash = hash * 31u + x;
    results[group * {threads} + t] = hash;
  }};
  for (int i = 0; i < {variables}; i++) v[i] = t * 2654435761u + i;
  board[t] = 0;
  if (t == 0) total = 0;
  __syncthreads();
{body}
  finish();
}}
)";

class Printer {
 public:
  explicit Printer(const Program& program) : program_(program), is_cuda_(program.language == Language::Cuda) {}

  Source run() {
    using fmt::arg;
    const std::string body = print(program_.body, 1);
    std::string text = fmt::format(fmt::runtime(is_cuda_ ? kCudaFrame : kWgslFrame), arg("threads", program_.threads),
                                   arg("variables", kVariables), arg("length", kArrayLength),
                                   arg("bits", program_.shared_bits), arg("functions", functions_), arg("body", body));
    return is_cuda_ ? cuda(std::move(text)) : wgsl(std::move(text));
  }

 private:
  template <typename... Arguments>
  std::string either(const char* in_wgsl, const char* in_cuda, const Arguments&... arguments) const {
    return fmt::format(fmt::runtime(is_cuda_ ? in_cuda : in_wgsl), arguments...);
  }

  std::string print(const Expression& expression) const {
    using enum Expression::Kind;
    switch (expression.kind) {
      case Constant:
        return fmt::format("{}u", expression.number);
      case Thread:
        return "t";
      case Group:
        return calls_open_ > 0 || is_cuda_ ? "group" : "id.x";
      case Input:
        return fmt::format("inputs[{}]", expression.number);
      case Counter:
        return fmt::format("i{}", expression.number);
      case Variable:
        return fmt::format("v[{}]", expression.number);
      case Element:
        return fmt::format("a[{} % {}u]", print(expression.operands[0]), kIndexRange);
      default:
        const auto& row = operators()[expression.number];
        return "(" + either(row.wgsl, row.cuda, print(expression.operands[0]), print(expression.operands[1])) + ")";
    }
  }

  std::string print(const Body& body, int depth) {
    std::string text;
    for (const Statement& statement : body) text += std::string(2 * depth, ' ') + print(statement, depth) + "\n";
    return text;
  }

  std::string braced(const Body& body, int depth) {
    return "{\n" + print(body, depth + 1) + std::string(2 * depth, ' ') + "}";
  }

  std::string print(const Statement& statement, int depth) {
    using enum Statement::Kind;
    const std::string a = print(statement.a);
    const std::string b = print(statement.b);
    const Word n = statement.number;
    switch (statement.kind) {
      case Assign:
        return fmt::format("v[{0}] = v[{0}] * 5u + {1};", n, a);
      case Store:
        return fmt::format("a[{} % {}u] = {};", b, kIndexRange, a);
      case Count:
        return fmt::format("atomicAdd(&total, {});", a);
      case Exchange:
        return either(
            "board[t] = {1}; workgroupBarrier(); v[{0}] += board[{2} % {3}u] + atomicLoad(&total); workgroupBarrier();",
            "board[t] = {1}; __syncthreads(); v[{0}] += board[{2} % {3}u] + total; __syncthreads();", n, a, b,
            program_.threads);
      case Collective: {
        const auto& row = collectives()[statement.which];
        return fmt::format("v[{}] += {};", n, either(row.wgsl, row.cuda, a, b));
      }
      case If: {
        const std::string first = braced(statement.bodies[0], depth);
        const bool has_else = !statement.bodies[1].empty();
        return fmt::format("if ({} % 2u == 1u) {}{}", a, first,
                           has_else ? " else " + braced(statement.bodies[1], depth) : "");
      }
      case Switch:
        return print_switch(statement, depth);
      case For:
        return either("let n{0} = {1} % 4u; for (var i{0} = 0u; i{0} < n{0}; i{0}++) {2}",
                      "for (unsigned i{0} = 0, n = {1} % 4u; i{0} < n; i{0}++) {2}", n, a,
                      braced(statement.bodies[0], depth));
      case DoWhile:
        return either("var i{0} = 0u; loop {{ {2} continuing {{ i{0}++; break if i{0} >= {1} % 4u; }} }}",
                      "unsigned i{0} = 0; do {2} while (++i{0} < {1} % 4u);", n, a, braced(statement.bodies[0], depth));
      case Call:
        return print_call(statement.bodies[0], depth);
      case Return:
        return calls_open_ > 0 ? "return;" : "return finish();";
      default:
        return statement.kind == Break ? "break;" : "continue;";
    }
  }

  std::string print_switch(const Statement& statement, int depth) {
    std::string text = fmt::format("switch ({} % 5u) {{", print(statement.a));
    for (std::size_t i = 0; i < statement.bodies.size(); ++i) {
      const std::string label = i + 1 < statement.bodies.size() ? fmt::format("case {}u", i) : "default";
      text += either(" {}: {}", " {}: {} break;", label, braced(statement.bodies[i], depth));
    }
    return text + " }";
  }

  std::string print_call(const Body& body, int depth) {
    ++calls_open_;
    const std::string code = braced(body, is_cuda_ ? depth : 0);
    --calls_open_;
    if (is_cuda_) return "[&] " + code + "();";
    functions_ += fmt::format("fn f{}() {}\n", calls_, code);
    return fmt::format("f{}();", calls_++);
  }

  const Program& program_;
  bool is_cuda_;
  std::string functions_;
  int calls_ = 0;
  int calls_open_ = 0;
};

}  // namespace

Source print(const Program& program) { return Printer(program).run(); }

}  // namespace lanewise::test::random
