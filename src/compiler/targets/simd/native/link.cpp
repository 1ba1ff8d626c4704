#include <lld/Common/CommonLinkerContext.h>
#include <lld/Common/Driver.h>
#include <llvm/Support/MemoryBuffer.h>
#include <sys/mman.h>
#include <unistd.h>

#include <mutex>
#include <system_error>

#include "compiler/targets/simd/native/native.hpp"
#include "core/diagnostics.hpp"

LLD_HAS_DRIVER(elf)

namespace lanewise::compiler::simd {
namespace {

/// LLD reads and writes only paths. These need no writable folder, and leave nothing behind.
class MemoryFile {
 public:
  MemoryFile() : descriptor_(memfd_create("lanewise", MFD_CLOEXEC)) {
    if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "memfd_create");
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  std::string path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

  void write(std::string_view bytes) const {
    llvm::raw_fd_ostream stream(descriptor_, false, true);
    stream << bytes;
    const std::error_code error = stream.error();
    stream.clear_error();
    if (error) throw std::system_error(error, "writing a kernel's object file");
  }

 private:
  int descriptor_;
};

}  // namespace

std::string link_shared_object(std::string_view object) {
  const MemoryFile input;
  input.write(object);
  const std::string path = input.path();
  std::string output;
  std::string messages;
  llvm::raw_string_ostream output_stream(output);
  llvm::raw_string_ostream message_stream(messages);

  // LLD keeps its state in globals.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const bool linked = lld::elf::link({"ld.lld", "-shared", "--no-undefined", "--threads=1", "--hash-style=gnu", "-z",
                                      "norelro", "-z", "noexecstack", "-o", "-", path.c_str()},
                                     output_stream, message_stream, false, false);
  lld::CommonLinkerContext::destroy();
  if (!linked) internal_error("linking a CPU kernel: " + messages);
  return output;
}

}  // namespace lanewise::compiler::simd
