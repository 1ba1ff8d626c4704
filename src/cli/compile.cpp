#include <algorithm>
#include <array>
#include <filesystem>

#include "cli/commands.hpp"
#include "cli/errors.hpp"
#include "cli/extension.hpp"
#include "cli/numbers.hpp"
#include "lanewise/files.hpp"
#include "lanewise/kernel.hpp"
#include "lanewise/package.hpp"

namespace lanewise::cli {
namespace {

struct PlainFormat {
  std::string_view target;
  std::string_view extension;
};

constexpr auto kFormats =
    std::to_array<PlainFormat>({{"cpu", ".so"}, {"ptx", ".ptx"}, {"spirv", ".spv"}, {"wasm", ".wasm"}});

const PlainFormat& format_of(std::string_view target) {
  const auto* format = std::ranges::find(kFormats, target.substr(0, target.find(':')), &PlainFormat::target);
  if (format == kFormats.end()) throw UsageError(fmt::format("--target is cpu, ptx, spirv or wasm, not '{}'", target));
  return *format;
}

/// Whether the output is one target's own format, and not a package.
bool wants_plain_code(const Options& options) {
  for (const std::string& target : options.targets) format_of(target);
  const std::string extension = extension_of(options.output);
  const auto* named = std::ranges::find(kFormats, extension, &PlainFormat::extension);
  if (named == kFormats.end() && options.output != "-") return false;
  if (options.targets.size() > 1) throw UsageError("only a .lwk file holds several targets");
  if (named != kFormats.end() && named != &format_of(options.targets.front())) {
    throw UsageError(fmt::format("a {} file needs --target {}", extension, named->target));
  }
  return true;
}

/// A plain file holds one kernel. `main`, or else the first, gets the name asked for, and the others go beside it.
void write_plain_files(const Package& package, const std::string& target, const std::filesystem::path& output) {
  std::vector<std::string> entries = package.entry_points();
  if (const auto main = std::ranges::find(entries, "main"); main != entries.end()) std::swap(*main, entries.front());
  for (const std::string& entry : entries) {
    std::filesystem::path path = output;
    if (entry != entries.front()) path.replace_extension(entry + output.extension().string());
    write_file(path, package.code(target, entry));
    if (entries.size() > 1) fmt::print("{}: {}\n", entry, path.string());
  }
}

}  // namespace

void compile_command(const Options& options) {
  const bool plain = wants_plain_code(options);
  CompileOptions compile = options.compile;
  for (const auto& [name, value] : options.values) compile.overrides[name] = parse_number(value).as<double>();

  const Package package = Package::compile(read_source(options.file), options.targets, compile);
  if (options.output.empty()) {
    for (const std::string& entry : package.entry_points()) fmt::print("{}\n", to_string(package.interface(entry)));
  } else if (options.output == "-") {
    fmt::print("{}", package.code(options.targets.front()));
  } else if (plain) {
    write_plain_files(package, options.targets.front(), options.output);
  } else {
    package.write(options.output);
  }
}

}  // namespace lanewise::cli
