// The activations, for kernels and for the CPU's host code alike.

/// `which` is a `lanewise::Activation`.
template <class Real>
DEVICE Real activate(int which, Real x) {
  switch (which) {
    case 1:
      return x < 0 ? 0 : x;
    case 2:
      return x / 2 * erfc(x * Real(-0.70710678118654752440));
    case 3:
      return x / (1 + exp(-x));
    case 4:
      return 1 / (1 + exp(-x));
    case 5:
      return tanh(x);
    default:
      return x;
  }
}
