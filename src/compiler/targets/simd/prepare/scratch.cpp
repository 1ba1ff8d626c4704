#include "compiler/targets/simd/prepare/scratch.hpp"

#include "core/abi.hpp"
#include "core/diagnostics.hpp"

namespace lanewise::compiler::simd {

using namespace llvm;

namespace {

/// `abi::CpuEntry` rounds a workgroup up to this.
constexpr std::uint32_t kThreadStep = 64;
constexpr std::uint64_t kMaxThreads = 1024;

Value* round_up(IRBuilderBase& builder, Value* value, std::uint32_t step) {
  return builder.CreateAnd(builder.CreateAdd(value, builder.getInt32(step - 1)), ~(step - 1));
}

}  // namespace

void Scratch::check_size(std::uint64_t fixed, std::uint64_t per_thread) const {
  const std::uint64_t threads = interface_.workgroup_size ? interface_.workgroup_size->volume() : kMaxThreads;
  if (fixed + most_lanes_per_thread() * per_thread * alignTo(threads, kThreadStep) < kLimit) return;
  fail(ErrorKind::Unsupported, "the variables of '{}' need more than {} MiB for one workgroup on the CPU",
       interface_.entry, kLimit >> 20);
}

std::uint32_t Scratch::add_fixed(std::uint64_t bytes) {
  check_size(fixed_end_ + bytes, per_thread_);
  return std::exchange(fixed_end_, fixed_end_ + alignTo(bytes, kAlignment));
}

std::uint32_t Scratch::add_variable(const GlobalVariable& variable) {
  return places_[&variable] = add_fixed(variable.getDataLayout().getTypeAllocSize(variable.getValueType()));
}

Scratch::Array Scratch::add_per_thread(std::uint64_t bytes) {
  check_size(fixed_end_, per_thread_ + bytes);
  return {std::exchange(per_thread_, per_thread_ + bytes), static_cast<std::uint32_t>(bytes)};
}

Value* Scratch::pitch(IRBuilderBase& builder) const {
  Value* length = emit_at(builder, Op::GroupSize, 0);
  return by_rows_ ? round_up(builder, length, width_) : length;
}

Value* Scratch::volume(IRBuilderBase& builder) const {
  if (interface_.workgroup_size) return builder.getInt32(interface_.workgroup_size->volume());
  Value* product = pitch(builder);
  for (const unsigned axis : {1, 2}) product = builder.CreateMul(product, emit_at(builder, Op::GroupSize, axis));
  return product;
}

Value* Scratch::gang_start(IRBuilderBase& builder, Array array, Value* index) const {
  Value* start =
      builder.CreateMul(round_up(builder, volume(builder), kThreadStep), builder.getInt32(array.bytes_before));
  start = builder.CreateAdd(start, builder.getInt32(fixed_end_));
  if (interface_.uses_dynamic_shared) {
    Value* bytes = emit_at(builder, Op::Argument, offsetof(abi::Header, dynamic_shared_bytes), builder.getInt32Ty());
    start = builder.CreateAdd(round_up(builder, bytes, kAlignment), start);
  }
  Value* first = builder.CreateAnd(index, ~(width_ - 1));
  return builder.CreateAdd(builder.CreateMul(first, builder.getInt32(array.bytes)), start);
}

Binary Scratch::sizes() const {
  return {.workgroup_bytes = interface_.workgroup_bytes,
          .scratch_bytes = fixed_end_ + kAlignment + kMargin,
          .scratch_bytes_per_thread = std::uint64_t{per_thread_} * most_lanes_per_thread()};
}

}  // namespace lanewise::compiler::simd
