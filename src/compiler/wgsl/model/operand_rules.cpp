#include <cmath>

#include "compiler/wgsl/model/builtins.hpp"
#include "compiler/wgsl/model/constants.hpp"
#include "compiler/wgsl/model/evaluator.hpp"

namespace lanewise::compiler::wgsl {
namespace {

constexpr int kMaxSubgroupSize = 128;
constexpr double kLargestHalf = 65504;

/// The rules for one component of one call.
class OperandCheck {
 public:
  OperandCheck(const Module& module, const Expr& call, std::uint32_t lane)
      : module_(module), call_(call), lane_(lane) {}

  void run() const {
    const std::size_t last = call_.operands.size() - 1;
    switch (call_.builtin->rule) {
      case OperandRule::None:
        return;
      case OperandRule::Divisor:
        if (const auto b = known(1); b && b->type->is_integer() && b->integer == 0) fail("division by zero");
        return;
      case OperandRule::Shift:
        return shift();
      case OperandRule::Bounds:
        return bounds();
      case OperandRule::Edges:
        if (const auto a = known(0), b = known(1); a && b && a->real == b->real) fail("the two edges must differ");
        return;
      case OperandRule::BitRange:
        return bit_range(known(last - 1), known(last));
      case OperandRule::Exponent:
        return exponent();
      case OperandRule::HalfRange:
        if (const auto a = known(0); a && std::abs(a->real) > kLargestHalf) fail("{} does not fit in f16", a->real);
        return;
      case OperandRule::ConstantLane:
        if (module_.pedantic) require_constant(last, "the lane");
        [[fallthrough]];
      case OperandRule::Lane:
        return within(last, "the lane", 0, kMaxSubgroupSize - 1);
      case OperandRule::QuadLane:
        require_constant(last, "the lane");
        return within(last, "the lane", 0, 3);
      case OperandRule::Gather:
        if (call_.operands.front()->type->is_scalar()) require_constant(0, "the component");
        within(0, "the component", 0, 3);
        [[fallthrough]];
      case OperandRule::TexelOffset:
        if (const Type* type = call_.operands[last]->type; !type->is(Kind::Vector) || !type->is_integer()) return;
        require_constant(last, "the offset");
        return within(last, "the offset", -8, 7);
    }
  }

 private:
  template <typename... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    module_.source.fail(call_.at, format, std::forward<Args>(args)...);
  }

  std::optional<Constant> known(std::size_t operand) const {
    const Constant* value = call_.operands[operand]->value;
    return value != nullptr ? std::optional(part_of(*value, lane_ % value->type->lanes())) : std::nullopt;
  }

  void require_constant(std::size_t operand, std::string_view what) const {
    if (call_.operands[operand]->stage != Stage::Const) fail("{} must be a constant expression", what);
  }

  void within(std::size_t operand, std::string_view what, int low, int high) const {
    if (const auto value = known(operand); value && (value->integer < low || value->integer > high)) {
      fail("{} is {}, but must be from {} to {}", what, value->integer, low, high);
    }
  }

  void shift() const {
    const auto value = known(0);
    const auto count = known(1);
    if (!count) return;
    const Type* type = call_.type->leaf();
    if (!type->is_abstract() && count->integer >= type->bits()) {
      fail("cannot shift {} by {} bits", to_string(type), count->integer);
    }
    if (!value || value->integer == 0 || call_.builtin->body.primitive != Primitive::ShiftLeft) return;
    const llvm::APInt bits = bits_of(*value);
    if (count->integer > (type->is_signed() ? bits.getNumSignBits() - 1 : bits.countl_zero())) {
      fail("{} << {} does not fit in {}", to_string(*value), count->integer, to_string(type));
    }
  }

  void bounds() const {
    const auto low = known(1);
    const auto high = known(2);
    if (low && high && is_less(*high, *low)) {
      fail("the lower bound, {}, is above the upper bound, {}", to_string(*low), to_string(*high));
    }
  }

  void bit_range(const std::optional<Constant>& offset, const std::optional<Constant>& count) const {
    if (offset && count && offset->integer + count->integer > call_.type->bits()) {
      fail("{} bits from bit {} do not lie within {} bits", count->integer, offset->integer, call_.type->bits());
    }
  }

  void exponent() const {
    const int limit = llvm::APFloat::semanticsMaxExponent(semantics_of(call_.type)) + 1;
    if (const auto value = known(1); value && value->integer > limit) {
      fail("the exponent is {}, but must be at most {}", value->integer, limit);
    }
  }

  const Module& module_;
  const Expr& call_;
  std::uint32_t lane_;
};

void check_index(const Module& module, const Expr& base, const Expr& index) {
  if (index.value == nullptr) return;
  const Type* type = base.type->is_view() ? base.type->element : base.type;
  const std::int64_t value = index.value->integer;
  if (value < 0 || (type->count != 0 && value >= type->count)) {
    module.source.fail(index.at, "index {} is out of range for {}", to_string(*index.value), to_string(type));
  }
}

void check_buffer_view(const Module& module, const Expr& view) {
  const Type* type = view.type->element;
  const auto known = [&](const Expr* bytes, std::uint64_t otherwise) -> std::uint64_t {
    if (bytes == nullptr || bytes->value == nullptr) return otherwise;
    if (bytes->value->integer < 0) module.source.fail(bytes->at, "a count of bytes cannot be negative");
    return bytes->value->integer;
  };
  const std::uint64_t offset = known(view.operands[1], 0);
  const std::uint64_t size = known(view.operands.size() > 2 ? view.operands[2] : nullptr, type->least_size());
  if (offset % type->alignment != 0) {
    module.source.fail(view.at, "the offset must be a multiple of {} for {}", type->alignment, to_string(type));
  }
  if (type->runtime_sized && (size < type->least_size() || (size - type->size) % type->tail()->stride() != 0)) {
    module.source.fail(view.at, "{} bytes are not a whole {} with one element or more", size, to_string(type));
  }
  const std::uint32_t bytes = view.operands[0]->type->element->count;
  if (bytes != 0 && offset + size > bytes) {
    module.source.fail(view.at, "this view ends at byte {}, but the buffer has {}", offset + size, bytes);
  }
}

}  // namespace

void check_operands(const Module& module, const Expr& expr) {
  if (expr.kind == ExprKind::BufferView) return check_buffer_view(module, expr);
  if (expr.kind == ExprKind::Index) return check_index(module, *expr.operands[0], *expr.operands[1]);
  if (expr.kind != ExprKind::Builtin || expr.builtin->rule == OperandRule::None) return;
  for (std::uint32_t lane = 0; lane < expr.operands.back()->type->lanes(); ++lane)
    OperandCheck(module, expr, lane).run();
}

}  // namespace lanewise::compiler::wgsl
