/// ACTIVATION is a `lanewise::Activation`.
DEVICE T activate(T x) {
  switch (ACTIVATION) {
    case 1:
      return x < 0 ? 0 : x;
    case 2:
      return x / 2 * erfc(x * T(-0.70710678118654752440));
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
