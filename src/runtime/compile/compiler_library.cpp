#include "runtime/compile/compiler_library.hpp"

#include <dlfcn.h>
#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>

#include "core/diagnostics.hpp"
#include "core/digest.hpp"
#include "core/serialize.hpp"

namespace lanewise::detail {
namespace {

namespace fs = std::filesystem;

/// The file that holds this code. Its name may be relative, so it is resolved before the program can change folder.
const fs::path kOwnFile = [] {
  Dl_info info{};
  ::dladdr(reinterpret_cast<void*>(&compiler_identity), &info);
  std::error_code error;
  const fs::path file = fs::canonical(info.dli_fname, error);
  return error ? fs::canonical("/proc/self/exe", error) : file;
}();

const fs::path& compiler_path() {
  static const fs::path kPath = []() -> fs::path {
    if (const char* path = std::getenv("LANEWISE_COMPILER_PATH"); path != nullptr && *path != '\0') {
      return fs::absolute(path);
    }
    constexpr const char* kName = "liblanewise-compiler.so";
    const fs::path folder = kOwnFile.parent_path();
    // A program in bin/ may hold the runtime itself.
    return folder.filename() == "bin" ? folder.parent_path() / "lib" / kName : folder / kName;
  }();
  return kPath;
}

const Compiler* open_compiler() {
  void* library = ::dlopen(compiler_path().c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : ::dlsym(library, "lanewise_compiler");
  if (entry == nullptr) {
    fail(ErrorKind::Unsupported,
         "cannot load the compiler: {}. Install it there, name it in LANEWISE_COMPILER_PATH, or load a .lwk file",
         ::dlerror());
  }
  return reinterpret_cast<decltype(&lanewise_compiler)>(entry)();
}

}  // namespace

const Compiler& compiler() {
  static const Compiler* const kCompiler = open_compiler();
  return *kCompiler;
}

std::string version_identity() { return fmt::format("{} {}\n", LANEWISE_VERSION, kFormatVersion); }

const std::string& compiler_identity() {
  static const std::string kIdentity = []() -> std::string {
    struct stat file{};
    if (::stat(compiler_path().c_str(), &file) != 0) return "";
    return digest(
        fmt::format("{} {}.{} {}", file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec, compiler_path().native()));
  }();
  return kIdentity;
}

}  // namespace lanewise::detail
