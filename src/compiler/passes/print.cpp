#include <llvm/ADT/StringExtras.h>

#include "compiler/passes/arguments.hpp"
#include "compiler/passes/steps.hpp"
#include "core/abi.hpp"

namespace lanewise::compiler {
namespace {

using namespace llvm;

class StringNumbers {
 public:
  explicit StringNumbers(std::vector<std::string>& strings) : strings_(strings) {}

  /// The number of the literal that a pointer leads to, through any choice between literals; else null.
  Value* number_of(Value* pointer, unsigned depth = 0) {
    llvm::Type* word = llvm::Type::getInt64Ty(pointer->getContext());
    pointer = pointer->stripPointerCasts();
    if (const std::optional<std::string> text = literal_at(pointer)) {
      const auto [place, added] = numbers_.try_emplace(*text, strings_.size());
      if (added) strings_.push_back(*text);
      return ConstantInt::get(word, place->second);
    }
    auto* choice = dyn_cast<Instruction>(pointer);
    if (choice == nullptr || !isa<SelectInst, PHINode>(choice) || depth > kMaxDepth) return nullptr;
    SmallVector<Value*> operands;
    for (Value* operand : choice->operands()) {
      operands.push_back(operand->getType()->isPointerTy() ? number_of(operand, depth + 1) : operand);
      if (operands.back() == nullptr) return nullptr;
    }
    Instruction* numbered = choice->clone();
    numbered->mutateType(word);
    for (Use& use : numbered->operands()) use.set(operands[use.getOperandNo()]);
    numbered->insertBefore(choice->getIterator());
    return numbered;
  }

 private:
  static constexpr unsigned kMaxDepth = 8;

  std::vector<std::string>& strings_;
  StringMap<std::uint64_t> numbers_;
};

struct Conversion {
  /// `*` for a width or precision that is an argument.
  char letter;
  /// What follows the point, if there is one.
  std::optional<StringRef> precision;
};

/// One for each argument that the format takes.
std::vector<Conversion> conversions_of(StringRef format) {
  std::vector<Conversion> conversions;
  std::optional<StringRef> precision;
  for (bool inside = false; !format.empty(); format = format.drop_front()) {
    const char letter = format.front();
    if (!inside || letter == '%') {
      inside = !inside && letter == '%';
      precision.reset();
    } else if (letter == '.') {
      precision = format.drop_front();
    } else if (letter == '*' || (isAlpha(letter) && !StringRef("hljztL").contains(letter))) {
      conversions.push_back({letter, precision});
      inside = letter == '*';
    }
  }
  return conversions;
}

/// How many bytes of a string may be read, since with a precision it need have no end.
Value* readable_bytes(IRBuilder<>& builder, const Conversion& conversion, Value* previous_word) {
  Value* most = builder.getInt64(abi::kPrintTextBytes);
  if (!conversion.precision) return most;
  const std::uint64_t written = std::strtoull(conversion.precision->take_while(isDigit).str().c_str(), nullptr, 10);
  return builder.CreateBinaryIntrinsic(
      Intrinsic::umin, most, conversion.precision->starts_with("*") ? previous_word : builder.getInt64(written));
}

/// Adds the words of a string that is in memory. Its loads are checked like any of the kernel's.
void add_text(IRBuilder<>& builder, Value* text, Value* limit, SmallVectorImpl<Value*>& words) {
  BasicBlock* before = builder.GetInsertBlock();
  Function* function = before->getParent();
  IRBuilder<> first(&function->front(), function->front().begin());
  Value* copy = first.CreateAlloca(ArrayType::get(builder.getInt64Ty(), abi::kPrintTextBytes / 8));
  builder.CreateMemSet(copy, builder.getInt8(0), abi::kPrintTextBytes, Align(8));
  BasicBlock* after = before->splitBasicBlock(builder.GetInsertPoint());
  BasicBlock* test = BasicBlock::Create(builder.getContext(), "", function, after);
  BasicBlock* step = BasicBlock::Create(builder.getContext(), "", function, after);
  before->getTerminator()->setSuccessor(0, test);

  builder.SetInsertPoint(test);
  PHINode* index = builder.CreatePHI(builder.getInt64Ty(), 2);
  builder.CreateCondBr(builder.CreateICmpULT(index, limit), step, after);
  builder.SetInsertPoint(step);
  Value* letter = builder.CreateLoad(builder.getInt8Ty(), builder.CreatePtrAdd(text, index));
  builder.CreateStore(letter, builder.CreatePtrAdd(copy, index));
  index->addIncoming(builder.getInt64(0), before);
  index->addIncoming(builder.CreateAdd(index, builder.getInt64(1)), step);
  builder.CreateCondBr(builder.CreateIsNull(letter), after, test);

  builder.SetInsertPoint(&after->front());
  words.push_back(builder.getInt64(abi::kPrintText));
  for (unsigned i = 0; i < abi::kPrintTextBytes / 8; ++i)
    words.push_back(
        builder.CreateLoad(builder.getInt64Ty(), builder.CreateConstGEP1_32(builder.getInt64Ty(), copy, i)));
}

Value* as_word(IRBuilder<>& builder, Value* value) {
  llvm::Type* word = builder.getInt64Ty();
  if (value->getType()->isPointerTy()) return builder.CreatePtrToInt(value, word);
  if (value->getType()->isFloatingPointTy())
    return builder.CreateBitCast(builder.CreateFPExt(value, builder.getDoubleTy()), word);
  return builder.CreateSExtOrTrunc(value, word);
}

}  // namespace

void number_print_strings(KernelForm& kernel) {
  StringNumbers strings(kernel.program.formats);
  for (CallInst* print : calls_to(kernel.entry(), Op::Print)) {
    const std::optional<std::string> format = literal_at(print->getArgOperand(0));
    if (!format) refuse(*print, "printf's format must be a string literal", ErrorKind::Compile);
    IRBuilder<> builder(print);
    SmallVector<Value*> words{ConstantPointerNull::get(builder.getPtrTy()), strings.number_of(print->getArgOperand(0))};
    // The host finds a record's length from its format, so the two must agree whatever the call passed.
    unsigned next = 1;
    for (const Conversion& conversion : conversions_of(*format)) {
      if (next == print->arg_size())
        refuse(*print, "printf has fewer arguments than its format needs", ErrorKind::Compile);
      Value* value = print->getArgOperand(next++);
      if (conversion.letter != 's') {
        words.push_back(as_word(builder, value));
      } else if (!value->getType()->isPointerTy()) {
        refuse(*print, "printf's %s needs a pointer", ErrorKind::Compile);
      } else if (Value* number = strings.number_of(value)) {
        words.push_back(number);
      } else {
        add_text(builder, value, readable_bytes(builder, conversion, words.back()), words);
      }
    }
    emit(builder, Op::Print, words);
    print->eraseFromParent();
  }
}

void lower_prints(KernelForm& kernel) {
  const std::vector<CallInst*> prints = calls_to(kernel.entry(), Op::Print);
  if (!prints.empty()) kernel.program.layout.print_buffer = add_buffer_slot(kernel);
  for (CallInst* print : prints) {
    IRBuilder<> builder(print);
    const BufferValues buffer = read_buffer_slot(builder, *kernel.program.layout.print_buffer);
    const auto guarded = [&](Value* pointer, Value* ok) {
      return emit(builder, Op::Guard, {pointer, ok, builder.getInt32(0)});
    };

    // Once the buffer is full nothing more is added, so the count cannot wrap round.
    LoadInst* used = builder.CreateAlignedLoad(builder.getInt32Ty(), buffer.address, Align(4));
    used->setAtomic(AtomicOrdering::Monotonic);
    Value* room = builder.CreateICmpULT(builder.CreateZExt(used, builder.getInt64Ty()), buffer.size);
    Value* start =
        builder.CreateAtomicRMW(AtomicRMWInst::Add, guarded(buffer.address, room),
                                builder.getInt32(8 * (print->arg_size() - 1)), Align(4), AtomicOrdering::Monotonic);
    Value* offset =
        builder.CreateAdd(builder.CreateZExt(start, builder.getInt64Ty()), builder.getInt64(sizeof(abi::PrintHeader)));
    Value* tag = emit_at(builder, Op::Argument, offsetof(abi::Header, tag), builder.getInt32Ty());
    Value* author = builder.CreateShl(builder.CreateZExt(tag, builder.getInt64Ty()), 32);
    print->setArgOperand(1, builder.CreateOr(print->getArgOperand(1), author));
    for (Value* word : drop_begin(print->args())) {
      Value* end = builder.CreateAdd(offset, builder.getInt64(8));
      Value* fits = builder.CreateAnd(room, builder.CreateICmpULE(end, buffer.size));
      builder.CreateAlignedStore(word, guarded(builder.CreatePtrAdd(buffer.address, offset), fits), Align(8));
      offset = end;
    }
    print->eraseFromParent();
  }
}

}  // namespace lanewise::compiler
