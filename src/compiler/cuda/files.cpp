#include "compiler/cuda/files.hpp"

#include <algorithm>
#include <array>

#include "compiler/cuda/limits.hpp"
#include "compiler/form/kernel.hpp"
#include "core/digest.hpp"
#include "core/embedded.hpp"

namespace lanewise {
std::span<const EmbeddedFile> cuda_builtin_files();
}

namespace lanewise::compiler::cuda {
namespace {

using namespace llvm;

/// What these declare is in the library, which needs no `#include`. They exist, empty, so that `__has_include` finds
/// them and a toolkit on the include path does not. An entry that ends in a slash stands for a folder.
constexpr auto kEmptyHeaders = std::to_array<StringRef>({
    "builtin_types.h",
    "cfloat",
    "climits",
    "cmath",
    "cooperative_groups.h",
    "cooperative_groups/",
    "cstddef",
    "cstdint",
    "cstdio",
    "cstdlib",
    "cstring",
    "cub/",
    "cuComplex.h",
    "cuda.h",
    "cuda/",
    "cuda_bf16.h",
    "cuda_fp16.h",
    "cuda_fp8.h",
    "cuda_pipeline.h",
    "cuda_runtime.h",
    "cuda_runtime_api.h",
    "curand_kernel.h",
    "device_atomic_functions.h",
    "device_functions.h",
    "device_launch_parameters.h",
    "float.h",
    "limits",
    "limits.h",
    "math.h",
    "math_constants.h",
    "math_functions.h",
    "mma.h",
    "stddef.h",
    "stdint.h",
    "stdio.h",
    "stdlib.h",
    "string.h",
    "type_traits",
    "utility",
    "vector_functions.h",
    "vector_types.h",
});

ErrorOr<std::unique_ptr<MemoryBuffer>> read_builtin(StringRef path) {
  const StringRef name = path.substr(builtin_include_folder().size() + 1);
  const StringRef text = builtin_file("include/" + (name == "cassert" ? "assert.h" : name.str()));
  const auto covers = [&](StringRef entry) { return entry.ends_with("/") ? name.starts_with(entry) : name == entry; };
  if (text.empty() && std::ranges::none_of(kEmptyHeaders, covers))
    return std::make_error_code(std::errc::no_such_file_or_directory);
  return MemoryBuffer::getMemBuffer(text, path);
}

vfs::Status made_up_status(const Twine& path, sys::fs::file_type type, std::uint64_t size) {
  return {path, vfs::getNextVirtualUniqueID(), {}, 0, 0, size, type, sys::fs::all_read};
}

/// Clang reads the very bytes that were digested, whatever happens to the file meanwhile.
class LoadedFile final : public vfs::File {
 public:
  LoadedFile(vfs::Status status, std::unique_ptr<MemoryBuffer> text)
      : status_(std::move(status)), text_(std::move(text)) {}

  ErrorOr<vfs::Status> status() override { return status_; }
  ErrorOr<std::unique_ptr<MemoryBuffer>> getBuffer(const Twine&, std::int64_t, bool, bool) override {
    return std::move(text_);
  }
  std::error_code close() override { return {}; }

 private:
  vfs::Status status_;
  std::unique_ptr<MemoryBuffer> text_;
};

}  // namespace

StringRef builtin_file(StringRef path) {
  for (const EmbeddedFile& file : cuda_builtin_files()) {
    if (StringRef(file.name) == path) return file.contents;
  }
  return "";
}

std::string builtin_include_folder() { return kBuiltinFilePrefix.str() + "include"; }

ErrorOr<vfs::Status> Files::status(const Twine& path) {
  // Clang does not look for a file in a folder that is missing, and then the cache would not learn of the file.
  ErrorOr<vfs::Status> real = ProxyFileSystem::status(path);
  return real ? real : made_up_status(path, sys::fs::file_type::directory_file, 0);
}

ErrorOr<std::unique_ptr<vfs::File>> Files::openFileForRead(const Twine& twine) {
  const std::string path = twine.str();
  const bool is_builtin = StringRef(path).starts_with(kBuiltinFilePrefix);
  auto text = is_builtin ? read_builtin(path) : read_users(path);
  if (!text) return text.getError();
  const std::uint64_t size = (*text)->getBufferSize();
  const auto status = is_builtin ? made_up_status(path, sys::fs::file_type::regular_file, size) : this->status(path);
  return std::make_unique<LoadedFile>(vfs::Status::copyWithNewSize(*status, size), std::move(*text));
}

ErrorOr<std::unique_ptr<MemoryBuffer>> Files::read_users(const std::string& path) {
  const vfs::Status found = *status(path);
  if (found.isDirectory()) {
    dependencies_.push_back({path, ""});
    return std::make_error_code(std::errc::no_such_file_or_directory);
  }
  // Reading a pipe or a device might never end.
  if (!found.isRegularFile()) return std::make_error_code(std::errc::operation_not_supported);
  if (found.getSize() > kMaxFileBytes) return std::make_error_code(std::errc::file_too_large);
  auto text = MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/true, /*IsVolatile=*/true);
  if (text) dependencies_.push_back({path, digest((*text)->getBuffer())});
  return text;
}

}  // namespace lanewise::compiler::cuda
