// The rules that a module must keep, and what is settled once an entry point is chosen.
#pragma once

#include <map>
#include <string>

#include "compiler/wgsl/model/tree.hpp"
#include "lanewise/interface.hpp"

namespace lanewise::compiler::wgsl {

/// Gives every declaration and expression its type, and evaluates the constant ones. Names must be bound.
void check(Module& module);

/// Refuses barriers, derivatives and subgroup operations in control flow that may not be uniform.
void check_uniformity(const Module& module);

/// Fails if the loop has no way to end.
void reject_endless(const Module& module, const Stmt& loop, std::uint8_t behavior);

/// One compute entry point and all that it needs.
struct Pipeline {
  const Decl* entry = nullptr;
  /// The declarations that it can reach, each after those it depends on.
  std::vector<Decl*> declarations;
  /// The variables that the host supplies, in the order of the interface's parameters.
  std::vector<const Decl*> resources;
  /// Unset while an override lacks a value.
  std::optional<Dim3> workgroup_size;
  /// Whether `@subgroup_size` asks for subgroups of 32, the one size that it may ask for.
  bool needs_warps = false;
};

/// Gives the overrides their values, and evaluates and checks all that depends on them.
Pipeline make_pipeline(Module& module, const Decl& entry, const std::map<std::string, double>& overrides);

KernelInterface describe(const Pipeline& pipeline);

}  // namespace lanewise::compiler::wgsl
