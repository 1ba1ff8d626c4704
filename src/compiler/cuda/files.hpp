// The files that Clang may see: the user's own, and Lanewise's in place of the toolkit's and the system's.
#pragma once

#include <llvm/Support/VirtualFileSystem.h>

#include <string>
#include <vector>

#include "core/program.hpp"

namespace lanewise::compiler::cuda {

/// A file of this folder's `include` or `library`, by its path from here. Empty if there is none.
llvm::StringRef builtin_file(llvm::StringRef path);

/// Where `#include` finds Lanewise's headers.
std::string builtin_include_folder();

class Files final : public llvm::vfs::ProxyFileSystem {
 public:
  Files() : ProxyFileSystem(llvm::vfs::getRealFileSystem()) {}

  llvm::ErrorOr<llvm::vfs::Status> status(const llvm::Twine& path) override;
  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(const llvm::Twine& path) override;

  /// Every file of the user's that was read or looked for.
  const std::vector<Dependency>& dependencies() const { return dependencies_; }

 private:
  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> read_users(const std::string& path);

  std::vector<Dependency> dependencies_;
};

}  // namespace lanewise::compiler::cuda
