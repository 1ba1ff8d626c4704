#pragma once

#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "cli/contents.hpp"
#include "lanewise/device.hpp"

namespace lanewise::cli {

/// A parameter or variable that lives in device memory.
struct BoundBuffer {
  const Parameter* parameter;
  /// Of plain bytes.
  AnyBuffer buffer;
  Layout layout;
  std::vector<std::uint64_t> shape;
};

/// The kernel that a command line names, with its arguments on the device.
class Launch {
 public:
  explicit Launch(const Options& options);

  Device device;
  Kernel kernel;
  Grid grid;
  std::vector<Argument> arguments;
  /// In the kernel's order.
  std::vector<BoundBuffer> buffers;

 private:
  void bind(const Assignment& assignment, const std::string& source_text);
  void bind_contents(const Parameter& parameter, Contents contents);
  void bind_rest(const std::vector<Assignment>& given);
};

}  // namespace lanewise::cli
