#include <algorithm>
#include <utility>

#include "cli/errors.hpp"
#include "cli/launch.hpp"
#include "cli/npy.hpp"
#include "cli/print.hpp"

namespace lanewise::cli {
namespace {

const BoundBuffer& buffer_named(const Launch& launch, const std::string& name) {
  const auto found = std::ranges::find(launch.buffers, name, [](const BoundBuffer& b) { return b.parameter->name; });
  if (found == launch.buffers.end()) reject("--save: the launch has no buffer '{}'", name);
  return *found;
}

void print_json(const Launch& launch, const std::optional<Number>& result) {
  const char* separator = "";
  fmt::print(R"({{"buffers": {{)");
  for (const BoundBuffer& bound : launch.buffers) {
    if (!bound.parameter->writable) continue;
    fmt::print("{}{}: ", std::exchange(separator, ", "), to_json(bound.parameter->name));
    print_json_array(bound.buffer, bound.layout);
  }
  fmt::print("}}, \"return\": {}}}\n", result ? to_json(*result) : "null");
}

void print_text(const Launch& launch, const std::optional<Number>& result) {
  for (const BoundBuffer& bound : launch.buffers) {
    if (bound.parameter->writable) fmt::print("{} = {}\n", bound.parameter->name, abridged(bound.buffer, bound.layout));
  }
  if (result) fmt::print("return = {}\n", to_text(*result, *launch.kernel.interface().result));
}

}  // namespace

void run_command(const Options& options) {
  const Launch launch(options);
  // A misspelt name should not cost a long run.
  for (const Assignment& save : options.saves) buffer_named(launch, save.name);

  std::optional<Number> result;
  if (launch.kernel.interface().result) {
    result = launch.device.call(launch.kernel, Arguments(launch.arguments));
  } else {
    launch.device.run(launch.kernel, launch.grid, Arguments(launch.arguments));
  }
  launch.device.wait();

  // Files go first, so that a reader who closes the pipe early does not lose them.
  for (const auto& [name, path] : options.saves) {
    const BoundBuffer& bound = buffer_named(launch, name);
    write_npy(path, bound.buffer, bound.layout, bound.shape);
  }
  options.json ? print_json(launch, result) : print_text(launch, result);
}

}  // namespace lanewise::cli
