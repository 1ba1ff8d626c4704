// Whether splitting is as accurate as plain arithmetic.
//
// Two halves hold 22 or 23 of a float's 24 bits, and the product of the two low halves is left out. Those errors have
// random signs, so they vanish beside the rounding of the sum if many terms of like size are summed. That is certain
// when the significant numbers of a row and a column must meet in many places, and no one term can dominate.
#include "matmul/job.cuh"

/// The worst of a panel's lines.
struct alignas(8) Verdict {
  /// The largest magnitude over the mean one; infinity for a line that cannot be scaled into halves.
  f32 peak;
  /// How many numbers are significant: no less than an eighth of the mean.
  u32 significant;
};

DEVICE Verdict worse(Verdict a, Verdict b) { return {fmaxf(a.peak, b.peak), least(a.significant, b.significant)}; }

/// Split lines are numbered by job, and within one the rows of A come before the columns of B.
struct SplitLines {
  DEVICE SplitLines(const Product& product)
      : rows(tiles_in(product.m, kSquare) * kSquare),
        per_job(rows + tiles_in(product.n, kSquare) * kSquare),
        steps(tiles_in(product.slice_depth, kBlockDepth)) {}

  DEVICE u32 row(u32 job, u32 index) const { return job * per_job + index; }
  DEVICE u32 column(u32 job, u32 index) const { return job * per_job + rows + index; }

  /// Where the first step of a line's panel starts, in units of 16 bytes. The next step is `kBlockUnits` further.
  DEVICE u64 unit_of(u32 line) const {
    return u64{line / kBlockLines} * steps * kBlockUnits + line % kBlockLines / kPanelLines * kPanelUnits;
  }

  static constexpr u32 kPanelUnits = kPanelLines * kBlockDepth / 4;
  static constexpr u32 kBlockUnits = kBlockLines * kBlockDepth / 4;

  u32 rows;
  u32 per_job;
  u32 steps;
};

DEVICE Verdict verdict_of_square(const Verdict* verdicts, u32 line) {
  const Verdict* panels = verdicts + line / kSquare * (kSquare / kPanelLines);
  Verdict worst = panels[0];
  UNROLL for (u32 i = 1; i < kSquare / kPanelLines; ++i) worst = worse(worst, panels[i]);
  return worst;
}

DEVICE bool splitting_is_safe(const Verdict* verdicts, const Product& product, u32 job, Corner corner) {
  const SplitLines lines(product);
  const Verdict a = verdict_of_square(verdicts, lines.row(job, corner.row));
  const Verdict b = verdict_of_square(verdicts, lines.column(job, corner.column));
  const u32 depth = least(product.slice_depth, product.k - job % product.slices * product.slice_depth);
  constexpr u32 kFewestTerms = 64;
  return a.significant + b.significant >= depth + max(depth / 8, kFewestTerms) && 3 * a.peak * b.peak <= depth;
}
