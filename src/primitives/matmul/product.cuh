// What the host and the kernels both know about a product. This file is plain C++.

struct Strides {
  unsigned long long row;
  unsigned long long batch;
};

/// The inner dimension is cut into `slices`. A *job* is one slice of one product of the batch.
struct Product {
  Strides a;
  Strides b;
  Strides c;
  unsigned m;
  unsigned n;
  unsigned k;
  unsigned slices;
  unsigned slice_depth;
  unsigned jobs;
};

/// Split operands are stored in blocks of 64 lines by 64 numbers, and are judged in panels of 16 lines. Each square of
/// 128 by 128 results then goes wholly through the matrix units, or wholly through plain arithmetic.
enum SplitSize : unsigned { kPanelLines = 16, kBlockLines = 64, kBlockDepth = 64, kSquare = 128 };
