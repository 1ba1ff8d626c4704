// The term of a squared distance.
#include "tiles/sweep.cuh"

struct Difference {
  static DEVICE T add(T sum, T a, T b) { return sum + (a - b) * (a - b); }
};
