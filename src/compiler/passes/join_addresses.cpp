// LLVM loses track of which 32-bit sums do not wrap, and so widens each index by itself. But two indices that are both
// known not to be negative differ by exactly what they differ by modulo 2^32, however they were computed.
#include "compiler/passes/join_addresses.hpp"

#include <llvm/Support/KnownBits.h>

#include "compiler/passes/address_sums.hpp"
#include "compiler/passes/steps.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

constexpr unsigned kMaxDepth = 10;

/// A row of a matrix is the row before it plus the pitch.
Value* step_from(IRBuilder<>& builder, const Address& earlier, const Address& address) {
  Sum gap = address.index;
  gap.add(earlier.index, ~0ULL, 32);
  if (gap.terms.size() != 1 || gap.constant != 0 || !gap.is_linear() || gap.terms.begin()->second != 1) return nullptr;
  Value* pitch = gap.terms.begin()->first.first;
  Value* wide = builder.CreateSExt(builder.CreateTrunc(pitch, builder.getInt32Ty()), builder.getInt64Ty());
  Value* row = builder.CreatePtrAdd(earlier.pointer, builder.CreateMul(wide, builder.getInt64(address.scale)));
  return builder.CreatePtrAdd(row, builder.getInt64(address.distance_from(earlier)));
}

/// LLVM's own search gives up after six steps.
KnownBits known_bits(Value* value, const DataLayout& layout, unsigned depth = 0) {
  const auto operand = [&](unsigned index) {
    return known_bits(cast<Instruction>(value)->getOperand(index), layout, depth + 1);
  };
  if (depth == kMaxDepth) return computeKnownBits(value, layout);
  if (match(value, m_Or(m_Value(), m_Value()))) return operand(0) | operand(1);
  if (match(value, m_Shl(m_Value(), m_ConstantInt()))) return KnownBits::shl(operand(0), operand(1));
  if (isa<ZExtInst>(value)) return operand(0).zext(value->getType()->getScalarSizeInBits());
  return computeKnownBits(value, layout);
}

/// LLVM turns a sum into an `or` where no bits meet, and may then forget that they do not.
void restore_sums(Function& entry) {
  for (PossiblyDisjointInst* either : all_of_kind<PossiblyDisjointInst>(entry)) {
    const auto* constant = dyn_cast<ConstantInt>(either->getOperand(1));
    if (!either->isDisjoint() && constant != nullptr &&
        constant->getValue().isSubsetOf(known_bits(either->getOperand(0), entry.getDataLayout()).Zero))
      either->setIsDisjoint(true);
  }
}

/// Adds to `firsts` the buffer addresses that it derives from no other.
void join_block(BasicBlock& block, std::vector<Address>& firsts) {
  using Terms = decltype(Sum::terms);
  std::map<std::tuple<Value*, Terms, std::uint64_t>, std::vector<Address>> arrays;
  for (Instruction& access : block) {
    Use* pointer = pointer_operand(access);
    if (pointer == nullptr) continue;
    const CallInst* guard = as_op(*pointer, Op::Guard);
    const unsigned space = (*pointer)->getType()->getPointerAddressSpace();
    if (space != kBuffer && space != kWorkgroup) continue;
    Address address(guard != nullptr ? guard->getArgOperand(0) : pointer->get());
    const Align alignment = address.alignment(block.getDataLayout());
    if (isa<LoadInst, StoreInst>(access))
      setLoadStoreAlignment(&access, std::max(getLoadStoreAlignment(&access), alignment));
    // What is known of an index may not hold where its access is skipped, so no other address may rest on it.
    if (guard != nullptr) continue;

    IRBuilder<> builder(&access);
    std::vector<Address>& rows = arrays[{address.root, address.bytes.terms, address.scale}];
    const auto row = find_if(rows, [&](const Address& other) { return other.index.terms == address.index.terms; });
    if (row != rows.end()) {
      pointer->set(builder.CreatePtrAdd(row->pointer, builder.getInt64(address.distance_from(*row))));
      continue;
    }
    if (Value* next = rows.empty() || space != kBuffer ? nullptr : step_from(builder, rows.back(), address)) {
      pointer->set(address.pointer = next);
    } else if (space == kBuffer) {
      firsts.push_back(address);
    }
    rows.push_back(std::move(address));
  }
}

}  // namespace

void join_addresses(KernelForm& kernel) {
  restore_sums(kernel.entry());
  std::vector<Address> firsts;
  for (BasicBlock& block : kernel.entry()) join_block(block, firsts);
  join_taps(kernel.entry(), firsts);
  run_llvm_passes(kernel.entry(), "dce");
}

}  // namespace lanewise::compiler
