#include "core/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "core/diagnostics.hpp"
#include "lanewise/source.hpp"

namespace lanewise {
namespace {

[[noreturn]] void fail_on(std::string_view verb, const std::string& path, int code) {
  fail(ErrorKind::File, "cannot {} {}: {}", verb, path, std::generic_category().message(code));
}

/// Writes and closes. Returns 0, or the system's error code.
int write_all(int file, std::string_view bytes) {
  int code = 0;
  while (!bytes.empty() && code == 0) {
    const ssize_t written = ::write(file, bytes.data(), bytes.size());
    if (written >= 0) bytes.remove_prefix(static_cast<std::size_t>(written));
    if (written < 0 && errno != EINTR) code = errno;
  }
  return ::close(file) != 0 && code == 0 ? errno : code;
}

}  // namespace

std::string read_file(const std::string& path) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) fail_on("read", path, errno);
  struct stat status{};
  ::fstat(file, &status);
  std::string bytes(static_cast<std::size_t>(status.st_size) + 1, '\0');
  std::size_t size = 0;
  for (;;) {
    if (size == bytes.size()) bytes.resize(2 * size + 4096);
    const ssize_t got = ::read(file, bytes.data() + size, bytes.size() - size);
    if (got == 0) break;
    if (got > 0) {
      size += static_cast<std::size_t>(got);
    } else if (const int code = errno; code != EINTR) {
      ::close(file);
      fail_on("read", path, code);
    }
  }
  ::close(file);
  bytes.resize(size);
  return bytes;
}

void write_file(const std::string& path, std::string_view bytes) {
  // A pipe or a device, such as /dev/stdout, must be written to and not replaced.
  struct stat status{};
  const bool exists = ::stat(path.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) {
    const int file = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (const int code = file < 0 ? errno : write_all(file, bytes); code != 0) fail_on("write", path, code);
    return;
  }

  std::error_code unresolved;
  const std::filesystem::path resolved = std::filesystem::canonical(path, unresolved);
  const std::string target = unresolved ? path : resolved.string();
  static std::atomic<unsigned> count = 0;
  std::string temporary;
  int file = -1;
  do {
    temporary = fmt::format("{}.{}-{}.tmp", target, ::getpid(), count++);
    file = ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? status.st_mode & 0777 : 0666);
  } while (file < 0 && errno == EEXIST);
  if (file < 0) fail_on("write", path, errno);
  int code = write_all(file, bytes);
  if (code == 0 && ::rename(temporary.c_str(), target.c_str()) != 0) code = errno;
  if (code != 0) {
    ::unlink(temporary.c_str());
    fail_on("write", path, code);
  }
}

Source read_source(const std::string& path) {
  if (path.ends_with(".wgsl")) return wgsl(read_file(path), path);
  if (path.ends_with(".cu") || path.ends_with(".cuh")) return cuda(read_file(path), path);
  fail(ErrorKind::File, "cannot tell the language of {}: its name must end in .wgsl, .cu or .cuh", path);
}

}  // namespace lanewise
