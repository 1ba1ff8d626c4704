// Expressions that name types, and what each address space can hold.
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include "compiler/wgsl/check/checker.hpp"
#include "compiler/wgsl/limits.hpp"

namespace lanewise::compiler::wgsl {
namespace {

using llvm::StringRef;

constexpr StringRef kTexelFormats =
    "rgba8unorm rgba8snorm rgba8uint rgba8sint rgba16unorm rgba16snorm rgba16uint rgba16sint rgba16float rg8unorm "
    "rg8snorm rg8uint rg8sint rg16unorm rg16snorm rg16uint rg16sint rg16float r32uint r32sint r32float rg32uint "
    "rg32sint rg32float rgba32uint rgba32sint rgba32float bgra8unorm r8unorm r8snorm r8uint r8sint r16unorm r16snorm "
    "r16uint r16sint r16float rgb10a2unorm rgb10a2uint rg11b10ufloat";

bool is_among(StringRef words, StringRef word) { return llvm::is_contained(llvm::split(words, ' '), word); }

std::uint32_t take_size(StringRef& name) {
  if (name.empty() || name.front() < '2' || name.front() > '4') return 0;
  return std::exchange(name, name.drop_front()).front() - '0';
}

}  // namespace

std::optional<Generator> generator_named(StringRef name) {
  if (name == "array") return Generator{Kind::Array};
  Generator generator;
  if (name.consume_front("mat")) {
    generator = {Kind::Matrix, take_size(name)};
    if (generator.columns == 0 || !name.consume_front("x")) return std::nullopt;
  } else if (name.consume_front("vec")) {
    generator.kind = Kind::Vector;
  } else {
    return std::nullopt;
  }
  generator.rows = take_size(name);
  if (name == "f" || name == "h") generator.scalar = name == "f" ? Kind::F32 : Kind::F16;
  if (generator.kind == Kind::Vector && (name == "i" || name == "u"))
    generator.scalar = name == "i" ? Kind::I32 : Kind::U32;
  return generator.rows != 0 && (name.empty() || generator.scalar) ? std::optional(generator) : std::nullopt;
}

const Type* Checker::type(Expr* expr) {
  if (expr->kind != ExprKind::Name) fail(expr->at, "expected a type");
  const Type* result = named_type(*expr);
  if (result != nullptr) return result;
  if (expr->decl == nullptr) fail(expr->at, "unknown type '{}'", expr->text);
  fail(expr->at, "'{}', declared at line {}, is not a type", expr->text, module_.source.line(expr->decl->at));
}

const Type* Checker::named_type(Expr& name) {
  if (const Decl* decl = name.decl) {
    if (decl->kind != DeclKind::Alias && decl->kind != DeclKind::Struct) return nullptr;
    expect_templates(name, 0, 0);
    inherit(decl->effects);
    return decl->type;
  }
  for (unsigned index = 0; index < kScalarKinds; ++index) {
    if (name.text != StringRef(name_of(static_cast<Kind>(index)))) continue;
    expect_templates(name, 0, 0);
    return scalar_type(static_cast<Kind>(index), name.at);
  }
  if (const auto generator = generator_named(name.text)) return generated_type(name, *generator);
  if (name.text == "atomic") return atomic_type(name);
  if (name.text == "buffer") return buffer_type(name);
  if (name.text == "ptr") return pointer_type(name);
  if (name.text != "sampler" && name.text != "sampler_comparison") return texture_type(name);
  expect_templates(name, 0, 0);
  return types_.handle(Kind::Sampler, name.text);
}

const Type* Checker::scalar_type(Kind kind, Offset at) const {
  if (kind == Kind::F16) require_extension("f16", at);
  if (kind >= Kind::I64) require_dialect(name_of(kind), at);
  return types_.scalar(kind);
}

const Type* Checker::generated_type(Expr& name, const Generator& generator) {
  if (generator.kind == Kind::Array) return array_type(name);
  const std::size_t count = generator.scalar ? 0 : 1;
  expect_templates(name, count, count);
  return shaped(generator, generator.scalar ? scalar_type(*generator.scalar, name.at) : type(name.templates[0]),
                name.at);
}

const Type* Checker::shaped(const Generator& generator, const Type* scalar, Offset at) {
  if (!scalar->is_scalar()) fail(at, "the components must be scalars, not {}", to_string(scalar));
  const Type* vector = types_.vector(scalar, generator.rows);
  if (generator.kind == Kind::Vector) return vector;
  if (!scalar->is_float()) fail(at, "a matrix holds floats, not {}", to_string(scalar));
  return types_.matrix(vector, generator.columns);
}

const Type* Checker::array_type(Expr& name) {
  expect_templates(name, 1, 2);
  const Type* element = type(name.templates[0]);
  const Type* unsized = array_of(element, 0, name.at);
  if (name.templates.size() == 1) return unsized;

  Expr* count = extent(name.templates[1], "an array's length");
  if (count->stage == Stage::Override) return types_.sized_by_override(Kind::Array, element, count);
  return array_of(element, count->value->integer, name.at);
}

Expr* Checker::extent(Expr* written, std::string_view what) {
  const llvm::SaveAndRestore needed(unevaluated_, false);
  Expr* count = concretize(value(written));
  if (!count->type->is(Kind::I32) && !count->type->is(Kind::U32)) {
    fail(count->at, "{} is an i32 or a u32, not {}", what, to_string(count->type));
  }
  if (count->stage != Stage::Override && constant(count, what).integer < 1)
    fail(count->at, "{} must be at least 1", what);
  return count;
}

const Type* Checker::array_of(const Type* element, std::uint32_t count, Offset at) {
  if (!element->is_plain()) fail(at, "an array cannot hold {}", to_string(element));
  if (element->runtime_sized || element->count_expr != nullptr) {
    fail(at, "an array's elements need a constant size, which {} lacks", to_string(element));
  }
  const Type* array = types_.array(element, count);
  within_limits(array, at);
  return array;
}

const Type* Checker::atomic_type(Expr& name) {
  expect_templates(name, 1, 1);
  const Type* scalar = type(name.templates[0]);
  if (!scalar->is_scalar() || scalar->is(Kind::Bool) || scalar->is(Kind::F16)) {
    fail(name.at, "an atomic cannot hold {}", to_string(scalar));
  }
  if (scalar->is_float()) require_dialect("atomic<f32>", name.at);
  return types_.atomic(scalar);
}

const Type* Checker::pointer_type(Expr& name) {
  expect_templates(name, 2, 3);
  const Space where = space(*name.templates[0]);
  const Type* pointee = type(name.templates[1]);
  const Access mode = access_in(where, name.templates.drop_front(2));
  // A buffer of any size, and any view of one, can be pointed to wherever a buffer can be.
  const bool views_buffer = pointee->runtime_sized && pointee->host_shareable && !pointee->has_atomic &&
                            (where == Space::Uniform || where == Space::Workgroup) &&
                            (!strict() || extensions_.contains("buffer_view") || pointee->is(Kind::Buffer));
  if (!views_buffer) storable_in(where, mode, pointee, name.at);
  return types_.view(Kind::Pointer, where, pointee, mode);
}

const Type* Checker::texture_type(Expr& name) {
  StringRef shape = name.text;
  if (!shape.consume_front("texture_")) return nullptr;
  if (is_among("depth_2d depth_2d_array depth_cube depth_cube_array depth_multisampled_2d external", shape)) {
    expect_templates(name, 0, 0);
    return types_.handle(Kind::Texture, name.text, types_.scalar(Kind::F32));
  }
  if (is_among("1d 2d 2d_array 3d cube cube_array multisampled_2d", shape)) {
    expect_templates(name, 1, 1);
    const Type* channel = type(name.templates[0]);
    if (!channel->is(Kind::F32) && !channel->is(Kind::I32) && !channel->is(Kind::U32)) {
      fail(name.at, "a texture holds f32, i32 or u32");
    }
    return types_.handle(Kind::Texture, name.text, channel);
  }
  if (!is_among("storage_1d storage_2d storage_2d_array storage_3d", shape)) return nullptr;
  expect_templates(name, 2, 2);
  const StringRef format = enumerant(*name.templates[0], "a texel format");
  if (!is_among(kTexelFormats, format)) fail(name.templates[0]->at, "unknown texel format '{}'", format);
  const Kind channel = format.ends_with("uint") ? Kind::U32 : format.ends_with("sint") ? Kind::I32 : Kind::F32;
  return types_.handle(Kind::Texture, name.text, types_.scalar(channel), format, access(*name.templates[1]));
}

void Checker::expect_templates(const Expr& name, std::size_t least, std::size_t most) const {
  const std::size_t count = name.templates.size();
  if (count >= least && count <= most) return;
  if (most == 0) fail(name.at, "'{}' takes no template arguments", name.text);
  fail(name.at, "'{}' needs {} in angle brackets", name.text,
       least == 0      ? "at most a size"
       : most == 1     ? "a type"
       : least == most ? "two arguments"
                       : fmt::format("{} or {} arguments", least, most));
}

StringRef Checker::enumerant(const Expr& expr, std::string_view what) const {
  if (expr.kind != ExprKind::Name || !expr.templates.empty()) fail(expr.at, "expected {}", what);
  if (expr.decl != nullptr) {
    fail(expr.at, "expected {}, but '{}' is declared at line {}", what, expr.text, module_.source.line(expr.decl->at));
  }
  return expr.text;
}

Space Checker::space(const Expr& expr) const {
  const StringRef name = enumerant(expr, "an address space");
  if (name == "push_constant") {
    require_dialect(name, expr.at);
    return Space::Immediate;
  }
  const auto found = static_cast<Space>(llvm::find(kSpaceNames, name) - kSpaceNames);
  if (found >= Space::Handle) {
    fail(expr.at, "'{}' is not an address space: function, private, workgroup, uniform, storage or immediate", name);
  }
  return found;
}

Access Checker::access(const Expr& expr) const {
  const auto* found = llvm::find(kAccessNames, enumerant(expr, "an access mode"));
  if (found == std::end(kAccessNames)) fail(expr.at, "'{}' is not an access mode: read or read_write", expr.text);
  return static_cast<Access>(found - kAccessNames);
}

Access Checker::access_in(Space space, llvm::ArrayRef<Expr*> written) const {
  if (written.empty()) return space <= Space::Workgroup ? Access::ReadWrite : Access::Read;
  const Offset at = written.front()->at;
  if (space != Space::Storage) fail(at, "only the storage address space takes an access mode");
  const Access mode = access(*written.front());
  if (mode == Access::Write) fail(at, "a storage buffer is 'read' or 'read_write'");
  return mode;
}

void Checker::storable_in(Space space, Access access, const Type* type, Offset at) const {
  const auto refuse = [&](std::string_view reason) {
    fail(at, "the {} address space cannot hold {}{}", name_of(space), to_string(type), reason);
  };
  if (space == Space::Handle) return;
  if (type->is(Kind::Buffer) ? space < Space::Workgroup || space > Space::Storage : !type->is_plain()) refuse("");
  if (type->runtime_sized && space != Space::Storage) refuse(": only a storage buffer can decide an array's length");
  if (type->count_expr != nullptr && space != Space::Workgroup) refuse(": overrides size only workgroup arrays");
  if (type->has_atomic && space != Space::Workgroup && (space != Space::Storage || access != Access::ReadWrite)) {
    refuse(": atomics need workgroup memory or a 'read_write' storage buffer");
  }
  if (space >= Space::Uniform && !type->host_shareable) refuse(": a bool has no layout to share; use u32");
  if (space == Space::Immediate && type->has_array && strict()) refuse(", which holds an array");
}

void Checker::within_limits(const Type* type, Offset at) const {
  if (type->depth > kMaxTypeDepth) fail(at, "types nest too deeply; the limit is {}", kMaxTypeDepth);
  if (type->parts > kMaxTypeParts) fail(at, "this type has too many members; the limit is {}", kMaxTypeParts);
  if (type->size > kMaxTypeBytes) fail(at, "this type has {} bytes; the limit is {}", type->size, kMaxTypeBytes);
}

}  // namespace lanewise::compiler::wgsl
