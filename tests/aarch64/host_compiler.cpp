// host_compiler CALL FOLDER answers one call of guest_compiler.cpp.
#include <cstdlib>

#include "core/diagnostics.hpp"
#include "core/files.hpp"
#include "core/serialize.hpp"
#include "runtime/compile/compiler_library.hpp"

namespace lanewise::test {
namespace {

template <typename T>
T argument(const std::string& folder, int position) {
  return deserialize<T>(read_file(fmt::format("{}/{}", folder, position))).value();
}

std::string answer(std::string_view call, const std::string& folder) {
  const Compiler& compiler = detail::compiler();
  const auto source = argument<Source>(folder, 0);
  if (call == "generate") {
    return serialize(compiler.generate(source, argument<Program>(folder, 1), argument<Target>(folder, 2),
                                       argument<Specialization>(folder, 3)));
  }
  const auto options = argument<CompileOptions>(folder, 1);
  if (call == "translate") return serialize(compiler.translate(source, options));
  std::string lines;
  for (const std::string& name : compiler.entry_points(source, options)) lines += name + '\n';
  return lines;
}

}  // namespace
}  // namespace lanewise::test

int main(int argc, char** argv) {
  using namespace lanewise;
  if (argc != 3) std::abort();
  // It names the guest's stand-in.
  ::unsetenv("LANEWISE_COMPILER_PATH");
  const std::string folder = argv[2];
  try {
    write_file(folder + "/reply", test::answer(argv[1], folder));
    return 0;
  } catch (const Error& error) {
    const auto [file, line, column] = error.location().value_or(SourceLocation{});
    write_file(folder + "/error", fmt::format("{} {} {} {}", static_cast<int>(error.kind()), line, column, file));
    write_file(folder + "/reply", error.what());
    return 1;
  }
}
