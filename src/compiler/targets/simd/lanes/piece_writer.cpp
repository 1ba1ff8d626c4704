// Control flow that is uniform stays as it is. Where lanes may part, each way is taken in turn under a mask.
#include "compiler/targets/simd/lanes/piece_writer.hpp"

#include <llvm/Support/SaveAndRestore.h>

#include "compiler/targets/simd/lanes/probes.hpp"
#include "compiler/targets/simd/lanes/spans.hpp"
#include "compiler/targets/simd/lanes/subgroup.hpp"
#include "compiler/targets/simd/lanes/tally_copies.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

/// An arm of at most this many plain instructions runs whether or not a lane takes it: a branch would cost more.
constexpr std::size_t kMaxUnskipped = 16;

/// The number of instructions; more than `kMaxUnskipped` if some are not plain.
std::size_t cost_of(const Sequence& arm) {
  std::size_t cost = 0;
  for (const Construct& construct : arm) {
    if (construct.kind == Construct::Kind::Loop) return kMaxUnskipped + 1;
    if (construct.kind == Construct::Kind::If) {
      cost += cost_of(construct.body) + cost_of(construct.otherwise);
      continue;
    }
    for (const Instruction& value : *construct.block)
      cost += value.mayReadOrWriteMemory() || value.isIntDivRem() ? kMaxUnskipped + 1 : value.isTerminator() ? 0 : 1;
  }
  return cost;
}

class PieceWriter {
 public:
  PieceWriter(Gang& gang, Launch& launch, Values& values, const Variables& variables)
      : gang_(gang),
        builder_(gang.builder),
        launch_(launch),
        shapes_(values.shapes()),
        variables_(variables),
        values_(values) {}

  void write(const Sequence& sequence) {
    for (const auto& [index, construct] : enumerate(sequence)) {
      if (construct.kind == Construct::Kind::Block) {
        write_block(gang_, values_, *construct.block, [&](Instruction& value) { write_instruction(value); });
      } else if (construct.kind == Construct::Kind::Loop) {
        write_loop(construct, *sequence[index + 1].block);
      } else if (shapes_.is_uniform(condition_of(construct))) {
        write_uniform_if(construct, *sequence[index + 1].block);
      } else {
        write_masked_if(construct, *sequence[index + 1].block);
      }
    }
  }

 private:
  void write_op(CallInst& call, Op op) {
    if (op == Op::LocalIndex) return values_.set(&call, Forms{.firsts = {gang_.first_index}});
    if (op == Op::LocalId) return values_.set(&call, Forms{.firsts = {gang_.first_id[constant_operand(call, 0)]}});
    if (op == Op::SubgroupBarrier) return;
    if (spread_of(op) == Spread::Workgroup) return values_.set(&call, launch_.answer(call));
    if (op != Op::Report) return values_.set(&call, write_collective(gang_, values_, call, op));
    gang_.rarely(builder_.CreateNot(values_.holds_in(gang_.mask, call.getOperand(0), false)), [&] {
      gang_.note_fault(gang_.both(gang_.mask, values_.vector(call.getOperand(0))), constant_operand(call, 1));
    });
  }

  /// Anything but a load or store of memory.
  void write_instruction(Instruction& value) {
    if (const Tally* tally = tally_of(value, variables_.tallies)) {
      update_tally(gang_, values_, *tally, cast<AtomicRMWInst>(value));
    } else if (const std::optional<Access> access = Access::of(value)) {
      write_atomic(gang_, values_, *access);
    } else if (isa<LoadInst>(value)) {
      values_.set(&value, variables_.initial.at(value.getOperand(0)));
    } else if (isa<StoreInst>(value)) {
      variables_.store(value.getOperand(1), values_.narrowest(value.getOperand(0)));
    } else if (is_probe(&value)) {
      write_probe(gang_, values_, cast<CallInst>(value));
    } else if (is_prefetch(&value)) {
      write_prefetch(gang_, values_, cast<CallInst>(value));
    } else if (auto* fence = dyn_cast<FenceInst>(&value)) {
      const bool is_global = fence->getSyncScopeID() == SyncScope::System;
      builder_.CreateFence(fence->getOrdering(), is_global ? SyncScope::System : SyncScope::SingleThread);
    } else if (const std::optional<Op> op = op_of(&value)) {
      write_op(cast<CallInst>(value), *op);
    } else {
      values_.compute(value);
    }
  }

  /// `value` in the forms that `phi` has.
  Forms forms_for(PHINode& phi, Value* value) {
    if (only_source(phi) != nullptr) return values_.forms(value);
    const Shape& shape = shapes_[&phi];
    Forms forms;
    for (unsigned first = 0; shape.is_known() && first < gang_.width; first += shape.run)
      forms.firsts.push_back(values_.lane(value, first));
    if (!shape.is_known() || !shape.exact) forms.vector = values_.vector(value);
    if (!shape.exact) forms.conditions = {values_.shape_holds(value)};
    return forms;
  }

  /// Either side may be empty, where its value does not matter.
  Forms join(const Forms& a, BasicBlock* from_a, const Forms& b, BasicBlock* from_b) {
    const auto phi = [&](Value* first, Value* second) -> Value* {
      if (first == second) return first;
      llvm::Type* type = (first != nullptr ? first : second)->getType();
      PHINode* node = builder_.CreatePHI(type, 2);
      node->addIncoming(first != nullptr ? first : Constant::getNullValue(type), from_a);
      node->addIncoming(second != nullptr ? second : Constant::getNullValue(type), from_b);
      return node;
    };
    const auto phis = [&](const ValueList& first, const ValueList& second) {
      ValueList nodes;
      for (const auto [x, y] : zip_longest(first, second))
        nodes.push_back(phi(x.value_or(nullptr), y.value_or(nullptr)));
      return nodes;
    };
    return {phi(a.vector, b.vector), phis(a.firsts, b.firsts), phis(a.conditions, b.conditions)};
  }

  static Value* incoming(PHINode& phi, const Construct& choice, const Sequence& arm) {
    return phi.getIncomingValueForBlock(arm.empty() ? choice.block : arm.back().block);
  }

  /// Whether a phi takes nothing from that value.
  static bool ignores(PHINode& phi, Value* value) { return isa<UndefValue>(value) && only_source(phi) != value; }

  void write_uniform_if(const Construct& choice, BasicBlock& after) {
    std::array blocks{gang_.new_block(), gang_.new_block()};
    BasicBlock* merge = gang_.new_block();
    builder_.CreateCondBr(values_.lane(condition_of(choice), 0), blocks[0], blocks[1])
        ->copyMetadata(*choice.block->getTerminator(), {LLVMContext::MD_prof});
    std::array<SmallVector<Forms>, 2> results;
    for (const unsigned side : {0, 1}) {
      const Sequence& arm = side == 0 ? choice.body : choice.otherwise;
      builder_.SetInsertPoint(blocks[side]);
      write(arm);
      for (PHINode& phi : after.phis()) {
        Value* value = incoming(phi, choice, arm);
        results[side].push_back(ignores(phi, value) ? Forms() : forms_for(phi, value));
      }
      blocks[side] = builder_.CreateBr(merge)->getParent();
    }
    builder_.SetInsertPoint(merge);
    for (const auto [index, phi] : enumerate(after.phis()))
      values_.set(&phi, join(results[0][index], blocks[0], results[1][index], blocks[1]));
  }

  /// Runs an arm for the active lanes among `taking`, and blends what it gives into `results`.
  void write_masked_arm(const Construct& choice, const Sequence& arm, Value* taking, BasicBlock& after,
                        SmallVector<Forms>& results) {
    const SaveAndRestore mask(gang_.mask, gang_.both(gang_.mask, taking));
    BasicBlock* before = builder_.GetInsertBlock();
    BasicBlock* merge = cost_of(arm) <= kMaxUnskipped ? nullptr : gang_.new_block();
    if (merge != nullptr) {
      BasicBlock* inside = gang_.new_block();
      builder_.CreateCondBr(gang_.any(gang_.mask), inside, merge);
      builder_.SetInsertPoint(inside);
    }
    write(arm);
    const SmallVector<Forms> skipped = results;
    for (auto [phi, result] : zip_equal(after.phis(), results)) {
      Value* value = incoming(phi, choice, arm);
      if (ignores(phi, value)) continue;
      Forms given = forms_for(phi, value);
      if (only_source(phi) == nullptr && result.vector != nullptr)
        given.vector = gang_.blend(taking, given.vector, result.vector);
      result = std::move(given);
    }
    if (merge == nullptr) return;
    BasicBlock* last = builder_.CreateBr(merge)->getParent();
    builder_.SetInsertPoint(merge);
    for (auto [result, other] : zip_equal(results, skipped)) result = join(result, last, other, before);
  }

  void write_masked_if(const Construct& choice, BasicBlock& after) {
    Value* condition = values_.vector(condition_of(choice));
    SmallVector<Forms> results(range_size(after.phis()));
    // An empty arm goes first, so that its values are there for the other to blend into.
    for (const bool side : {choice.body.empty(), !choice.body.empty()}) {
      write_masked_arm(choice, side ? choice.body : choice.otherwise, side ? condition : builder_.CreateNot(condition),
                       after, results);
    }
    for (auto [phi, result] : zip_equal(after.phis(), results)) values_.set(&phi, std::move(result));
  }

  Value* as_carried(PHINode& phi, Value* value) {
    return shapes_.is_uniform(&phi) ? values_.lane(value, 0) : values_.vector(value);
  }

  /// The number of the loop's varying phi whose next value this is.
  std::optional<unsigned> carrier_of(Value* value, const Construct& loop) const {
    for (const auto [index, phi] : enumerate(loop.body.front().block->phis())) {
      if (phi.getIncomingValueForBlock(loop.block) == value && !shapes_.is_uniform(&phi)) return index;
    }
    return std::nullopt;
  }

  /// Sets `staying` to the active lanes whose `condition` is `wanted`, and says whether there are any.
  Value* thin_out(Value* condition, bool wanted, Value*& staying) {
    const auto each_lane = [&] {
      Value* holds = values_.vector(condition);
      Value* lanes = gang_.both(gang_.mask, wanted ? holds : builder_.CreateNot(holds));
      return ValueList{lanes, gang_.any(lanes)};
    };
    // Over many short vectors, a counter's test costs far less as scalars, and mostly finds that no lane leaves.
    const auto* test = dyn_cast<ICmpInst>(condition);
    const bool counts = gang_.width >= 4 * gang_.isa.words() && gang_.isa.vector_bytes <= 16 && test != nullptr &&
                        shapes_[test->getOperand(0)].is_known() && shapes_[test->getOperand(1)].is_known();
    const auto all_stay = [&] { return ValueList{gang_.mask, builder_.getTrue()}; };
    const ValueList results =
        counts ? gang_.choose(values_.holds_in(gang_.mask, condition, wanted), all_stay, each_lane) : each_lane();
    staying = results[0];
    return results[1];
  }

  /// Lanes that have left go on computing nonsense. What they take out of the loop is kept aside as they leave.
  void write_loop(const Construct& loop, BasicBlock& after) {
    BasicBlock& old_header = *loop.body.front().block;
    const bool is_uniform = shapes_.is_uniform(condition_of(loop));
    ValueList starts;
    for (PHINode& phi : old_header.phis())
      starts.push_back(as_carried(phi, phi.getIncomingValue(phi.getIncomingBlock(0) == loop.block ? 1 : 0)));
    if (!is_uniform) {
      for (PHINode& phi : after.phis()) starts.push_back(Constant::getNullValue(gang_.vector_of(phi.getType())));
      starts.push_back(gang_.mask);
    }
    gang_.repeat(starts, [&](MutableArrayRef<Value*> carried) {
      for (const auto [phi, made] : zip_first(old_header.phis(), carried)) values_.set(&phi, made);
      const SaveAndRestore<Value*> mask(gang_.mask, is_uniform ? gang_.mask : carried.back());
      launch_.poll();
      write(loop.body);

      Value** next = carried.begin();
      for (PHINode& phi : old_header.phis()) *next++ = as_carried(phi, phi.getIncomingValueForBlock(loop.block));
      for (PHINode& phi : after.phis()) {
        Value* value = phi.getIncomingValue(0);
        if (is_uniform) {
          values_.set(&phi, values_.forms(value));
        } else {
          // A sum that is carried anyway needs no second register.
          const std::optional<unsigned> own = carrier_of(value, loop);
          Value* before = own ? values_.vector(&*std::next(old_header.begin(), *own)) : *next;
          Value* kept = gang_.blend(gang_.mask, values_.vector(value), before);
          values_.set(&phi, (own ? carried[*own] : *next) = kept);
          ++next;
        }
      }
      const bool stays_if = loop.block->getTerminator()->getSuccessor(0) == &old_header;
      if (!is_uniform) return thin_out(condition_of(loop), stays_if, *next);
      Value* again = values_.lane(condition_of(loop), 0);
      return stays_if ? again : builder_.CreateNot(again);
    });
  }

  Gang& gang_;
  IRBuilder<>& builder_;
  Launch& launch_;
  const Shapes& shapes_;
  const Variables& variables_;
  Values& values_;
};

}  // namespace

Value* write_piece(Gang& gang, Launch& launch, const Sequence& piece, const Variables& variables, Value* asked) {
  const Shapes shapes = gang.is_single ? Shapes::of_invocation(piece, gang.width)
                                       : Shapes::of_gang(piece, gang.width, is_zero(gang.first_index));
  Values values(gang, shapes);
  PieceWriter(gang, launch, values, variables).write(piece);
  return asked != nullptr ? values.lane(asked, 0) : nullptr;
}

}  // namespace lanewise::compiler::simd
