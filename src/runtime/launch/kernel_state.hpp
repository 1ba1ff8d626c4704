#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lanewise/kernel.hpp"
#include "runtime/compile/package_file.hpp"
#include "runtime/device_state.hpp"
#include "runtime/launch/variant.hpp"

namespace lanewise::detail {

/// What the kernels of one source share: where they come from, and their variables.
struct Module {
  DeviceState& device;
  Source source;
  CompileOptions options;
  /// Set in place of the source.
  std::shared_ptr<const PackageContents> package;

  std::mutex mutex;
  /// By name and size, since static variables of different functions may have one name.
  std::map<std::pair<std::string, std::uint64_t>, AnyBuffer> variables;
};

/// A kernel with its overrides decided, and the variants made of it.
class Translation {
 public:
  Translation(Module& module, CompileOptions options);

  const Program& program() const { return program_; }
  bool is_precompiled() const { return precompiled_ != nullptr; }
  /// Throws unless every override has a value.
  void require_complete() const;
  /// Code that is right for that launch. `wanted` describes it, but for the facts, which are proved here.
  std::shared_ptr<const Variant> variant(Specialization wanted, const LaunchValues& launch);

 private:
  using Made = std::pair<Specialization, std::shared_ptr<const Variant>>;

  void load_precompiled();
  /// Of the variants that assume no more than `wanted`, the one that assumes most.
  const Made* best_variant(const Specialization& wanted) const;

  Module& module_;
  const CompileOptions options_;
  const Program program_;
  std::shared_ptr<const Variant> precompiled_;

  std::mutex mutex_;
  Prover prover_{program_.proof};
  std::vector<Made> variants_;
};

/// One for each of the interface's overrides; absent where the launch gives none.
using OverrideValues = std::span<const std::optional<double>>;

class KernelState {
 public:
  KernelState(std::shared_ptr<Module> module, const std::string& entry);

  const std::shared_ptr<Module>& module() const { return module_; }
  DeviceState& device() const { return module_->device; }
  /// With the overrides that it was compiled with. Others change the sizes of things, but not the list of parameters.
  Translation& base() { return base_; }
  const KernelInterface& interface() const { return base_.program().interface; }
  std::shared_ptr<Translation> with_overrides(OverrideValues values);
  /// The memory of the parameter with that index, which is a `Variable`.
  const AnyBuffer& variable(std::size_t parameter) const { return variables_[parameter]; }

 private:
  struct Overridden {
    std::vector<std::optional<double>> values;
    std::shared_ptr<Translation> translation;
  };

  const std::shared_ptr<Module> module_;
  Translation base_;
  std::vector<AnyBuffer> variables_;

  std::mutex mutex_;
  /// Oldest first.
  std::vector<Overridden> overridden_;
};

}  // namespace lanewise::detail
