#include <fmt/core.h>

#include "cli/launch.hpp"
#include "lanewise/analysis.hpp"
#include "lanewise/files.hpp"

namespace lanewise::cli {

void profile_command(const Options& options) {
  const Launch launch(options);
  const analysis::Profile profile =
      analysis::profile(launch.kernel, launch.grid, launch.arguments, {.launches = options.repeat});
  if (!options.html.empty()) write_file(options.html, to_html(profile));
  fmt::print("{}\n", options.json ? to_json(profile) : to_string(profile));
}

}  // namespace lanewise::cli
