#include "compiler/targets/simd/prepare/sharing.hpp"

#include <llvm/ADT/SetVector.h>

#include "compiler/passes/steps.hpp"

namespace lanewise::compiler::simd {
namespace {

using namespace llvm;

class SharingFinder {
 public:
  SharingFinder(const Pieces& cut, ArrayRef<Sequence> structures, ShapeFinder shapes_of)
      : cut_(cut), structures_(structures), shapes_of_(shapes_of) {}

  Sharing run() {
    const auto found = [&] { return result_.differing.size() + scattered_.size(); };
    for (std::size_t known = SIZE_MAX; std::exchange(known, found()) != found();) {
      for (unsigned piece = 0; piece < cut_.pieces.size(); ++piece) visit(piece);
    }
    return std::move(result_);
  }

 private:
  void visit(unsigned piece) {
    const Shapes shapes = shapes_of_(structures_[piece], result_.differing);
    SmallVector<Value*> stored;
    bool parts = false;
    for (StoreInst* store : all_of_kind<StoreInst>(*cut_.pieces[piece].body)) {
      Value* variable = store->getPointerOperand();
      if (!isa<GlobalVariable>(variable)) continue;
      const bool differs = !shapes.is_uniform(store->getValueOperand());
      if (variable == cut_.next) {
        parts = differs;
      } else if (variable == cut_.returned) {
        result_.thins |= differs;
      } else if (differs || scattered_.contains(piece)) {
        result_.differing.insert(variable);
      } else {
        stored.push_back(variable);
      }
    }
    if (!parts) return;
    result_.goes_apart = true;
    // Each way out gives a phi a value of its own, or leaves it the old one.
    result_.differing.insert_range(make_filter_range(stored, [&](Value* phi) { return cut_.phis.contains(phi); }));
    if (!scattered_.contains(piece)) scatter_after(piece);
  }

  bool is_barrier(unsigned piece) const { return cut_.pieces[piece].wait == Wait::Workgroup; }

  SetVector<unsigned> reachable(unsigned from, bool passes_barriers) const {
    SetVector<unsigned> reached(from_range, cut_.pieces[from].successors);
    for (std::size_t i = 0; i < reached.size(); ++i) {
      if (passes_barriers || !is_barrier(reached[i])) reached.insert_range(cut_.pieces[reached[i]].successors);
    }
    return reached;
  }

  /// Those who part in a piece are sure to meet again only if all their ways lead to one barrier.
  void scatter_after(unsigned piece) {
    const SetVector<unsigned> near = reachable(piece, false);
    if (count_if(near, [&](unsigned next) { return is_barrier(next); }) > 1) {
      scattered_.insert_range(reachable(piece, true));
    } else {
      scattered_.insert_range(make_filter_range(near, [&](unsigned next) { return !is_barrier(next); }));
    }
  }

  const Pieces& cut_;
  ArrayRef<Sequence> structures_;
  ShapeFinder shapes_of_;
  /// The pieces that the invocations may run in different turns.
  DenseSet<unsigned> scattered_;
  Sharing result_;
};

}  // namespace

Sharing find_sharing(const Pieces& cut, ArrayRef<Sequence> structures, ShapeFinder shapes_of) {
  return SharingFinder(cut, structures, shapes_of).run();
}

}  // namespace lanewise::compiler::simd
