#include "compiler/cuda/types.hpp"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/RecordLayout.h>
#include <fmt/core.h>

#include <bit>

#include "compiler/form/kernel.hpp"

namespace lanewise::compiler::cuda {
namespace {

using clang::QualType;

/// Structs that each hold two of the last would otherwise make a description of exponential size.
constexpr std::size_t kMaxMembers = 4096;

bool is_builtin(const clang::Decl& declaration) {
  const clang::SourceManager& sources = declaration.getASTContext().getSourceManager();
  return sources.getBufferName(sources.getExpansionLoc(declaration.getLocation())).starts_with(kBuiltinFilePrefix);
}

class Describer {
 public:
  explicit Describer(const clang::ASTContext& ast) : ast_(ast) {}

  Type describe(QualType source) {
    Type type;
    type.name = source.getUnqualifiedType().getAsString(ast_.getPrintingPolicy());
    if (source->isIncompleteType() || source->isFunctionType()) return type;
    type.size = ast_.getTypeSizeInChars(source).getQuantity();
    type.alignment = ast_.getTypeAlignInChars(source).getQuantity();
    if (const std::optional<Scalar> scalar = scalar_of(source, type.size)) {
      type.kind = Type::Kind::Scalar;
      type.scalar = *scalar;
    } else if (const clang::ConstantArrayType* array = ast_.getAsConstantArrayType(source)) {
      make_array(type, describe(array->getElementType()), array->getZExtSize());
    } else if (const clang::CXXRecordDecl* record = source->getAsCXXRecordDecl()) {
      describe_record(type, *record->getDefinition());
    }
    return type;
  }

 private:
  static std::optional<Scalar> scalar_of(QualType type, std::uint64_t size) {
    if (type->isBooleanType()) return Scalar::Bool;
    if (type->isPointerType() || type->isReferenceType()) return Scalar::Pointer;
    if (type->isRealFloatingType()) return size == 2 ? Scalar::F16 : size == 4 ? Scalar::F32 : Scalar::F64;
    if (type->isIntegralOrEnumerationType() && size <= 8) {
      constexpr Scalar kIntegers[][2] = {
          {Scalar::U8, Scalar::I8}, {Scalar::U16, Scalar::I16}, {Scalar::U32, Scalar::I32}, {Scalar::U64, Scalar::I64}};
      return kIntegers[std::countr_zero(size)][type->isSignedIntegerOrEnumerationType() ? 1 : 0];
    }
    const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
    if (record == nullptr || record->getIdentifier() == nullptr || !is_builtin(*record->getDefinition()))
      return std::nullopt;
    if (record->getName() == "__half") return Scalar::F16;
    if (record->getName() == "__nv_bfloat16") return Scalar::BF16;
    return std::nullopt;
  }

  static void make_array(Type& type, Type element, std::uint64_t count) {
    if (count == 0) return;
    type.kind = Type::Kind::Array;
    type.count = count;
    type.stride = element.size;
    type.members = {{"", 0, std::move(element)}};
  }

  void describe_record(Type& type, const clang::CXXRecordDecl& record) {
    std::vector<Member> members;
    if (!add_members(members, record, 0) || members.empty()) return;
    if (is_builtin(record) && members.front().name == "x")
      return make_array(type, members.front().type, members.size());
    type.kind = Type::Kind::Struct;
    type.members = std::move(members);
  }

  /// False where the layout is more than a list of members.
  bool add_members(std::vector<Member>& members, const clang::CXXRecordDecl& record, std::uint64_t start) {
    if (record.isUnion() || record.isDynamicClass()) return false;
    const clang::ASTRecordLayout& layout = ast_.getASTRecordLayout(&record);
    for (const clang::CXXBaseSpecifier& specifier : record.bases()) {
      const clang::CXXRecordDecl* base = specifier.getType()->getAsCXXRecordDecl();
      if (++count_ > kMaxMembers || !add_members(members, *base, start + layout.getBaseClassOffset(base).getQuantity()))
        return false;
    }
    for (const clang::FieldDecl* field : record.fields()) {
      if (++count_ > kMaxMembers || field->isBitField()) return false;
      members.push_back({field->getNameAsString(), start + layout.getFieldOffset(field->getFieldIndex()) / 8,
                         describe(field->getType())});
    }
    return true;
  }

  const clang::ASTContext& ast_;
  std::size_t count_ = 0;
};

Parameter describe_parameter(const clang::ParmVarDecl& declaration) {
  const clang::ASTContext& ast = declaration.getASTContext();
  const QualType type = declaration.getType();
  Parameter parameter{.name = declaration.getNameAsString(), .kind = ParameterKind::Value};
  if (!type->isPointerType() && !type->isReferenceType()) {
    parameter.type = describe(ast, type);
    return parameter;
  }
  const QualType target = type->getPointeeType();
  parameter.kind = ParameterKind::Buffer;
  parameter.writable = !target.isConstant(ast);
  parameter.type = describe(ast, target);
  if (type->isPointerType()) {
    const std::uint64_t stride = parameter.type.size = std::max<std::uint64_t>(parameter.type.size, 1);
    const std::string name = parameter.type.name + "*";
    parameter.type = Type::array_of(std::move(parameter.type), stride);
    parameter.type.name = name;
  }
  return parameter;
}

std::uint32_t value_of(const clang::Expr* bound, const clang::ASTContext& ast) {
  return bound != nullptr ? bound->EvaluateKnownConstInt(ast).getLimitedValue(UINT32_MAX) : 0;
}

}  // namespace

Type describe(const clang::ASTContext& ast, QualType type) { return Describer(ast).describe(type); }

KernelInterface describe(const clang::FunctionDecl& kernel) {
  const clang::ASTContext& ast = kernel.getASTContext();
  KernelInterface interface{.language = Language::Cuda};
  for (const clang::ParmVarDecl* declaration : kernel.parameters()) {
    Parameter parameter = describe_parameter(*declaration);
    // The members of a pack share one name.
    const auto is_namesake = [&](const clang::ParmVarDecl* other) { return other->getName() == parameter.name; };
    if (parameter.name.empty() || llvm::count_if(kernel.parameters(), is_namesake) > 1) {
      parameter.name =
          fmt::format("{}{}", parameter.name.empty() ? "arg" : parameter.name, interface.parameters.size());
    }
    interface.parameters.push_back(std::move(parameter));
  }
  if (const auto* bounds = kernel.getAttr<clang::CUDALaunchBoundsAttr>()) {
    interface.max_threads = value_of(bounds->getMaxThreads(), ast);
    interface.min_groups_per_multiprocessor = value_of(bounds->getMinBlocks(), ast);
  }
  if (const Type result = describe(ast, kernel.getReturnType()); result.kind == Type::Kind::Scalar) {
    interface.result = result.scalar;
  }
  return interface;
}

}  // namespace lanewise::compiler::cuda
