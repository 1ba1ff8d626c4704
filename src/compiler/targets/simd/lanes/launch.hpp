// What the kernel's code can ask about the launch and the workgroup that is running.
#pragma once

#include <array>

#include "compiler/targets/simd/lanes/gang.hpp"
#include "compiler/targets/simd/prepare/scratch.hpp"
#include "compiler/targets/simd/prepare/strips.hpp"

namespace lanewise::compiler::simd {

class Launch {
 public:
  /// Reads the `abi::CpuLaunch`, in the entry block, which the gang must still be writing.
  Launch(Gang& gang, const Scratch& scratch, std::optional<Dim3> known_size, std::optional<Strips> strips);

  /// Runs `body` for each workgroup that this call is given, or each row of each strip, and reports their faults. It
  /// gets the number of invocations.
  void for_each_group(llvm::function_ref<void(llvm::Value*)> body);

  /// The value of an operation whose spread is the workgroup.
  llvm::Value* answer(const llvm::CallInst& call);

  /// Returns from the function if the launch has been cancelled.
  void poll();

 private:
  llvm::Value* first_group();
  llvm::Value* run_strip(llvm::Value* left, llvm::function_ref<void(llvm::Value*)> body);
  /// Passes a fault that the gangs have noted on to the host.
  void report_fault();
  llvm::Value* read(llvm::Value* from, std::uint64_t offset, llvm::Type* type);

  Gang& gang_;
  const Scratch& scratch_;
  std::optional<Strips> strips_;
  llvm::BasicBlock& entry_;
  llvm::BasicBlock* cancelled_;
  llvm::Value* arguments_;
  llvm::Value* cancel_;
  std::array<llvm::Value*, 3> grid_{};
  std::array<llvm::Value*, 3> size_{};
  /// The workgroup's id, and then a strip's row.
  std::array<llvm::Value*, 3 + kRowAxes> group_{};
};

}  // namespace lanewise::compiler::simd
