#include "compiler/targets/simd/lanes/driver.hpp"

#include <llvm/Support/SaveAndRestore.h>

#include "compiler/passes/steps.hpp"
#include "compiler/targets/simd/lanes/agenda.hpp"
#include "compiler/targets/simd/lanes/costs.hpp"
#include "compiler/targets/simd/lanes/memory.hpp"
#include "compiler/targets/simd/lanes/piece_writer.hpp"
#include "compiler/targets/simd/lanes/tally_copies.hpp"
#include "compiler/targets/simd/prepare/steady_math.hpp"
#include "compiler/targets/simd/tidy/tidy.hpp"
#include "core/abi.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

/// The place of an invocation that has returned, or that only fills up the last gang.
constexpr std::uint32_t kDone = INT32_MAX;

Function& declare_entry(Module& module, const VectorIsa& isa) {
  IRBuilder<> builder(module.getContext());
  auto* type = FunctionType::get(
      builder.getVoidTy(), {builder.getPtrTy(), builder.getInt64Ty(), builder.getInt64Ty(), builder.getPtrTy()}, false);
  Function* function = Function::Create(type, Function::ExternalLinkage, abi::kCpuEntry, module);
  function->setDoesNotThrow();
  function->addFnAttr("min-legal-vector-width", std::to_string(8 * isa.vector_bytes));
  function->addFnAttr("prefer-vector-width", std::to_string(8 * isa.vector_bytes));
  // With a count, LLVM trusts the branch weights enough not to hoist cold code into hot.
  function->setEntryCount(1000);
  BasicBlock::Create(module.getContext(), "", function);
  return *function;
}

class Driver {
 public:
  Driver(KernelForm& kernel, const Schedule& schedule, const Scratch& scratch, const VectorIsa& isa)
      : schedule_(schedule),
        pieces_(schedule.cut.pieces),
        scratch_(scratch),
        function_(declare_entry(*kernel.module, isa)),
        gang_(function_, isa, scratch.width()),
        builder_(gang_.builder),
        launch_(gang_, scratch, kernel.program.interface.workgroup_size, schedule.strips),
        next_(gang_.new_variable(builder_.getInt32Ty())) {
    for (GlobalVariable* variable : schedule.cut.saved)
      shared_[variable] = gang_.new_variable(variable->getValueType());
  }

  void run() {
    for (const Tally& tally : schedule_.tallies) clear_tally(gang_, tally);
    if (const GlobalVariable* results = function_.getParent()->getNamedGlobal(kSteadyResults))
      builder_.CreateStore(builder_.getInt32(0), pointer_at(gang_, builder_.getInt32(scratch_.place_of(results)), 0));
    launch_.for_each_group([&](Value* volume) {
      volume_ = volume;
      clear_workgroup_memory();
      run_pieces();
    });
    for (const Tally& tally : schedule_.tallies) merge_tally(gang_, tally);
    builder_.CreateRetVoid();
    answer_queries();
    tidy(function_, gang_);
  }

 private:
  void clear_workgroup_memory() {
    const std::uint32_t bytes = scratch_.zeroed_end() - scratch_.zeroed_start();
    if (bytes == 0) return;
    const unsigned step = MinAlign(bytes, 4 * Scratch::kAlignment);
    gang_.count_to(builder_.getInt32(bytes), step, [&](Value* offset) {
      builder_.CreateAlignedStore(Constant::getNullValue(FixedVectorType::get(builder_.getInt32Ty(), step / 4)),
                                  pointer_at(gang_, offset, scratch_.zeroed_start()), Align(Scratch::kAlignment));
    });
  }

  /// Each turn runs one piece for all who are at it, and finds the next.
  void run_pieces() {
    if (schedule_.flow != Flow::Together) {
      for_each_gang([&] { set_places(builder_.CreateSelect(gang_.mask, splat(0), splat(kDone))); });
    }
    if (schedule_.flow == Flow::Apart) {
      agenda_.emplace(gang_, pieces_.size(),
                      count_if(pieces_, [](const Piece& piece) { return piece.wait != Wait::Workgroup; }));
    }
    SmallVector<BasicBlock*> turns;
    for (std::size_t i = 0; i < pieces_.size(); ++i) turns.push_back(gang_.new_block());
    BasicBlock* done = gang_.new_block();
    BasicBlock* chooser = agenda_ ? gang_.new_block() : nullptr;
    const auto go_to = [&](Value* next, auto&& choices) {
      SwitchInst* jump = builder_.CreateSwitch(next, done);
      for (const unsigned choice : choices) jump->addCase(builder_.getInt32(choice), turns[choice]);
    };

    builder_.CreateBr(turns[0]);
    for (const auto& [index, piece] : enumerate(pieces_)) {
      builder_.SetInsertPoint(turns[index]);
      if (any_of(piece.successors, [&](unsigned next) { return next <= index; })) launch_.poll();
      builder_.CreateStore(builder_.getInt32(chooser != nullptr ? index : kDone), next_);
      if (agenda_) agenda_->remove(index);
      take_turn(index);
      if (chooser != nullptr) {
        builder_.CreateBr(chooser);
      } else {
        go_to(builder_.CreateLoad(builder_.getInt32Ty(), next_), piece.successors);
      }
    }
    if (chooser != nullptr) {
      builder_.SetInsertPoint(chooser);
      go_to(agenda_->choose_after(builder_.CreateLoad(builder_.getInt32Ty(), next_)), seq<unsigned>(1, pieces_.size()));
    }
    builder_.SetInsertPoint(done);
  }

  void take_turn(unsigned index) {
    // A piece that never ends stores neither.
    Value* next = builder_.getInt32(kDone);
    Value* returned = builder_.getTrue();
    const auto store = [&](Value* variable, Value* value) {
      if (variable == schedule_.cut.next || variable == schedule_.cut.returned) {
        (variable == schedule_.cut.next ? next : returned) = value;
      } else {
        builder_.CreateStore(value, shared_.at(variable));
      }
    };
    Variables variables;
    variables.store = store;
    variables.tallies = schedule_.tallies;
    for (LoadInst* load : all_of_kind<LoadInst>(*pieces_[index].body)) {
      if (AllocaInst* variable = shared_.lookup(load->getPointerOperand()))
        variables.initial[load->getPointerOperand()] = builder_.CreateLoad(load->getType(), variable);
    }
    Value* limit = schedule_.limits[index];
    const auto run_gang = [&] {
      limit = write_piece(gang_, launch_, schedule_.structures[index], variables, schedule_.limits[index]);
      if (agenda_) return move_on(index, next, returned);
      note_outcome(next, returned, schedule_.runs_once[index] || pieces_[index].successors.empty());
    };

    if (schedule_.runs_once[index]) {
      gang_.first_index = builder_.getInt32(0);
      gang_.first_id.fill(gang_.first_index);
      gang_.mask = gang_.all_lanes();
      return run_gang();
    }
    const SaveAndRestore is_single(gang_.is_single, runs_singly(index));
    for_each_gang(
        [&] {
          if (schedule_.flow == Flow::Together || index == 0) return run_gang();
          gang_.mask = schedule_.flow == Flow::Apart ? builder_.CreateICmpEQ(places(), splat(index))
                                                     : builder_.CreateICmpNE(places(), splat(kDone));
          Value* is_ready = gang_.any(gang_.mask);
          if (schedule_.flow == Flow::Apart && pieces_[index].wait == Wait::Subgroup) {
            Value* have_met = gang_.all(builder_.CreateICmpUGE(places(), splat(index)));
            agenda_->add_if(gang_.both(is_ready, builder_.CreateNot(have_met)), index);
            is_ready = gang_.both(is_ready, have_met);
          }
          gang_.when(is_ready, run_gang);
        },
        &limit);
  }

  bool runs_singly(unsigned index) {
    if (schedule_.flow != Flow::Together) return false;
    // A limit that varies is taken to go from one lane to all, as in a tree or along a diagonal.
    const Value* limit = schedule_.limits[index];
    const auto* fixed = dyn_cast_or_null<ConstantInt>(limit);
    const auto* volume = dyn_cast<ConstantInt>(volume_);
    const bool is_one_gang = volume != nullptr && volume->getZExtValue() <= gang_.width;
    const double lanes = fixed != nullptr                  ? std::min<double>(fixed->getZExtValue(), gang_.width)
                         : limit != nullptr && is_one_gang ? static_cast<double>(volume->getZExtValue()) / 2
                                                           : gang_.width;
    return runs_better_singly(gang_, schedule_.structures[index], lanes / gang_.width);
  }

  /// Sends each of the gang's lanes to the piece that it named.
  void move_on(unsigned index, Value* next, Value* returned) {
    if (returned->getType()->isVectorTy()) next = gang_.splat(next);
    Value* moved = builder_.CreateSelect(returned, ConstantInt::get(next->getType(), kDone), next);
    set_places(builder_.CreateSelect(gang_.mask, gang_.splat(moved), places()));
    for (const unsigned successor : pieces_[index].successors) {
      Value* goes = builder_.CreateICmpEQ(moved, ConstantInt::get(moved->getType(), successor));
      agenda_->add_if(goes->getType()->isVectorTy() ? gang_.any(gang_.both(gang_.mask, goes)) : goes, successor);
    }
  }

  /// `is_shared` says that all who ran the piece fare alike.
  void note_outcome(Value* next, Value* returned, bool is_shared) {
    if (schedule_.flow == Flow::Together || is_shared || is_zero(returned)) {
      builder_.CreateStore(builder_.CreateSelect(returned, builder_.getInt32(kDone), next), next_);
      return;
    }
    set_places(builder_.CreateSelect(gang_.both(gang_.mask, gang_.splat(returned)), splat(kDone), places()));
    Value* some_go_on = gang_.any(gang_.both(gang_.mask, builder_.CreateNot(gang_.splat(returned))));
    builder_.CreateStore(builder_.CreateSelect(some_go_on, next, builder_.CreateLoad(next->getType(), next_)), next_);
  }

  /// Sets the gang's first index, and its mask to the lanes that are part of the workgroup. The loop stops early at a
  /// `limit`, which `body` may be the one to compute.
  void for_each_gang(function_ref<void()> body, Value* const* limit = nullptr) {
    if (!scratch_.by_rows()) return run_row(nullptr, volume_, body, limit);
    const auto size = [&](unsigned axis) { return emit_at(builder_, Op::GroupSize, axis); };
    gang_.count_to(size(2), 1, [&](Value* z) {
      gang_.count_to(size(1), 1, [&](Value* y) {
        gang_.first_id = {nullptr, y, z};
        Value* row = builder_.CreateAdd(builder_.CreateMul(z, size(1)), y);
        run_row(builder_.CreateMul(row, scratch_.pitch(builder_)), size(0), body, limit);
      });
    });
  }

  /// `start` is the row's first local index; null stands for 0.
  void run_row(Value* start, Value* length, function_ref<void()> body, Value* const* limit) {
    const auto* known = dyn_cast<ConstantInt>(length);
    const unsigned step = gang_.is_single ? 1 : gang_.width;
    const bool is_full = schedule_.strips ? schedule_.strips->size.x % gang_.width == 0
                                          : known != nullptr && known->getZExtValue() % gang_.width == 0;
    const auto first_lanes = [&](Value* count) {
      return builder_.CreateICmpSLT(builder_.CreateStepVector(splat(0)->getType()), gang_.splat(count));
    };
    const auto run = [&](Value* first) {
      gang_.first_id[0] = first;
      gang_.first_index = start != nullptr ? builder_.CreateAdd(start, first) : first;
      gang_.mask = gang_.is_single ? first_lanes(builder_.getInt32(1))
                   : is_full       ? gang_.all_lanes()
                                   : first_lanes(builder_.CreateSub(length, first));
      body();
    };
    const auto end = [&] { return builder_.CreateSelect(builder_.CreateICmpULT(*limit, length), *limit, length); };
    if (limit == nullptr || *limit == nullptr || (known != nullptr && known->getZExtValue() <= step))
      return gang_.count_to(length, step, run);
    if (const auto* fixed = dyn_cast<ConstantInt>(*limit))
      return gang_.count_to(fixed->getZExtValue() <= step ? *limit : end(), step, run);
    gang_.repeat({builder_.getInt32(0)}, [&](MutableArrayRef<Value*> first) {
      run(first[0]);
      first[0] = builder_.CreateAdd(first[0], builder_.getInt32(step));
      return builder_.CreateICmpULT(first[0], end());
    });
  }

  Value* splat(std::uint32_t number) { return gang_.splat(builder_.getInt32(number)); }

  Value* places_pointer() {
    return pointer_at(gang_, scratch_.gang_start(builder_, schedule_.places, gang_.first_index), 0);
  }
  Value* places() { return builder_.CreateAlignedLoad(splat(0)->getType(), places_pointer(), Align(4)); }
  void set_places(Value* value) { builder_.CreateAlignedStore(value, places_pointer(), Align(4)); }

  /// `Scratch` asks about the launch in the kernel form's terms.
  void answer_queries() {
    for (CallInst* call : all_of_kind<CallInst>(function_)) {
      if (op_of(call)) replace(*call, launch_.answer(*call));
    }
  }

  const Schedule& schedule_;
  const std::vector<Piece>& pieces_;
  const Scratch& scratch_;
  Function& function_;
  Gang gang_;
  IRBuilder<>& builder_;
  Launch launch_;
  Value* volume_ = nullptr;
  /// The next piece. Where invocations go apart, it is the one that ran last.
  AllocaInst* next_;
  std::optional<Agenda> agenda_;
  DenseMap<Value*, AllocaInst*> shared_;
};

}  // namespace

void write_driver(KernelForm& kernel, const Schedule& schedule, const Scratch& scratch, const VectorIsa& isa) {
  Driver(kernel, schedule, scratch, isa).run();
  for (const Piece& piece : schedule.cut.pieces) piece.body->eraseFromParent();
  for (GlobalVariable& variable : make_early_inc_range(kernel.module->globals())) {
    variable.removeDeadConstantUsers();
    if (variable.use_empty()) variable.eraseFromParent();
  }
}

}  // namespace lanewise::compiler::simd
