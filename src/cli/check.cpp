#include <fmt/core.h>

#include "cli/launch.hpp"
#include "lanewise/analysis.hpp"

namespace lanewise::cli {

void check_command(const Options& options) {
  Options on_cpu = options;
  if (on_cpu.device.empty()) on_cpu.device = "cpu";
  const Launch launch(on_cpu);
  const analysis::CheckReport report = analysis::check(launch.kernel, launch.grid, Arguments(launch.arguments));
  if (options.json) fmt::print("{}\n", to_json(report));
  if (!report.findings.empty()) {
    throw Error(ErrorKind::Fault, to_string(report), report.findings.front().sides.back().location);
  }
  if (!options.json) fmt::print("{}\n", to_string(report));
}

}  // namespace lanewise::cli
