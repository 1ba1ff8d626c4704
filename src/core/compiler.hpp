#pragma once

#include <string>
#include <vector>

#include "core/program.hpp"
#include "core/target.hpp"
#include "lanewise/source.hpp"

namespace lanewise {

/// What the compiler library offers. Every call is safe from many threads, and reports failure by throwing `Error`.
class Compiler {
 public:
  /// The kernels that can be compiled by name alone, so no templates.
  virtual std::vector<std::string> entry_points(const Source& source, const CompileOptions& options) const = 0;

  virtual Program translate(const Source& source, const CompileOptions& options) const = 0;

  /// `source` serves only to quote a line that the target refuses.
  virtual Binary generate(const Source& source, const Program& program, const Target& target,
                          const Specialization& specialization) const = 0;

 protected:
  ~Compiler() = default;
};

}  // namespace lanewise

/// The compiler library's only export.
extern "C" LANEWISE_API const lanewise::Compiler* lanewise_compiler();
