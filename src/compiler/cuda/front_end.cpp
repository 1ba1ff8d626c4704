// The CUDA C++ front end: preprocess, choose the declarations that the kernel needs, parse those, and lower.
#include <pthread.h>

#include <future>
#include <system_error>

#include "compiler/cuda/kernels.hpp"
#include "compiler/cuda/library.hpp"
#include "compiler/cuda/limits.hpp"
#include "compiler/cuda/lower.hpp"
#include "compiler/cuda/rewrite.hpp"
#include "compiler/cuda/session.hpp"
#include "compiler/front_ends.hpp"

namespace lanewise::compiler::cuda {
namespace {

/// Each attempt after the first leaves out declarations that failed, and those that needed them fail in the next.
constexpr unsigned kMaxAttempts = 16;
constexpr llvm::StringLiteral kEntryFile = "<entry point>";

template <typename Work>
auto on_large_stack(Work work) {
  std::packaged_task<decltype(work())()> task(work);
  const auto run = [](void* pointer) -> void* {
    (*static_cast<decltype(task)*>(pointer))();
    return nullptr;
  };
  // LLVM's own threads end the process when the system refuses one.
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run, &task);
  pthread_attr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category());
  pthread_join(thread, nullptr);
  return task.get_future().get();
}

/// The library's part, the user's part and the entry point, as one translation unit.
Tokens assemble(Session& session, const Outline& outline, const Entry& entry, const Lessons& lessons) {
  const Tokens ending = session.preprocess_addition(kEntryFile, entry.code, ErrorKind::EntryPoint);
  Selection selection = select(outline, lessons, ending, entry.name);
  for (const std::size_t at : selection.needed) session.refuse_broken_headers(outline.tokens()[at]);
  const Tokens users = rewrite(outline, lessons, selection, session.preprocessor());
  const auto taken = [&](llvm::StringRef name) { return lessons.is_banned(name) || declares_global(outline, name); };
  // After `using namespace std`, a `byte` or `vector` of the user's must not meet one from a header never included.
  llvm::StringSet<> wanted;
  for (const llvm::StringRef name : selection.names.keys()) {
    if (!taken(name) || selection.qualified_names.contains(name)) wanted.insert(name);
  }
  Tokens tokens = session.preprocess_library(library_text(wanted, taken));
  llvm::append_range(tokens, users);
  llvm::append_range(tokens, ending);
  return tokens;
}

/// Nothing, if there were problems that `lessons` now avoids.
std::optional<KernelForm> attempt(const Source& source, const CompileOptions& options, Lessons& lessons, bool is_last) {
  KernelForm kernel;
  Session session(source, options, *kernel.context);
  const Outline outline(session.preprocess_source());
  const Entry entry = choose_entry(outline, session.preprocessor(), source.name, options.entry);
  const bool fits_any_warp = session.preprocessor().isMacroDefined("LANEWISE_WARP_SIZE");
  session.parse(assemble(session, outline, entry, lessons));

  const Problems& problems = session.problems();
  const std::vector<Problem> causes = lessons.root_causes(problems.errors);
  if (lessons.learn(outline, problems, entry.name) && !is_last) return std::nullopt;
  if (!causes.empty()) {
    const bool in_entry = causes.front().location && causes.front().location->file == kEntryFile;
    throw session.error(causes, in_entry ? ErrorKind::EntryPoint : ErrorKind::Compile);
  }
  lower(kernel, session.generator());
  for (const llvm::Function& function : *kernel.module) {
    if (!function.isDeclaration() || function.use_empty() || function.getName().contains('.')) continue;
    const std::vector<Problem> errors = lessons.errors_within(function.getName());
    if (!errors.empty()) throw session.error(errors, ErrorKind::Compile);
  }
  if (fits_any_warp) kernel.module->addModuleFlag(llvm::Module::Warning, "lw.fits_any_warp", 1);
  kernel.program.interface.entry = entry.title;
  kernel.program.dependencies = session.dependencies();
  return kernel;
}

}  // namespace

std::vector<std::string> entry_points(const Source& source, const CompileOptions& options) {
  return on_large_stack([&] {
    llvm::LLVMContext context;
    Session session(source, options, context);
    return plain_kernels(Outline(session.preprocess_source()), session.preprocessor());
  });
}

KernelForm translate(const Source& source, const CompileOptions& options) {
  return on_large_stack([&] {
    Lessons lessons;
    for (unsigned count = 1;; ++count) {
      if (std::optional<KernelForm> kernel = attempt(source, options, lessons, count == kMaxAttempts))
        return std::move(*kernel);
    }
  });
}

}  // namespace lanewise::compiler::cuda
