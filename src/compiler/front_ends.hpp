// Each front end turns source into the front form of docs/kernel-form.md. They throw `Error`, with the line quoted.
#pragma once

#include <string>
#include <vector>

#include "compiler/form/kernel.hpp"

namespace lanewise::compiler {

namespace wgsl {
std::vector<std::string> entry_points(const Source& source, const CompileOptions& options);
/// While an override lacks a value, the result has an interface and no entry function.
KernelForm translate(const Source& source, const CompileOptions& options);
}  // namespace wgsl

namespace cuda {
std::vector<std::string> entry_points(const Source& source, const CompileOptions& options);
KernelForm translate(const Source& source, const CompileOptions& options);
}  // namespace cuda

}  // namespace lanewise::compiler
