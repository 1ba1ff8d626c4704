#include "compiler/targets/simd/lanes/spans.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

/// Past this many instructions between two checks, a second branch costs less than writing them twice.
constexpr unsigned kMaxGap = 24;
constexpr unsigned kMaxChecks = 64;
/// A second test for each of more accesses than this takes too long to compile.
constexpr unsigned kMaxEdgeChecks = 10;

class BlockWriter {
 public:
  BlockWriter(Gang& gang, Values& values, BasicBlock& block, function_ref<void(Instruction&)> write_other)
      : gang_(gang),
        values_(values),
        write_other_(write_other),
        bundles_(bundle_accesses(block, values.shapes(), gang.width)) {
    for (Instruction& value : make_range(block.getFirstNonPHIIt(), block.getTerminator()->getIterator())) {
      if (!value.getType()->isPointerTy()) instructions_.push_back(&value);
    }
  }

  void run() {
    for (ArrayRef<Instruction*> left = instructions_; !left.empty();) {
      if (check_of(left.front()) != Check::Ahead) {
        write(*left.consume_front(), Path::Usual);
        continue;
      }
      const Span span = find_span(left);
      write_span(span);
      left = left.drop_front(span.early.size() + span.late.size());
    }
  }

 private:
  struct Span {
    /// Arithmetic that needs nothing from the span's memory.
    SmallVector<Instruction*> early;
    SmallVector<Instruction*> late;
  };

  const Bundle* bundle_at(Instruction* value) const {
    const auto found = bundles_.find(value);
    return found != bundles_.end() && !found->second.empty() ? &found->second : nullptr;
  }

  Check check_of(Instruction* value) const {
    const Bundle* bundle = bundle_at(value);
    return bundle != nullptr ? check_for(gang_, values_, *bundle) : Check::None;
  }

  static bool is_arithmetic(const Instruction* value) {
    if (is_prefetch(value)) return true;
    const auto* call = dyn_cast<CallInst>(value);
    if (const auto* load = dyn_cast<LoadInst>(value)) return isa<GlobalVariable>(load->getPointerOperand());
    return !value->mayReadOrWriteMemory() && (call == nullptr || !call->isConvergent());
  }

  /// The longest span that starts `from` and ends at a check.
  Span find_span(ArrayRef<Instruction*> from) const {
    Span span;
    SmallPtrSet<const Value*, 32> late;
    const auto is_late = [&](const Value* value) { return late.contains(value); };
    std::pair<std::size_t, std::size_t> kept;
    unsigned checks = 0;
    for (Instruction* value : from) {
      if (is_arithmetic(value) && none_of(value->operand_values(), is_late)) {
        span.early.push_back(value);
        continue;
      }
      const Check check = check_of(value);
      if (!(is_arithmetic(value) || bundles_.contains(value)) || check == Check::EachLane) break;
      if (span.late.size() - kept.second > kMaxGap || checks == kMaxChecks) break;
      const Bundle* bundle = bundle_at(value);
      if (check == Check::Ahead &&
          any_of(*bundle, [&](const Access& one) { return is_late(one.base) || is_late(one.ok); }))
        break;
      span.late.push_back(value);
      late.insert(value);
      if (bundle != nullptr)
        late.insert_range(map_range(*bundle, [](const Access& member) { return member.instruction; }));
      if (check != Check::Ahead) continue;
      ++checks;
      kept = {span.early.size(), span.late.size()};
    }
    span.early.truncate(kept.first);
    span.late.truncate(kept.second);
    return span;
  }

  void write(Instruction& value, Path path) {
    if (const Bundle* bundle = bundle_at(&value)) return write_bundle(gang_, values_, *bundle, path);
    if (!bundles_.contains(&value)) write_other_(value);
  }

  /// The values that writing the span's late part gives forms to.
  SmallVector<Value*> results_of(const Span& span) const {
    SmallVector<Value*> results;
    for (Instruction* value : span.late) {
      const Bundle* bundle = bundle_at(value);
      if (!bundles_.contains(value) && !is_prefetch(value)) results.push_back(value);
      if (bundle == nullptr || !bundle->front().is_load()) continue;
      for (const Access& member : *bundle) results.push_back(member.instruction);
    }
    return results;
  }

  Path rare_path_of(const Span& span) const {
    const SmallVector<Instruction*> checked(
        make_filter_range(span.late, [&](Instruction* value) { return check_of(value) == Check::Ahead; }));
    const auto has_edges = [&](Instruction* value) {
      return values_.shapes()[bundle_at(value)->front().base].has_edges;
    };
    const bool is_mixed = any_of(checked, has_edges) && !all_of(checked, has_edges);
    return is_mixed && checked.size() <= kMaxEdgeChecks ? Path::Edge : Path::Careful;
  }

  void write_span(const Span& span) {
    for (Instruction* value : span.early) write_other_(*value);
    Value* fits = gang_.builder.getTrue();
    for (Instruction* value : span.late) {
      if (check_of(value) == Check::Ahead) fits = gang_.both(fits, test_bundle(gang_, values_, *bundle_at(value)));
    }
    const SmallVector<Value*> results = results_of(span);
    const auto version = [&](Path path) {
      gang_.pool_faults([&] {
        for (Instruction* value : span.late) write(*value, check_of(value) == Check::Ahead ? path : Path::Usual);
      });
      ValueList flat;
      for (Value* result : results) values_.flatten(result, flat);
      return flat;
    };
    const ValueList joined =
        gang_.speculate(fits, [&] { return version(Path::Usual); }, [&] { return version(rare_path_of(span)); });
    ArrayRef<Value*> left = joined;
    for (Value* result : results) values_.unflatten(result, left);
  }

  Gang& gang_;
  Values& values_;
  function_ref<void(Instruction&)> write_other_;
  DenseMap<Instruction*, Bundle> bundles_;
  SmallVector<Instruction*> instructions_;
};

}  // namespace

void write_block(Gang& gang, Values& values, BasicBlock& block, function_ref<void(Instruction&)> write_other) {
  BlockWriter(gang, values, block, write_other).run();
}

}  // namespace lanewise::compiler::simd
