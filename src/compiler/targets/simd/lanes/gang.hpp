// The vector code being written for one gang of invocations: its mask, and the idioms that every part needs.
#pragma once

#include <llvm/ADT/SmallPtrSet.h>

#include <array>

#include "compiler/targets/simd/vectorize.hpp"

namespace lanewise::compiler::simd {

using ValueList = llvm::SmallVector<llvm::Value*, 4>;

class Gang {
 public:
  /// `function` has an entry block, which gets the allocas.
  Gang(llvm::Function& function, const VectorIsa& isa, unsigned width);

  llvm::IRBuilder<> builder;
  const VectorIsa& isa;
  const unsigned width;
  /// The active lanes. Wherever memory is touched, there is at least one.
  llvm::Value* mask = nullptr;
  /// Whether only the first lane is active, and the invocations run one by one.
  bool is_single = false;
  /// The local index of the first lane.
  llvm::Value* first_index = nullptr;
  /// Its local id, where the kernel runs by rows.
  std::array<llvm::Value*, 3> first_id{};

  llvm::Value* scratch() const { return function_.getArg(3); }
  llvm::VectorType* vector_of(llvm::Type* element) const { return llvm::FixedVectorType::get(element, width); }
  llvm::Constant* all_lanes() { return llvm::Constant::getAllOnesValue(vector_of(builder.getInt1Ty())); }
  /// Gives a vector as it is.
  llvm::Value* splat(llvm::Value* value);
  llvm::Value* slice(llvm::Value* vector, unsigned first, unsigned count);
  llvm::Value* concatenate(llvm::ArrayRef<llvm::Value*> vectors);

  /// `and` and `or` of conditions or masks, with constants folded, so that a full gang stays known to be full.
  llvm::Value* both(llvm::Value* a, llvm::Value* b);
  llvm::Value* either(llvm::Value* a, llvm::Value* b);
  /// `taken` in `lanes`, and `other` elsewhere.
  llvm::Value* blend(llvm::Value* lanes, llvm::Value* taken, llvm::Value* other);
  /// A mask as an integer with a bit for each lane.
  llvm::Value* bits(llvm::Value* lanes);
  llvm::Value* any(llvm::Value* lanes) { return builder.CreateIsNotNull(bits(lanes)); }
  llvm::Value* all(llvm::Value* lanes);
  llvm::Value* first_lane(llvm::Value* lanes);

  llvm::BasicBlock* new_block();
  llvm::AllocaInst* new_variable(llvm::Type* type);

  using Branch = llvm::function_ref<ValueList()>;
  /// The results of one way or the other, where neither is known to be rare.
  ValueList branch(llvm::Value* condition, Branch if_true, Branch if_false);
  /// The results of `usual` if `condition` holds, and otherwise of `rare`, whose code is set aside as cold.
  ValueList choose(llvm::Value* condition, Branch usual, Branch rare);
  /// The same, where `rare` is always right, so that `tidy` may swap the condition for a stricter and cheaper one.
  ValueList speculate(llvm::Value* condition, Branch usual, Branch rare);
  void when(llvm::Value* condition, llvm::function_ref<void()> body);
  void rarely(llvm::Value* condition, llvm::function_ref<void()> body);
  bool is_cold() const { return is_cold_; }
  const llvm::SmallPtrSetImpl<llvm::BasicBlock*>& cold_blocks() const { return cold_blocks_; }

  /// A loop that runs at least once. `body` replaces the carried values by their next ones, and says whether to go on.
  void repeat(llvm::ArrayRef<llvm::Value*> starts,
              llvm::function_ref<llvm::Value*(llvm::MutableArrayRef<llvm::Value*>)> body);
  /// Runs `body(i)` for i from 0, in steps of `step`, while it is below `end`, and at least once.
  void count_to(llvm::Value* end, unsigned step, llvm::function_ref<void(llvm::Value*)> body);

  /// Whether a loop over lanes gets a faster copy for when all are on.
  enum class Unroll : std::uint8_t { No, Yes };
  /// As an operand of `for_each_lane`, this stands for the lane's number.
  static constexpr llvm::Value* kLaneNumber = nullptr;

  /// Runs scalar code for each of `lanes` in order, on its elements of `operands`; a scalar operand serves all. The
  /// result has what `body` returns, and zero in the other lanes. `result` may be null.
  llvm::Value* for_each_lane(llvm::Value* lanes, llvm::ArrayRef<llvm::Value*> operands, llvm::Type* result,
                             llvm::function_ref<llvm::Value*(llvm::ArrayRef<llvm::Value*>)> body,
                             Unroll unroll = Unroll::No);
  /// Runs `body` for the i64 number of each element that is set in a mask of any length. These loops may nest.
  void for_each_bit(llvm::Value* lanes, llvm::function_ref<void(llvm::Value*)> body);
  /// A vector's elements, by way of memory: loads cost less than extractions.
  ValueList elements_of(llvm::Value* vector);
  /// Memory with room for a cache line for each lane. Its contents last until the next user.
  llvm::Value* staging();

  /// Notes a fault in the first of the `failed` lanes, if there is one and the workgroup has no fault yet.
  void note_fault(llvm::Value* failed, std::uint32_t site);
  /// Runs `body`, which must not branch round a `note_fault`, and notes one fault at its end. That is far less code.
  void pool_faults(llvm::function_ref<void()> body);
  /// An i64: the site above the local index, or 0. It is null while no code notes a fault.
  llvm::AllocaInst* fault() const { return fault_; }

 private:
  ValueList fork(llvm::Value* condition, Branch usual, Branch rare, bool is_rare);
  llvm::Value* buffer(unsigned index);
  void store_fault(llvm::Value* failed, llvm::Value* sites);

  llvm::Function& function_;
  bool is_cold_ = false;
  llvm::SmallPtrSet<llvm::BasicBlock*, 16> cold_blocks_;
  /// Loops over lanes do not nest, so they share these.
  llvm::SmallVector<llvm::AllocaInst*> buffers_;
  llvm::AllocaInst* staging_ = nullptr;
  llvm::AllocaInst* fault_ = nullptr;
  /// In `pool_faults`, each lane's lowest site so far, or all ones.
  llvm::Value* pooled_sites_ = nullptr;
};

/// The metadata on the branch that `Gang::speculate` writes.
inline constexpr llvm::StringLiteral kSpeculates = "lw.speculates";

bool is_all_ones(const llvm::Value* value);
bool is_zero(const llvm::Value* value);

}  // namespace lanewise::compiler::simd
