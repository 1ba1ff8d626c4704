// Compiling with no device present.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lanewise/export.hpp"
#include "lanewise/interface.hpp"
#include "lanewise/source.hpp"

namespace lanewise {

namespace detail {
struct Access;
struct PackageContents;
}  // namespace detail

/// The kernels of a source that are not templates.
LANEWISE_API std::vector<std::string> entry_points(const Source& source, const CompileOptions& options = {});

LANEWISE_API KernelInterface inspect(const Source& source, const CompileOptions& options = {});

/// Precompiled kernels: the contents of a `.lwk` file. `Device::load` runs them without the compiler library.
class LANEWISE_API Package {
 public:
  /// Compiles `options.entry`, or without one every kernel that is not a template. A target is `cpu`, `ptx` or `spirv`;
  /// the first two take an architecture, as in `cpu:x86-64-v3` and `ptx:sm_90`.
  static Package compile(const Source& source, const std::vector<std::string>& targets,
                         const CompileOptions& options = {});
  /// These throw `File` for a package that is damaged or of another version.
  static Package read(const std::string& path);
  static Package from_bytes(std::string_view bytes, const std::string& name = "the package");

  void write(const std::string& path) const;
  std::string bytes() const;

  std::vector<std::string> entry_points() const;
  /// Each with its architecture, if it has one.
  std::vector<std::string> targets() const;
  /// `entry` may be empty where there is one kernel, or one named `main`.
  const KernelInterface& interface(std::string_view entry = {}) const;
  /// A kernel's plain code for one target: PTX text, a SPIR-V module or an ELF shared object.
  const std::string& code(std::string_view target, std::string_view entry = {}) const;

 private:
  friend detail::Access;
  Package() = default;

  std::shared_ptr<const detail::PackageContents> contents_;
};

}  // namespace lanewise
