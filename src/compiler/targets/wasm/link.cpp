// An object file's relocations hold the values that are right when nothing is linked with it. So a module needs only
// new imports, and one data segment at an address that the runtime picks, where no other module has its tables.
#include <llvm/Object/Wasm.h>
#include <llvm/Support/LEB128.h>

#include "compiler/targets/wasm/steps.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::wasm {
namespace {

namespace format = llvm::wasm;
using llvm::object::WasmObjectFile;

constexpr std::uint32_t kMaxPages = 65536;

std::string number(std::uint64_t value) {
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  llvm::encodeULEB128(value, stream);
  return bytes;
}

std::string sized(std::string_view bytes) { return number(bytes.size()).append(bytes); }

void add_section(std::string& module, unsigned id, std::string_view contents) {
  module += number(id) + sized(contents);
}

/// The memory comes first, so that the runtime finds the flag that makes it shared.
std::string imports_of(const WasmObjectFile& object) {
  std::string bytes = sized("env") + sized("memory") + number(format::WASM_EXTERNAL_MEMORY) +
                      number(format::WASM_LIMITS_FLAG_HAS_MAX) + number(0) + number(kMaxPages);
  unsigned count = 1;
  for (const format::WasmImport& import : object.imports()) {
    if (import.Kind == format::WASM_EXTERNAL_FUNCTION)
      fail(ErrorKind::Unsupported, "the kernel needs the C routine {}, which WebAssembly lacks", import.Field.str());
    if (import.Kind != format::WASM_EXTERNAL_GLOBAL) continue;
    bytes += sized(import.Module) + sized(import.Field) + number(import.Kind) + number(import.Global.Type) +
             number(import.Field == "__stack_pointer");
    ++count;
  }
  return number(count) + bytes;
}

std::string tables_of(const WasmObjectFile& object) {
  std::string bytes;
  for (const llvm::object::WasmSegment& segment : object.dataSegments()) {
    bytes.resize(segment.Data.Offset.Inst.Value.Int32);
    bytes += llvm::toStringRef(segment.Data.Content);
  }
  return bytes;
}

/// The index of the global that holds the tables' address, if the code reads any.
std::optional<unsigned> table_base_of(const WasmObjectFile& object) {
  unsigned index = 0;
  for (const format::WasmImport& import : object.imports()) {
    if (import.Field == "__memory_base") return index;
    index += import.Kind == format::WASM_EXTERNAL_GLOBAL;
  }
  return std::nullopt;
}

}  // namespace

std::string link_module(std::string_view bytes, Footprint& footprint) {
  auto parsed = llvm::object::ObjectFile::createWasmObjectFile(llvm::MemoryBufferRef(bytes, "kernel"));
  if (!parsed) internal_error("unreadable wasm object: " + llvm::toString(parsed.takeError()));
  const WasmObjectFile& object = **parsed;

  std::string module(bytes.substr(0, sizeof format::WasmMagic + sizeof format::WasmVersion));
  for (const llvm::object::SectionRef& reference : object.sections()) {
    const llvm::object::WasmSection& section = object.getWasmSection(reference);
    if (section.Type == format::WASM_SEC_IMPORT) {
      add_section(module, section.Type, imports_of(object));
    } else if (llvm::is_contained<unsigned>(
                   {format::WASM_SEC_TYPE, format::WASM_SEC_FUNCTION, format::WASM_SEC_EXPORT, format::WASM_SEC_CODE},
                   section.Type)) {
      add_section(module, section.Type, llvm::toStringRef(section.Content));
    }
  }
  if (const std::optional<unsigned> base = table_base_of(object)) {
    const std::string tables = tables_of(object);
    const std::string address =
        number(format::WASM_OPCODE_GLOBAL_GET) + number(*base) + number(format::WASM_OPCODE_END);
    add_section(module, format::WASM_SEC_DATA, number(1) + number(0) + address + sized(tables));
    footprint.table_bytes = tables.size();
  }
  return module;
}

void add_custom_section(std::string& module, std::string_view name, std::string_view contents) {
  add_section(module, format::WASM_SEC_CUSTOM, sized(name).append(contents));
}

}  // namespace lanewise::compiler::wasm
