// Reads the command line, and turns the outcome into an exit status.
#include <CLI/CLI.hpp>
#include <array>
#include <cstdio>
#include <map>

#include "cli/commands.hpp"
#include "cli/errors.hpp"
#include "cli/extension.hpp"
#include "cli/numbers.hpp"
#include "cli/outputs.hpp"

namespace lanewise::cli {
namespace {

enum Status : std::uint8_t { kSuccess, kKernelFault, kBadUsage, kDeviceLacks };

constexpr const char* kExample = R"(Example:
  lanewise run scale.cu --threads 1000 x=iota:1000 k=2.5 n=1000

Exit status: 0 success, 1 a fault in the kernel or its arguments, 2 bad usage,
3 the device is missing or cannot do what the kernel needs.)";

constexpr const char* kValues =
    R"(A buffer's VALUE is 1,2,3 or zeros:N, ones:N, iota:N, random:N or a .npy file. A prefix such as u32: (i8 to u64,
f16, f32, f64) sets how the bytes are filled and printed; without one the kernel's declaration does. A scalar's VALUE is
a number. A member is named as in params.scale=2.

)";

template <typename Integer>
Integer parse_count(std::string_view option, std::string_view text) {
  try {
    return parse_number(text).as<Integer>();
  } catch (const Error&) {
    const char* const hint =
        text.find('x') == std::string_view::npos ? "" : "; separate the axes with commas, as in 16,16";
    throw UsageError(fmt::format("{}: '{}' is not a whole number from 0 to {}{}", option, text, ~Integer{0}, hint));
  }
}

template <typename Integer>
std::array<Integer, 3> parse_extent(std::string_view option, std::string_view text) {
  std::array<Integer, 3> extent{1, 1, 1};
  for (Integer& size : extent) {
    const std::size_t comma = text.find(',');
    size = parse_count<Integer>(option, text.substr(0, comma));
    if (comma == std::string_view::npos) return extent;
    text.remove_prefix(comma + 1);
  }
  throw UsageError(fmt::format("{} takes at most three numbers", option));
}

CLI::Option* on_text(CLI::App& app, const char* name, const char* placeholder, const char* help,
                     const std::function<void(const std::string&)>& take) {
  return app.add_option_function<std::string>(name, take, help)->type_name(placeholder);
}

CLI::Option* add_assignments(CLI::App& app, const char* name, const char* help, const char* example,
                             std::vector<Assignment>& assignments) {
  const auto take = [&assignments, example](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      const std::size_t equals = text.find('=');
      if (equals == 0 || equals == std::string::npos) {
        throw UsageError(fmt::format("'{}' is not NAME=VALUE, as in {}", text, example));
      }
      assignments.push_back({text.substr(0, equals), text.substr(equals + 1)});
    }
  };
  return app.add_option_function<std::vector<std::string>>(name, take, help)->type_name("NAME=VALUE");
}

void add_source_options(CLI::App& app, Options& options, const char* file_help) {
  static const std::map<std::string, Faults> kFaults{
      {"report", Faults::Report}, {"contain", Faults::Contain}, {"unchecked", Faults::Unchecked}};
  CompileOptions& compile = options.compile;
  app.add_option("file", options.file, file_help)->type_name("FILE")->required();
  app.add_option("--entry", compile.entry, "The kernel, such as scale or 'sum<float, 256>'")->type_name("NAME");
  app.add_option("-D", compile.defines, "Define a CUDA C++ macro")->type_name("NAME[=V]")->allow_extra_args(false);
  app.add_option("-I", compile.include_dirs, "Look for headers here")->type_name("DIR")->allow_extra_args(false);
  app.add_flag("--strict-float", compile.strict_float, "Never fuse, and round division and square root correctly");
  on_text(app, "--faults", "MODE", "report, contain or unchecked", [&compile](const std::string& mode) {
    if (!kFaults.contains(mode)) throw UsageError("--faults is report, contain or unchecked");
    compile.faults = kFaults.at(mode);
  });
  app.add_flag("--pedantic", compile.pedantic, "Hold WGSL to its specification");
}

CLI::App& add_launch_command(CLI::App& parent, const char* name, const char* help, Options& options) {
  CLI::App& app = *parent.add_subcommand(name, help);
  app.footer(std::string(kValues) + kExample);
  add_source_options(app, options,
                     name == std::string_view("check") ? "A .wgsl or .cu file" : "A .wgsl, .cu or .lwk file");
  add_assignments(app, "values", "The kernel's arguments", "x=1,2,3 with no spaces", options.values);
  app.add_option("--device", options.device, "cpu, cuda or vulkan, with an optional :INDEX")->type_name("D");
  const auto extent = [&](const char* option, const char* option_help, bool counts_threads) {
    return on_text(app, option, "X[,Y[,Z]]", option_help, [&options, option, counts_threads](const std::string& text) {
      options.grid.extent = parse_extent<std::uint64_t>(option, text);
      options.grid.counts_threads = counts_threads;
      options.has_grid = true;
    });
  };
  CLI::Option* groups = extent("--grid", "How many workgroups", false);
  extent("--threads", "How many invocations; rounded up to whole workgroups", true)->excludes(groups);
  on_text(app, "--block", "X[,Y[,Z]]", "A CUDA kernel's block (default 256)", [&options](const std::string& text) {
    const auto [x, y, z] = parse_extent<std::uint32_t>("--block", text);
    options.grid.block_size = Dim3{x, y, z};
  });
  on_text(app, "--shared", "BYTES", "A CUDA kernel's dynamic shared memory", [&options](const std::string& text) {
    options.grid.shared_bytes = parse_count<std::uint64_t>("--shared", text);
  });
  app.add_flag("--json", options.json, "Print JSON; what the kernel prints goes to stderr");
  return app;
}

void add_commands(CLI::App& app, Options& options) {
  const auto runs = [&options](CLI::App& command, void (*function)(const Options&)) {
    command.final_callback([&options, function] {
      check_outputs(options);
      if (!options.compile.defines.empty() && extension_of(options.file) == ".wgsl") {
        fmt::print(stderr, "lanewise: warning: WGSL has no macros for -D to define; NAME=VALUE sets an override\n");
        options.compile.defines.clear();
      }
      function(options);
    });
  };

  CLI::App& devices = *app.add_subcommand("devices", "List the devices");
  devices.footer("Example:\n  lanewise devices --json");
  devices.add_flag("--json", options.json, "Print JSON");
  runs(devices, devices_command);

  CLI::App& run = add_launch_command(app, "run", "Run a kernel and print the buffers that it may write", options);
  add_assignments(run, "--save", "Write a buffer to a .npy file", "--save x=out.npy", options.saves)
      ->type_name("NAME=FILE.npy")
      ->allow_extra_args(false);
  runs(run, run_command);

  runs(add_launch_command(app, "check", "Find races, accesses out of range and uneven barriers", options),
       check_command);

  CLI::App& profile = add_launch_command(app, "profile", "Time a kernel, and say what makes it slow", options);
  profile.add_option("--html", options.html, "Also write the report as one page")->type_name("FILE.html");
  on_text(profile, "--repeat", "N", "How many launches to time", [&options](const std::string& text) {
    options.repeat = parse_count<unsigned>("--repeat", text);
    if (options.repeat == 0U) throw UsageError("--repeat must be at least 1");
  });
  runs(profile, profile_command);

  CLI::App& compile = *app.add_subcommand("compile", "Compile kernels with no device present");
  compile.footer("Example:\n  lanewise compile scale.cu --target cpu,ptx,spirv -o scale.lwk");
  add_source_options(compile, options, "A .wgsl or .cu file");
  add_assignments(compile, "overrides", "Values of WGSL overrides", "SIZE=64", options.values);
  compile.add_option("--target", options.targets, "cpu, ptx, spirv or wasm; ptx:sm_90 or cpu:x86-64-v3 picks hardware")
      ->type_name("T[,T]")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->required();
  compile
      .add_option("-o,--output", options.output, "x.lwk to run later; x.ptx, x.spv, x.so, x.wasm or - for plain code")
      ->type_name("OUT");
  runs(compile, compile_command);
}

Status status_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::NoDevice:
    case ErrorKind::Unsupported:
    case ErrorKind::OutOfMemory:
    case ErrorKind::DeviceLost:
      return kDeviceLacks;
    default:
      return kKernelFault;
  }
}

Status complain(Status status, std::string_view message, bool has_location = false) {
  std::fflush(stdout);
  fmt::print(stderr, "{}{}\n", has_location ? "" : "lanewise: ", message);
  if (status == kBadUsage) fmt::print(stderr, "Run with --help for the options and an example.\n");
  return status;
}

/// The words as CLI11 takes them, last first. `help run` is `run --help`.
std::vector<std::string> words_for(const CLI::App& app, std::span<char*> given) {
  std::vector<std::string> words(given.rbegin(), given.rend());
  if (!words.empty() && words.back() == "help") {
    words.pop_back();
    words.insert(words.begin(), "--help");
  }
  if (words.empty() || words.back().starts_with('-')) return words;
  std::string names;
  for (const CLI::App* command : app.get_subcommands({})) {
    if (command->get_name() == words.back()) return words;
    names += (names.empty() ? "" : ", ") + command->get_name();
  }
  throw UsageError(fmt::format("there is no command '{}'; the first word is one of {}", words.back(), names));
}

Status execute(int argc, char** argv) {
  Options options;
  CLI::App app("Runs WGSL and CUDA C++ kernels on CUDA, Vulkan and the CPU.", "lanewise");
  app.footer(kExample);
  app.set_version_flag("--version", LANEWISE_VERSION);
  app.require_subcommand(0, 1);
  add_commands(app, options);
  try {
    app.parse(words_for(app, std::span(argv, argc).subspan(1)));
    if (app.get_subcommands().empty()) {
      fmt::print(stderr, "{}", app.help());
      return kBadUsage;
    }
    const bool written = std::fflush(stdout) == 0 && std::ferror(stdout) == 0;
    return written ? kSuccess : complain(kKernelFault, "cannot write the output");
  } catch (const CLI::Success& request) {
    app.exit(request);
    return kSuccess;
  } catch (const CLI::ParseError& error) {
    return complain(kBadUsage, error.what());
  } catch (const UsageError& error) {
    return complain(kBadUsage, error.what());
  } catch (const Error& error) {
    return complain(status_of(error.kind()), error.what(), error.location().has_value());
  } catch (const std::bad_alloc&) {
    return complain(kDeviceLacks, "the host is out of memory");
  } catch (const std::exception& error) {
    return complain(kKernelFault, error.what());
  }
}

}  // namespace
}  // namespace lanewise::cli

int main(int argc, char** argv) { return lanewise::cli::execute(argc, argv); }
