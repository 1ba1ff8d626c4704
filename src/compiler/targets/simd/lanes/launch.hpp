// What the kernel's code can ask about the launch and the workgroup that is running.
#pragma once

#include <array>

#include "compiler/targets/simd/lanes/gang.hpp"

namespace lanewise::compiler::simd {

class Launch {
 public:
  /// Reads the `abi::CpuLaunch`, in the entry block, which the gang must still be writing.
  Launch(Gang& gang, std::optional<Dim3> known_size);

  std::array<llvm::Value*, 3> grid{};
  std::array<llvm::Value*, 3> size{};
  std::array<llvm::Value*, 3> group{};

  /// The value of an operation whose spread is the workgroup.
  llvm::Value* answer(const llvm::CallInst& call);

  /// Returns from the function if the launch has been cancelled.
  void poll();

  /// Passes a fault that the gangs have noted on to the host.
  void report_fault();

 private:
  llvm::Value* read(llvm::Value* from, std::uint64_t offset, llvm::Type* type);

  Gang& gang_;
  llvm::BasicBlock& entry_;
  llvm::BasicBlock* cancelled_;
  llvm::Value* arguments_;
  llvm::Value* cancel_;
};

}  // namespace lanewise::compiler::simd
