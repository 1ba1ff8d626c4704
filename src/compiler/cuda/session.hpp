// One run of Clang over one source, with preprocessing and parsing as separate steps.
#pragma once

#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Parse/Parser.h>

#include <memory>
#include <string>
#include <vector>

#include "compiler/cuda/files.hpp"
#include "compiler/cuda/problems.hpp"
#include "compiler/cuda/tokens.hpp"
#include "lanewise/source.hpp"

namespace lanewise::compiler::cuda {

class Session {
 public:
  /// Clang writes its module in `context`.
  Session(const Source& source, const CompileOptions& options, llvm::LLVMContext& context);

  /// The source's tokens, with balanced brackets. Throws where preprocessing fails.
  Tokens preprocess_source();
  /// The tokens of text that might have followed the source. Throws likewise.
  Tokens preprocess_addition(llvm::StringRef name, llvm::StringRef text, ErrorKind kind);
  /// The tokens of library text, which none of the user's macros can touch. Nothing can be preprocessed after it.
  Tokens preprocess_library(llvm::StringRef text);

  /// A host's header often fails for want of a missing one, as in `#ifndef HAVE_TIMER / #error`. That matters only to a
  /// kernel that needs a token from it, and then this throws.
  void refuse_broken_headers(const Token& needed) const;

  /// Parses the whole translation unit. Unless there are problems, `generator()` then has its module.
  void parse(Tokens tokens);

  /// An `Error` that tells of the first few of `problems`, and of the headers that were left out.
  Error error(llvm::ArrayRef<Problem> problems, ErrorKind kind) const;

  const Problems& problems() const { return problems_; }
  const std::vector<Dependency>& dependencies() const { return files_->dependencies(); }
  clang::Preprocessor& preprocessor() const { return clang_.getPreprocessor(); }
  clang::ASTContext& ast() const { return clang_.getASTContext(); }
  clang::CodeGenerator& generator() const { return static_cast<clang::CodeGenerator&>(clang_.getASTConsumer()); }

 private:
  void configure(const Source& source, const CompileOptions& options);
  void enter(llvm::StringRef name, llvm::StringRef text, bool before_source);
  Tokens read_to_end(ErrorKind kind);
  void set_aside_header_errors();

  Problems problems_;
  llvm::IntrusiveRefCntPtr<Files> files_ = llvm::makeIntrusiveRefCnt<Files>();
  std::vector<std::string> missing_headers_;
  std::vector<Problem> header_errors_;
  Tokens parsed_;
  clang::CompilerInstance clang_;
  std::unique_ptr<clang::Parser> parser_;
};

}  // namespace lanewise::compiler::cuda
