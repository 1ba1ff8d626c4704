// Collects Clang's diagnostics, in Lanewise's format and at the user's own lines.
#pragma once

#include <clang/Basic/Diagnostic.h>

#include <optional>
#include <string>
#include <vector>

#include "lanewise/error.hpp"

namespace lanewise::compiler::cuda {

/// An error with its notes.
struct Problem {
  unsigned id = 0;
  std::string message;
  /// Where the error is, or for one within the library, the user's code that led there. May be invalid.
  clang::SourceLocation place;
  std::optional<SourceLocation> location;
  /// With quoted lines.
  std::string text;
};

/// Throws a `Compile` error that quotes the place.
[[noreturn]] void refuse_at(const clang::SourceManager& sources, clang::SourceLocation place,
                            const std::string& reason);

class Problems final : public clang::DiagnosticConsumer {
 public:
  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override;

  std::vector<Problem> errors;
  /// Shifts and divisions whose constant right operand leaves them undefined in C++.
  std::vector<clang::SourceLocation> undefined_operators;

 private:
  unsigned notes_left_ = 0;
};

}  // namespace lanewise::compiler::cuda
