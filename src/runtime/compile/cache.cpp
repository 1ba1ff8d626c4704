#include "runtime/compile/cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <vector>

#include "core/diagnostics.hpp"
#include "core/files.hpp"
#include "core/serialize.hpp"

namespace lanewise::detail {
namespace {

namespace fs = std::filesystem;

/// Entries are spread over folders that are bounded one by one, so a store looks at few files and needs no index that
/// two processes could disagree about.
constexpr unsigned kShards = 64;
constexpr double kDefaultMebibytes = 512;
constexpr std::string_view kSuffix = ".lwcache";

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::optional<fs::path> entry_path(const std::string& key) {
  fs::path root = variable("LANEWISE_CACHE_DIR");
  if (root.empty()) {
    const fs::path caches = variable("XDG_CACHE_HOME");
    const fs::path home = variable("HOME");
    if (!caches.is_absolute() && !home.is_absolute()) return std::nullopt;
    root = (caches.is_absolute() ? caches : home / ".cache") / "lanewise";
  }
  const unsigned long shard = std::stoul(key.substr(0, 2), nullptr, 16) % kShards;
  return root / fmt::format("{:02x}", shard) / (key + std::string(kSuffix));
}

double shard_bytes() {
  const std::string text(variable("LANEWISE_CACHE_MIB"));
  char* end = nullptr;
  const double mebibytes = std::strtod(text.c_str(), &end);
  if (*end != '\0' || !(mebibytes >= 0)) {
    fail(ErrorKind::Argument, "LANEWISE_CACHE_MIB is '{}', but must be a number of MiB, such as 512", text);
  }
  return (text.empty() ? kDefaultMebibytes : mebibytes) * (1 << 20) / kShards;
}

/// The folder may hold the user's files too, so only entries, and what a crashed store left of one, are counted.
void shrink(const fs::path& shard, double room) {
  struct Entry {
    fs::file_time_type used;
    std::uintmax_t size;
    fs::path path;
  };
  std::vector<Entry> entries;
  for (const fs::directory_entry& file : fs::directory_iterator(shard)) {
    if (file.path().filename().native().find(kSuffix) == std::string::npos) continue;
    std::error_code gone;
    Entry entry{file.last_write_time(gone), file.file_size(gone), file.path()};
    if (!gone) entries.push_back(std::move(entry));
  }
  std::ranges::sort(entries, std::ranges::greater(), &Entry::used);
  for (const Entry& entry : entries) {
    room -= static_cast<double>(entry.size);
    if (room < 0) ::unlink(entry.path.c_str());
  }
}

/// An entry holds code that this process will run, so nobody else may have written it. Root fills the caches
/// of container images, and could change the program itself.
bool is_trusted(const struct stat& file) {
  return S_ISREG(file.st_mode) && (file.st_uid == ::geteuid() || file.st_uid == 0) && (file.st_mode & S_IWOTH) == 0;
}

}  // namespace

std::optional<std::string> cache_find(const std::string& key) try {
  const std::optional<fs::path> path = entry_path(key);
  struct stat file{};
  if (!path || ::lstat(path->c_str(), &file) != 0 || !is_trusted(file)) return std::nullopt;
  const std::string contents = read_file(*path);
  const std::optional<std::string_view> bytes = checked_bytes(contents, key);
  if (!bytes) return std::nullopt;
  ::utimensat(AT_FDCWD, path->c_str(), nullptr, 0);
  return std::string(*bytes);
} catch (const Error&) {
  return std::nullopt;
}

void cache_store(const std::string& key, std::string_view bytes) {
  const std::optional<fs::path> path = entry_path(key);
  const std::string contents = with_checksum(bytes, key);
  const double room = shard_bytes() - static_cast<double>(contents.size());
  if (!path || room < 0) return;
  try {
    fs::create_directories(path->parent_path());
    shrink(path->parent_path(), room);
    write_disposable_file(*path, contents);
  } catch (const std::runtime_error&) {
    return;
  }
}

}  // namespace lanewise::detail
