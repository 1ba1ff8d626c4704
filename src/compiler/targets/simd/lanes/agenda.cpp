#include "compiler/targets/simd/lanes/agenda.hpp"

namespace lanewise::compiler::simd {

using namespace llvm;

constexpr unsigned kWordBits = 64;

Agenda::Agenda(Gang& gang, unsigned pieces, unsigned unblocked)
    : builder_(gang.builder),
      pieces_(pieces),
      unblocked_(unblocked),
      words_(gang.new_variable(ArrayType::get(builder_.getInt64Ty(), divideCeil(pieces, kWordBits)))) {
  for (unsigned first = 0; first < pieces; first += kWordBits)
    builder_.CreateStore(builder_.getInt64(0), word_of(first));
}

Value* Agenda::word_of(unsigned piece) {
  return builder_.CreateConstGEP1_32(builder_.getInt64Ty(), words_, piece / kWordBits);
}

Value* Agenda::load(unsigned piece) { return builder_.CreateLoad(builder_.getInt64Ty(), word_of(piece)); }

void Agenda::add_if(Value* condition, unsigned piece) {
  Value* bit = builder_.CreateShl(builder_.CreateZExt(condition, builder_.getInt64Ty()), piece % kWordBits);
  builder_.CreateStore(builder_.CreateOr(load(piece), bit), word_of(piece));
}

void Agenda::remove(unsigned piece) {
  builder_.CreateStore(builder_.CreateAnd(load(piece), ~(1ULL << piece % kWordBits)), word_of(piece));
}

Value* Agenda::lowest_or(Value* bits, unsigned first, Value* otherwise) {
  Value* place = builder_.CreateTrunc(builder_.CreateBinaryIntrinsic(Intrinsic::cttz, bits, builder_.getFalse()),
                                      builder_.getInt32Ty());
  return builder_.CreateSelect(builder_.CreateIsNull(bits), otherwise,
                               builder_.CreateAdd(place, builder_.getInt32(first)));
}

Value* Agenda::choose_after(Value* last) {
  const auto words_backwards = [](unsigned count) { return reverse(seq<unsigned>(divideCeil(count, kWordBits))); };
  Value* choice = builder_.getInt32(pieces_);
  for (const unsigned word : words_backwards(pieces_))
    choice = lowest_or(load(word * kWordBits), word * kWordBits, choice);
  for (const unsigned word : words_backwards(unblocked_)) {
    const unsigned first = word * kWordBits;
    // The number of this word's pieces that have had their turn in the round.
    Value* passed = builder_.CreateBinaryIntrinsic(Intrinsic::usub_sat, builder_.CreateAdd(last, builder_.getInt32(1)),
                                                   builder_.getInt32(first));
    Value* later = builder_.CreateSelect(
        builder_.CreateICmpULT(passed, builder_.getInt32(kWordBits)),
        builder_.CreateShl(builder_.getInt64(~0ULL), builder_.CreateZExt(passed, builder_.getInt64Ty())),
        builder_.getInt64(0));
    later = builder_.CreateAnd(later, maskTrailingOnes<std::uint64_t>(std::min(unblocked_ - first, kWordBits)));
    choice = lowest_or(builder_.CreateAnd(load(first), later), first, choice);
  }
  return choice;
}

}  // namespace lanewise::compiler::simd
