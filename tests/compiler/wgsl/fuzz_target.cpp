#include "fuzz_target.hpp"

#include "lanewise/error.hpp"
#include "lanewise/package.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) try {
  const lanewise::Source source = lanewise::wgsl({bytes, bytes + size});
  lanewise::CompileOptions options{.pedantic = size % 4 == 0};
  const std::vector<std::string> entries = lanewise::entry_points(source, options);
  if (entries.empty()) return 0;
  options.entry = entries.back();
  lanewise::inspect(source, options);
  return 0;
} catch (const lanewise::Error& error) {
  if (error.kind() == lanewise::ErrorKind::Internal) throw;
  return 0;
}
