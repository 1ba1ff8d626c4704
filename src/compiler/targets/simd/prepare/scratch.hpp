// The layout of a thread's scratch memory:
//
//   margin | fixed part | dynamic shared memory | an array for each `add_per_thread` | margin
#pragma once

#include "compiler/form/kernel.hpp"
#include "compiler/form/ops.hpp"

namespace lanewise::compiler::simd {

class Scratch {
 public:
  /// A gang may touch this much beyond either end, so that lanes which are switched off need no mask.
  static constexpr std::uint32_t kMargin = 16 << 10;
  static constexpr std::uint32_t kAlignment = 64;
  /// No offset reaches this, so offsets can be computed modulo 2^32.
  static constexpr std::uint64_t kLimit = 1 << 30;

  Scratch(const KernelInterface& interface, unsigned width, bool by_rows)
      : interface_(interface), width_(width), by_rows_(by_rows) {}

  /// The number of lanes in a gang.
  unsigned width() const { return width_; }

  /// See `runs_by_rows`.
  bool by_rows() const { return by_rows_; }
  /// The step in `LocalIndex` from one row of a workgroup to the next. It may use the kernel form's operations.
  llvm::Value* pitch(llvm::IRBuilderBase& builder) const;

  std::uint32_t add_fixed(std::uint64_t bytes);
  std::uint32_t add_variable(const llvm::GlobalVariable& variable);
  std::uint32_t place_of(const llvm::GlobalVariable* variable) const { return places_.at(variable); }
  /// What is added between these two calls is cleared for each workgroup.
  void start_zeroed() { zeroed_start_ = fixed_end_; }
  void end_zeroed() { zeroed_end_ = fixed_end_; }
  std::uint32_t zeroed_start() const { return zeroed_start_; }
  std::uint32_t zeroed_end() const { return zeroed_end_; }
  /// Where dynamic shared memory starts, once the fixed part is complete.
  std::uint32_t fixed_end() const { return fixed_end_; }

  struct Array {
    std::uint32_t bytes_before = 0;
    std::uint32_t bytes = 0;
  };
  Array add_per_thread(std::uint64_t bytes);

  /// The offset of an array's part for the gang that holds a local index. It may use the kernel form's operations.
  llvm::Value* gang_start(llvm::IRBuilderBase& builder, Array array, llvm::Value* index) const;

  Binary sizes() const;

 private:
  llvm::Value* volume(llvm::IRBuilderBase& builder) const;
  /// A row of one invocation takes a whole gang.
  unsigned most_lanes_per_thread() const { return by_rows_ ? width_ : 1; }
  void check_size(std::uint64_t fixed, std::uint64_t per_thread) const;

  const KernelInterface& interface_;
  unsigned width_;
  bool by_rows_;
  llvm::DenseMap<const llvm::GlobalVariable*, std::uint32_t> places_;
  std::uint32_t zeroed_start_ = kMargin;
  std::uint32_t zeroed_end_ = kMargin;
  std::uint32_t fixed_end_ = kMargin;
  std::uint32_t per_thread_ = 0;
};

}  // namespace lanewise::compiler::simd
