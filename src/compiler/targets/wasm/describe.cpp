// js/types/index.d.ts and js/src/module.js declare what this writes.
#include <llvm/Support/Base64.h>
#include <llvm/Support/JSON.h>

#include "compiler/targets/wasm/steps.hpp"

namespace lanewise::compiler::wasm {
namespace {

using llvm::json::Array;
using llvm::json::Object;
using Json = llvm::json::Value;

constexpr std::array kParameterKinds{"buffer", "uniform", "value", "variable"};
constexpr std::array kTypeKinds{"scalar", "array", "struct", "opaque"};
constexpr std::array kFaultKinds{"range", "alignment", "division", "assertion", "trap"};

Json text(std::string_view bytes) {
  return llvm::json::isUTF8(bytes) ? std::string(bytes) : llvm::json::fixUTF8(bytes);
}

template <typename Items, typename Convert>
Array each(const Items& items, Convert convert) {
  Array array;
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json describe_type(const Type& type) {
  Object object{
      {"kind", kTypeKinds.at(static_cast<std::size_t>(type.kind))}, {"name", text(type.name)}, {"size", type.size}};
  if (type.kind == Type::Kind::Scalar) {
    object["scalar"] = text(to_string(type.scalar));
  } else if (type.kind == Type::Kind::Array) {
    object["count"] = type.count;
    object["stride"] = type.stride;
    object["element"] = describe_type(type.members.front().type);
  } else if (type.kind == Type::Kind::Struct) {
    object["members"] = each(type.members, [](const Member& member) {
      return Object{{"name", text(member.name)}, {"offset", member.offset}, {"type", describe_type(member.type)}};
    });
  }
  return object;
}

Json describe_parameter(const Parameter& parameter) {
  Object object{
      {"name", text(parameter.name)},          {"kind", kParameterKinds.at(static_cast<std::size_t>(parameter.kind))},
      {"type", describe_type(parameter.type)}, {"alignment", parameter.type.alignment},
      {"writable", parameter.writable},        {"written", parameter.written}};
  if (!parameter.initial.empty()) {
    object["initial"] = llvm::encodeBase64(
        llvm::StringRef(reinterpret_cast<const char*>(parameter.initial.data()), parameter.initial.size()));
  }
  return object;
}

Json describe_interface(const KernelInterface& interface) {
  const std::optional<Dim3> size = interface.workgroup_size;
  return Object{{"entry", text(interface.entry)},
                {"language", interface.language == Language::Wgsl ? "wgsl" : "cuda"},
                {"parameters", each(interface.parameters, describe_parameter)},
                {"workgroupSize", size ? Json{size->x, size->y, size->z} : nullptr},
                {"maxThreads", interface.max_threads},
                {"workgroupBytes", interface.workgroup_bytes},
                {"result", interface.result ? describe_type(Type::of(*interface.result)) : nullptr}};
}

Json describe_layout(const ArgumentLayout& layout) {
  return Object{{"slots", each(layout.slots, [](const Slot& slot) { return slot.offset; })},
                {"result", layout.result},
                {"liveBuffers", layout.live_buffers},
                {"printBuffer", layout.print_buffer},
                {"size", layout.size}};
}

Json describe_site(const FaultSite& site) {
  return Object{{"kind", kFaultKinds.at(static_cast<std::size_t>(site.kind))},
                {"file", text(site.location.file)},
                {"line", site.location.line},
                {"detail", text(site.detail)}};
}

Json describe_variant(const Variant& variant) {
  return Object{{"scratchBytes", variant.scratch_bytes}, {"scratchBytesPerThread", variant.scratch_bytes_per_thread}};
}

}  // namespace

std::string describe(const Program& program, const std::vector<Variant>& variants, const Footprint& footprint) {
  Object exports;
  for (const Variant& variant : variants) exports[variant.name] = describe_variant(variant);
  std::string json;
  llvm::raw_string_ostream(json) << Json(Object{{"version", kModuleVersion},
                                                {"interface", describe_interface(program.interface)},
                                                {"layout", describe_layout(program.layout)},
                                                {"sites", each(program.sites, describe_site)},
                                                {"formats", each(program.formats, text)},
                                                {"variants", std::move(exports)},
                                                {"stackBytes", footprint.stack_bytes},
                                                {"tableBytes", footprint.table_bytes}});
  return json;
}

}  // namespace lanewise::compiler::wasm
