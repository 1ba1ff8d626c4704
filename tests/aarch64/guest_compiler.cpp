// Stands in for the compiler library under an emulator, where LLVM would be slow and has to be installed a second time.
// Each call runs the program that LANEWISE_HOST_COMPILER names, natively, on a folder that holds the call's arguments.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <sstream>

#include "core/compiler.hpp"
#include "core/diagnostics.hpp"
#include "core/files.hpp"
#include "core/serialize.hpp"
#include "support/scratch.hpp"

namespace lanewise::test {
namespace {

bool succeeds(const char* call, const std::string& folder) {
  const char* program = std::getenv("LANEWISE_HOST_COMPILER");
  const char* const words[] = {program, call, folder.c_str(), nullptr};
  pid_t child = 0;
  int status = 0;
  if (program == nullptr || ::posix_spawn(&child, program, nullptr, nullptr, const_cast<char**>(words), environ) != 0 ||
      ::waitpid(child, &status, 0) != child || !WIFEXITED(status)) {
    internal_error("the host's compiler did not run to its end");
  }
  return WEXITSTATUS(status) == 0;
}

[[noreturn]] void throw_again(const std::string& folder) {
  std::istringstream text(read_file(folder + "/error"));
  std::uint32_t kind = 0;
  SourceLocation place;
  text >> kind >> place.line >> place.column;
  std::getline(text.ignore(), place.file);
  throw Error(ErrorKind{kind}, read_file(folder + "/reply"), place.file.empty() ? std::nullopt : std::optional(place));
}

template <typename... Arguments>
std::string ask(const char* call, const Arguments&... arguments) {
  const TemporaryFolder folder;
  int position = 0;
  (folder.write(std::to_string(position++), serialize(arguments)), ...);
  if (!succeeds(call, folder.path())) throw_again(folder.path());
  return read_file(folder.path() + "/reply");
}

class GuestCompiler final : public Compiler {
 public:
  std::vector<std::string> entry_points(const Source& source, const CompileOptions& options) const override {
    std::istringstream lines(ask("entry_points", source, options));
    std::vector<std::string> names;
    for (std::string name; std::getline(lines, name);) names.push_back(name);
    return names;
  }

  Program translate(const Source& source, const CompileOptions& options) const override {
    return deserialize<Program>(ask("translate", source, options)).value();
  }

  Binary generate(const Source& source, const Program& program, const Target& target,
                  const Specialization& specialization) const override {
    return deserialize<Binary>(ask("generate", source, program, target, specialization)).value();
  }
};

}  // namespace
}  // namespace lanewise::test

const lanewise::Compiler* lanewise_compiler() {
  static const lanewise::test::GuestCompiler kCompiler;
  return &kCompiler;
}
