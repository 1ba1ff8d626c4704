#include "compiler/cuda/problems.hpp"

#include <clang/Basic/DiagnosticAST.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Basic/SourceManager.h>

#include "compiler/form/kernel.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::cuda {
namespace {

constexpr unsigned kMaxNotes = 4;

SourceLocation locate(const clang::SourceManager& sources, clang::SourceLocation place) {
  const clang::PresumedLoc found = sources.getPresumedLoc(sources.getFileLoc(place), /*UseLineDirectives=*/false);
  return found.isValid() ? SourceLocation{found.getFilename(), found.getLine(), found.getColumn()} : SourceLocation{};
}

bool is_users(const clang::SourceManager& sources, clang::SourceLocation place) {
  return place.isValid() && !locate(sources, place).file.starts_with(kBuiltinFilePrefix);
}

std::string render(const clang::SourceManager& sources, clang::SourceLocation place, std::string_view severity,
                   std::string_view message) {
  const llvm::StringRef text = sources.getBufferData(sources.getFileID(sources.getFileLoc(place)));
  return render_diagnostic(locate(sources, place), text, severity, message);
}

bool marks_undefined_operator(unsigned id) {
  namespace diag = clang::diag;
  return id == diag::warn_shift_gt_typewidth || id == diag::warn_shift_negative ||
         id == diag::warn_remainder_division_by_zero || id == diag::note_constexpr_large_shift ||
         id == diag::note_constexpr_negative_shift;
}

Problem problem_at(const clang::Diagnostic& diagnostic, unsigned id, const std::string& message) {
  const clang::SourceLocation place = diagnostic.getLocation();
  if (place.isInvalid()) return {.id = id, .message = message, .text = "error: " + message};
  const clang::SourceManager& sources = diagnostic.getSourceManager();
  const std::string text = render(sources, place, "error", message);
  return is_users(sources, place) ? Problem{id, message, place, locate(sources, place), text}
                                  : Problem{.id = id, .message = message, .text = text};
}

}  // namespace

void refuse_at(const clang::SourceManager& sources, clang::SourceLocation place, const std::string& reason) {
  throw Error(ErrorKind::Compile, render(sources, place, "error", reason), locate(sources, place));
}

void Problems::HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) {
  using Level = clang::DiagnosticsEngine::Level;
  const clang::SourceLocation place = diagnostic.getLocation();
  if (marks_undefined_operator(diagnostic.getID())) undefined_operators.push_back(place);
  llvm::SmallString<128> formatted;
  diagnostic.FormatDiagnostic(formatted);
  const std::string message(formatted);

  if (level != Level::Note) notes_left_ = level >= Level::Error ? kMaxNotes : 0;
  if (level >= Level::Error) return errors.push_back(problem_at(diagnostic, diagnostic.getID(), message));
  if (notes_left_ == 0 || place.isInvalid() || !is_users(diagnostic.getSourceManager(), place)) return;
  --notes_left_;
  Problem& error = errors.back();
  if (!error.location) error = problem_at(diagnostic, error.id, error.message);
  error.text += "\n" + render(diagnostic.getSourceManager(), place, "note", message);
}

}  // namespace lanewise::compiler::cuda
