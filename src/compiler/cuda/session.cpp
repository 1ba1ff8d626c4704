#include "compiler/cuda/session.hpp"

#include <clang/Basic/Builtins.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/cuda/limits.hpp"
#include "compiler/form/kernel.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::cuda {
namespace {

constexpr std::size_t kMaxShownProblems = 5;

/// NVPTX gives the types nvcc's layout and checks inline PTX; nothing else in the IR depends on it.
constexpr const char* kArguments[] = {
    "-x",
    "cuda",
    "-fcuda-is-device",
    "-triple",
    "nvptx64-nvidia-cuda",
    "-target-cpu",
    "sm_80",
    "-target-feature",
    "+ptx78",
    "-std=c++20",
    "-fgnuc-version=12",
    "-fcxx-exceptions",
    "-ffreestanding",
    "-fno-builtin",
    "-fno-threadsafe-statics",
    "-nostdsysteminc",
    "-nobuiltininc",
    "-fno-modulemap-allow-subdirectory-search",
    // What C++ leaves undefined must reach the shared passes as it was written.
    "-fwrapv",
    "-fwrapv-pointer",
    "-fno-strict-return",
    "-fno-finite-loops",
    "-fno-strict-float-cast-overflow",
    "-fno-delete-null-pointer-checks",
    "-ffp-contract=off",
    "-no-enable-noundef-analysis",
    // Clang strips the compilation folder from file names, and no path starts with this one.
    "-debug-info-kind=line-tables-only",
    "-fdebug-compilation-dir=<none>",
    // Some warnings are errors by default, and nvcc accepts that code. `Problems` needs those that stay on.
    "-Wno-everything",
    "-Wshift-count-overflow",
    "-Wshift-count-negative",
    "-Wdivision-by-zero",
    "-ferror-limit",
    "100",
};

/// Host code may include anything. Whatever a kernel needed from a missing header is an error where it is used.
class SkipMissingHeaders final : public clang::PPCallbacks {
 public:
  explicit SkipMissingHeaders(std::vector<std::string>& names) : names_(names) {}

  bool FileNotFound(llvm::StringRef name) override {
    // The C++ library's headers have no extension, and no include folder would supply them.
    if (name.contains('.') && !llvm::is_contained(names_, name)) names_.push_back(name.str());
    return true;
  }

 private:
  std::vector<std::string>& names_;
};

}  // namespace

Session::Session(const Source& source, const CompileOptions& options, llvm::LLVMContext& context) {
  if (source.text.size() > kMaxFileBytes) {
    fail(ErrorKind::Compile, "{} is larger than {} MiB, which is the limit", source.name, kMaxFileBytes >> 20);
  }
  configure(source, options);
  clang_.createFileManager();
  clang_.createSourceManager();
  if (!clang_.createTarget()) internal_error("Clang has no NVPTX target");

  clang::SourceManager& sources = clang_.getSourceManager();
  llvm::StringRef text = source.text;
  text.consume_front("\xEF\xBB\xBF");
  const clang::FileEntryRef file = clang_.getFileManager().getVirtualFileRef(source.name, text.size(), 0);
  sources.overrideFileContents(file, llvm::MemoryBuffer::getMemBuffer(text, source.name));
  sources.setMainFileID(sources.createFileID(file, {}, clang::SrcMgr::C_User));

  clang_.createPreprocessor(clang::TU_Complete);
  preprocessor().getBuiltinInfo().initializeBuiltins(preprocessor().getIdentifierTable(), clang_.getLangOpts());
  preprocessor().getIdentifierInfo("__syncthreads")->clearBuiltinID();
  preprocessor().addPPCallbacks(std::make_unique<SkipMissingHeaders>(missing_headers_));
  limit_preprocessing(preprocessor());

  clang_.createASTContext();
  clang_.setASTConsumer(clang::CreateLLVMCodeGen(clang_, source.name, context));
  clang_.createSema(clang::TU_Complete, nullptr);
  // Comments and pragmas reach Sema before parsing starts, and its diagnostics look at the context.
  clang_.getSema().CurContext = ast().getTranslationUnitDecl();
  // The parser installs the handlers of pragmas, so it must exist before the first token is read.
  parser_ = std::make_unique<clang::Parser>(preprocessor(), clang_.getSema(), /*SkipFunctionBodies=*/false);
}

void Session::configure(const Source& source, const CompileOptions& options) {
  clang::DiagnosticOptions defaults;
  const auto engine = clang::CompilerInstance::createDiagnostics(*files_, defaults, &problems_, false);
  if (!clang::CompilerInvocation::CreateFromArgs(clang_.getInvocation(), kArguments, *engine)) {
    internal_error(problems_.errors.front().text);
  }
  // The source may be a header that its own includes lead back to, so `#pragma once` must hold in it.
  clang_.getLangOpts().IsHeaderFile = true;
  clang_.getCodeGenOpts().MainFileName = source.name;
  clang_.getPreprocessorOpts().Includes.push_back(builtin_include_folder() + "/lanewise_prelude.h");
  for (const std::string& macro : options.defines) clang_.getPreprocessorOpts().addMacroDef(macro);

  clang::HeaderSearchOptions& search = clang_.getHeaderSearchOpts();
  search.AddPath(builtin_include_folder(), clang::frontend::Angled, false, true);
  for (const std::string& folder : options.include_dirs) search.AddPath(folder, clang::frontend::Angled, false, true);
  clang_.setVirtualFileSystem(files_);
  clang_.createDiagnostics(&problems_, false);
}

Tokens Session::preprocess_source() {
  preprocessor().EnterMainSourceFile();
  return read_to_end(ErrorKind::Compile);
}

Tokens Session::preprocess_addition(llvm::StringRef name, llvm::StringRef text, ErrorKind kind) {
  enter(name, text, false);
  return read_to_end(kind);
}

Tokens Session::preprocess_library(llvm::StringRef text) {
  clang::Preprocessor& preprocessor = this->preprocessor();
  preprocessor.setTokenWatcher(nullptr);
  for (const auto& macro : preprocessor.macros()) {
    const_cast<clang::IdentifierInfo*>(macro.first)->setHasMacroDefinition(false);
  }
  enter((kBuiltinFilePrefix + "library").str(), (builtin_file("include/lanewise_qualifiers.h") + text).str(), true);
  return read_to_end(ErrorKind::Internal);
}

void Session::enter(llvm::StringRef name, llvm::StringRef text, bool before_source) {
  // Clang can order two places only if one chain of includes holds both.
  clang::SourceManager& sources = clang_.getSourceManager();
  const clang::FileID main = sources.getMainFileID();
  const clang::SourceLocation place =
      before_source ? sources.getLocForStartOfFile(main) : sources.getLocForEndOfFile(main);
  auto buffer = llvm::MemoryBuffer::getMemBufferCopy(text, name);
  preprocessor().EnterSourceFile(sources.createFileID(std::move(buffer), clang::SrcMgr::C_User, 0, 0, place), nullptr,
                                 place);
}

Tokens Session::read_to_end(ErrorKind kind) {
  Tokens tokens;
  const clang::DiagnosticsEngine& engine = clang_.getDiagnostics();
  for (Token token; preprocessor().Lex(token), token.isNot(tok::eof) && !engine.hasFatalErrorOccurred();) {
    tokens.push_back(token);
  }
  if (kind == ErrorKind::Compile) set_aside_header_errors();
  if (problems_.errors.empty()) check_nesting(preprocessor(), tokens);
  if (!problems_.errors.empty()) throw error(problems_.errors, kind);
  return tokens;
}

void Session::set_aside_header_errors() {
  const clang::SourceManager& sources = clang_.getSourceManager();
  const auto is_in_header = [&](const Problem& problem) {
    return problem.place.isValid() && !sources.isWrittenInMainFile(sources.getExpansionLoc(problem.place));
  };
  if (missing_headers_.empty() || clang_.getDiagnostics().hasFatalErrorOccurred()) return;
  if (problems_.errors.empty() || !llvm::all_of(problems_.errors, is_in_header)) return;
  header_errors_ = std::exchange(problems_.errors, {});
  clang_.getDiagnostics().Reset(/*soft=*/true);
}

void Session::refuse_broken_headers(const Token& needed) const {
  const clang::SourceManager& sources = clang_.getSourceManager();
  for (const Problem& problem : header_errors_) {
    const clang::FileID header = sources.getFileID(sources.getExpansionLoc(problem.place));
    for (clang::SourceLocation place = needed.getLocation();;
         place = sources.getImmediateExpansionRange(place).getBegin()) {
      if (sources.getFileID(sources.getSpellingLoc(place)) == header) throw error(problem, ErrorKind::Compile);
      if (place.isFileID()) break;
    }
  }
}

void Session::parse(Tokens tokens) {
  parsed_ = std::move(tokens);
  enter("end of file", "", false);
  preprocessor().EnterTokenStream(parsed_, /*DisableMacroExpansion=*/true, /*IsReinject=*/false);
  clang_.getSema().CurContext = nullptr;
  parser_->Initialize();

  clang::Parser::DeclGroupPtrTy group;
  auto state = clang::Sema::ModuleImportState::NotACXX20Module;
  for (bool ended = parser_->ParseFirstTopLevelDecl(group, state); !ended;
       ended = parser_->ParseTopLevelDecl(group, state)) {
    if (group) generator().HandleTopLevelDecl(group.get());
  }
  generator().HandleTranslationUnit(ast());
}

Error Session::error(llvm::ArrayRef<Problem> problems, ErrorKind kind) const {
  std::vector<std::string> parts;
  for (const Problem& problem : problems) {
    if (parts.size() < kMaxShownProblems && !llvm::is_contained(parts, problem.text)) parts.push_back(problem.text);
  }
  if (!header_errors_.empty() && !llvm::is_contained(parts, header_errors_.front().text))
    parts.push_back(header_errors_.front().text);
  if (!missing_headers_.empty() && kind == ErrorKind::Compile) {
    parts.push_back("note: these headers were not found, and were left out: " + llvm::join(missing_headers_, ", "));
  }
  return {kind, llvm::join(parts, "\n"), problems.front().location};
}

}  // namespace lanewise::compiler::cuda
