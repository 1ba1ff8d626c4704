#include <array>
#include <bit>
#include <map>
#include <utility>

#include "compiler/random_programs/program.hpp"

namespace lanewise::test::random {
namespace {

/// One bit for each invocation of the workgroup.
using Mask = std::uint64_t;

template <typename Visit>
void for_each(Mask mask, Visit visit) {
  for (; mask != 0; mask &= mask - 1) visit(static_cast<Word>(std::countr_zero(mask)));
}

Mask first(Word count) { return count == 64 ? ~Mask{0} : (Mask{1} << count) - 1; }

class Workgroup {
 public:
  Workgroup(const Program& program, Word group, Word subgroup_size)
      : program_(program), group_(group), width_(subgroup_size) {}

  void run(std::vector<Word>& results) {
    for (Word t = 0; t < program_.threads; ++t) {
      for (Word i = 0; i < kVariables; ++i) threads_[t].variables[i] = t * 2654435761U + i;
    }
    run(program_.body, first(program_.threads));
    for (const Invocation& thread : std::span(threads_).first(program_.threads)) {
      Word hash = program_.inputs[0];
      for (const Word value : thread.variables) hash = hash * 31 + value;
      for (const Word value : thread.array) hash = hash * 31 + value;
      results.push_back(hash);
    }
  }

 private:
  struct Invocation {
    std::array<Word, kVariables> variables{};
    std::array<Word, kArrayLength> array{};
  };

  Word evaluate(const Expression& expression, Word t) const {
    using enum Expression::Kind;
    const auto operand = [&](std::size_t index) { return evaluate(expression.operands[index], t); };
    switch (expression.kind) {
      case Constant:
        return expression.number;
      case Thread:
        return t;
      case Group:
        return group_;
      case Input:
        return program_.inputs[expression.number];
      case Counter:
        return counters_.at(expression.number);
      case Variable:
        return threads_[t].variables[expression.number];
      case Element: {
        const Word index = operand(0) % kIndexRange;
        return index < kArrayLength ? threads_[t].array[index] : 0;
      }
      default:
        return operators()[expression.number].apply(operand(0), operand(1));
    }
  }

  template <typename Test>
  static Mask where(Mask active, Test test) {
    Mask result = 0;
    for_each(active, [&](Word t) { result |= Mask{test(t)} << t; });
    return result;
  }

  /// Gives those that come out at the end.
  Mask run(const Body& body, Mask active) {
    for (const Statement& statement : body) {
      if (active != 0) active = run(statement, active);
    }
    return active;
  }

  Mask run(const Statement& statement, Mask active) {
    using enum Statement::Kind;
    switch (statement.kind) {
      case If: {
        const Mask odd = where(active, [&](Word t) { return evaluate(statement.a, t) % 2 == 1; });
        const Mask done = run(statement.bodies[0], odd);
        return done | run(statement.bodies[1], active & ~odd);
      }
      case Switch:
        return run_switch(statement, active);
      case For:
      case DoWhile:
        return run_loop(statement, active);
      case Call:
        run(statement.bodies[0], active);
        return active;
      case Break:
        breaking_ |= active;
        return 0;
      case Continue:
        continuing_ |= active;
        return 0;
      case Return:
        return 0;
      default:
        run_simple(statement, active);
        return active;
    }
  }

  Mask run_switch(const Statement& statement, Mask active) {
    const Mask outer = std::exchange(breaking_, 0);
    Mask done = 0;
    for (std::size_t i = 0; i < statement.bodies.size(); ++i) {
      const bool is_default = i + 1 == statement.bodies.size();
      const Mask chosen = where(active, [&](Word t) { return is_default || evaluate(statement.a, t) % 5 == i; });
      active &= ~chosen;
      done |= run(statement.bodies[i], chosen);
    }
    return done | std::exchange(breaking_, outer);
  }

  Mask run_loop(const Statement& statement, Mask active) {
    const Mask outer_breaking = std::exchange(breaking_, 0);
    const Mask outer_continuing = std::exchange(continuing_, 0);
    const bool is_for = statement.kind == Statement::Kind::For;
    std::array<Word, 64> trips{};
    for (Word counter = 0; active != 0; ++counter) {
      if (is_for == (counter == 0)) for_each(active, [&](Word t) { trips[t] = evaluate(statement.a, t) % 4; });
      const Mask staying = where(active, [&](Word t) { return counter < trips[t] || (counter == 0 && !is_for); });
      breaking_ |= active & ~staying;
      counters_[statement.number] = counter;
      active = run(statement.bodies[0], staying);
      active |= std::exchange(continuing_, 0);
    }
    continuing_ = outer_continuing;
    return std::exchange(breaking_, outer_breaking);
  }

  void run_simple(const Statement& statement, Mask active) {
    using enum Statement::Kind;
    std::array<Word, 64> a{};
    std::array<Word, 64> b{};
    for_each(active, [&](Word t) {
      a[t] = evaluate(statement.a, t);
      b[t] = evaluate(statement.b, t);
      if (statement.kind == Exchange) board_[t] = a[t] & first(program_.shared_bits);
    });
    for_each(active, [&](Word t) {
      Word& variable = threads_[t].variables[statement.number];
      const Word start = t - t % width_;
      if (statement.kind == Assign) variable = variable * 5 + a[t];
      if (statement.kind == Store && b[t] % kIndexRange < kArrayLength) threads_[t].array[b[t] % kIndexRange] = a[t];
      if (statement.kind == Count) total_ += a[t];
      if (statement.kind == Exchange) variable += board_[b[t] % program_.threads] + total_;
      if (statement.kind == Collective) {
        variable += collectives()[statement.which].apply(std::span(a).subspan(start), active >> start & first(width_),
                                                         t - start, b[t]);
      }
    });
  }

  const Program& program_;
  Word group_;
  Word width_;
  std::array<Invocation, 64> threads_{};
  std::array<Word, 64> board_{};
  Word total_ = 0;
  std::map<Word, Word> counters_;
  /// Those on their way out of the innermost loop or switch, and to the loop's next trip.
  Mask breaking_ = 0;
  Mask continuing_ = 0;
};

}  // namespace

std::vector<Word> interpret(const Program& program, Word group, Word subgroup_size) {
  std::vector<Word> results;
  Workgroup(program, group, subgroup_size).run(results);
  return results;
}

}  // namespace lanewise::test::random
