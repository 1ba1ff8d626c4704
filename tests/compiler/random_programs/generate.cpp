#include <random>

#include "compiler/random_programs/program.hpp"

namespace lanewise::test::random {
namespace {

constexpr Word kInputs = 4;
constexpr int kMaxDepth = 4;

struct LoopCounter {
  Word number;
  bool is_uniform;
};

/// What may be written at some place.
struct Context {
  int depth = 0;
  /// Whether the whole workgroup is here together, but for CUDA threads that have returned.
  bool is_uniform = true;
  bool in_call = false;
  /// Whether there is a loop to go on with, and whether it must stay uniform.
  bool in_loop = false;
  bool loop_is_uniform = false;
  std::vector<LoopCounter> counters;
};

class Generator {
 public:
  Generator(Language language, Word seed, bool with_subgroups, bool is_short)
      : random_(seed),
        is_cuda_(language == Language::Cuda),
        with_subgroups_(with_subgroups && below(3) != 0),
        threads_return_(is_cuda_ && below(with_subgroups_ ? 3 : 1) == 0),
        has_array_(!is_short),
        budget_(is_short ? 4 : 45) {}

  Program run() {
    Program program{.language = is_cuda_ ? Language::Cuda : Language::Wgsl, .threads = below(2) == 0 ? 64U : 44U};
    if (is_cuda_) program.shared_bits = 8U << below(4);
    for (Word i = 0; i < kInputs; ++i) program.inputs.push_back(random_());
    while (budget_ > 0) program.body.push_back(statement({}));
    return program;
  }

 private:
  using Kind = Statement::Kind;

  Word below(std::size_t limit) { return random_() % limit; }

  Expression leaf(const Context& context, bool is_uniform) {
    using enum Expression::Kind;
    if (!context.counters.empty() && below(3) == 0) {
      const LoopCounter& counter = context.counters[below(context.counters.size())];
      if (counter.is_uniform || !is_uniform) return {Counter, counter.number};
    }
    const Word choice = below(is_uniform ? 3 : 12);
    if (choice < 2) return {Input, below(kInputs)};
    if (choice < 5) return {choice == 2 ? Group : Thread};
    if (choice == 5 && has_array_) return {Element, 0, {expression(context, false, 1)}};
    return {Variable, below(kVariables)};
  }

  /// Only a right operand is constant, since WGSL refuses constant expressions that overflow.
  Expression expression(const Context& context, bool is_uniform, int depth = 2) {
    if (depth == 0 || below(5) == 0) return leaf(context, is_uniform);
    Expression result{
        Expression::Kind::Operator, below(operators().size()), {expression(context, is_uniform, depth - 1)}};
    result.operands.push_back(below(4) == 0 ? Expression{Expression::Kind::Constant, below(100)}
                                            : expression(context, is_uniform, depth - 1));
    return result;
  }

  Body body(Context context) {
    ++context.depth;
    Body result;
    for (Word count = 1 + below(3); count > 0; --count) result.push_back(statement(context));
    return result;
  }

  Statement statement(const Context& context) {
    Statement result{.number = below(kVariables), .a = expression(context, false), .b = expression(context, false, 1)};
    const Word choice = below(--budget_ > 0 && context.depth < kMaxDepth ? 20 : 10);
    if (choice >= 10) return compound(context, choice - 10);
    if (choice == 0 && has_array_) result.kind = Kind::Store;
    if (choice == 1) result.kind = Kind::Count;
    if (choice >= 2 && choice < 5 && context.is_uniform) result.kind = Kind::Exchange;
    if (choice >= 5 && choice < 8 && allows_collective(context, result.which = below(collectives().size()))) {
      result.kind = Kind::Collective;
    }
    return result;
  }

  /// CUDA promises nothing about which lanes are together, so there each operation names the whole warp.
  bool allows_collective(const Context& context, Word which) const {
    const Collective& collective = collectives()[which];
    if (!with_subgroups_ || (is_cuda_ && collective.cuda == nullptr)) return false;
    return !(is_cuda_ || collective.needs_all_lanes) || (context.is_uniform && !threads_return_);
  }

  Statement compound(Context context, Word choice) {
    const bool is_uniform = context.is_uniform && below(2) == 0;
    Statement result{.a = expression(context, is_uniform)};
    context.is_uniform = is_uniform;
    if (choice < 5) {
      result.kind = Kind::If;
      result.bodies = {body(context), below(2) == 0 ? body(context) : Body{}};
      if (choice < 3) add_jump(result.bodies[0], context);
    } else if (choice == 5) {
      result.kind = Kind::Switch;
      for (Word count = 2 + below(3); count > 0; --count) {
        result.bodies.push_back(body(context));
        if (below(4) == 0) add_jump(result.bodies.back(), context);
      }
    } else if (choice < 9) {
      result.kind = choice == 6 ? Kind::DoWhile : Kind::For;
      result.number = loops_++;
      context.counters.push_back({result.number, is_uniform});
      context.in_loop = true;
      context.loop_is_uniform = is_uniform;
      result.bodies = {body(context)};
    } else {
      result.kind = Kind::Call;
      const Context inside{.depth = context.depth, .is_uniform = false, .in_call = true};
      result.bodies = {body(inside)};
      result.bodies[0].push_back(compound(inside, below(9)));
      result.bodies[0].push_back(statement(inside));
    }
    return result;
  }

  void add_jump(Body& body, const Context& context) {
    const bool may_return = context.in_call || threads_return_;
    const bool may_leave = context.is_uniform || !context.loop_is_uniform;
    if (context.in_loop && may_leave && below(4) != 0) {
      body.push_back({below(2) == 0 ? Kind::Break : Kind::Continue});
    } else if (may_return) {
      body.push_back({Kind::Return});
    }
  }

  std::mt19937 random_;
  bool is_cuda_;
  bool with_subgroups_;
  bool threads_return_;
  bool has_array_;
  int budget_;
  Word loops_ = 0;
};

}  // namespace

Program generate(Language language, Word seed, bool with_subgroups, bool is_short) {
  return Generator(language, seed, with_subgroups, is_short).run();
}

}  // namespace lanewise::test::random
