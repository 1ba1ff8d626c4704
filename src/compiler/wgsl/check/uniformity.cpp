// The specification's uniformity analysis. Only errors count, so a rule that a filter lowers is not followed.
#include "compiler/wgsl/check/check.hpp"
#include "compiler/wgsl/check/flow_graph.hpp"
#include "compiler/wgsl/model/builtins.hpp"

namespace lanewise::compiler::wgsl {
namespace {

enum class Scope : std::uint8_t { Workgroup, Subgroup };

// A function's inputs are its graph's first nodes: the control flow, then for each parameter its value and the contents
// of what it points to.
constexpr Node kControlAtStart = 0;
constexpr Node value_input(std::size_t parameter) { return 1 + 2 * parameter; }
constexpr Node contents_input(std::size_t parameter) { return 2 + 2 * parameter; }

/// What one of a function's outputs depends on.
struct Output {
  std::vector<Node> inputs;
  std::optional<std::pair<Offset, llvm::StringRef>> varying;
};

/// All that a caller needs to know.
struct Summary {
  /// Each input that must be uniform, with the built-in call that says so.
  std::vector<std::pair<Node, const Expr*>> required;
  Output result;
  /// For each parameter, what it points to after the call.
  std::vector<Output> contents;
};

using Summaries = llvm::DenseMap<const Decl*, Summary>;

bool is_function_pointer(const Type* type) { return type->is(Kind::Pointer) && type->space == Space::Function; }

bool is_uniform_input(const Decl& input, ShaderStage stage, Scope scope) {
  if (input.type->is(Kind::Struct)) {
    return llvm::all_of(input.type->fields,
                        [&](const Field& field) { return is_uniform_input(*field.decl, stage, scope); });
  }
  const llvm::StringRef name = input.attribute_word("builtin");
  if (name == "subgroup_size") return stage == ShaderStage::Compute || scope == Scope::Subgroup;
  if (name == "subgroup_id") return scope == Scope::Subgroup;
  return llvm::is_contained({"workgroup_id", "workgroup_index", "num_workgroups", "num_subgroups"}, name);
}

class Analysis {
 public:
  Analysis(const SourceText& source, const Summaries& summaries, Scope scope, const Decl& function)
      : source_(source), summaries_(summaries), scope_(scope), function_(function) {}

  Summary run() {
    while (graph_.node() < 2 * function_.members.size()) continue;
    result_ = graph_.node();
    for (const auto [index, parameter] : llvm::enumerate(function_.members)) {
      const bool varies =
          function_.stage != ShaderStage::None && !is_uniform_input(*parameter, function_.stage, scope_);
      values_[parameter] = varies ? graph_.varying(parameter->at, parameter->name) : value_input(index);
      if (is_function_pointer(parameter->type)) graph_.declare(parameter, contents_input(index));
      contents_out_.push_back(graph_.node());
    }
    statement(*function_.body);
    if ((function_.body->behavior & kNext) != 0) leave_function();
    return summarize();
  }

 private:
  struct Requirement {
    Node node;
    const Expr* builtin;
    /// The call in this function that leads to it.
    const Expr* call;
  };

  struct Target {
    FlowGraph::Join* on_break;
    FlowGraph::Join* on_continue;
  };

  bool is_input(Node node) const { return node <= 2 * function_.members.size(); }

  Summary summarize() const {
    Summary summary;
    FlowGraph::Reach reach;
    for (const Requirement& requirement : requirements_) {
      graph_.reach(requirement.node, reach, [&](Node node) {
        if (is_input(node)) summary.required.emplace_back(node, requirement.builtin);
      });
      if (reach.varying) reject(requirement, reach.varying->first, reach.varying->second);
    }
    summary.result = output(result_);
    for (const auto [parameter, node] : llvm::zip(function_.members, contents_out_)) {
      summary.contents.push_back(parameter->written ? output(node) : Output{});
    }
    return summary;
  }

  Output output(Node start) const {
    Output result;
    FlowGraph::Reach reach;
    graph_.reach(start, reach, [&](Node node) {
      if (is_input(node)) result.inputs.push_back(node);
    });
    result.varying = reach.varying;
    return result;
  }

  [[noreturn]] void reject(const Requirement& requirement, Offset cause, llvm::StringRef name) const {
    const Expr& builtin = *requirement.builtin;
    const std::string route =
        requirement.call == &builtin
            ? ""
            : fmt::format("the call to '{}' at line {} ", requirement.call->text, source_.line(requirement.call->at));
    source_.fail(builtin.at,
                 "'{}' needs uniform control flow{}, but {}depends on '{}' (line {}), which may differ between "
                 "invocations",
                 builtin.text, builtin.builtin->has(kUniformOperand) ? " and a uniform operand" : "",
                 route.empty() ? "this call " : route, name, source_.line(cause));
  }

  void statement(const Stmt& stmt) {
    switch (stmt.kind) {
      case StmtKind::If:
      case StmtKind::Switch:
        return branches(stmt);
      case StmtKind::Loop:
        return loop(stmt);
      case StmtKind::Declare:
        return declaration(*stmt.decl);
      case StmtKind::Assign:
        return assignment(stmt);
      case StmtKind::Evaluate:
        value(*stmt.value);
        return;
      case StmtKind::Break:
        if (stmt.value != nullptr) control_ = value(*stmt.value);
        return graph_.arrive(*targets_.back().on_break);
      case StmtKind::Continue:
        return graph_.arrive(*targets_.back().on_continue);
      case StmtKind::Return:
        if (stmt.value != nullptr) graph_.edge(result_, value(*stmt.value));
        return leave_function();
      default:
        sequence(stmt);
    }
  }

  /// Whether its end can be reached.
  bool sequence(const Stmt& block) {
    return llvm::all_of(block.body, [&](const Stmt* stmt) {
      statement(*stmt);
      return (stmt->behavior & kNext) != 0;
    });
  }

  void leave_function() {
    for (const auto [parameter, node] : llvm::zip(function_.members, contents_out_)) {
      if (parameter->written && graph_.has_contents(parameter)) graph_.edge(node, graph_.contents(parameter));
    }
  }

  void declaration(const Decl& decl) {
    const Node initial = decl.initializer != nullptr ? value(*decl.initializer) : control_;
    if (decl.kind == DeclKind::Var) {
      graph_.declare(&decl, initial);
    } else {
      values_[&decl] = initial;
    }
  }

  void assignment(const Stmt& stmt) {
    const Expr& target = *stmt.target;
    target_ = value(target);
    const Node written = graph_.node({target_, value(*stmt.value)});
    write(target, written);
  }

  void write(const Expr& view, Node written) {
    if (view.type->space != Space::Function) return;
    if (view.partial) graph_.edge(written, graph_.contents(view.root));
    graph_.assign(view.root, written);
  }

  void branches(const Stmt& stmt) {
    const Node before = control_;
    const Node after = graph_.node();
    const bool is_switch = stmt.kind == StmtKind::Switch;
    Node chosen = is_switch ? value(*stmt.value) : control_;
    FlowGraph::Join end = graph_.join();
    if (is_switch) targets_.push_back({&end, targets_.empty() ? nullptr : targets_.back().on_continue});
    for (const Stmt* clause : stmt.body) {
      control_ = chosen;
      if (clause->value != nullptr) control_ = chosen = value(*clause->value);
      const std::size_t start = graph_.mark();
      if (sequence(*clause)) graph_.arrive(end);
      // An `else if` that only goes on is a statement of its own, after which the invocations meet again.
      if (clause->behavior != kNext) graph_.edge(after, control_);
      graph_.rewind(start);
    }
    if (is_switch) targets_.pop_back();
    if (stmt.body.back()->value != nullptr) graph_.arrive(end);
    graph_.leave(end);
    control_ = stmt.behavior == kNext ? before : after;
  }

  void loop(const Stmt& stmt) {
    const Node before = control_;
    const Node top = control_ = graph_.node({before});
    std::vector<std::pair<const Decl*, Node>> carried;
    for (const Decl* variable : stmt.changed) {
      if (!graph_.has_contents(variable)) continue;
      carried.emplace_back(variable, graph_.node({graph_.contents(variable)}));
      graph_.assign(variable, carried.back().second);
    }
    FlowGraph::Join end = graph_.join();
    FlowGraph::Join next = graph_.join();
    targets_.push_back({&end, &next});
    if (stmt.value != nullptr) {
      control_ = value(*stmt.value);
      graph_.arrive(end);
    }
    if (sequence(stmt)) graph_.arrive(next);
    if (next.reached) {
      graph_.leave(next);
      if (stmt.continuing != nullptr) sequence(*stmt.continuing);
      graph_.edge(top, control_);
      for (const auto& [variable, node] : carried) graph_.edge(node, graph_.contents(variable));
    }
    targets_.pop_back();
    graph_.leave(end);
    if ((stmt.behavior & kReturn) == 0) control_ = before;
  }

  /// For a pointer or a reference, the node is about the address.
  Node value(const Expr& expr) {
    if (expr.stage != Stage::Runtime) return control_;
    switch (expr.kind) {
      case ExprKind::Use:
        return values_.contains(expr.decl) ? graph_.node({control_, values_[expr.decl]}) : control_;
      case ExprKind::Target:
        return target_;
      case ExprKind::Load:
        return graph_.node({value(*expr.operands[0]), contents(*expr.operands[0])});
      case ExprKind::ShortCircuit: {
        const Node outer = std::exchange(control_, value(*expr.operands[0]));
        const Node right = value(*expr.operands[1]);
        control_ = outer;
        return right;
      }
      case ExprKind::Call:
        return call(expr);
      default:
        return operation(expr);
    }
  }

  Node contents(const Expr& view) {
    if (view.type->space == Space::Function) return graph_.contents(view.root);
    return view.type->access == Access::Read ? control_ : graph_.varying(view.at, view.root->name);
  }

  Node operation(const Expr& expr) {
    const Node result = graph_.node({control_});
    Node last = control_;
    for (const Expr* operand : expr.operands) graph_.edge(result, last = value(*operand));
    if (expr.kind != ExprKind::Builtin) return result;

    const Builtin& builtin = *expr.builtin;
    if (expr.needs_uniformity && builtin.has(kSubgroup) == (scope_ == Scope::Subgroup)) {
      requirements_.push_back({builtin.has(kUniformOperand) ? graph_.node({control_, last}) : control_, &expr, &expr});
    }
    const Type* first = expr.operands.empty() ? expr.type : expr.operands[0]->type;
    const bool reads_mutable_texture =
        builtin.has(kReads) && first->is(Kind::Texture) && first->access == Access::ReadWrite;
    if (builtin.has(kVaries) || reads_mutable_texture || (builtin.has(kSubgroup) && scope_ == Scope::Workgroup)) {
      return graph_.varying(expr.at, expr.text);
    }
    return result;
  }

  Node call(const Expr& expr) {
    const Summary& callee = summaries_.at(expr.decl);
    std::vector<Node> inputs(1 + 2 * expr.operands.size(), control_);
    for (const auto [index, operand] : llvm::enumerate(expr.operands)) inputs[value_input(index)] = value(*operand);
    for (const auto [index, operand] : llvm::enumerate(expr.operands)) {
      if (is_function_pointer(operand->type)) inputs[contents_input(index)] = contents(*operand);
    }
    for (const auto& [input, builtin] : callee.required) requirements_.push_back({inputs[input], builtin, &expr});

    const auto apply = [&](const Output& output) {
      const Node node = output.varying ? graph_.varying(output.varying->first, output.varying->second) : graph_.node();
      graph_.edge(node, control_);
      for (const Node input : output.inputs) graph_.edge(node, inputs[input]);
      return node;
    };
    for (const auto [index, operand] : llvm::enumerate(expr.operands)) {
      if (expr.decl->members[index]->written) write(*operand, apply(callee.contents[index]));
    }
    return apply(callee.result);
  }

  const SourceText& source_;
  const Summaries& summaries_;
  Scope scope_;
  const Decl& function_;

  FlowGraph graph_;
  Node control_ = kControlAtStart;
  Node target_ = 0;
  Node result_ = 0;
  std::vector<Node> contents_out_;
  /// Of parameters and `let`s.
  llvm::DenseMap<const Decl*, Node> values_;
  std::vector<Target> targets_;
  std::vector<Requirement> requirements_;
};

}  // namespace

void check_uniformity(const Module& module) {
  const bool has_subgroups =
      llvm::any_of(module.declarations, [](const Decl* decl) { return decl->effects.uses_subgroups; });
  for (const Scope scope : {Scope::Workgroup, Scope::Subgroup}) {
    if (scope == Scope::Subgroup && !has_subgroups) return;
    Summaries summaries;
    for (const Decl* decl : module.declarations) {
      if (decl->kind != DeclKind::Function) continue;
      Summary summary = Analysis(module.source, summaries, scope, *decl).run();
      summaries[decl] = std::move(summary);
    }
  }
}

}  // namespace lanewise::compiler::wgsl
