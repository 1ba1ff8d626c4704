// A libFuzzer harness for the .lwk reader. `scripts/check-runtime fuzz` runs it.
#include <cstdlib>

#include "core/serialize.hpp"
#include "lanewise/lanewise.hpp"
#include "runtime/compile/package_file.hpp"
#include "runtime/compile/targets.hpp"
#include "runtime/launch/values.hpp"

namespace {

namespace lw = lanewise;

/// All that the runtime does with a file before it hands the code to a driver.
void look_at(const lw::PackedKernel& kernel) {
  lw::to_string(kernel.program.interface);
  for (const char* target : {"cpu:x86-64-v3", "ptx:sm_90", "spirv"}) {
    lw::detail::best_binary(kernel, lw::detail::parse_target(target));
  }
  for (const lw::Parameter& parameter : kernel.program.interface.parameters) {
    lw::detail::only_scalar(parameter.type);
    if (parameter.kind != lw::ParameterKind::Value) {
      lw::detail::require_elements(parameter.type, {12, {}}, {parameter.name});
      continue;
    }
    std::vector<std::byte> bytes(parameter.type.size);
    lw::detail::encode(std::vector<lw::Number>{1, 0, 1}, parameter.type, bytes, {parameter.name}, true);
  }
}

void read(const std::string& bytes) try {
  const lw::Package package = lw::Package::from_bytes(bytes);
  package.code(package.targets().front(), package.entry_points().front());
  if (lw::Package::from_bytes(package.bytes()).bytes() != package.bytes()) std::abort();
  for (const lw::PackedKernel& kernel : lw::detail::decode_package(bytes, "").kernels) look_at(kernel);
} catch (const lw::Error& error) {
  if (error.kind() == lw::ErrorKind::Internal) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::string file(data, size);
  read(file);
  // No mutation would get past the checksum, so the body is also tried behind a good header.
  const std::string empty = lw::detail::encode_package({});
  const std::size_t body = empty.size() - sizeof(std::uint64_t);
  const std::size_t checksum = body - lw::with_checksum("").size();
  if (size > body) read(empty.substr(0, checksum) + lw::with_checksum(file.substr(body)));
  return 0;
}
