#include "cli/outputs.hpp"

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <set>
#include <system_error>

#include "cli/errors.hpp"

namespace lanewise::cli {
namespace {

namespace fs = std::filesystem;

void require_writable(const std::string& path) {
  std::error_code absent;
  const fs::file_status status = fs::status(path, absent);
  const fs::path folder = fs::path(path).parent_path() / ".";
  const int problem = fs::is_directory(status) ? EISDIR
                      : ::access(fs::exists(status) ? path.c_str() : folder.c_str(), W_OK) != 0 ? errno
                                                                                                : 0;
  if (problem == 0) return;
  throw Error(ErrorKind::File, fmt::format("cannot write {}: {}", path, std::generic_category().message(problem)));
}

}  // namespace

void check_outputs(const Options& options) {
  std::set<fs::path> taken;
  const auto check = [&](std::string_view option, const std::string& path) {
    if (path.empty()) throw UsageError(fmt::format("{} needs the name of a file", option));
    std::error_code absent;
    if (fs::equivalent(options.file, path, absent)) throw UsageError(fmt::format("{} names the source itself", option));
    require_writable(path);
    // A pipe or a device takes one array after another.
    if (!fs::is_other(path, absent) && !taken.insert(fs::weakly_canonical(fs::absolute(path))).second) {
      throw UsageError(fmt::format("{} names {} twice, and a file holds one array", option, path));
    }
  };
  for (const Assignment& save : options.saves) check("--save", save.value);
  if (!options.html.empty()) check("--html", options.html);
  if (!options.output.empty() && options.output != "-") check("-o", options.output);
}

}  // namespace lanewise::cli
