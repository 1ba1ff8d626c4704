// Reads the table's signatures, and fits them to arguments.
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>

#include "compiler/wgsl/model/builtins.hpp"

namespace lanewise::compiler::wgsl {
namespace {

using llvm::StringRef;

enum class Shape : std::uint8_t {
  Nothing,
  Scalar,
  Any,
  Vector,
  Matrix,
  Atomic,
  Texture,
  Sampler,
  RuntimeArray,
  Buffer,
  WorkgroupValue,
  Structure,
};

enum class Element : std::uint8_t { None, T, Int, Exponent, Fixed };

struct Pattern {
  Shape shape = Shape::Nothing;
  Element element = Element::None;
  Kind fixed = Kind::Void;
  /// A digit, or the letter of a size variable.
  char columns = 'N';
  char rows = 'N';
  /// The textures, the sampler or the function whose result it is.
  StringRef names;
};

struct Signature {
  const Builtin* builtin = nullptr;
  StringRef text;
  llvm::SmallVector<Pattern, 3> parameters;
  bool last_is_optional = false;
  Pattern result;
};

Pattern with_element(Pattern pattern, StringRef name) {
  pattern.element = llvm::StringSwitch<Element>(name)
                        .Case("T", Element::T)
                        .Case("int", Element::Int)
                        .Case("exponent", Element::Exponent)
                        .Default(Element::Fixed);
  for (const Kind kind : {Kind::Bool, Kind::I32, Kind::U32, Kind::F32}) {
    if (name == StringRef(name_of(kind))) pattern.fixed = kind;
  }
  return pattern;
}

Pattern parse_pattern(StringRef text) {
  auto [head, inner] = text.trim().rtrim("?>").split('<');
  if (head.empty()) return {};
  if (head == "runtime_array") return {Shape::RuntimeArray};
  if (head == "buffer") return {Shape::Buffer};
  if (head == "workgroup_value") return {Shape::WorkgroupValue};
  if (head.starts_with("sampler")) return {.shape = Shape::Sampler, .names = head};
  if (head.consume_back("_result")) return {.shape = Shape::Structure, .names = head};
  if (head == "texture") return {.shape = Shape::Texture, .element = Element::T, .names = inner};
  if (head == "any") return with_element({Shape::Any}, inner);
  if (head == "atomic") return with_element({Shape::Atomic}, inner);
  if (head.starts_with("vec")) return with_element({.shape = Shape::Vector, .rows = head[3]}, inner);
  if (head.starts_with("mat"))
    return with_element({.shape = Shape::Matrix, .columns = head[3], .rows = head[5]}, inner);
  return with_element({Shape::Scalar}, head);
}

Signature parse_signature(const Builtin& builtin, StringRef text) {
  const auto [parameters, result] = text.split("->");
  Signature signature{.builtin = &builtin, .text = text, .result = parse_pattern(result)};
  signature.last_is_optional = parameters.contains('?');
  if (parameters.empty()) return signature;
  for (const StringRef parameter : llvm::split(parameters, ','))
    signature.parameters.push_back(parse_pattern(parameter));
  return signature;
}

llvm::ArrayRef<Signature> signatures_of(StringRef name) {
  static const auto kByName = [] {
    llvm::StringMap<std::vector<Signature>> by_name;
    for (const Builtin& builtin : builtin_table()) {
      for (const StringRef text : llvm::split(builtin.signatures, ';')) {
        const Signature signature = parse_signature(builtin, text.trim());
        for (const StringRef alias : llvm::split(builtin.names, ' ')) by_name[alias].push_back(signature);
      }
    }
    return by_name;
  }();
  const auto found = kByName.find(name);
  return found != kByName.end() ? llvm::ArrayRef(found->second) : llvm::ArrayRef<Signature>();
}

bool allows(const Builtin& builtin, Kind scalar) { return (builtin.scalars >> static_cast<unsigned>(scalar) & 1) != 0; }

/// One signature against one list of arguments: first their shapes, then each choice of `T`.
class Match {
 public:
  Match(const Signature& signature, llvm::ArrayRef<Expr*> arguments) : signature_(&signature), arguments_(arguments) {}

  bool fit_shapes() {
    const std::size_t count = signature_->parameters.size();
    if (arguments_.size() != count && !(signature_->last_is_optional && arguments_.size() + 1 == count)) return false;
    return llvm::all_of(llvm::zip(signature_->parameters, arguments_),
                        [&](auto pair) { return fits(std::get<0>(pair), std::get<1>(pair)->type); });
  }

  /// The sum of the conversion ranks with this `T`.
  std::optional<unsigned> cost(Kind t) {
    t_ = t;
    unsigned total = 0;
    for (const auto [pattern, argument] : llvm::zip(signature_->parameters, arguments_)) {
      if (pattern.element == Element::None) continue;
      const Type* type = argument->type;
      const Kind from = (type->is_plain() ? type : type->element)->leaf()->kind;
      const std::optional<unsigned> rank = conversion_rank(from, scalar_of(pattern, from));
      if (!rank) return std::nullopt;
      total += *rank;
    }
    return total;
  }

  Overload overload(Types& types) const {
    Overload result{.builtin = signature_->builtin, .size = size_of('N')};
    for (const auto [pattern, argument] : llvm::zip(signature_->parameters, arguments_)) {
      const Type* type = argument->type;
      result.parameters.push_back(type->is_plain() ? types.with_leaf(type, scalar_of(pattern, type->leaf()->kind))
                                                   : type);
    }
    result.result = result_type(types);
    return result;
  }

 private:
  std::uint32_t size_of(char name) const { return llvm::isDigit(name) ? name - '0' : sizes_[name - 'K']; }

  bool bind(char name, std::uint32_t size) {
    if (size_of(name) == 0) sizes_[name - 'K'] = size;
    return size_of(name) == size;
  }

  bool fits_texture(const Pattern& pattern, const Type* type) const {
    const Builtin& builtin = *signature_->builtin;
    if (builtin.has(kReads) && type->access == Access::Write) return false;
    if (builtin.has(kWrites) && type->access == Access::Read) return false;
    return llvm::is_contained(llvm::split(pattern.names, '|'), type->name.split('_').second);
  }

  bool fits(const Pattern& pattern, const Type* type) {
    const Type* pointee = type->is(Kind::Pointer) ? type->element : nullptr;
    switch (pattern.shape) {
      case Shape::Any:
        return type->is_scalar_or_vector() && bind('N', type->lanes());
      case Shape::Vector:
        return type->is(Kind::Vector) && bind(pattern.rows, type->count);
      case Shape::Matrix:
        return type->is(Kind::Matrix) && bind(pattern.columns, type->count) && bind(pattern.rows, type->element->count);
      case Shape::Atomic:
        return pointee != nullptr && pointee->is(Kind::Atomic) && type->access == Access::ReadWrite;
      case Shape::Texture:
        return type->is(Kind::Texture) && fits_texture(pattern, type);
      case Shape::Sampler:
        return type->is(Kind::Sampler) && type->name == pattern.names;
      case Shape::RuntimeArray:
        return pointee != nullptr && pointee->is(Kind::Array) && pointee->runtime_sized;
      case Shape::Buffer:
        return pointee != nullptr && pointee->is(Kind::Buffer);
      case Shape::WorkgroupValue:
        return pointee != nullptr && type->space == Space::Workgroup &&
               (pointee->constructible || pointee->is(Kind::Atomic));
      default:
        return type->is_scalar();
    }
  }

  Kind scalar_of(const Pattern& pattern, Kind argument) const {
    switch (pattern.element) {
      case Element::Int:
        return argument == Kind::U32 ? Kind::U32 : Kind::I32;
      case Element::Exponent:
        return t_ == Kind::AbstractFloat ? Kind::AbstractInt : Kind::I32;
      case Element::Fixed:
        return pattern.fixed;
      default:
        return t_;
    }
  }

  const Type* result_type(Types& types) const {
    const Pattern& pattern = signature_->result;
    const Type* scalar = types.scalar(scalar_of(pattern, t_));
    switch (pattern.shape) {
      case Shape::Nothing:
        return types.nothing();
      case Shape::Scalar:
        return scalar;
      case Shape::Matrix:
        return types.matrix(types.vector(scalar, size_of(pattern.rows)), size_of(pattern.columns));
      case Shape::Structure:
        return types.result_of(pattern.names, types.vector(scalar, std::max(size_of('N'), 1U)));
      case Shape::WorkgroupValue: {
        const Type* pointee = arguments_.front()->type->element;
        return pointee->is(Kind::Atomic) ? pointee->element : pointee;
      }
      default:
        return types.vector(scalar, size_of(pattern.rows));
    }
  }

  const Signature* signature_;
  llvm::ArrayRef<Expr*> arguments_;
  /// K to N; 0 while unbound.
  std::array<std::uint32_t, 4> sizes_{};
  Kind t_ = Kind::Void;
};

}  // namespace

bool is_builtin_function(StringRef name) { return !signatures_of(name).empty(); }

std::optional<Overload> find_overload(Module& module, StringRef name, llvm::ArrayRef<Expr*> arguments) {
  const bool constant = llvm::all_of(arguments, [](const Expr* argument) { return argument->stage == Stage::Const; });
  std::optional<Match> best;
  unsigned best_cost = ~0U;
  for (const Signature& signature : signatures_of(name)) {
    const Builtin& builtin = *signature.builtin;
    Match match(signature, arguments);
    if ((builtin.has(kDialect) && module.pedantic) || !match.fit_shapes()) continue;
    for (unsigned index = 0; index < kScalarKinds; ++index) {
      const auto t = static_cast<Kind>(index);
      // Abstract numbers exist only in constant expressions.
      const bool too_late = module.types.scalar(t)->is_abstract() && (!constant || builtin.has(kRuntime));
      if (!allows(builtin, t) || too_late) continue;
      if (const std::optional<unsigned> cost = match.cost(t); cost && *cost < best_cost) {
        best = match;
        best_cost = *cost;
      }
    }
  }
  return best ? std::optional(best->overload(module.types)) : std::nullopt;
}

std::string describe_overloads(StringRef name, bool pedantic) {
  std::string text;
  for (const Signature& signature : signatures_of(name)) {
    if (signature.builtin->has(kDialect) && pedantic) continue;
    const auto [parameters, result] = signature.text.split("->");
    std::string line = fmt::format("\n  {}({}){}{}", name, parameters.trim(), result.empty() ? "" : " ->", result);
    for (std::size_t at = 0; (at = line.find("any<", at)) != std::string::npos;) line.replace(at, 3, "[vecN]");
    llvm::SmallVector<StringRef> choices;
    for (auto index = static_cast<unsigned>(Kind::I32); index < kScalarKinds; ++index) {
      const auto t = static_cast<Kind>(index);
      if (allows(*signature.builtin, t) && (t < Kind::I64 || !pedantic)) choices.push_back(name_of(t));
    }
    if (allows(*signature.builtin, Kind::Bool)) choices.push_back("bool");
    text += signature.text.contains('T') ? line + "  with T one of " + llvm::join(choices, ", ") : line;
  }
  return text;
}

}  // namespace lanewise::compiler::wgsl
