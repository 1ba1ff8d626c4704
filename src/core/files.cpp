#include "core/files.hpp"

#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <tuple>
#include <utility>

#include "core/diagnostics.hpp"
#include "lanewise/source.hpp"

namespace lanewise {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_on(std::string_view verb, const std::string& path, int code) {
  fail(ErrorKind::File, "cannot {} {}: {}", verb, path, std::generic_category().message(code));
}

/// An open file, whose failures name `path`.
class OpenFile {
 public:
  OpenFile(int descriptor, std::string_view verb, const std::string& path)
      : descriptor_(descriptor), verb_(verb), path_(path) {
    require(descriptor >= 0);
  }
  ~OpenFile() { ::close(descriptor_); }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;

  std::string read() const {
    struct stat status{};
    require(::fstat(descriptor_, &status) == 0);
    std::string bytes(static_cast<std::size_t>(status.st_size) + 1, '\0');
    std::size_t size = 0;
    for (ssize_t got = -1; got != 0;) {
      if (size == bytes.size()) bytes.resize(2 * size + 4096);
      got = ::read(descriptor_, bytes.data() + size, bytes.size() - size);
      require(got >= 0 || errno == EINTR);
      if (got > 0) size += static_cast<std::size_t>(got);
    }
    bytes.resize(size);
    return bytes;
  }

  void write(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
      require(written >= 0 || errno == EINTR);
      if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
    }
  }

  /// Takes over another file's owner and permissions, as far as the user and the file system allow.
  void resemble(const struct stat& other) const {
    std::ignore = ::fchown(descriptor_, other.st_uid, other.st_gid);
    ::fchmod(descriptor_, other.st_mode & 0777);
  }

  void wait_for_disk() const { require(::fsync(descriptor_) == 0 || errno == EINVAL); }

  /// A network file system reports a full disk only here.
  void close() { require(::close(std::exchange(descriptor_, -1)) == 0); }

  void require(bool done) const {
    if (!done) fail_on(verb_, path_, errno);
  }

 private:
  int descriptor_;
  std::string_view verb_;
  const std::string& path_;
};

/// Writes a new file beside `target`, and renames it. `old` is the file that it replaces, if that must not be lost.
void replace(const fs::path& target, const std::string& shown, std::string_view bytes, mode_t mode,
             const struct stat* old) {
  // The longest name that a file system takes must leave room for what is added.
  constexpr std::size_t kKeptBytes = 128;
  static std::atomic<unsigned> count = 0;
  fs::path temporary;
  int descriptor = -1;
  do {
    temporary = target.parent_path() /
                fmt::format("{}.{}-{}.tmp", target.filename().native().substr(0, kKeptBytes), ::getpid(), count++);
    descriptor = ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  } while (descriptor < 0 && errno == EEXIST);

  OpenFile file(descriptor, "write", shown);
  try {
    file.write(bytes);
    if (old != nullptr) {
      file.resemble(*old);
      // Otherwise a power cut may keep the new name and lose the new bytes.
      file.wait_for_disk();
    }
    file.close();
    file.require(::rename(temporary.c_str(), target.c_str()) == 0);
  } catch (...) {
    ::unlink(temporary.c_str());
    throw;
  }
}

/// The file need not exist.
fs::path behind_links(fs::path path) {
  for (std::error_code no_link;;) {
    const fs::path next = fs::read_symlink(path, no_link);
    if (no_link) return path;
    path = path.parent_path() / next;
  }
}

bool is_standard_output(const struct stat& file) {
  struct stat output{};
  return ::fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == file.st_dev && output.st_ino == file.st_ino;
}

}  // namespace

std::string read_file(const std::string& path) {
  return OpenFile(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "read", path).read();
}

void write_file(const std::string& path, std::string_view bytes) {
  struct stat old{};
  if (::stat(path.c_str(), &old) != 0) {
    if (errno != ENOENT) fail_on("write", path, errno);
    return replace(behind_links(path), path, bytes, 0666, nullptr);
  }
  // A pipe, a device, or the file that the shell has put behind /dev/stdout, must be written to and not replaced.
  if (is_standard_output(old)) return OpenFile(::dup(STDOUT_FILENO), "write", path).write(bytes);
  if (!S_ISREG(old.st_mode)) return OpenFile(::open(path.c_str(), O_WRONLY | O_CLOEXEC), "write", path).write(bytes);
  // Renaming would ask only the folder.
  if (::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) fail_on("write", path, errno);
  replace(behind_links(path), path, bytes, old.st_mode & 0777, &old);
}

void write_disposable_file(const std::string& path, std::string_view bytes) {
  replace(path, path, bytes, 0644, nullptr);
}

Source read_source(const std::string& path) {
  const auto is = [&](const char* extension) {
    return ::strcasecmp(fs::path(path).extension().c_str(), extension) == 0;
  };
  if (is(".wgsl")) return wgsl(read_file(path), path);
  if (is(".cu") || is(".cuh")) return cuda(read_file(path), path);
  fail(ErrorKind::File, "cannot tell the language of {}: its name must end in .wgsl, .cu or .cuh", path);
}

}  // namespace lanewise
